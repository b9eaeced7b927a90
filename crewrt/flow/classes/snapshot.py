"""A flow's state and its own attributes as one flat dict of encoded values, and back."""

import json
from typing import Any

from pydantic import BaseModel

from crewrt.flow.classes.state import State, parts_of, set_part
from crewrt.journal.changes import ABSENT, is_same
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Json
from crewrt.journal.values import decode, encode_whole, hidden_field

_STATE, _OTHER_KEY, _ATTRIBUTE = "state.", "state:", "self."


def part_name(key: object) -> str:
    if type(key) is str and key.isprintable():
        return _STATE + key
    return _OTHER_KEY + json.dumps(encode_whole(key))


def is_attribute(name: str) -> bool:
    return name.startswith(_ATTRIBUTE)


class Snapshots:
    """`attributes` is the flow's own `__dict__`, of which those in `passed_over` are settings."""

    def __init__(self, state: State, attributes: Json, passed_over: frozenset[str], classes: Classes) -> None:
        self.state, self.attributes, self.passed_over, self.classes = state, attributes, passed_over, classes

    def take(self, *, attributes: bool = True) -> Json:
        taken = {part_name(key): self._encoded(key, value) for key, value in parts_of(self.state).items()}
        for name, value in list(self.attributes.items()) if attributes else ():
            if name not in self.passed_over:
                taken[_ATTRIBUTE + name] = encode_whole(value)
        return taken

    def name_in(self, owner: object, key: object) -> str | None:
        """The name of a key of the state, or of an attribute if `owner` is the flow's `__dict__`."""
        if owner is self.state:
            return part_name(key)
        if owner is self.attributes and key not in self.passed_over:
            return f"{_ATTRIBUTE}{key}"
        return None

    def take_one(self, name: str, key: Any) -> Any:
        if is_attribute(name):
            value = self.attributes.get(key, ABSENT)
            return value if value is ABSENT else encode_whole(value)
        value = parts_of(self.state).get(key, ABSENT)
        return value if value is ABSENT else self._encoded(key, value)

    def restore(self, wanted: Json) -> None:
        """Set each part that differs. So a client or a lock that the new instance has made for itself stays."""
        current = self.take()
        for name, data in wanted.items():
            if not is_same(data, current.get(name, ABSENT)):
                self._set(name, data if data is ABSENT else decode(data, self.classes, name))

    def decoded(self, snapshot: Json) -> dict[Any, Any]:
        """The state's values by key."""
        parts = {name: data for name, data in snapshot.items() if not is_attribute(name)}
        return {self._key(name): decode(data, self.classes, name) for name, data in parts.items()}

    def _encoded(self, key: Any, value: Any) -> Any:
        hidden = hidden_field(self.state, key, value) if isinstance(self.state, BaseModel) else None
        return hidden or encode_whole(value)

    def _key(self, name: str) -> Any:
        if name.startswith(_OTHER_KEY):
            return decode(json.loads(name.removeprefix(_OTHER_KEY)), self.classes, name)
        return name.removeprefix(_STATE)

    def _set(self, name: str, value: Any) -> None:
        if is_attribute(name):
            self.attributes[name.removeprefix(_ATTRIBUTE)] = value
            if value is ABSENT:
                del self.attributes[name.removeprefix(_ATTRIBUTE)]
        elif value is not ABSENT:
            set_part(self.state, self._key(name), value)
        elif isinstance(self.state, dict):
            del self.state[self._key(name)]
