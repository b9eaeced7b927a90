"""One run of one case, as the runtime sees it: its `Isolation`."""

from collections.abc import Callable, Sequence
from typing import Any

from crewrt.evaluation.files import ReadFiles
from crewrt.evaluation.own_code import as_callback, as_method
from crewrt.evaluation.safety import Screen
from crewrt.flow.step_call import Step
from crewrt.journal.places import digest
from crewrt.llm import BaseLLM
from crewrt.run.options import RunOptions
from crewrt.store import Store
from crewrt.tools import BaseTool


class Trial:
    def __init__(self, run_id: str, model: BaseLLM | None, screen: Screen, store: Store, files: ReadFiles) -> None:
        self.run_id, self.model, self.screen, self.store, self.files = run_id, model, screen, store, files
        self.writes_files = screen.writes_files
        self._named: set[str] = set()

    def options(self, given: RunOptions) -> RunOptions:
        """A name in the user's code would make every case go on with one run or conversation, perhaps a real one."""
        options = given.copy()
        options["store"] = self.store
        run_id, conversation_id = given.get("run_id"), given.get("conversation_id")
        if isinstance(run_id, str) and run_id != self.run_id:
            options["run_id"] = self._own(run_id)
        if isinstance(conversation_id, str):
            options["conversation_id"] = self._own(conversation_id)
        return options

    def tools(self, offered: Sequence[Any]) -> list[BaseTool]:
        return self.screen.tools(offered)

    def step(self, step: Step, arguments: Sequence[Any]) -> Callable[..., Any]:
        return self.screen.step(step, arguments)

    def callback(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.screen.own_code(as_callback(function), function)

    def method(self, flow: Any, name: str) -> Callable[..., Any]:
        return self.screen.own_code(as_method(flow, name), getattr(flow, name))

    def _own(self, name: str) -> str:
        if name not in self._named:  # the code may hand back a name that it was given
            name = f"{name[:100]}.{digest(self.run_id, name)}"
            self._named.add(name)
        return name
