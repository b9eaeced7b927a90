"""`@step`: a function whose calls are recorded, so that none is made twice."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, ParamSpec, Protocol, TypedDict, TypeVar, Unpack, overload

from crewrt.concurrency import call
from crewrt.errors import DefinitionError
from crewrt.flow.calling import awaited_or_done
from crewrt.flow.step_call import Step, StepCall
from crewrt.run.run import calling
from crewrt.validation import nearest

P = ParamSpec("P")
R = TypeVar("R")

_is_unrecorded = ContextVar("is_unrecorded", default=False)
"""In a step that was called outside any run."""


class StepOptions(TypedDict, total=False):
    """The keyword options of `@step`."""

    name: str
    """What it is recorded under. The default is the function's name, so give the old one when you rename that."""
    idempotent: bool
    """Whether a call that a crash cut off may be made again without asking."""
    retries: int
    """How often a call that raises is made again, after a short wait that doubles."""
    timeout: float | None
    """The most seconds for each try, not counting waits for a person."""


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Awaitable[R]], /) -> Callable[P, Awaitable[R]]: ...
    @overload
    def __call__(self, function: Callable[P, object], /) -> Callable[P, Any]: ...


@overload
def step(function: Callable[P, Awaitable[R]], /, **options: Unpack[StepOptions]) -> Callable[P, Awaitable[R]]: ...
@overload
def step(function: Callable[P, object], /, **options: Unpack[StepOptions]) -> Callable[P, Any]: ...
@overload
def step(**options: Unpack[StepOptions]) -> _Decorator: ...
def step(function: Any = None, /, **options: Any) -> Any:
    """Make a function a step, whose result is recorded so that a resumed flow does not call it again.

    The function may be sync or async. In async code, await the step. Anywhere else, it is a plain call.

    @step(retries=3, timeout=30)
    def publish(text: str) -> Receipt: ...

    Args:
        function: Its arguments and its result must be data.
        **options: `name`, `idempotent`, `retries` and `timeout`, which `StepOptions` describes.
    """
    _check(options)
    if function is None:
        return partial(step, **options)
    check_function(function, "step")
    definition = Step(function, **options)

    @wraps(function)
    def call_step(*args: Any, **kwargs: Any) -> Any:
        parent = calling.get()
        if parent is None:  # outside any run, there is nothing to record it in
            _check_not_astray(definition)
            return awaited_or_done(definition.label, None, partial(_unrecorded, partial(function, *args, **kwargs)))
        return awaited_or_done(definition.label, parent, StepCall(definition, parent, args, kwargs).result)

    return call_step


async def _unrecorded(work: Callable[[], Any]) -> Any:
    token = _is_unrecorded.set(True)
    try:
        return await call(work)
    finally:
        _is_unrecorded.reset(token)


def _check_not_astray(definition: Step) -> None:
    """A thread does not inherit its flow. A step that ran there unrecorded would be repeated on resume."""
    is_plain_thread = threading.current_thread() is not threading.main_thread() and not asyncio._get_running_loop()
    if is_plain_thread and not _is_unrecorded.get():
        raise DefinitionError(
            f"{definition.label} was called in a thread that belongs to no flow, so it could not be recorded. Hand "
            "the flow on, as in pool.submit(contextvars.copy_context().run, STEP, ...), or gather the steps in an "
            "async flow. To call it as a plain function, call STEP.__wrapped__(...)."
        )


def check_function(function: object, decorator: str) -> None:
    if not callable(function) or isinstance(function, type):
        raise DefinitionError(f"@{decorator} goes on a function. Give its options by name, as @{decorator}(name=...).")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise DefinitionError(f"A {decorator} cannot yield, since that could not be recorded. Return a list.")


def _check(options: dict[str, Any]) -> None:
    known = StepOptions.__annotations__
    for name in options.keys() - known.keys():
        meant = nearest(name, known, 0.6)
        hint = f"Did you mean {meant!r}?" if meant else f"It takes {', '.join(known)}."
        raise DefinitionError(f"@step has no option {name!r}. {hint}")
    retries, timeout = options.get("retries", 0), options.get("timeout")
    if not (isinstance(retries, int) and retries >= 0):
        raise DefinitionError(f"A step's retries are a whole number, 0 or more, not {retries!r}.")
    if not (timeout is None or (isinstance(timeout, int | float) and timeout > 0)):
        raise DefinitionError(f"A step's timeout is a number of seconds above 0, not {timeout!r}.")
