"""`@flow`: a function that is run again from its top on resume, and finds its finished steps in the record."""

import inspect
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Generic, Protocol, TypeVar, overload

from pydantic import Field, PrivateAttr

from crewrt.concurrency import call
from crewrt.definitions.sites import module_name
from crewrt.errors import DefinitionError
from crewrt.flow.annotations import Annotations
from crewrt.flow.calling import awaited_or_done, call_to_end, flow_call
from crewrt.flow.definition import FlowDefinition
from crewrt.flow.step_call import name_of
from crewrt.flow.steps import check_function
from crewrt.journal import places
from crewrt.journal.changes import is_same
from crewrt.journal.classes import Classes
from crewrt.journal.entries import FlowStart, Json
from crewrt.journal.keys import call_key
from crewrt.journal.reader import Tree
from crewrt.journal.results import Results
from crewrt.journal.values import decode, encode_whole, lost_parts
from crewrt.kickoffs import Kickoffs
from crewrt.run.run import Run, calling
from crewrt.run.user_code import within
from crewrt.runtime.crew.arguments import input_hook_points
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.validation import nearest

R = TypeVar("R")


class FunctionFlow(FlowDefinition, Kickoffs[R], Generic[R]):
    """What `@flow` makes of a function. Its inputs are the function's arguments, by name."""

    function: Callable[..., Any] = Field(repr=False, description="The flow's code, sync or async.")

    _annotations: Annotations = PrivateAttr()

    def model_post_init(self, _: Any) -> None:
        self._annotations = Annotations(self.function, f"the flow {self.name or name_of(self.function)!r}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Kick the flow off with these arguments. In async code, await it. Inside another run, it joins that run."""
        inputs: Json = {}
        for name, value in self._annotations.bind(args, kwargs).items():
            inputs.update({name: value} if name in self._annotations.parameters else value)
        launch = self._launch("kickoff", inputs, None, None, {})
        return awaited_or_done(f"The flow {self.identity!r}", calling.get(), partial(launch.start, None))

    def fetch_inputs(self) -> set[str]:
        return set(self._annotations.required)

    def input_names(self) -> set[str] | None:
        return None if self._annotations.takes_any else set(self._annotations.parameters)

    def own_name(self) -> tuple[str, str]:
        return module_name(self._annotations.namespace), name_of(self.function)

    def new_body(self) -> "_FunctionBody":
        return _FunctionBody(self._annotations)

    @property
    def classes(self) -> Classes:
        return self._annotations.classes

    def recorded_value(self, tree: Tree) -> Any:
        return self._annotations.rebuild(Results(tree).at(places.FLOW))


class _FunctionBody:
    state = None

    def __init__(self, annotations: Annotations) -> None:
        self.annotations = annotations
        self.arguments: Json = {}

    def begin(self, run: Run) -> None:
        return None

    def child_key(self, inputs: Json) -> str:
        return call_key("", inputs, self.annotations.owner)

    def recorded_inputs(self, start: FlowStart, plain: Json) -> Json:
        exact: Json = decode(start.inputs or {}, self.annotations.classes, "An input")
        return plain | exact

    async def prepare(self, run: Run, inputs: Json, recorded: FlowStart | None) -> FlowStart:
        if run.journal.tree[places.RUN].batch and not self.annotations.takes_any:  # a table has other columns too
            inputs = {name: value for name, value in inputs.items() if name in self.annotations.parameters}
        self.arguments = self.annotations.arguments(inputs)
        start, plain = FlowStart(at=time.time()), run.journal.tree[places.RUN].inputs or {}
        for name, value in inputs.items() if recorded is None and not input_hook_points(run) else ():
            data = encode_whole(value)
            if not (is_same(data, plain.get(name)) or any(lost_parts(data)) or PlainInputs({name: value}).hides_fields):
                start.inputs = {**(start.inputs or {}), name: data}
        return start

    async def work(self, run: Run) -> Any:
        own = flow_call(run, places.FLOW, self.annotations.classes)
        work = partial(call, self.annotations.function, **self.arguments)
        value = await within(own, partial(call_to_end, own, work))
        return None if self.annotations.returns_nothing else value

    def result(self, run: Run, value: Any, *, is_recorded: bool) -> Any:
        return self.annotations.rebuild(Results(run.journal.tree).at(places.FLOW))

    def end(self, run: Run, error: BaseException | None) -> None:
        return None


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Callable[..., Awaitable[R]], /) -> FunctionFlow[R]: ...
    @overload
    def __call__(self, function: Callable[..., R], /) -> FunctionFlow[R]: ...


@overload
def flow(function: Callable[..., Awaitable[R]], /, **options: Any) -> FunctionFlow[R]: ...
@overload
def flow(function: Callable[..., R], /, **options: Any) -> FunctionFlow[R]: ...
@overload
def flow(**options: Any) -> _Decorator: ...
def flow(function: Any = None, /, **options: Any) -> Any:
    """Make a function, sync or async, a flow. The steps, crews and flows that it calls are recorded.

    @flow
    async def article(topic: str) -> str:
        return (await writers.akickoff({"topic": topic})).raw

    Args:
        function: The flow's code. Whatever it does outside a step is done again on each resume.
        **options: As on a crew: `name`, `store`, `budget`, `human_handler`, `hooks`, `listeners`, `metadata`,
            `stream` and `verbose`.
    """
    for name in options.keys() - FunctionFlow.model_fields.keys():
        meant = nearest(name, FunctionFlow.model_fields, 0.6)
        raise DefinitionError(f"@flow has no option {name!r}." + (f" Did you mean {meant!r}?" if meant else ""))
    if function is None:
        return partial(flow, **options)
    check_function(function, "flow")
    kinds = [each.kind for each in inspect.signature(function).parameters.values()]
    if inspect.Parameter.POSITIONAL_ONLY in kinds or inspect.Parameter.VAR_POSITIONAL in kinds:
        raise DefinitionError(f"The flow {name_of(function)!r} takes its inputs by name, so it can have no / or *args.")
    return FunctionFlow(function=function, **options)
