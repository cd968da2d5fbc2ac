"""Someone who is about to act is shown what is true, and what will follow."""

import asyncio
import re

from playwright.async_api import expect

from moot import Answer, Conclusion, Fact, Question, on, outcome
from moot.types import Decision
from tests.dashboard.browsing import argue, click, confirm, found, sign_in, visit

YES_NO = ["yes", "no"]


class Invoice(Fact, key="number", name="dashboard.Invoice"):
    number: str
    amount: int


class Remark(Fact, name="dashboard.Remark"):
    text: str


@on(Invoice)
def approval(invoice: Invoice) -> Question:
    return Question(text=f"Pay {invoice.number}?", options=YES_NO)


async def test_the_name_shown_is_the_name_recorded(serving, page, main, board, dialog):
    await argue(board, fault=1, attack=1)
    await visit(page, "default/verdicts")
    other = await page.context.new_page()
    await sign_in(other, serving, "ivan")
    await page.reload()
    await click(page, "Decide for attack")
    await expect(page.locator(".who b")).to_have_text("hana")
    await expect(dialog).to_contain_text("As hana")
    await dialog.get_by_label("Note").fill("The VPN log settles it")
    await confirm(page, "Decide")
    await expect(main).to_contain_text("hana decided for attack")
    await expect(main.locator(".explanation")).to_contain_text("The VPN log settles it")
    decision = (await board.refresh()).latest(Decision)
    assert (decision.author, decision.value.by) == ("hana", "hana")
    await expect(main.locator(".explanation time")).to_have_attribute("datetime", re.compile("T"))

    await click(page, "Undo")
    await dialog.get_by_label("Reason").fill("too hasty")
    await confirm(page, "Undo")
    await expect(main).to_contain_text("Awaiting a human")

    third = await page.context.new_page()
    await third.goto(serving.url)
    await third.get_by_role("button", name="Sign out").click()
    await expect(other.get_by_label("Token")).to_be_visible()
    await expect(page.locator(".who b")).to_have_text("hana")


async def test_a_retraction_previews_everything_and_names_its_entry(page, main, board, dialog):
    sign = (await argue(board, fault=2, attack=1))["fault"][0]
    await board.post_many((Remark(text=f"remark {n}") for n in range(700)), because=[sign])
    await board.decide("cause", "fault", by="ivan")
    await visit(page, f"default/entries/{sign}")
    await click(page, "Retract")
    rows = dialog.locator("a.row")
    await expect(rows.first).to_contain_text("cause: fault")
    await expect(rows.filter(has_text="Decision")).to_be_in_viewport()
    await expect(dialog.locator(".verdict")).to_contain_text("becomes no verdict")
    await dialog.get_by_role("button", name="List more").click()
    await expect(rows.filter(has_text="remark")).to_have_count(700)

    await dialog.get_by_label("Reason").fill("a forged log")
    async with page.context.expect_page():
        await rows.filter(has_text="remark 333").click()
    await expect(dialog.locator(".quoted")).to_contain_text("fault sign 0")
    await expect(main.locator("h2").first).to_have_text("fault sign 0")

    asked = await board.post(Question(text="Go on?"), because=[sign])
    await board.answer(asked.id, "do", by="ivan")
    await confirm(page, "Retract")
    await expect(dialog).to_contain_text("This would now do something else")
    await expect(dialog).to_contain_text("choice: do · Go on?")
    assert (await board.refresh()).stands(sign)
    await confirm(page, "Retract")
    await expect(main).to_contain_text("retracted by hana: a forged log")

    await visit(page, "default/history")
    await expect(main.locator(".row").first).to_contain_text(
        re.compile("retracted.*fault sign 0.*a forged log")
    )
    await visit(page, f"default/entries/{sign}")
    await click(page, "Restore")
    await expect(rows.filter(has_text="remark 333")).to_contain_text("Live")
    assert not (await board.refresh()).stands(sign)
    await confirm(page, "Restore")
    await expect(main.locator(".heading .pill")).to_have_text("Live")


async def test_a_dialog_closes_with_its_page(page, board, dialog):
    (entry,) = await found(board, "one")
    await visit(page, f"default/entries/{entry}")
    await click(page, "Retract")
    await expect(dialog).to_contain_text("No other entry changes")
    await page.go_back()
    await expect(dialog).to_have_count(0)


