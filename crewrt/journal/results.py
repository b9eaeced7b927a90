"""A step's result in its entry. A large one that grew out of that step's last result is recorded as the change."""

from typing import Any

from pydantic_core import to_json

from crewrt.journal.changes import applied, difference
from crewrt.journal.entries import StepRun
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree

_LARGE = 500  # bytes


def with_result(entry: StepRun, data: Any) -> StepRun:
    if type(data) is str:
        entry.text = data  # where the writer can refer to a reply that has the same
    else:
        entry.value = data
    return entry


class Results:
    """The results of one run's steps, as `values.encode` gives them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._latest: dict[str, tuple[str, Any]] = {}
        """By the step's name."""

    def fill(self, place: Place[StepRun], entry: StepRun, data: Any) -> None:
        if type(data) not in (str, list, dict) or (size := len(to_json(data))) < _LARGE:
            with_result(entry, data)
            return
        base, last = self._latest.get(entry.name, (None, None))
        self._latest[entry.name] = place, data
        change = difference(last, data) or {}
        if base is not None and "set" not in change and len(to_json(change)) < size / 2:
            entry.base, entry.change = base, change
        else:
            with_result(entry, data)

    def at(self, place: Place[StepRun]) -> Any:
        entry, changes = self.tree[place], []
        known, data = self._latest.get(entry.name, (None, None))
        source = place
        while source != known and entry.base is not None:
            changes.append(entry.change or {})
            source = Place(entry.base)
            entry = self.tree[source]
        if source != known:
            data = entry.value if entry.text is None else entry.text
        for change in reversed(changes):
            data = applied(data, change)
        if type(data) in (str, list, dict):
            self._latest[entry.name] = place, data
        return data
