"""Matching the names that people type, or put above columns, to the inputs of a crew or a flow."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.runnable import Runnable
from crewrt.errors import InputError
from crewrt.hooks import InterceptionPoint
from crewrt.validation import nearest

_BEFORE_INPUTS = (InterceptionPoint.EXECUTION_START, InterceptionPoint.INPUT)


def folded(name: str) -> str:
    """`name` without the case and the separators in which people's spellings of it differ."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True, slots=True)
class Wanted:
    """The inputs that a crew or a flow takes. It is `open` if its own code may use or supply others."""

    names: frozenset[str]
    required: frozenset[str]
    open: bool
    kind: str = "crew"
    convert: Callable[[Mapping[str, Any]], dict[str, Any]] = dict
    """Gives texts the types that the inputs have."""
    is_extra: Callable[[str], bool] = lambda name: False
    """Whether a column that is no input is read all the same."""
    is_hooked: bool = False
    """A flow's hooks see its inputs before they are checked."""

    @classmethod
    def of(cls, crew: Runnable, supplied: Collection[str]) -> Wanted:
        if not isinstance(crew, CrewDefinition):
            from crewrt.flow.definition import FlowDefinition
            from crewrt.rows.flow_inputs import InputTypes

            assert isinstance(crew, FlowDefinition)
            names, is_hooked = crew.input_names(), any(hook.point in _BEFORE_INPUTS for hook in crew.hooks)
            needed = frozenset(crew.fetch_inputs())
            required = frozenset() if is_hooked else needed.difference(supplied)
            known = needed.union(names or (), supplied)
            return cls(
                known, required, names is None or is_hooked, crew.kind, InputTypes(crew).convert, is_hooked=is_hooked
            )
        is_open, used = crew.sees_inputs, frozenset(crew.fetch_inputs())
        return cls(used.union(supplied), frozenset() if is_open else used.difference(supplied), is_open)

    def spell(self, typed: str) -> str:
        """The crew's spelling of a name that differs from it only in case, spaces, hyphens or underscores."""
        typed = typed.strip()
        alike = [] if typed in self.names else [name for name in self.names if folded(name) == folded(typed)]
        return alike[0] if len(alike) == 1 else typed

    def check(self, given: Iterable[str], where: str) -> None:
        """Refuse missing inputs, and a slip that would leave a default in place."""
        given = list(given)
        absent = {name.lower(): name for name in self.names.difference(given)}
        for name in given if absent and not self.open else ():
            if name not in self.names and (meant := nearest(name, absent)):
                raise InputError(
                    f"The {self.kind} has no input {name!r}, which {where} gives. Did you mean {absent[meant]!r}?"
                )
        if missing := sorted(self.required.difference(given)):
            listed = ", ".join(f"{{{name}}}" if self.kind == "crew" else repr(name) for name in missing)
            got = ", ".join(given[:20]) or "nothing"
            raise InputError(
                f"The {self.kind} needs {listed}, which {where} does not give (got: {got}). "
                f"Add {'it' if len(missing) == 1 else 'each'}, for example as --input {missing[0]}=VALUE."
            )
