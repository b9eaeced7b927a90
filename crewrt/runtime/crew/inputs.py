"""Inputs as data that the journal can hold, and back."""

import math
from base64 import b64decode, b64encode
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import fields, is_dataclass
from enum import Enum
from hashlib import sha256
from operator import is_
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from crewrt.concurrency import in_thread
from crewrt.documents.files import File, class_for
from crewrt.errors import InputError
from crewrt.journal import places
from crewrt.journal.entries import FileContent, FileReference
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree
from crewrt.journal.writer import Journal
from crewrt.secrets import HIDDEN
from crewrt.text import as_text

MAX_DEPTH = 100
MAX_SIZE = 64 * 2**20
_ITEM_SIZE = 32  # so that at most two million values pass, however short they are


class PlainInputs:
    """`data` is the inputs as JSON. Each file in them is a reference, which `read_files` completes."""

    __slots__ = ("_left", "_opaque", "_spelt_out", "_whole", "data", "files", "given", "hides_fields")

    def __init__(self, inputs: Mapping[str, Any] | None, what: str = "inputs", *, whole: bool = False) -> None:
        """`whole` keeps the fields that pydantic models hide. That is only for comparing, never for recording."""
        if not (inputs is None or isinstance(inputs, Mapping)):
            raise InputError(f"{what} must be a dict of values by name, not {type(inputs).__name__}.")
        self.given, self._whole, self.hides_fields = inputs, whole, False
        self._left = MAX_SIZE
        self._opaque: list[tuple[str, Any]] = []
        self._spelt_out: list[str] = []
        self.files: list[tuple[FileReference, File]] = []
        self.data = None if inputs is None else {as_text(k): self._value(v, as_text(k), 0) for k, v in inputs.items()}

    def _value(self, value: Any, name: str, depth: int) -> Any:
        self._left -= _ITEM_SIZE + (len(value) if isinstance(value, str) else 0)
        if self._left < 0:
            raise InputError(
                f"With {name!r}, the inputs pass {MAX_SIZE // 2**20} MiB. Give the agent a tool to read it."
            )
        if depth > MAX_DEPTH:
            raise InputError(f"The input {name!r} contains itself, or is nested more than {MAX_DEPTH} deep.")
        kind = type(value)
        if kind is str:
            return as_text(value)
        if value is None or kind in (int, bool) or (kind is float and math.isfinite(value)):
            return value
        if isinstance(value, File):
            self.files.append(({"name": as_text(value.name) if depth else name}, value))
            return self.files[-1][0]
        if isinstance(value, BaseModel):
            hidden = set() if self._whole else _hidden_fields(value)
            self._opaque += [(name, getattr(value, field, None)) for field in hidden]
            self.hides_fields |= bool(hidden)
            value = {field: item for field, item in value if field not in hidden}
        elif is_dataclass(value) and not isinstance(value, type):
            hidden = set() if self._whole else _hidden_fields(value)
            self.hides_fields |= bool(hidden)
            hidden.update(field.name for field in fields(value) if not field.repr)
            self._opaque += [(name, getattr(value, field, None)) for field in hidden]
            value = {field.name: getattr(value, field.name) for field in fields(value) if field.name not in hidden}
        if isinstance(value, Mapping):
            return {as_text(key): self._value(item, name, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            items = [self._value(item, name, depth + 1) for item in value]
            return items if isinstance(value, list | tuple) else sorted(items, key=str)
        self._opaque.append((name, value))
        text = as_text(shown(value, depth))
        if isinstance(value, PurePath | Enum):
            self._spelt_out.append(name)
        # An address differs from process to process, and must not make the same inputs look like others.
        return self._value(text.replace(f" at {id(value):#x}", ""), name, depth)

    def objects(self) -> list[list[str]]:
        """Fingerprints of the values that `data` has only as text, which may be the same for different ones."""
        return sorted([name, _fingerprint(value)] for name, value in self._opaque)

    def has_other_objects(self, recorded: list[list[str]]) -> bool:
        """Paths and enums are left to their text, which says it all. Each Python pickles them in its own way."""
        counts = Counter(name for name, _ in self._opaque)
        names = set(counts - Counter(self._spelt_out))
        return [each for each in self.objects() if each[0] in names] != [each for each in recorded if each[0] in names]

    def contents(self) -> list[list[str]]:
        """Fingerprints of the files that can be read. This blocks."""
        found = []
        for reference, file in self.files:
            with suppress(InputError):
                found.append([reference["name"], sha256(file.load()[0]).hexdigest()])
        return sorted(found)

    async def read_files(self) -> dict[Place[FileContent], FileContent]:
        """Complete the references, and return each file's content under its place."""
        contents = {}
        for reference, file in self.files:
            content_hash, encoded, reference["type"] = await in_thread(_encode, file)
            reference["$file"] = content_hash
            contents[places.file(content_hash)] = FileContent(base64=encoded)
        return contents

    async def record_files(self, journal: Journal) -> list[FileReference]:
        """Read the files into the journal, each content once, and return the references to them."""
        for place, content in (await self.read_files()).items():
            if place not in journal.tree:
                journal.put(place, content)
        return self.references

    @property
    def references(self) -> list[FileReference]:
        return [reference for reference, _ in self.files]


def shown(value: Any, depth: int = 0) -> Any:
    """An input as a prompt may print it: without the fields that a pydantic model or dataclass in it excludes."""
    if isinstance(value, str) or depth > MAX_DEPTH:
        return value
    if isinstance(value, list | tuple | deque | set | frozenset):
        items = [shown(item, depth + 1) for item in value]
        if all(map(is_, items, value)):
            return value
        return getattr(value, "_make", type(value))(items)  # a named tuple has the former
    if isinstance(value, Mapping):
        changed = {key: new for key, item in value.items() if (new := shown(item, depth + 1)) is not item}
        return {**value, **changed} if changed else value
    if isinstance(value, BaseModel):
        if type(value).__str__ is not BaseModel.__str__:
            return value
        parts = dict(value)
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    else:
        return value
    changed = {name: new for name, item in parts.items() if (new := shown(item, depth + 1)) is not item}
    changed.update((name, HIDDEN) for name, field in _declared(value).items() if field.exclude and field.repr)
    if not changed:
        return value
    if isinstance(value, BaseModel):
        return value.model_copy(update=changed)
    clone = copy(value)
    for name, item in changed.items():
        object.__setattr__(clone, name, item)  # it may be frozen
    return clone


def _declared(value: object) -> dict[str, FieldInfo]:
    """The fields of a pydantic model or a pydantic dataclass."""
    return getattr(type(value), "__pydantic_fields__", {})


def _hidden_fields(value: Any) -> set[str]:
    return {name for name, field in _declared(value).items() if field.exclude or not field.repr}


def _fingerprint(value: Any, depth: int = 0) -> str:
    """A hash of the value's state. The pickle is never kept, and what has none, such as a socket, does not count."""
    import pickle

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> list[str] | None:
            """A set of texts has another order in each process."""
            if type(part) in (set, frozenset) and len(part) > 1 and not all(type(item) is int for item in part):
                return sorted(_fingerprint(item, depth + 1) for item in part) if depth < 3 else []
            return None

    hashed = sha256()
    pickler = Pickler(SimpleNamespace(write=hashed.update), 5)
    pickler.fast = True  # else equal values pickle differently, by which of their parts are one object
    try:
        pickler.dump(value)
    except Exception:
        parts = getattr(value, "__dict__", {}).values() if depth < 3 else ()
        hashed = sha256("".join(_fingerprint(part, depth + 1) for part in parts).encode())
    return hashed.hexdigest()[:16]


def _encode(file: File) -> tuple[str, str, str]:
    data, media_type = file.load()
    return sha256(data).hexdigest(), b64encode(data).decode(), media_type


def as_files(given: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    """`input_files`, in which a path or bytes may stand for a file."""
    if not isinstance(given, Mapping):
        return given
    return {name: value if isinstance(value, File) else File(value) for name, value in given.items()}


def revive(data: Any, tree: Tree) -> Any:
    """A copy of recorded inputs, with file objects where there were files."""
    if isinstance(data, list):
        return [revive(item, tree) for item in data]
    if not isinstance(data, dict):
        return data
    if content := tree.get(places.file(str(data.get("$file")))):
        return class_for(data.get("type"))(b64decode(content.base64), data["name"])
    return {key: revive(value, tree) for key, value in data.items()}
