"""Steps that the browser tests share."""

from moot import Conclusion, Evidence
from tests.server.serving import token

AT = "2030-01-01T09:00:00Z"


async def sign_in(page, serving, name="hana"):
    await page.goto(f"{serving.url}/#token={token(name)}")
    await page.locator(".who b", has_text=name).wait_for()
    await page.wait_for_selector(".view")


async def visit(page, address):
    await page.evaluate("address => location.hash = address", f"#/{address}")
    await drawn(page)


async def drawn(page):
    await page.wait_for_function(
        "() => document.querySelector('#app').dataset.drawn === location.hash"
    )


async def click(page, name):
    await page.locator("main").get_by_role("button", name=name).first.click()


async def confirm(page, name):
    await page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


async def found(board, *summaries):
    facts = (Evidence(kind="log", summary=summary, at=AT) for summary in summaries)
    return [receipt.id for receipt in await board.post_many(facts)]


async def argue(board, about="cause", **supports):
    """Post a conclusion for each verdict, with so many new supports. Return their ids."""
    ids = {}
    for verdict, count in supports.items():
        ids[verdict] = await found(board, *(f"{verdict} sign {n}" for n in range(count)))
        fact = Conclusion(about=about, verdict=verdict, rationale="seen", supports=ids[verdict])
        await board.post(fact, author=f"for-{verdict}")
    return ids
