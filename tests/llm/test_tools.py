"""A finished tool call is not run again."""

import asyncio
import threading
import time
from contextlib import suppress
from decimal import Decimal

import pytest
from pydantic_ai import Agent, BinaryContent, ModelRetry, ToolReturn
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed

from moot import Board, Fact, StoreError
from moot._core.stores.memory import MemoryStore
from moot.llm import current_turn, model_source
from tests.llm.support import Label, Note, Ticket, calling, outage, results


class Stock(Fact, key="item"):
    item: str
    left: int


@pytest.fixture
async def board():
    async with Board() as board:
        await board.post(Ticket(text="help"))
        yield board


def source(model, *tools, **options):
    agent = Agent(model, output_type=Label, tools=tools)
    return model_source(agent, watches=Ticket, **options)


async def restock(board, left):
    await board.post(Stock(item="toner", left=left), replaces=board.view().latest(Stock).id)


def label(board):
    (entry,) = board.view().all(Label)
    return entry.value.name


async def test_equal_calls_each_run_once_with_a_key_of_their_own(board):
    keys, charged = [], []

    async def pay(amount: int) -> int:
        turn = current_turn()
        keys.append(turn.idempotency_key)

        async def charge():
            charged.append(amount)

        await turn.once("charge", charge)
        if len(keys) == 3:
            raise OSError("The line dropped.")
        return len(charged)

    five = ("pay", {"amount": 5})
    model = calling([five], outage(), [five], [five], outage())
    assert (await board.run(source(model, pay, attempts=5))).finished
    assert (charged, len(set(keys)), keys[2] == keys[3]) == ([5, 5, 5], 3, True)
    assert label(board) == "[1, 2, 3]"


async def test_a_failing_call_lets_the_one_beside_it_finish(board):
    ran, failing = [], threading.Event()

    def slow() -> str:
        failing.wait(60)
        time.sleep(0.2)
        ran.append("slow")
        return "paid"

    async def flaky() -> str:
        ran.append("flaky")
        if len(ran) == 1:
            failing.set()
            raise OSError("down")
        return "sent"

    await board.run(source(calling([("slow", {}), ("flaky", {})]), slow, flaky))
    assert (ran, label(board)) == (["flaky", "slow", "flaky"], "['paid', 'sent']")


@pytest.mark.parametrize("error", [ModelRetry("No such order."), ToolFailed("No such order.")])
async def test_a_refusal_is_a_finished_call_too(board, error):
    ran = []

    def look() -> str:
        ran.append(1)
        raise error

    model = calling([("look", {})], outage())
    await board.run(source(model, look))
    assert (ran, "No such order." in label(board)) == ([1], True)


async def test_a_stale_read_asks_the_model_again_and_tells_it_what_was_done(board):
    await board.post(Stock(item="toner", left=2))
    ran = []

    async def order(amount: Decimal, note: str = "") -> str:
        ran.append(amount)
        await restock(board, 1)
        return "ordered"

    model = calling([("order", {"amount": "5"})])
    assert (await board.run(source(model, order, reads=Stock))).finished
    assert (ran, len(model.calls)) == ([5], 4)
    assert '"left":1' in (prompt := model.calls[2][0].parts[-1].content)
    assert '"order" {"amount":"5","note":""} gave "ordered"' in prompt


async def test_what_a_tool_posts_survives_a_retry(board):
    def remember(text: str) -> None:
        first = current_turn().post(Note(text=text))
        current_turn().post(Note(text="therefore"), because=[first])

    model = calling([("remember", {"text": "a"})], [("remember", {"text": "b"})], outage())
    await board.run(source(model, remember, writes=(Label, Note)))
    notes = board.view().all(Note)
    assert [note.value.text for note in notes] == ["a", "therefore", "b", "therefore"]
    await board.retract(notes[0].id)
    assert [note.value.text for note in board.view().all(Note)] == ["b", "therefore"]


@pytest.mark.parametrize("repeatable", [(), ["look"]])
async def test_a_change_to_what_a_tool_read_reaches_the_model(board, repeatable):
    await board.post(Stock(item="toner", left=2))
    ran = []

    async def look() -> int:
        ran.append(left := current_turn().get(Stock, "toner").value.left)
        await restock(board, 1)
        return left

    model = calling([("look", {})])
    options = {"reads": Stock, "shows": lambda turn: (), "repeatable": repeatable}
    assert (await board.run(source(model, look, **options))).finished
    if repeatable:
        assert (ran, label(board)) == ([2, 1], "[1]")
    else:
        assert (ran, '"left":1' in str(model.calls[-1][-1].parts[-1].content)) == ([2], True)


async def test_an_update_from_a_stale_read_is_not_written(board):
    await board.post(Stock(item="toner", left=2))

    async def take() -> None:
        left = current_turn().get(Stock, "toner").value.left
        current_turn().post(Stock(item="toner", left=left - 1))
        await restock(board, 50)

    model, options = calling([("take", {})]), {"writes": (Label, Stock)}
    (failure,) = (await board.run(source(model, take, **options))).failures
    assert "tool_result: The tool take updated a Stock" in failure.error
    assert board.view().get(Stock, "toner").value.left == 50
    await board.run(source(model, take, **options, repeatable="take"))
    assert board.view().get(Stock, "toner").value.left == 49


