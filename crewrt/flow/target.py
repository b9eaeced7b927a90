"""A flow of either kind, in the form that the command line, workers and evaluations run."""

from typing import Any

from crewrt.flow.classes.base import Flow
from crewrt.flow.classes.runnable import ClassFlow
from crewrt.flow.functions import FunctionFlow


def as_flow_target(candidate: object) -> FunctionFlow[Any] | ClassFlow | None:
    """Its kickoff gives a `FlowOutput`, and each run of an instance gets a copy. None if it is no flow."""
    if isinstance(candidate, ClassFlow):
        return candidate.model_copy(update={"gives_output": True, "as_template": True})
    if isinstance(candidate, FunctionFlow):
        return candidate.model_copy(update={"gives_output": True})
    if isinstance(candidate, Flow):
        return ClassFlow.of(candidate, as_template=True, gives_output=True)
    return None
