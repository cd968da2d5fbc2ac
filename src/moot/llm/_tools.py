"""Durable tool calls: each is committed when it ends, and not run again for that trigger.

A call is identified by its tool, its arguments, and how many equal calls came before it. The ids
that a provider gives are no use, since they change when the model is asked again. Arguments are
equal if they are as the model sent them, or once validated: a model may spell a value in two ways,
and validation may add a default that differs each time.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    ModelRetry,
    RunContext,
    ToolDefinition,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    ToolCallPart,
)

from moot import Question, Turn
from moot.llm import _kept, _threads, _tool_turn
from moot.llm._facts import ToolRequest, ToolResult
from moot.llm._failure import Fault, ModelFailure
from moot.llm._projection import quoted
from moot.llm._tool_records import CHANGED, Record, describe, jsonable, outcome_of, packed, replay
from moot.llm._tool_turn import ToolTurn, Waiting, ask_again, has_changed, write_again

_DONE = (
    "An earlier try at this made the tool calls below. Their effects stand, so do not cause them "
    "again. Calling one with the same arguments returns its result and does nothing."
)


class ToolCalls(AbstractCapability[Any]):
    """The tool calls of one trigger, over all its tries."""

    def __init__(self, turn: Turn[Any], repeatable: Collection[str]) -> None:
        super().__init__()
        self._turn, self._repeatable = turn, repeatable
        self._finished: dict[str, Record] = {}
        self._stored = 0
        self._deferred: dict[str, str] = {}
        self._equal: dict[str, str] = {}
        """For each digest of a tool and its arguments, that of the first equal call."""
        self._approved: dict[str, Record] = {}
        self._running: set[asyncio.Future[None]] = set()
        self._storing = asyncio.Lock()
        self._error: Exception | None = None
        self.counts: Counter[str] = Counter()
        """How often the conversation has made each distinct call."""
        self.changes: dict[str, str] = {}
        """For each call whose reads have changed, their present answers."""
        self.edited: dict[str, str] = {}
        """The arguments of each call that its approver changed."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    async def load(self) -> None:
        """Find the calls of earlier tries, and repeat their reads and writes on this turn."""
        turn, ids = self._turn, dict[str, str]()
        records = _kept.read_series(turn, "tool call")
        self._stored = len(records)
        async for record in _threads.left_running(turn):
            await _kept.write(turn, f"tool call {self._stored}", record)
            self._stored += 1
            records.append(record)
        for record in records:
            self._equal.update(dict.fromkeys(record.get("digests", ()), _stem(record["call"])))
        latest = {record["call"]: record for record in records}
        for call, record in latest.items():
            if record["outcome"] == "denied" and not _answer_stands(turn, record):
                undone = {"call": call, "outcome": "undone", "reads": [], "writes": []}
                records.append(await self._store(undone))
                latest[call] = records[-1]
        if times := sum(record["outcome"] == "undone" for record in records):
            self.changes["undone"] = str(times)  # What the model said after the "no" is of no use.
        for call, record in latest.items():
            if changed := [read for read in record["reads"] if has_changed(turn, read)]:
                self.changes[call] = quoted([ask_again(turn, read) for read in changed])
                if record["tool"] in self._repeatable:
                    continue
                self._check_writes(record, {read["type"] for read in changed})
            for write in record["writes"]:
                write_again(turn, write, ids)
            self._finished[call] = record
            if record["outcome"] in ("unstorable", "rejected"):
                replay(record)

    def _check_writes(self, record: Record, changed: set[str | None]) -> None:
        """A version that was worked out from an old one must not replace a newer one."""
        types = self._turn.types()
        for name in filter(None, (write.get("type") for write in record["writes"])):
            if types[name].key is not None and not changed.isdisjoint([name, *types[name].bases]):
                raise ModelFailure(
                    Fault.TOOL_RESULT,
                    f"The tool {record['tool']} updated a {name} that has changed since. Put its "
                    "effects in current_turn().once, and name it in repeatable= to run it again.",
                )

    def summary(self) -> str:
        """Tell a model that starts afresh what has been done, since it may word a call anew."""
        lines = [
            f"{quoted(record['tool'])} {record['arguments']} gave {record['shown']}"
            + (f" {CHANGED}{self.changes[call]}" if call in self.changes else "")
            for call, record in self._finished.items()
            if record["outcome"] == "returned"
        ]
        return "\n".join(["", _DONE, *lines]) if lines else ""

    def next_step(self) -> None:
        """Forget the provider's ids, which some use again in their next reply."""
        self._deferred.clear()

    def _identify(self, call: ToolCallPart, arguments: object) -> str:
        if known := self._deferred.get(call.tool_call_id):
            return known
        sent, valid = (
            _kept.digest([call.tool_name, one]) for one in (call.args_as_dict(), arguments)
        )
        same = self._equal.setdefault(sent, self._equal.get(valid, sent))
        self._equal.setdefault(valid, same)
        self.counts[same] += 1
        return f"{same}-{self.counts[same]}"

    def defer(self, call: ToolCallPart, arguments: object) -> str:
        """Identify a call that is to be resolved later in this step."""
        id = self._deferred[call.tool_call_id] = self._identify(call, arguments)
        return id

    async def first_arguments(self, id: str, arguments: Record) -> Record:
        """Return a deferred call's validated arguments as they were when it was first made."""
        if kept := _kept.read(self._turn, f"{id} arguments"):
            return dict(kept["arguments"])
        await _kept.write(self._turn, f"{id} arguments", {"arguments": arguments})
        return arguments

    async def ask(self, id: str, question: Question) -> Record:
        """Return the answer to a call's approval, or raise `Waiting`.

        A "yes" is kept only with the call's result. Until then it can be retracted, or become void.
        """
        for known in (self._finished.get(id), self._finished.get(f"{id} denied")):
            if known and "answer" in known:
                return dict(known["answer"])
        turn = ToolTurn(self._turn, id)
        answer = turn.ask(question).model_dump(include={"choice", "note", "values"}, mode="json")
        asked = {"answer": answer, "writes": turn.writes}
        if answer["choice"] == "yes":
            self._approved[id] = asked
        else:
            await self._store({"call": f"{id} denied", "outcome": "denied", "reads": [], **asked})
        return answer

    async def outside(self, id: str, call: ToolCallPart, arguments: Any, deferral: Record) -> Any:
        """Return a deferred call's result, or its `ToolFailed`, or raise `Waiting`."""
        if not (record := self._finished.get(f"{id} result")):
            turn, metadata = ToolTurn(self._turn, id), jsonable(deferral["metadata"])
            if deferral["kind"] == "question":
                text = f"{call.tool_name} asks: {quoted(metadata or arguments)}"
                result = ToolResult(call=id, value=turn.ask(Question(text=text)).choice)
            else:
                key, tool = turn.idempotency_key, call.tool_name
                turn.post(ToolRequest(call=key, tool=tool, arguments=arguments, metadata=metadata))
                if not (entry := self._turn.expect(ToolResult, key)):
                    raise Waiting
                result = entry.value
            failed = {"outcome": "failed", "message": result.error}
            record = await self._store(
                describe(f"{id} result", call, arguments, turn)
                | (packed(result.value) if result.error is None else failed)
            )
        try:
            return replay(record).return_value
        except ToolFailed as failure:
            return failure

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        id, name = self._identify(call, arguments := jsonable(args)), call.tool_name
        try:
            record = self._finished.get(id) or await self._run(
                id, call, arguments, lambda: handler(args), _runs_in_thread(ctx, name)
            )
            if record["outcome"] != "deferred":
                return replay(record, self.changes.get(id))
            if not ctx.tool_call_approved:
                raise CallDeferred(record["metadata"], kind=record["kind"])
            # The handlers of deferred calls have had their one chance in this step.
            if isinstance(result := await self.outside(id, call, arguments, record), ToolFailed):
                raise result
            return result
        except (ApprovalRequired, CallDeferred):
            self._deferred[call.tool_call_id] = id
            raise
        except (ModelRetry, ToolFailed):
            raise
        except Exception as error:
            # An error cancels the calls beside it, and their effects would go unrecorded.
            self._error = error
            if self._running:
                await asyncio.wait(self._running)
            raise

    async def _run(
        self,
        id: str,
        call: ToolCallPart,
        arguments: object,
        run: Callable[[], Awaitable[Any]],
        threaded: bool,
    ) -> Record:
        if self._error:
            await asyncio.Event().wait()  # The run is about to end with that error.
        if self._turn.cancelled:
            raise asyncio.CancelledError
        turn = ToolTurn(self._turn, id)

        async def make() -> Record:
            outcome = await outcome_of(run, turn)
            record = describe(id, call, arguments, turn) | outcome | {"edited": self.edited.get(id)}
            if asked := self._approved.get(id):
                record |= {"answer": asked["answer"], "writes": [*asked["writes"], *turn.writes]}
            return self._with_digests(record)

        token = _tool_turn.current.set(turn)
        self._running.add(running := asyncio.get_running_loop().create_future())
        try:
            record = await (_threads.outlasting(self._turn, make()) if threaded else make())
            # It has happened, so a cancellation must not keep it out of the log.
            return await asyncio.shield(self._store(record))
        finally:
            _tool_turn.current.reset(token)
            self._running.remove(running)
            running.set_result(None)

    def _with_digests(self, record: Record) -> Record:
        stem = _stem(record["call"])
        return record | {"digests": [one for one, same in self._equal.items() if same == stem]}

    async def _store(self, record: Record) -> Record:
        record = self._with_digests(record)
        async with self._storing:  # In order, so that a crash leaves no gap in the numbers.
            await _kept.write(self._turn, f"tool call {self._stored}", record)
            self._stored += 1
        self._finished[record["call"]] = record
        return record


def _runs_in_thread(ctx: RunContext[Any], name: str) -> bool:
    tool: object = ((ctx.tool_manager and ctx.tool_manager.tools) or {}).get(name)
    while source := getattr(tool, "source_tool", None):  # Combined toolsets wrap their tools.
        tool = source
    return not getattr(tool, "is_async", True)


def _answer_stands(turn: Turn[Any], denial: Record) -> bool:
    answer = _tool_turn.answer_to(turn, denial["writes"][0]["id"])
    return answer is not None and answer.choice != "yes"


def _stem(call: str) -> str:
    """Return the part of a call's id that equal calls share."""
    return call.partition("-")[0]
