"""Which of CrewAI's names crewrt has, and where."""

from functools import cache
from importlib import import_module
from typing import NamedTuple

PACKAGES = ("crewai", "crewai_tools", "crewai_files")

EMBEDCHAIN = "embedchain.models.data_type"
"""Older crewai-tools took `DataType` from here."""

_PUBLIC = (
    "crewrt",
    *(f"crewrt.{name}" for name in ("tools", "project", "events", "hooks", "flow", "memory", "errors")),
)
_RENAMED = {
    "BaseAgent": "Agent",
    "crewai_event_bus": "event_bus",
    "CrewAIEventsBus": "EventBus",
    "LiteAgentOutput": "CrewOutput",
    "LLMCallHookContext": "HookContext",
    "ToolCallHookContext": "HookContext",
    "LLMContextLengthExceededError": "ContextOverflowError",
}
# A part of a CrewAI module's path, and the module that has that area's names here.
_AREAS = {
    "project": "crewrt.project",
    "events": "crewrt.events",
    "hooks": "crewrt.hooks",
    "flow": "crewrt.flow",
    "crewai_tools": "crewrt.tools",
    "tools": "crewrt.tools",
    "mcp": "crewrt.tools",
    "embedchain": "crewrt.tools",
}
_ADVICE = {
    "consoleprovider": "Give no provider: the terminal is asked by default.",
    "inputresponse": "Return the text itself from request_input.",
    "visualization": "Use flow.plot().",
    "flow": "crewrt.flow has flows written as classes, but not conversational or declarative ones.",
    "crewai_tools": "Write it as a function with @tool, or keep crewai-tools installed: crewrt accepts its tools.",
    "llms.cache": "crewrt adds no cache_breakpoint to messages, so a patch against that can go.",
    "memory": "Use memory=True or crewrt.Memory, which has one store for every kind of memory.",
    "hooks": "Use @on(InterceptionPoint...) from crewrt.hooks.",
    "telemetry": "crewrt has no telemetry to turn off.",
    "tracing": "crewrt has no telemetry to turn off.",
}


class Place(NamedTuple):
    module: str
    name: str


@cache
def exported(module: str) -> frozenset[str]:
    return frozenset(import_module(module).__all__)


def area(module: str) -> str:
    """The crewrt module that stands for a CrewAI one."""
    return next((_AREAS[part] for part in module.split(".") if part in _AREAS), "crewrt")


def equivalent(module: str, name: str) -> Place | None:
    """Where crewrt has what `from module import name` gives in CrewAI."""
    if name == "flow":  # a module in CrewAI, and a decorator here
        return None
    home, name = area(module), _RENAMED.get(name, name)
    if name == "__version__":
        return Place("crewrt", name) if hasattr(import_module("crewrt"), name) else None
    # Lower-case names repeat: `tool` is two different decorators, and `crewai.agent` is a module.
    candidates = (home, *_PUBLIC) if name[0].isupper() else (home,)
    return next((Place(candidate, name) for candidate in candidates if name in exported(candidate)), None)


def advice(dotted: str) -> str:
    """What to tell the user about a name that crewrt lacks."""
    parts = f".{dotted.lower()}."
    return next((said for sign, said in _ADVICE.items() if f".{sign}." in parts), "")
