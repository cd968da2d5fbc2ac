"""Making a source of a model."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any, Literal, Unpack

from moot import BadInput, Entry, Fact, Question, Source, Turn, on
from moot._extras import needs_extra
from moot.llm._declaring import Watch, check_price, finite, listed
from moot.llm._facts import ToolRequest, ToolResult
from moot.llm._projection import estimate_tokens
from moot.llm._prompts import Prompts, Shows
from moot.types import Options

if TYPE_CHECKING:
    from pydantic_ai.agent import AbstractAgent
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings

    from moot.llm._agent import SourceAgent

Mode = Literal["tool", "native", "prompted"]
Accept = Callable[[Any, Turn[Any]], Fact | Iterable[Fact] | None]


def model_source(
    model: "str | Model | AbstractAgent[Any, Any]",
    *,
    watches: Watch | Sequence[Watch],
    output: Any = None,
    instructions: str = "",
    mode: Mode | None = None,
    shows: Shows | None = None,
    history: Shows | type[Fact] | Sequence[type[Fact]] | None = None,
    accept: Accept | None = None,
    stream: bool | Literal["draft"] = False,
    context: int = 8000,
    count: Callable[[str], int] = estimate_tokens,
    settings: "ModelSettings | None" = None,
    concurrency: int = 4,
    requests: int = 10,
    price: tuple[float, float] | None = None,
    repeatable: Collection[str] = (),
    approvers: Sequence[str] = (),
    quorum: int = 1,
    **options: Unpack[Options],
) -> Source:
    """Make a source that asks a model about each trigger, and posts the facts it answers with.

    `model` is a pydantic-ai name, a `Model`, or your own `Agent`. `output` is a fact class, or a
    list or union of them, and by default the agent's output type.

    The model sees the triggering entries, then as much of the regions in `reads` (or of what
    `shows(turn)` returns) as fits in `context` tokens. `history` makes it a chat: the entries of
    those classes (or those that `history(turn)` returns) are sent as earlier messages.
    `accept(reply, turn)` may turn a reply into facts, or raise ValueError to send it back. It may
    run several times, so it must not post. `stream` emits the reply as it arrives, or in one piece
    after the agent's guardrails if it has any. With "draft", the unchecked pieces come first.

    A finished tool call is never run again for its trigger, unless the tool is named in
    `repeatable` and what it read from the board has changed. A call that requires approval becomes
    a `Question`, which takes `quorum` of the `approvers`, or of anyone if none is named.

    A call waits until fewer than `concurrency` calls to its model are in flight. One prompt takes
    at most `requests` calls. `price` is in dollars for a million tokens of input and of output.
    The other options are those of `@on`. A budget that bounds neither tokens nor activations is
    given a million tokens for each input and all that follows from it.
    """
    with needs_extra("llm"):
        from moot.llm._agent import SourceAgent

    check_price(price)
    _check(context=context, concurrency=concurrency, requests=requests, quorum=quorum)
    approvers = [approvers] if isinstance(approvers, str) else approvers
    if approvers and quorum > len(set(approvers)):
        raise ValueError(f"A quorum of {quorum} needs at least as many approvers.")
    if any(map(iscoroutinefunction, (accept, shows, history))):
        raise TypeError("accept, shows and history are plain functions, not async ones.")
    agent = SourceAgent(
        model=model,
        output=output,
        mode=mode,
        instructions=instructions,
        settings=settings or {},
        concurrency=concurrency,
        requests=requests,
        version=options.get("version", 1),
        stream=stream,
        price=price,
        repeatable=[repeatable] if isinstance(repeatable, str) else repeatable,
        approvers=approvers,
        quorum=quorum,
    )
    if not (writes := listed(options.setdefault("writes", agent.kinds) or [])):
        raise TypeError("The output type holds no fact. Make it one, or give accept= and writes=.")
    agent.writes = [kind for kind in writes if isinstance(kind, type)]
    name = options.setdefault("name", getattr(model, "name", None) or _name_for(agent.kinds))
    budget = options["budget"] = finite(options.get("budget"))
    check_limits = partial(_check_limits, name, agent)
    check_limits(budget)
    reads = listed(options.get("reads", ()))
    if isinstance(history, type | Sequence):
        options["reads"] = [*reads, *listed(history)]
        history = partial(_regions, listed(history))
    if agent.is_users:  # Any of its tools may turn out to wait.
        options["writes"] = [*writes, Question, ToolRequest]
        options["reads"] = [*listed(options.get("reads", ())), ToolResult]
    prompts = Prompts(
        source=name,
        writes=tuple(agent.writes),
        shows=shows or partial(_regions, reads),
        history=history,
        context=context,
        count=count,
        strict=options.get("strict", False),
        keyed=any(map(_may_be_keyed, writes)),
        lasting=any(map(_may_be_lasting, writes)),
        most_parts=requests,
    )
    actor = _Actor(agent, prompts, accept or (lambda reply, turn: reply))
    source = on(*listed(watches), **options)(actor.act)
    vars(source)["check_limits"] = check_limits
    agent.timeout = source.timeout
    return source


def check_model(name: str) -> None:
    """Raise `ModelFailure` if a model's name is unknown or its key is not set. Nothing is sent."""
    with needs_extra("llm"):
        from moot.llm._errors import load

        load(name)


@dataclass(frozen=True)
class _Actor:
    agent: "SourceAgent"
    prompts: Prompts
    accept: Accept

    async def act(self, *facts: object, turn: Turn[Any]) -> None:
        gathered = bool(facts) and isinstance(facts[-1], list)
        prompts = self.prompts.of(turn, topics=len(facts) - 1 if gathered else len(turn.new))
        for fact in await self.agent.run(turn, prompts, partial(self._facts, turn)):
            turn.post(fact)

    def _facts(self, turn: Turn[Any], reply: Any) -> list[Fact]:
        made = self.accept(reply, turn)
        return [made] if isinstance(made, Fact) else list(made or ())


def _check(**numbers: object) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int) or number < 1:
            raise ValueError(f"{name} is a whole number, 1 or more, not {number!r}.")


def _check_limits(name: str, agent: "SourceAgent", limits: object) -> None:
    if getattr(limits, "usd", None) is not None and (unpriced := agent.unpriced()):
        raise BadInput(
            f"{name} has a limit in dollars, and the price of {', '.join(unpriced)} is not known. "
            "Give price=(input, output), in dollars for a million tokens, or limit its tokens."
        )


def _may_be_keyed(grant: Any) -> bool:
    return not hasattr(grant, "__rules__") or grant.__rules__.key is not None


def _may_be_lasting(grant: Any) -> bool:
    return not hasattr(grant, "__rules__") or grant.__rules__.lasting


def _regions(kinds: Sequence[type[Fact]], turn: Turn[Any]) -> list[Entry[Any]]:
    return [entry for kind in kinds for entry in turn.all(kind)]


def _name_for(kinds: Sequence[type[Fact]]) -> str:
    return "_".join([*(kind.__name__.lower() for kind in kinds[:1]), "model"])
