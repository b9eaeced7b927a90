"""Stored entries in, a typed tree out. Resuming, replaying, reports and followers all read a run through this."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, TypeVar

from pydantic_core import from_json

from crewrt.errors import StoreError
from crewrt.journal import format1, places
from crewrt.journal.entries import KINDS, Asked, Charge, Child, Entry, Json, Kickoff, ModelReply, State
from crewrt.journal.places import INTO_CHILD, ChildPlace, ConversationPlace, Place, TaskPlace

E = TypeVar("E", bound=Entry)


class Tree:
    """One run's entries by place, and the trees of its children. Places in a child's tree start at that child."""

    __slots__ = ("children", "entries")

    def __init__(self) -> None:
        self.entries: dict[str, Any] = {}
        self.children: dict[str, Tree] = {}

    def __contains__(self, place: Place[Entry]) -> bool:
        return place in self.entries

    def __getitem__(self, place: Place[E]) -> E:
        entry: E = self.entries[place]
        return entry

    def get(self, place: Place[E]) -> E | None:
        return self.entries.get(place)

    def find(self, kind: type[E]) -> list[tuple[Place[E], E]]:
        """This run's own entries of a kind."""
        return [(Place(place), entry) for place, entry in self.entries.items() if isinstance(entry, kind)]

    def series(self, numbered: Callable[[int], Place[E]]) -> list[E]:
        """The entries at places 0, 1, 2 and so on, up to the first that is empty."""
        found: list[E] = []
        while entry := self.entries.get(numbered(len(found))):
            found.append(entry)
        return found

    def child(self, place: ChildPlace) -> "Tree":
        """The tree beneath `place`, which is empty until something is recorded there."""
        if place not in self.children:
            self.children[place] = Tree()
        return self.children[place]

    def walk(self) -> Iterator["Tree"]:
        """This tree and every one beneath it."""
        yield self
        for child in self.children.values():
            yield from child.walk()

    def kickoffs(self) -> list[Kickoff]:
        return self.series(places.kickoff)

    def last_kickoff(self) -> Kickoff | None:
        """The latest that was not refused."""
        return next((kickoff for kickoff in reversed(self.kickoffs()) if kickoff.status != "refused"), None)

    def tasks(self) -> list[TaskPlace]:
        """The crew's tasks, as they stood at its latest kickoff."""
        listed = self.get(places.TASKS)
        return [TaskPlace.of(task_id) for task_id in listed.ids] if listed else []

    def replies(self, conversation: ConversationPlace) -> list[ModelReply]:
        return self.series(conversation.turn)

    def attempts(self, task: TaskPlace) -> int:
        """How many attempts at the task got a reply."""
        return next(number for number in count() if task.attempt(number).turn(0) not in self.entries)

    def charges(self) -> Iterator[tuple[str | None, Charge]]:
        """Every request of this run and its children, with the id of the task here that it was made for."""
        for place, entry in self.entries.items():
            if isinstance(entry, Charge):
                yield entry.task, entry
            elif isinstance(entry, Child) and place in self.children:
                for _, charge in self.children[place].charges():
                    yield entry.task, charge

    def questions(self) -> dict[str, Asked]:
        """Every question that this run and its children have asked, by id."""
        return {asked.id: asked for tree in self.walk() for _, asked in tree.find(Asked)}

    def last_sequence(self) -> int:
        return max((entry.sequence for tree in self.walk() for entry in tree.entries.values()), default=0)

    def update(self, stored: Iterable[tuple[str, bytes]]) -> None:
        """Take in stored entries, in any order. Those that are older than the one at their place are passed over."""
        try:
            sharing = []
            for path, encoded in stored:
                data = from_json(encoded)
                if format1.is_format1(data):
                    path, data = format1.convert(path, data)
                source = data.pop("text_at", None)
                entry = _entry(data, has_text=source is not None)
                tree, place = self.locate(path)
                if place not in tree.entries or tree.entries[place].sequence <= entry.sequence:
                    tree.entries[place] = entry
                if source is not None:
                    sharing.append((entry, source))
            for entry, source in sharing:
                tree, place = self.locate(source)
                vars(entry)["text"] = tree.entries[place].text
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise StoreError(f"This run's record is damaged ({error}). Restore the store from a copy.") from error

    def locate(self, path: str) -> tuple["Tree", str]:
        """The tree that a stored place is in, and its place there."""
        *children, place = path.split(INTO_CHILD)
        tree = self
        for child in children:
            tree = tree.child(ChildPlace(child))
        return tree, place


def read(stored: Iterable[tuple[str, bytes]]) -> Tree:
    """A run's stored entries as a tree. Raises StoreError if one is damaged."""
    tree = Tree()
    tree.update(stored)
    return tree


def _entry(data: Json, has_text: bool) -> Entry:
    kind = KINDS[data.pop("kind")]
    if has_text:
        data["text"] = ""  # until the entry that holds it has been read
    if not kind.required <= data.keys():
        raise ValueError(f"an entry of kind {kind.kind!r} has no {min(kind.required - data.keys())!r}")
    if "state" in data:
        data["state"] = State(data["state"])
    return kind(**data)