async def test_a_decision_is_refused_if_its_subject_changed_behind_it(page, board, dialog):
    ids = await argue(board, fault=5, attack=1)

    async def refused(change, text):
        await click(page, "Decide for attack")
        await change
        await confirm(page, "Decide")
        await expect(dialog.get_by_role("alert")).to_contain_text(text)
        await expect(dialog.get_by_role("button")).to_have_text(["Close"])
        await confirm(page, "Close")
        head = (await board.refresh()).position
        await expect(page.locator(".slider")).to_contain_text(f"Commit {head} of")

    await visit(page, "default/verdicts")
    retraction = board.retract(ids["fault"][0], "forged", author="ivan")
    await refused(retraction, "“fault sign 0” was retracted by ivan: forged")
    rival = board.post(Conclusion(about="cause", verdict="luck", rationale="r"), author="cy")
    await refused(rival, "“cause: luck” was added by cy")
    assert not board.view().count(Decision)
    await refused(board.decide("cause", "fault", by="ivan"), "ivan has already decided for “fault”")

    await argue(board, "motive", greed=1, spite=1)
    await click(page, "Decide for greed")
    await found(board, "unrelated")
    await confirm(page, "Decide")
    await expect(dialog).to_have_count(0)
    assert outcome(await board.refresh(), "motive").verdict == "greed"


async def test_a_late_answer_is_told_what_happened_and_it_stays(page, main, board, dialog):
    await page.clock.install()
    first = await board.post(Invoice(number="A-1", amount=400))
    await board.run(approval)
    await visit(page, "default/questions")
    await click(page, "Yes")
    await board.post(Invoice(number="A-1", amount=900), replaces=first.id, author="clerk")
    await board.run(approval)
    await confirm(page, "Answer")
    await expect(dialog).to_contain_text("amount 400 became 900 (clerk)")
    await page.clock.fast_forward(30_000)
    await expect(dialog).to_contain_text("400 became 900")
    await confirm(page, "Close")

    await expect(main.locator(".question")).to_contain_text("amount: 900")
    await click(page, "Yes")
    await board.answer(board.view().latest(Question).id, "no", by="ivan")
    await confirm(page, "Answer")
    await expect(dialog).to_contain_text("ivan has already answered “no”")
    assert [one.value.by for one in (await board.refresh()).all(Answer)] == ["ivan"]


async def test_a_save_shows_itself_and_a_cut_network_is_named(page, main, board, dialog):
    await board.post_many(Question(text=f"Case {n}?", options=YES_NO) for n in range(11))
    await visit(page, "default/questions?offset=10")
    await expect(main).to_contain_text("11–11 of 11")
    held = asyncio.Queue()
    await page.route("**/answer", held.put_nowait)
    await click(page, "Yes")
    await confirm(page, "Answer")
    await expect(dialog.get_by_role("button", name="Saving…")).to_be_disabled()
    await page.keyboard.press("Enter")
    await (await held.get()).abort()
    await expect(dialog).to_contain_text("The server cannot be reached. This may not have been")
    assert held.empty()
    await page.unroute("**/answer")
    await confirm(page, "Answer")
    await expect(main.locator(".question")).to_have_count(10)
    await expect(main.locator(".pager")).to_have_count(0)


async def test_all_that_a_decision_needs_can_be_reached(page, main, board):
    ids = await found(board, *(f"sign {n}" for n in range(120)))
    long = "\n".join(f"Line {n} of the argument." for n in range(40))
    for author, rationale in {"ada": long, "bob": "A second opinion."}.items():
        fact = Conclusion(about="cause", verdict="fault", rationale=rationale, supports=ids)
        await board.post(fact, author=author)
    await visit(page, "default/verdicts")
    await expect(main).to_contain_text("bob: A second opinion.")
    rationale = main.locator(".rationale").first
    assert await rationale.inner_text() == f"ada: {long}"
    assert await rationale.evaluate("e => e.scrollHeight <= e.clientHeight")

    async def all_are_listed():
        for _ in range(2):
            await expect(main.locator(".rows .row")).to_have_count(50)
            address = await main.get_by_role("link", name="Next").get_attribute("href")
            await visit(page, address[2:])
        await expect(main.locator(".rows .row .label").last).to_have_text("sign 119")

    await main.get_by_role("link", name="and 112 more").click()
    await all_are_listed()
    await board.post(Question(text="Enough?"), because=ids)
    await visit(page, "default/questions")
    await main.get_by_role("link", name="and 114 more").click()
    await all_are_listed()


class Finding(Fact, name="dashboard.Finding"):
    title: str
    confirmed: bool
    records: list[dict[str, str]] = []


async def test_a_raw_record_reads_as_written(page, main, board):
    raw = 'user="ada" path=C:\\Temp\nsecond line'
    last = await board.post(Finding(title="Leak", confirmed=True, records=[{"raw": raw}]))
    await visit(page, f"default/entries/{last.id}")
    assert await main.locator(".card").first.inner_text() == f"Raw record\n{raw}"


async def test_a_yes_and_a_no_differ_in_lists(page, main, board):
    for choice in YES_NO:
        await board.answer((await board.post(Question(text="Yes or no?"))).id, choice)
        await board.post(Finding(title="Leak", confirmed=choice == "yes"))
    labels = [
        label
        for flag, choice in ((False, "no"), (True, "yes"))
        for label in (f"confirmed: {flag} · Leak", f"choice: {choice} · Yes or no?", "Yes or no?")
    ]
    for view in ("entries", "overview", "history"):
        await visit(page, f"default/{view}")
        await expect(main.locator(".row .label")).to_have_text(labels)