@pytest.mark.parametrize(
    "value", [object(), "\ud800", {"lock": asyncio.Lock()}], ids=["object", "surrogate", "nested"]
)
async def test_a_result_that_cannot_be_stored_fails_by_name(board, value):
    ran = []

    def odd():
        ran.append(1)
        return value

    for _ in range(2):
        (failure,) = (await board.run(source(calling([("odd", {})]), odd))).failures
        assert "tool_result: The tool odd ran, but its result cannot be stored" in failure.error
    assert ran == [1]


async def test_a_large_result_with_an_image_is_kept_whole(board):
    image, ran = BinaryContent(bytes(range(256)) * 4000, media_type="image/png"), []

    def photo() -> ToolReturn:
        ran.append(1)
        return ToolReturn("看\x00" * 100_000, content=[image])

    model = calling([("photo", {})], outage(), answer=lambda found: str(len(found[0])))
    await board.run(source(model, photo))
    assert (ran, label(board), len(results(model.calls[-1]))) == ([1], "200000", 1)
    assert model.calls[-1][-1].parts[-1].content[0].data == image.data


def test_there_is_no_turn_outside_a_tool():
    with pytest.raises(RuntimeError, match="in the tools of a model_source"):
        current_turn()


class Mortal(MemoryStore):
    """Takes some appends, and then is out of its process's reach."""

    left = float("inf")

    async def append(self, board, position, record):
        if self.left == 0:
            raise StoreError("killed")
        self.left -= 1
        return await super().append(board, position, record)


async def killed_after(appends):
    """Return the calls that were made, or None if the run needs no more appends than that."""
    store, made = Mortal(), []

    def note(call):
        if store.left:  # A dead process makes no calls.
            made.append(call)

    async def step(number: int) -> int:
        note(f"tool {number}")
        return number

    def team():
        steps = ([("step", {"number": number})] for number in range(5))
        return source(calling(*steps, told=lambda turns: note(f"model {turns}")), step)

    with suppress(StoreError):
        async with Board(store) as board:
            await board.post(Ticket(text="help"))
            store.left = appends
            await board.run(team())
    if store.left:
        return None
    store.left = float("inf")
    async with Board(store) as board:
        assert (await board.run(team())).finished
        assert label(board) == "[0, 1, 2, 3, 4]"
    return made


async def test_killed_at_every_commit_of_a_five_tool_run_nothing_is_repeated():
    once = [f"{kind} {number}" for number in range(6) for kind in ("model", "tool")][:-1]
    appends = 0
    while (made := await killed_after(appends)) is not None:
        assert made == once, f"killed after {appends} commits"
        appends += 1
    assert appends > len(once)


async def test_a_hook_that_fails_on_a_result_does_not_have_the_tool_run_again(board):
    class Audit(AbstractCapability):
        async def after_tool_execute(self, ctx, **_):
            raise OSError("The audit log is full.")

    paid, agent = [], Agent(calling([("pay", {})]), output_type=Label, capabilities=[Audit()])
    agent.tool_plain(name="pay")(lambda: paid.append(1))
    for _ in range(2):
        (failure,) = (await board.run(model_source(agent, watches=Ticket))).failures
        assert all(part in failure.error for part in ("tool_result", "pay ran", "log is full"))
    assert paid == [1]


async def test_a_refusal_that_is_not_valid_unicode_is_kept(board):
    opened = []

    def read():
        opened.append(1)
        raise ModelRetry("No file caf\udce9.")

    assert (await board.run(source(calling([("read", {})], outage()), read))).finished
    assert opened == [1]


async def test_retries_do_not_multiply_the_limit_on_requests(board):
    steps = [one for n in range(9) for one in ([("look", {"page": n})], outage())]
    pages = []

    def look(page: int):
        pages.append(page)

    result = await board.run(source(calling(*steps), look, requests=4, attempts=20))
    assert ("too_many_requests" in result.failures[-1].error, pages) == (True, [0, 1, 2, 3])


@pytest.mark.parametrize("attempts", [1, 3])
async def test_a_thread_that_outlives_the_timeout_is_not_called_again(board, skip_ahead, attempts):
    loop, calls = asyncio.get_running_loop(), []
    started, release = asyncio.Event(), threading.Event()

    def pay() -> str:
        calls.append(1)
        current_turn().post(Note(text="paying"))
        loop.call_soon_threadsafe(started.set)
        release.wait(100)
        return "paid"

    bot = source(calling([("pay", {})]), pay, writes=[Label, Note], attempts=attempts)
    running = asyncio.create_task(board.run(bot))
    await started.wait()
    skip_ahead(120)
    while not board.diagnose().sources[0].endings:  # noqa: ASYNC110 - a failure is no change
        await asyncio.sleep(0.01)
    release.set()
    await running
    assert (await board.run(bot)).finished
    assert (calls, label(board), board.view().count(Note)) == ([1], "['paid']", 1)
