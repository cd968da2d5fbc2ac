"""Knowledge sources as functions."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from copy import copy
from functools import partial, update_wrapper
from inspect import Parameter, iscoroutine, signature
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

from moot._core.board.turn import Turn
from moot._core.model.fact import Fact
from moot._core.sources.limits import Budget
from moot._core.sources.source import Grants, Kinds, Source, in_executor, is_async
from moot._core.sources.triggers import Join, Predicate, Trigger, Watch, as_triggers

F = TypeVar("F", bound=Fact)
P = ParamSpec("P")
R = TypeVar("R")

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class Options(TypedDict, total=False):
    """The settings of a source, which `Source` describes."""

    name: str
    reads: Kinds
    writes: Grants | None
    owns: Grants
    requires: Kinds
    priority: int
    version: int
    budget: Budget | None
    timeout: float | None
    attempts: int
    wakes_self: bool
    strict: bool
    serial_by: Callable[..., object] | None
    executor: Executor | None


class FunctionSource(Source, Generic[P, R]):
    """What `@on` makes. It can still be called as the function that it was."""

    def __init__(self, fn: Callable[P, R], triggers: tuple[Trigger, ...], options: Options) -> None:
        update_wrapper(self, fn, updated=())
        self._fn, self._async, self.watches = fn, is_async(fn), triggers
        named = fn.func if isinstance(fn, partial) else fn
        self.name = getattr(named, "__name__", type(named).__name__)
        vars(self).update(options)
        self._turn = {trigger: self._turn_passing(trigger) for trigger in triggers}
        local = isinstance(self.executor, ThreadPoolExecutor | None)
        if not local and any(self._turn.values()):
            raise TypeError(
                f"{self.name} runs in another process, where a turn cannot follow it. "
                "Take only the facts, and return what it finds."
            )

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self._fn(*arguments, **keywords)

    def __reduce__(self) -> str:
        """Pickle as the module's name for the function, which now means this object."""
        return str(vars(self)["__qualname__"])

    def _turn_passing(self, trigger: Trigger) -> str:
        """Work out whether the function takes the turn by "position", by "name", or not."""
        shape, facts = signature(self._fn), [None] * len(trigger._parameters)
        turn = shape.parameters.get("turn")
        positional = [one for one in shape.parameters.values() if one.kind in _POSITIONAL]
        ways: list[tuple[str, list[None], dict[str, None]]] = [("position", [*facts, None], {})]
        if turn and turn not in positional[len(facts) : len(facts) + 1]:
            ways = [("name", facts, {"turn": None})]
        elif not turn:
            ways.insert(0, ("", facts, {}))
        for way, arguments, keywords in ways:
            try:
                shape.bind(*arguments, **keywords)
            except TypeError:
                continue
            self._check_annotations(trigger, positional[: len(arguments)])
            return way
        names = trigger._parameters
        raise TypeError(
            f"{self.name}{shape} cannot be called for {trigger!r}. Write "
            f"{self.name}({', '.join(names)}) or {self.name}({', '.join([*names, 'turn'])})."
        )

    def _check_annotations(self, trigger: Trigger, parameters: list[Parameter]) -> None:
        """Catch a join whose parameters are swapped, and one that was written as `@on(A, B)`."""
        for number, one in enumerate(parameters):
            if not (isinstance(one.annotation, type) and issubclass(one.annotation, Fact)):
                continue
            if number >= len(trigger._parameters):
                raise TypeError(
                    f"{self.name} would get the turn as {one.name}. To be given several facts "
                    'together, write @on(Join(A, B, key="field")).'
                )
            if isinstance(trigger, Join) and not issubclass(trigger._kinds[number], one.annotation):
                order = ", ".join(kind.__name__ for kind in trigger._kinds)
                raise TypeError(f"{self.name} must take its facts in the Join's order: {order}.")

    def _start(self, trigger: Trigger, arguments: Sequence[Any], turn: Turn[Any]) -> Any:
        """Call the function. Return a coroutine or generator, or a future if it is a plain one."""
        fn: Callable[..., Any] = self._fn
        if way := self._turn[trigger]:
            if way == "name":
                fn = partial(fn, turn=turn)
            else:
                arguments = (*arguments, turn)
        if self._async:
            return fn(*arguments)
        module = sys.modules.get(self.__module__)
        if fn is self._fn and getattr(module, vars(self).get("__qualname__", ""), None) is self:
            fn = self
        return in_executor(self.executor, fn, arguments, turn)


class Decorator:
    """Makes a source of a function."""

    def __init__(self, triggers: tuple[Trigger, ...], options: Options) -> None:
        self._triggers, self._options = triggers, options

    def __call__(self, fn: Callable[P, R]) -> FunctionSource[P, R]:
        if iscoroutine(fn):
            fn.close()
            raise TypeError("Pass the function itself, on(...)(fn), and not a call of it.")
        if isinstance(fn, FunctionSource):
            raise TypeError(f"{fn.name} is a source already. For two triggers, write @on(A, B).")
        if not callable(fn) or isinstance(fn, type):
            raise TypeError(f"@on goes on a function, not on {fn!r}. For a class, subclass Source.")
        return FunctionSource(fn, self._triggers, self._options)


@overload
def on(
    watch: type[F], /, *, where: Callable[[F], object] | None = None, **options: Unpack[Options]
) -> Decorator: ...
@overload
def on(
    watch: Trigger, /, *, where: Predicate | None = None, **options: Unpack[Options]
) -> Decorator: ...
@overload
def on(
    watch: Watch,
    other: Watch,
    /,
    *more: Watch,
    where: Predicate | None = None,
    **options: Unpack[Options],
) -> Decorator: ...
def on(*watches: Watch, where: Predicate | None = None, **options: Unpack[Options]) -> Decorator:
    """Make a source of `fn(fact)` or `fn(fact, turn)`, which returns a fact, several or None.

    The return annotation, or `writes=`, says what it may write. The other options are the
    attributes of `Source`.
    """
    given: Sequence[object] = watches
    if not given or (callable(given[0]) and not isinstance(given[0], type)):
        raise TypeError("Say what the source waits for: @on(SomeFact), with the brackets.")
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(f"@on has no option {unknown.pop()!r}. It takes where, {known}.")
    triggers = as_triggers(watches)
    if where is not None:
        triggers = tuple(map(copy, triggers))
        for trigger in triggers:
            if trigger._where:
                raise TypeError("Give `where` once: to the trigger or to @on.")
            Trigger.__init__(trigger, trigger._kinds, where)
    return Decorator(triggers, options)
