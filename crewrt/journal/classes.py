"""Naming a class in the record, and finding it again. Nothing is imported on a record's say-so."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args
from weakref import WeakValueDictionary

from pydantic import BaseModel

_seen: WeakValueDictionary[str, type] = WeakValueDictionary()


def name_of(kind: type) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    _seen[name] = kind
    return name


class Classes:
    """Where to look for a recorded class: in some `annotations`, then by its module, then in the user's `namespace`."""

    def __init__(self, annotations: Sequence[Any] = (), namespace: Mapping[str, Any] | None = None) -> None:
        self.annotations, self.namespace = annotations, namespace or {}
        self._annotated: dict[str, type] | None = None

    def find(self, name: str) -> type | None:
        if self._annotated is None:
            self._annotated = {
                kind.__qualname__: kind for each in self.annotations for kind in _classes_in(each, set())
            }
        module, _, qualified = name.partition(":")
        annotated = self._annotated.get(qualified)
        if annotated and (annotated.__module__ == module or "__main__" in (annotated.__module__, module)):
            return annotated
        loaded = getattr(sys.modules.get(module), "__dict__", {})
        found = _member(loaded, qualified) or _seen.get(name)
        # A script's module is __main__ when it is run, and has its own name when it is imported.
        return found or annotated or _member(self.namespace, qualified) or _subclass_named(qualified)


def _member(namespace: Mapping[str, Any], qualified: str) -> type | None:
    first, *rest = qualified.split(".")
    found = namespace.get(first)
    for part in rest:
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else None


def _subclass_named(qualified: str) -> type | None:
    """For a model or an exception that is defined inside a function."""
    waiting: list[type] = [BaseModel, Exception]
    while waiting:
        kind = waiting.pop()
        if kind.__qualname__ == qualified:
            return kind
        waiting += type.__subclasses__(kind)
    return None


def _classes_in(annotation: Any, met: set[type]) -> Iterator[type]:
    for argument in get_args(annotation):
        yield from _classes_in(argument, met)
    if isinstance(annotation, type) and annotation not in met:
        met.add(annotation)
        yield annotation
        if issubclass(annotation, BaseModel):
            parts = [field.annotation for field in annotation.model_fields.values()]
        else:
            parts = list(getattr(annotation, "__annotations__", {}).values())
        for part in parts:
            yield from _classes_in(part, met)
