"""A Flow's instance as something that can be kicked off."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from crewrt.definitions.options import Budget
from crewrt.definitions.sites import module_name
from crewrt.flow.classes.body import ClassBody, recorded_state, recorded_value
from crewrt.flow.classes.instance import classes_of, core_of, namespace_of
from crewrt.flow.classes.state import parts_of
from crewrt.flow.definition import FlowDefinition
from crewrt.hooks import Hook, hooks_of
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Json
from crewrt.journal.reader import Tree
from crewrt.kickoffs import Kickoffs
from crewrt.llm import BaseLLM
from crewrt.store import Store

OPTIONS: tuple[str, ...] = ("store", "budget", "human_handler", "hooks", "listeners", "metadata", "checkpoint")
OPTIONS += ("answer_timeout", "history_budget", "summary_llm")
"""Those of a crew that CrewAI's flows lack."""


class ClassFlow(FlowDefinition, Kickoffs[Any]):
    flow: Any = Field(repr=False, description="The instance.")
    as_template: bool = Field(default=False, description="Whether each run works on a copy of the instance.")
    forked_from: str | None = Field(default=None, description="The id of a saved state to start from, under a new id.")

    @classmethod
    def of(cls, flow: Any, **settings: Any) -> "ClassFlow":
        attributes = {name: getattr(flow, name, None) for name in OPTIONS}
        options: Json = {name: value for name, value in attributes.items() if _is_option(name, value)}
        options |= core_of(flow).options | {"stream": flow.stream is True, "verbose": flow.verbose is True}
        if isinstance(flow.name, str):
            options["name"] = flow.name
        made = cls(flow=flow, **options | settings)
        made.hooks += hooks_of(flow)
        return made

    @property
    def event_source(self) -> object:
        return self.flow

    def fetch_inputs(self) -> set[str]:
        state = core_of(self.flow).state
        return type(state).model_fields.keys() - parts_of(state).keys() if isinstance(state, BaseModel) else set()

    def input_names(self) -> set[str] | None:
        state = core_of(self.flow).state
        if not isinstance(state, BaseModel) or state.model_config.get("extra") == "allow":
            return None
        return set(type(state).model_fields)

    def own_name(self) -> tuple[str, str]:
        return module_name(namespace_of(type(self.flow))), type(self.flow).__name__

    def new_body(self) -> ClassBody:
        return ClassBody(self.flow, as_template=self.as_template, forked_from=self.forked_from)

    @property
    def classes(self) -> Classes:
        return classes_of(self.flow)

    def recorded_state(self, tree: Tree) -> Any:
        return recorded_state(self.flow, tree)

    def recorded_value(self, tree: Tree) -> Any:
        return recorded_value(self.flow, tree)


def _is_option(name: str, value: object) -> bool:
    """A flow may have a method or an attribute of its own under one of these names."""
    if name == "store":
        is_place = isinstance(value, str) and (
            value == "memory" or "://" in value or value.endswith((".db", ".sqlite"))
        )
        return is_place or isinstance(value, Store | Path)
    if name == "summary_llm":
        return isinstance(value, str | BaseLLM)
    if name in ("answer_timeout", "history_budget"):
        return isinstance(value, int | float | timedelta)
    if name == "hooks":
        return isinstance(value, list) and all(isinstance(hook, Hook) for hook in value)
    if name == "listeners":
        return isinstance(value, list) and all(callable(each) or hasattr(each, "handlers") for each in value)
    return isinstance(value, Budget) if name == "budget" else name == "human_handler" and callable(value)
