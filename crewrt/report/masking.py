"""The one masking of a run's texts, for the report's page and for all that the server sends."""

from collections.abc import Iterator
from typing import Any

from crewrt.hooks import InterceptionPoint
from crewrt.journal.entries import State, ToolRun
from crewrt.journal.places import TaskPlace, ToolPlace
from crewrt.journal.reader import Tree
from crewrt.report.hooked import WITHHELD, edits_in, hooked_points
from crewrt.run.masking import Mask
from crewrt.runtime.agent import history


class Masking:
    """Hides what hooks took out of a run's texts, and withholds the texts that are still on their way to a model.

    What a PRE_MODEL_CALL hook removes is recorded with the model's reply, so until then it could be any of the prompt.
    """

    def __init__(self) -> None:
        self._is_completed = False
        self._mask = Mask((), kept="")
        self._removed: dict[tuple[str, str], list[str]] = {}
        self._unsent: set[str] = set()
        self._sent: set[str] | None = None
        """The parts of the tasks' prompts that a model has answered. None if no hook sees prompts."""

    @classmethod
    def of(cls, tree: Tree, is_completed: bool) -> "Masking":
        masking = cls()
        masking.update(tree, is_completed)
        return masking

    def update(self, tree: Tree, is_completed: bool) -> None:
        """Catch up with a run that has gone on."""
        self._is_completed = is_completed
        if edits := edits_in(tree) - self._removed.keys():
            from crewrt.run.redacting import removed

            self._removed |= {edit: removed(*edit) for edit in edits}
            self._mask = Mask((phrase for phrases in self._removed.values() for phrase in phrases), kept="")
        if hooked := [part for part in tree.walk() if InterceptionPoint.PRE_MODEL_CALL in hooked_points(part)]:
            texts = [each for part in hooked for each in _texts_for_models(part)]
            self._sent = {text for text, is_sent in texts if is_sent}
            self._unsent = {text for text, _ in texts if text} - self._sent

    def __bool__(self) -> bool:
        """Whether it may change any text."""
        return self.has_phrases or self._sent is not None

    @property
    def has_phrases(self) -> bool:
        """Whether a hook is known to have taken anything out."""
        return bool(self._mask)

    def text(self, text: str) -> str:
        if text in self._unsent:
            return WITHHELD
        return self._mask.field("text", text) if self._mask else text

    def data(self, value: Any) -> Any:
        """A copy of JSON data."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, dict):
            return {self._mask.field("text", key, short=False): self.data(item) for key, item in value.items()}
        return self._mask.field("text", value)

    def inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """While the run is unfinished, an input that no answered prompt has had may yet be hidden."""
        masked = {name: self.data(value) for name, value in inputs.items()}
        if self._sent is not None and not self._is_completed:
            for name, value in inputs.items():
                text = str(value).strip()
                if not any(text in sent for sent in self._sent):
                    masked[name] = WITHHELD
        return masked


def _texts_for_models(tree: Tree) -> Iterator[tuple[str, bool]]:
    """The tasks' and tools' texts, each with whether a hook has had its say on it."""
    for task in tree.tasks():
        if start := tree.get(task.start):
            brief, is_sent = history.task_brief(tree, start), task.attempt(start.first_attempt).turn(0) in tree
            for text in (brief.description, brief.expected_output, brief.goal, brief.backstory):
                yield text, is_sent
            if brief.role != start.outline["role"].strip():  # else it is only a name, with no input in it
                yield brief.role, is_sent
    for at, entry in tree.find(ToolRun):
        if entry.state is State.DONE:
            turn = ToolPlace(at).turn
            yield entry.text, turn.conversation.turn(turn.number + 1) in tree or _is_over(tree, at.task)


def _is_over(tree: Tree, task: TaskPlace | None) -> bool:
    return task is not None and task.output in tree
