"""A caller's own objects, as a run's record has them."""

from collections.abc import Mapping
from typing import Any

from crewrt.agent import Agent
from crewrt.errors import InputError
from crewrt.flow.classes.base import Flow
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.store import Store
from crewrt.targets import Target, as_target


def name_of(target: object) -> str:
    """What the target's runs are filed under."""
    return _as_runnable(target).identity


def store_of(target: object) -> Store:
    """Where they are recorded."""
    return _as_runnable(target).run_store


def _as_runnable(target: object) -> Target:
    if isinstance(target, type) and issubclass(target, Flow):
        target = target()
    if isinstance(target, Agent):
        return target._alone("?", None)
    if runnable := as_target(target):
        return runnable
    raise InputError(f"target must be a crew, an agent, a flow or the name of one, not {target!r}.")


def as_recorded(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return PlainInputs(metadata, "metadata").data or {}
