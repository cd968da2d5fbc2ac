import asyncio
import subprocess
from urllib.parse import quote

from playwright.async_api import expect

from moot import Board, Conclusion, Evidence, Fact, Hypothesis, Question, TimelineEvent, on
from moot.apps.intrusion import Advice
from moot.coordination import Agent, Task
from tests.dashboard.browsing import confirm, visit
from tests.server.serving import MOOT, evidence, token

VIEWS = "overview entries verdicts questions timeline sources agents tasks history query".split()  # noqa: SIM905
MARKUP = """"'></script></textarea><img id=planted src=x onerror=alert(1)>"""


async def test_an_investigation_arrives_is_decided_and_a_worker_carries_on(serving, page):
    main = page.locator("main")
    assert "token" not in page.url
    await visit(page, "default")
    await expect(main).to_contain_text("This board is empty")
    command = [*MOOT, "investigate", "--example", "--board", serving.board]
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    await expect(main.locator(".side h3")).to_have_text(["Lateral movement", "External attack"])
    await expect(main.locator(".step")).to_have_count(9)

    await main.get_by_role("link", name="Grounds").last.click()
    graph = page.get_by_role("group", name="The graph of grounds")
    await expect(graph).to_contain_text("DNS was used as a channel")
    await expect(graph.locator("path.supports")).to_have_count(3)
    await page.go_back()

    worker = await asyncio.create_subprocess_exec(
        *MOOT, "worker", "moot.apps.intrusion:TEAM", "--board", serving.board, "--quiet"
    )
    try:
        await visit(page, "default/entries?type=Advice")
        await expect(main.locator(".row .label", has_text="impact: ")).to_be_visible()
        await expect(main).not_to_contain_text("origin: ")
        await visit(page, "default/verdicts")
        await page.get_by_role("button", name="Decide for external_attack").click()
        await page.get_by_role("dialog").get_by_role("button", name="Decide").click()
        await expect(main).to_contain_text("hana decided for external_attack")
        await page.go_back()
        await main.get_by_text("origin: external_attack").click()
        await expect(main).to_contain_text("Block 203.0.113.77")
    finally:
        worker.terminate()
        await worker.wait()
    async with Board(serving.board) as board:
        assert [one.author for one in board.view().find(Advice, about="origin")] == ["responder"]


class Odd(Fact, name="Odd"):
    fields: dict[str, list[str]]


async def test_markup_in_every_field_stays_text(serving, page):
    m = MARKUP

    @on(Evidence, name=m)
    def broken(_: Evidence) -> None:
        raise ValueError(m)

    async with Board(serving.board, m) as board, Agent(board, m, role=m) as agent:
        found = Evidence(kind=m, summary=m, at="2030-01-01T00:00Z", payload={m: m})
        ground = (await agent.post(found)).id
        facts = [
            Odd(fields={m: [m]}),
            Hypothesis(phenomenon=m, claim=m, supports=[ground]),
            TimelineEvent(at="2030-01-01T00:00Z", stage=m, description=m),
            Conclusion(about=m, verdict=m, rationale=m, supports=[ground]),
            Question(text=m, options=[m, "no"]),
        ]
        ids = [ground, *[(await agent.post(fact, because=[ground])).id for fact in facts]]
        await board.post(Conclusion(about=m, verdict=m + "!", rationale=m))
        await agent.plan(Task(id=m, title=m, payload=m), Task(id="b", depends_on=[m], role=m))
        await agent.claim()
        await agent.lock(m, m)
        await agent.send("SyncRequest", m, to=m)
        await agent.pause(m)
        await board.run(broken)

        name, text = quote(board.name, safe=""), quote(m, safe="")
        addresses = [
            *VIEWS[:-1],
            f"home/{ids[-1]}",
            f"entries/{ids[-1]}?grounds=all",
            f"verdicts?about={text}&verdict={text}",
            *(f"entries/{id}" for id in ids),
            *(f"{view}/{text}" for view in ("sources", "tasks")),
            f"entries/{quote(m.replace('/', ''))}",
            f"entries?q={text}&author={text}",
            f"query?query={quote('SELECT ?o { ?s prop:summary ?o }')}",
        ]
        for address in addresses:
            await visit(page, f"{name}/{address}")
            await expect(page.locator("main")).to_contain_text("<img id=planted")
            shown = await page.locator("main").text_content()
            assert "cannot be shown" not in shown or address.startswith("entries/%"), shown
            assert await page.locator("#planted").count() == 0, address


