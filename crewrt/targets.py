"""What the command line and workers run: a crew or a flow, whose kickoff gives a `CrewOutput` either way."""

from typing import Any

from crewrt.crew import Crew
from crewrt.flow.classes.base import Flow
from crewrt.flow.classes.runnable import ClassFlow
from crewrt.flow.functions import FunctionFlow

Target = Crew | FunctionFlow[Any] | ClassFlow


def as_target(candidate: object) -> Target | None:
    """None if it is no crew, `@flow` function or instance of a `Flow`. Each run of an instance gets a copy of it."""
    if isinstance(candidate, Crew):
        return candidate
    if isinstance(candidate, ClassFlow):
        return candidate.model_copy(update={"gives_output": True, "as_template": True})
    if isinstance(candidate, FunctionFlow):
        return candidate.model_copy(update={"gives_output": True})
    if isinstance(candidate, Flow):
        return ClassFlow.of(candidate, as_template=True, gives_output=True)
    return None
