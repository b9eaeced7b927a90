"""What a Flow's instance keeps between its kickoffs, apart from the user's own attributes."""

import inspect
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from crewrt.flow.annotations import Annotations
from crewrt.flow.classes.feedback import HumanFeedbackResult
from crewrt.flow.classes.snapshot import Snapshots
from crewrt.flow.classes.state import State, copy_of, own_copy, parts_of, set_part
from crewrt.flow.classes.wiring import Wiring
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Charge, Json

CORE = "_crewrt"
"""The attribute that holds it."""
SETTINGS = frozenset(
    {"initial_state", "name", "persistence", "stream", "input_provider", "max_method_calls", "verbose"}
)

_starting = threading.Lock()


@dataclass(slots=True)
class Blueprint:
    """What all the instances of one class share."""

    methods: dict[str, Wiring]
    model: type[BaseModel] | None
    annotations: dict[str, Annotations] = field(default_factory=dict)


@dataclass(slots=True)
class Core:
    blueprint: Blueprint
    state: State
    options: Json = field(default_factory=dict)
    """Those that a crew has too, such as `store`."""
    outputs: list[Callable[[], Any]] = field(default_factory=list)
    """Each gives a method's result. Those of a resumed run are read from its record only if someone asks."""
    feedback: list[HumanFeedbackResult] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    was_restored: bool = False
    undo: Json = field(default_factory=dict)
    """What takes back the changes of the methods that the last kickoff left unfinished."""
    added: set[str] = field(default_factory=set)
    """The parts that kickoffs have added to the state. A run that is resumed has only its own."""
    pending: Json | None = None
    """The run and the question that `resume` answers."""
    before: Any = None
    """While it is running: a copy of the instance from before that, for kickoffs that overlap."""


method_state: ContextVar[tuple[Core, State] | None] = ContextVar("method_state", default=None)
"""In a method: the state that its instance had when it began."""


def core_of(flow: object) -> Core:
    core: Core = vars(flow)[CORE]
    return core


def state_of(flow: object) -> State:
    core, known = core_of(flow), method_state.get()
    return known[1] if known and known[0] is core else core.state


def leave_state(core: Core) -> None:
    """A sync method that was cancelled goes on in its thread. It keeps the state, and the instance gets a copy."""
    left, core.state = core.state, copy_of(core.state)
    set_part(core.state, "id", parts_of(left).get("id"))


def clone(flow: Any) -> Any:
    """An instance with a state, lists and dicts of its own, and no history."""
    core, other = core_of(flow), copy(flow)
    for name, value in vars(flow).items():
        if type(value) in (list, dict, set):
            vars(other)[name] = own_copy(value)
    vars(other)[CORE] = Core(core.blueprint, copy_of(core.state), core.options)
    return other


def take(flow: Any) -> Any:
    """The instance itself if it is idle, which it then no longer is; else a copy as it was when it last was."""
    core = core_of(flow)
    with _starting:
        if core.before is None:
            core.before = clone(flow)
            return flow
        return clone(core.before)


def annotations_of(flow: object, name: str) -> Annotations:
    known = core_of(flow).blueprint.annotations
    if name not in known:
        known[name] = Annotations(getattr(type(flow), name), f"{type(flow).__name__}.{name}")
    return known[name]


def classes_of(flow: object) -> Classes:
    """Where to look for the classes of recorded values."""
    core = core_of(flow)
    hints = [hint for name in core.blueprint.methods for hint in annotations_of(flow, name).hints.values()]
    return Classes([type(core.state), *hints], namespace_of(type(flow)))


def namespace_of(kind: type) -> Json:
    functions = (inspect.unwrap(member) for member in vars(kind).values() if inspect.isfunction(member))
    found: Json = getattr(next(functions, None), "__globals__", None) or {}
    return found or getattr(sys.modules.get(kind.__module__), "__dict__", {})


def snapshots_of(flow: object) -> Snapshots:
    return Snapshots(core_of(flow).state, vars(flow), SETTINGS | {CORE}, classes_of(flow))
