"""What flows of both kinds have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import Field

from crewrt.definitions.latest import View
from crewrt.definitions.runnable import Runnable
from crewrt.flow.kickoff import Body, kickoff
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Signature
from crewrt.journal.reader import Tree
from crewrt.run.run import Run
from crewrt.runtime.crew.arguments import Arguments, Begun
from crewrt.text import as_text

_OWN_POINTS = {
    InterceptionPoint.EXECUTION_START,
    InterceptionPoint.INPUT,
    InterceptionPoint.OUTPUT,
    InterceptionPoint.EXECUTION_END,
}


class FlowDefinition(Runnable):
    """Each subclass is also a `Kickoffs`."""

    gives_output: bool = Field(
        default=False, description="Whether a kickoff gives a `FlowOutput`, which has its run's id and usage."
    )

    kind: ClassVar[str] = "flow"

    @abstractmethod
    def new_body(self) -> Body:
        """The code of one run."""

    @abstractmethod
    def own_name(self) -> tuple[str, str]:
        """The module and the name of its function or class."""

    @abstractmethod
    def input_names(self) -> set[str] | None:
        """Every input that it can take, or None if it takes any."""

    @abstractmethod
    def recorded_value(self, tree: Tree) -> Any:
        """The result of a completed run."""

    def recorded_state(self, tree: Tree) -> Any:
        """The state that a completed run ended with, if it has one."""
        return None

    @property
    @abstractmethod
    def classes(self) -> Classes:
        """Where to look for the classes of its recorded values."""

    @property
    def identity(self) -> str:
        return as_text(self.name or self.own_name()[1])

    @property
    def signature(self) -> Signature | None:
        """Two modules may each have a flow called `main`."""
        module = self.own_name()[0]
        return None if self.name else {"site": module, "owner": module, "wording": ""}

    @property
    def hooks_for_children(self) -> Sequence[Hook]:
        """A flow has no agents of its own, so its hooks on model and tool calls are for its crews'."""
        return [hook for hook in self.hooks if hook.point not in _OWN_POINTS]

    def _runnable(self) -> Self:
        return self

    def _begin(self, run: Run, arguments: Arguments) -> Begun:
        view = View(self.tracker, ())
        view.values[self.tracker] = run.charges
        return Begun(view, partial(kickoff, run, self.new_body(), view, arguments, self.gives_output))
