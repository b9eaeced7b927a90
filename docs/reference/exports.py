"""What the reference covers: the public modules, their names, and the members of their classes."""

from importlib import import_module
from pathlib import Path

import griffe
from typing_extensions import is_typeddict

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = griffe.load("crewrt", search_paths=[ROOT], allow_inspection=False)

# A module directly under crewrt is public if it has an `__all__`. These are the exceptions.
PRIVATE_MODULES = {"crewrt.concurrency"}
WITHOUT_ALL = {"crewrt.messages": ["Message", "Reply", "ToolCall", "UsageMetrics"], "crewrt.text": ["printable"]}

# Members that other parts of crewrt call, and users do not. Each is listed under the class that first defines it.
INTERNAL = {
    "AgentDefinition": "work_on",
    "Answer": "of",
    "BaseLLM": "check priced send",
    "BaseTool": "invoke parse spec",
    "ChatModel": "invoke",
    "Checks": "as_columns",
    "CrewDefinition": "identify lay_out members memory_owner site stand_for",
    "CrewStreamingOutput": "__init__",
    "CurrentRun": "__init__",
    "File": "digest_as origin",
    "Flow": "digest_as",
    "FlowDefinition": "classes input_names new_body own_name recorded_state recorded_value",
    "Memory": "index_for weights",
    "RunHandle": "__init__",
    "Runnable": "event_source hooks_for_children kind sees_inputs signature store_setting task_list",
    "ScriptedLLM": "turns",
    "Spend": "of",
    "Task": "check",
    "Tracked": "share_runs_with tracker",
}
PYDANTIC_MEMBERS = {"model_config", "model_post_init"}
PYDANTIC_DECORATORS = {"field_serializer", "field_validator", "model_serializer", "model_validator"}

# Classes that users meet but do not import. Every TypedDict in a public signature is described as well.
SUPPORTING = [
    "crewrt.definitions.fields.OtherLibrarysTool",
    "crewrt.evaluation.cases.Checks",
    "crewrt.evaluation.stats.Score",
    "crewrt.flow.classes.feedback.FlowConfig",
    "crewrt.flow.output.FlowOutput",
    "crewrt.llm.base.ChatModel",
    "crewrt.messages.ToolCallChunk",
    "crewrt.messages.ToolSpec",
    "crewrt.run.current.CurrentRun",
    "crewrt.tools.mcp.adapter.ToolCollection",
    "crewrt.tools.mcp.servers.MCPServer",
]

# Classes that signatures name, and those that users know them as.
KNOWN_AS = {
    "crewrt.definitions.agent.AgentDefinition": "crewrt.agent.Agent",
    "crewrt.outputs.TaskLike": "crewrt.definitions.task.Task",
    "crewrt.tools.function.FunctionTool": "crewrt.tools.base.BaseTool",
}

SPECIAL_METHODS = {"__call__", "__getitem__", "__iter__", "__aiter__", "__enter__", "__aenter__"}


def public_modules() -> dict[str, dict[str, griffe.Object]]:
    """Each public module's names, with their definitions."""
    paths = ["crewrt", *WITHOUT_ALL]
    paths += [module.path for module in PACKAGE.modules.values() if not module.is_alias and "__all__" in module.members]
    modules = {}
    for path in sorted(set(paths) - PRIVATE_MODULES):
        names = WITHOUT_ALL.get(path) or import_module(path).__all__  # imported, since some lists are computed
        modules[path] = {name: exported(path, name) for name in sorted(names, key=lambda name: (name.lower(), name))}
    return modules


def exported(module: str, name: str) -> griffe.Object:
    found = find(f"{module}.{name}")
    if found is None:
        raise LookupError(f"The reference needs {name} from {module}, whose source neither defines nor imports it.")
    return found


def find(path: str) -> griffe.Object | None:
    """The definition behind a dotted path, or None if it is not crewrt's."""
    try:
        found = PACKAGE.modules_collection[path]
        return found.final_target if found.is_alias else found
    except (KeyError, griffe.AliasResolutionError):
        return None


def lineage(cls: griffe.Class) -> list[griffe.Class]:
    """A class, and then those of its bases that are crewrt's, in the order in which Python searches them."""
    if is_typeddict(imported(cls)):  # at run time, it has forgotten its bases
        return [cls, *cls.mro()]
    found = (find(f"{base.__module__}.{base.__qualname__}") for base in imported(cls).__mro__[1:])
    return [cls, *(base for base in found if isinstance(base, griffe.Class))]


def imported(cls: griffe.Class) -> type:
    """The class itself, or `object` for one that only type checkers see."""
    return getattr(import_module(cls.module.path), cls.name, object)


def constructor(cls: griffe.Class) -> griffe.Function | None:
    """The `__init__` that users call, unless the class's fields say it all."""
    init = next((owner["__init__"] for owner in lineage(cls) if "__init__" in owner.members), None)
    if init is None or is_internal(init) or not init.lineno:  # a dataclass's has no line
        return None
    takes_only_fields = all(given.kind is griffe.ParameterKind.var_keyword for given in list(init.parameters)[1:])
    return None if takes_only_fields else init


def is_internal(member: griffe.Object) -> bool:
    return member.name in INTERNAL.get(member.parent.name, "").split()


def members(cls: griffe.Class) -> dict[str, list[griffe.Object]]:
    """Each public member's definitions: the one in force, then those that it overrides."""
    found: dict[str, list[griffe.Object]] = {}
    for owner in lineage(cls):
        for name, member in owner.members.items():
            if not member.is_alias and not member.is_class:
                found.setdefault(name, []).append(member)
    return {name: definitions for name, definitions in found.items() if is_public(name, definitions)}


def is_public(name: str, definitions: list[griffe.Object]) -> bool:
    is_described = any(member.docstring for member in definitions)
    if name in SPECIAL_METHODS:
        return is_described and definitions[0].is_function
    if name.startswith("_") or name in PYDANTIC_MEMBERS:
        return False
    for member in definitions:
        if is_internal(member):
            return False
        if any(used.callable_path.split(".")[-1] in PYDANTIC_DECORATORS for used in getattr(member, "decorators", ())):
            return False
    # What `__init__` merely assigns to `self` is the object's own state, unless a docstring says what it is for.
    return is_described or not all(is_set_in_init(member) for member in definitions)


def is_set_in_init(member: griffe.Object) -> bool:
    init = member.parent.members.get("__init__")
    return bool(member.is_attribute and init and init.lineno and init.lineno <= member.lineno <= init.endlineno)
