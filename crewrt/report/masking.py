"""The one masking of a run's texts, for the report's page and for all that the server sends."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from crewrt.hooks import InterceptionPoint
from crewrt.journal.entries import Entry, State, TaskStart, ToolRun
from crewrt.journal.places import Place, TaskPlace, ToolPlace
from crewrt.journal.reader import Tree
from crewrt.report.hooked import WITHHELD, edits_at, hooked_points
from crewrt.run.masking import Mask
from crewrt.runtime.agent import history


class Masking:
    """Hides what hooks took out of a run's texts, and withholds the texts that are still on their way to a model.

    What a PRE_MODEL_CALL hook removes is recorded with the model's reply, so until then it could be any of the prompt.
    """

    def __init__(self) -> None:
        self.is_completed = False
        self._mask = Mask((), kept="")
        self._edits: set[tuple[str, str]] = set()
        self._phrases: set[str] = set()
        self._texts: dict[tuple[Tree, str], list[tuple[str, bool]]] = {}
        """The texts for models at each place, with whether each has been sent."""
        self._unsent: set[str] = set()
        self._sent: set[str] | None = None
        """The parts of the tasks' prompts that a model has answered. None if no hook sees prompts."""

    @classmethod
    def of(cls, tree: Tree, is_completed: bool) -> "Masking":
        masking = cls()
        masking.is_completed = is_completed
        masking.learn({part: part.entries for part in tree.walk()})
        return masking

    def learn(self, places: Mapping[Tree, Collection[str]]) -> None:
        """Add what is at these places, in a run and its children. A task's places must all be given together."""
        self._learn_phrases(places)
        self._learn_texts(places)

    def _learn_phrases(self, places: Mapping[Tree, Collection[str]]) -> None:
        phrases: set[str] = set()
        for tree, own in places.items():
            if edits := edits_at(tree, own) - self._edits:
                from crewrt.run.redacting import removed

                self._edits |= edits
                phrases.update(phrase for edit in edits for phrase in removed(*edit))
        if not phrases <= self._phrases:
            self._phrases |= phrases
            self._mask = Mask(self._phrases, kept="")

    def _learn_texts(self, places: Mapping[Tree, Collection[str]]) -> None:
        """They replace those that were there, since a text that has been erased must not count as sent."""
        hooked = [tree for tree in places if InterceptionPoint.PRE_MODEL_CALL in hooked_points(tree)]
        if not hooked:
            return
        for tree in hooked:
            tasks = set(tree.tasks())
            for at in places[tree]:
                self._texts.pop((tree, at), None)
                if texts := list(_texts_for_models(tree, Place(at), tasks)):
                    self._texts[tree, at] = texts
        known = [each for texts in self._texts.values() for each in texts]
        self._sent = {text for text, is_sent in known if is_sent}
        self._unsent = {text for text, _ in known if text} - self._sent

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
        if self._sent is not None and not self.is_completed:
            for name, value in inputs.items():
                text = str(value).strip()
                if not any(text in sent for sent in self._sent):
                    masked[name] = WITHHELD
        return masked


def _texts_for_models(tree: Tree, at: Place[Entry], tasks: set[TaskPlace]) -> Iterator[tuple[str, bool]]:
    """The texts of the task or tool at a place, each with whether a hook has had its say on it."""
    entry, task = tree.get(at), at.task
    if isinstance(entry, TaskStart) and task in tasks and at == task.start:
        brief, is_sent = history.task_brief(tree, entry), task.attempt(entry.first_attempt).turn(0) in tree
        for text in (brief.description, brief.expected_output, brief.goal, brief.backstory):
            yield text, is_sent
        if brief.role != entry.outline["role"].strip():  # else it is only a name, with no input in it
            yield brief.role, is_sent
    elif isinstance(entry, ToolRun) and entry.state is State.DONE:
        turn = ToolPlace(at).turn
        yield entry.text, turn.conversation.turn(turn.number + 1) in tree or _is_over(tree, task)


def _is_over(tree: Tree, task: TaskPlace | None) -> bool:
    return task is not None and task.output in tree
