"""Refusing a misspelt name in a hook's `agents=` or `tools=`, which would switch the hook off unnoticed.

A name that is like none of the crew's is let be: one hook may serve many crews.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.fields import ToolSetting
from crewrt.definitions.names import defined
from crewrt.definitions.placeholders import PLACEHOLDER
from crewrt.errors import DefinitionError
from crewrt.hooks import Hook, process_hooks
from crewrt.run.run import Run
from crewrt.runtime.state import CrewState
from crewrt.text import loose
from crewrt.tools import as_tool
from crewrt.tools.spec import wire_name

_DELEGATION_TOOLS = ("delegate_work_to_coworker", "ask_question_to_coworker")
_LATE_TOOLS = ("read_file", "search_knowledge", "Code Interpreter", "code_interpreter")
"""The runtime adds these to a task that needs them."""


def check_filters(crew: CrewState) -> None:
    """Before any work. If an agent has MCP servers, the tools must wait for `check_with_servers`."""
    templates = [agent.role for agent in crew.definition.members]
    roles = [agent.role for agent in crew.agents] + templates
    for hook in (*process_hooks, *crew.run.hooks):
        if hook.agents:
            # Other inputs may fill a role so that it is the one named.
            names = [name for name in hook.agents if not any(_fits(name, template) for template in templates)]
            _check(crew, hook, "agent", names, [role for role in roles if not _is_among(role, hook.agents)], roles)
    if not any(agent.definition.mcps for agent in crew.agents):
        _check_tools(crew, [])


def check_with_servers(crew: CrewState, agent: AgentDefinition, tools: Sequence[ToolSetting]) -> None:
    """`tools` are from the agent's MCP servers. The crew's are all known once each such agent has connected."""
    served = crew.run.state_of(_served_tools)
    served[agent] = _names_of(tools)
    connected = [known.mcps for known in served]
    if all(each.definition.mcps in connected for each in crew.agents if each.definition.mcps):
        _check_tools(crew, [name for names in served.values() for name in names])


def _served_tools(_: Run) -> dict[AgentDefinition, list[str]]:
    return {}


def _check_tools(crew: CrewState, served: list[str]) -> None:
    hooks = [hook for hook in (*process_hooks, *crew.run.hooks) if hook.tools]
    if not hooks:
        return
    tools = served + _names_of(tool for agent in crew.definition.members for tool in agent.tools)
    tools += _names_of(tool for task in crew.listed for tool in task.tools)
    if any(task.coworkers for task in crew.tasks):
        tools += _DELEGATION_TOOLS
    for hook in hooks:
        wanted = list(hook.tools or ())
        covered = {wire_name(name) for name in tools if _is_among(name, wanted)}
        missed = [name for name in tools if wire_name(name) not in covered]
        _check(crew, hook, "tool", wanted, missed, [*tools, *_LATE_TOOLS])


def _check(crew: CrewState, hook: Hook, kind: str, names: list[str], missed: list[str], present: list[str]) -> None:
    """Refuse a name that is not `present`, and is a slip for one that the hook has `missed`."""
    is_shared = hook not in crew.definition.hooks
    for name in names:
        meant = next((other for other in missed if _is_slip(name, other)), None)
        if meant is None or _is_among(name, present) or (is_shared and _is_among(name, list(defined))):
            continue
        raise DefinitionError(
            f"The {hook.point.name} hook {hook.name} is for the {kind} {name!r}, which this crew does not have. "
            f"Did you mean {meant!r}? If {name!r} is another crew's, put the hook on that crew."
        )


def _names_of(tools: Iterable[ToolSetting]) -> list[str]:
    return [name for tool in map(as_tool, tools) for name in (tool.name, tool.spec.name)]


def _is_among(name: str, names: Iterable[str]) -> bool:
    return loose(name) in map(loose, names)


def _fits(name: str, template: str) -> bool:
    fixed = [re.escape(loose(part)) for part in PLACEHOLDER.split(template)[::2]]
    return re.fullmatch(".*".join(fixed), loose(name)) is not None


@lru_cache(maxsize=4096)
def _is_slip(name: str, other: str) -> bool:
    """Word by word, since get_user and set_user, or Worker A and Worker B, are alike only as wholes."""
    if re.findall(r"\d+", name) != re.findall(r"\d+", other):
        return False
    words, others = _words(name), _words(other)
    if len(words) != len(others):
        return SequenceMatcher(None, "".join(words), "".join(others)).ratio() >= 0.93
    return all(
        sorted(word) == sorted(twin) or SequenceMatcher(None, word, twin).ratio() >= 0.75
        for word, twin in zip(words, others, strict=True)
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
