"""What the command line and workers run: a crew or a flow, whose kickoff gives a `CrewOutput` either way."""

from typing import Any

from crewrt.crew import Crew
from crewrt.flow.classes.runnable import ClassFlow
from crewrt.flow.functions import FunctionFlow
from crewrt.flow.target import as_flow_target

Target = Crew | FunctionFlow[Any] | ClassFlow


def as_target(candidate: object) -> Target | None:
    """None if it is no crew, `@flow` function or instance of a `Flow`. Each run of an instance gets a copy of it."""
    if isinstance(candidate, Crew):
        return candidate
    return as_flow_target(candidate)
