"""What one run's tool calls have in common: how often each tool was used, and the cached results."""

import json
from collections import Counter
from itertools import chain
from typing import Any

from crewrt.journal.entries import ToolRun
from crewrt.journal.places import digest
from crewrt.run.run import Run
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.state import CrewState
from crewrt.tools import BaseTool


class ToolLedger:
    """Two tools can share a name, so each goes by where the crew first lists it."""

    def __init__(self, run: Run) -> None:
        self.uses: Counter[tuple[str, int]] = Counter()
        self.cache: dict[str, str] = {}
        self._listed: dict[int, tuple[str, int]] | None = None
        for _, entry in run.journal.tree.find(ToolRun) if run.resumed else ():
            self.uses[entry.tool, entry.namesake] += entry.ran
            if entry.cache_key:
                self.cache[entry.cache_key] = entry.text

    def namesake(self, crew: CrewState, tool: BaseTool) -> int:
        """How many other tools of its name the crew lists before it."""
        return self._listing(crew).get(id(tool), ("", 0))[1]

    def cache_key(self, conversation: Conversation, tool: BaseTool, called_as: str, arguments: Any) -> str:
        position, _ = self._listing(conversation.crew).get(id(tool), ("", 0))
        if not position and conversation.task:  # such as an MCP server's, which each task connects to afresh
            position = str((str(conversation.task.place), conversation.agent.role))
        return digest(f"{position}/{called_as}", json.dumps(arguments, sort_keys=True, default=id))

    def _listing(self, crew: CrewState) -> dict[int, tuple[str, int]]:
        if self._listed is None:
            self._listed = {}
            names: Counter[str] = Counter()
            for task in crew.tasks:
                tools = chain(task.tools, *(coworker.definition.tools for coworker in task.coworkers))
                for index, tool in enumerate(tools):
                    if id(tool) not in self._listed:
                        name = getattr(tool, "name", "")
                        self._listed[id(tool)] = (f"{task.place}/{index}", names[name])
                        names[name] += 1
        return self._listed
