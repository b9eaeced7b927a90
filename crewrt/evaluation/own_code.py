"""The user's code that a run calls other than as a tool or a step: callbacks, a Flow's methods and flows' bodies."""

from collections.abc import Iterator
from functools import partial
from types import FunctionType
from typing import Any, Literal, NamedTuple

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.task import Task
from crewrt.evaluation.acts import code_of
from crewrt.evaluation.code import closure_of
from crewrt.evaluation.effects import own_name
from crewrt.evaluation.reach import Reach
from crewrt.flow.classes.base import Flow
from crewrt.flow.functions import FunctionFlow


class OwnCode(NamedTuple):
    kind: Literal["callback", "method", "flow"]
    name: str
    function: Any
    owner: Any
    """The object or class whose method it is, or None."""

    def key(self) -> tuple[object, ...]:
        """The same for each function that one piece of code makes, unless they wrap different functions."""
        parts = [self.function]
        if isinstance(self.function, FunctionType):
            parts += closure_of(self.function).values()
        codes = [part.__code__ for part in parts if isinstance(part, FunctionType)]
        return self.name, self.owner if isinstance(self.owner, type) else None, type(self.owner), *codes


def as_callback(given: Any) -> OwnCode:
    while isinstance(given, partial):
        given = given.func
    return OwnCode("callback", (own_name(given) or type(given).__name__).strip("<>"), *code_of(given))


def as_method(flow: Any, name: str) -> OwnCode:
    """Of a Flow or of its class."""
    return OwnCode("method", name, code_of(getattr(flow, name))[0], flow)


def own_code_in(reach: Reach) -> Iterator[OwnCode]:
    callbacks = [task.callback for task in reach.all_of(Task)]
    callbacks += [agent.step_callback for agent in reach.all_of(AgentDefinition)]
    for crew in reach.all_of(CrewDefinition):
        callbacks += [crew.task_callback, crew.step_callback]
        callbacks += [*crew.before_kickoff_callbacks, *crew.after_kickoff_callbacks]
    yield from (as_callback(callback) for callback in callbacks if callback is not None)
    for flow in reach.all_of(FunctionFlow):
        yield OwnCode("flow", flow.identity, *code_of(flow.function))
    flows = [kind for kind in reach.all_of(type) if issubclass(kind, Flow)]
    for kind in flows:
        if not any(other is not kind and issubclass(other, kind) for other in flows):  # its methods may be overridden
            yield from (as_method(kind, name) for name in kind._crewrt_blueprint.methods)