async def test_keys_history_and_a_restart(serving, page):
    main, press = page.locator("main"), page.keyboard.press
    await visit(page, "default")
    for key, view in zip("1234567890", VIEWS, strict=True):
        await press(key)
        await expect(page.locator("h1")).to_have_text(view.title())
        await expect(main).not_to_contain_text("cannot be shown")
        assert page.url.endswith(f"#/default/{view}")

    async with Board(serving.board) as board:
        for summary in ("first", "second"):
            await board.post(Evidence(**evidence(summary)["value"]))
        await press("2")
        labels = main.locator(".row .label")
        await expect(labels).to_have_text(["second", "first"])
        await press("[")
        await expect(labels).to_have_text(["first"])
        await page.reload()
        await expect(labels).to_have_text(["first"])
        await page.get_by_role("slider").press("End")
        await expect(labels).to_have_text(["second", "first"])
        await press("/")
        await page.keyboard.type("sec")
        await expect(labels).to_have_text(["second"])

        serving.stop()
        await expect(page.locator(".state")).to_have_text("Reconnecting")
        await board.post(Evidence(**evidence("a secret")["value"]))
        serving.start()
        await expect(labels).to_have_text(["a secret", "second"])

        await press("Escape")
        await board.post(Question(text="Go on?", options=["yes", "no"]))
        await press("4")
        await expect(main).to_contain_text("Go on?")
        for key in ("j", "j", "j", "Enter"):
            await press(key)
        await expect(page.get_by_role("dialog")).to_contain_text("Your answer: no")
        await press("Enter")
        await expect(main).to_contain_text("Nothing awaits a human")


async def test_every_view_opens_at_an_earlier_commit(serving, page):
    async with Board(serving.board) as board, Agent(board, "ada") as ada:
        early = await ada.post(Evidence(**evidence("early")["value"]))
        await ada.plan(Task(id="a"))
        then = (await board.refresh()).position
        await ada.post(Evidence(**evidence("afterwards")["value"]))
        for view in (*VIEWS, f"entries/{early.id}", "tasks/a"):
            await visit(page, f"default/{view}?at={then}")
            shown = await page.locator("main").text_content()
            assert "cannot be shown" not in shown, shown
            assert "afterwards" not in shown, view


async def test_a_human_steers_agents_and_a_reader_only_looks(serving, page):
    main, dialog = page.locator("main"), page.get_by_role("dialog")
    async with Board(serving.board) as board, Agent(board, "ada") as ada:
        await ada.plan(Task(id="a/1"), Task(id="b", depends_on=["a/1"]))
        await ada.lock("file", "a.py")
        await visit(page, "default/agents")
        await main.get_by_role("button", name="Break").click()
        await dialog.get_by_role("button", name="Break").click()
        await expect(main).to_contain_text("0 locks")
        await visit(page, "default/tasks")
        await main.get_by_role("link", name="a/1").click()
        await main.get_by_role("button", name="Cancel").click()
        await expect(dialog).to_contain_text("1 other task")
        await dialog.get_by_role("button", name="Cancel the task").click()
        await expect(main.locator(".node .pill")).to_have_text(["Cancelled"] * 2)
        await main.get_by_role("button", name="Pause").click()
        await confirm(page, "Pause")
        await expect(main).to_contain_text("Paused by hana")

    await page.get_by_role("button", name="Sign out").click()
    for value, text in (("wrong", "does not know that token"), (token("rita"), "Paused by hana")):
        await page.get_by_label("Token").fill(value)
        await page.keyboard.press("Enter")
        await expect(main).to_contain_text(text)
    await expect(main.get_by_role("button")).to_have_count(0)
