"""Telling which method made which change to the state, when several work on it at once.

Only a method that finishes has its changes recorded. One that does not is run again, and makes them again.
A change belongs to the method that last reached for that key. A list or a dict can also be changed through a reference
that was taken long before, as in `self.state.notes.append(slow())`. So a claim on one lapses after a moment.
"""

import asyncio
import threading
from collections.abc import Hashable
from typing import Any

from crewrt.flow.classes.snapshot import Snapshots
from crewrt.journal.changes import ABSENT, applied, difference
from crewrt.journal.entries import Json

Method = Hashable

_CLAIM_SECONDS = 0.005


class Authorship:
    """`committed` is the state as the record has it. Attributes are in it only once a method has changed them."""

    def __init__(self, snapshots: Snapshots, committed: Json) -> None:
        self.snapshots, self.committed = snapshots, committed
        self._seen = snapshots.take()
        """Each part as it was when its changes were last put down to someone."""
        self._settled = dict(self._seen)
        self._pending: dict[Method, list[tuple[str, Json]]] = {}
        self._touched: dict[Method, dict[str, object]] = {}
        self._claims: dict[str, Method] = {}
        self._lock, self._loop = threading.RLock(), asyncio.get_running_loop()

    def touch(self, method: Method, owner: object, key: object) -> None:
        """A method is about to read or write a key of the state, or an attribute. It may be in any thread."""
        if name := self.snapshots.name_in(owner, key):
            self._claim(method, name, key)

    def _claim(self, method: Method, name: str, key: object) -> None:
        if self._claims.get(name) is method:
            return
        with self._lock:
            earlier = self._claims.pop(name, None) or self._holder(name, method)
            if earlier is not None:
                self._put_down(earlier, name, self.snapshots.take_one(name, key))
            self._touched.setdefault(method, {})[name] = key
            self._claims[name] = method
            if type(self._seen.get(name)) in (list, dict) and not self._loop.is_closed():
                self._loop.call_soon_threadsafe(self._loop.call_later, _CLAIM_SECONDS, self._lapse, method, name, key)

    def on_wait(self, method: Method, is_waiting: bool) -> None:
        """While a method waits for a crew or a step it changes nothing, and right after that it is likely to."""
        for name, key in list(self._touched.get(method, {}).items()):
            if is_waiting:
                self._lapse(method, name, key)
            elif type(self._seen.get(name)) in (list, dict):
                self._claim(method, name, key)

    def commit(self, method: Method) -> Json:
        """The changes to record for a method that has finished."""
        with self._lock:
            now = self.snapshots.take()
            for name in self._seen | now:
                author = self._claims.get(name) or self._holder(name, method) or method
                self._put_down(author, name, now.get(name, ABSENT))
            own = self._pending.pop(method, [])
            self._touched.pop(method, None)
            self._claims = {name: other for name, other in self._claims.items() if other is not method}
            contested = {name for changes in self._pending.values() for name, _ in changes}
            values: Json = {}
            for name, change in own:
                if name in contested:
                    values[name] = applied(values.get(name, self._settled.get(name, ABSENT)), change)
                else:
                    values[name] = self._seen.get(name, ABSENT)
            changes = {name: difference(self.committed.get(name, ABSENT), value) for name, value in values.items()}
            _update(self._settled, values)
            _update(self.committed, values)
            return {name: change for name, change in changes.items() if change}

    def undoing(self) -> Json:
        """What would take back the changes of methods that did not finish."""
        now = self.snapshots.take()
        before = {name: self._settled.get(name, ABSENT) for name in self._settled | now}
        return {name: data for name, data in before.items() if difference(data, now.get(name, ABSENT))}

    def _holder(self, name: str, likeliest: Method) -> Method | None:
        """A method that may hold a reference to this part."""
        if name in self._touched.get(likeliest, ()):
            return likeliest
        return next((method for method, names in self._touched.items() if name in names), None)

    def _lapse(self, method: Method, name: str, key: object) -> None:
        with self._lock:
            if self._claims.get(name) is method:
                del self._claims[name]
                self._put_down(method, name, self.snapshots.take_one(name, key))

    def _put_down(self, method: Method, name: str, now: Any) -> None:
        if change := difference(self._seen.get(name, ABSENT), now, counting=True):
            self._pending.setdefault(method, []).append((name, change))
            _update(self._seen, {name: now})


def with_changes(committed: Json, changes: Json) -> Json:
    """Apply a method's recorded changes. Gives the parts that they took away, for `Snapshots.restore`."""
    values = {name: applied(committed.get(name, ABSENT), change) for name, change in changes.items()}
    _update(committed, values)
    return {name: value for name, value in values.items() if value is ABSENT}


def _update(snapshot: Json, values: Json) -> None:
    for name, value in values.items():
        if value is ABSENT:
            snapshot.pop(name, None)
        else:
            snapshot[name] = value
