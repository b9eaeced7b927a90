"""A run's metadata, which is the one part of its entries that a store reads, so as to index it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from crewrt.store.base import Entry, RunRecord

START = "/run"
"""The place of the entry that has it."""

ADD_METADATA = (
    "INSERT INTO metadata (run, crew, created, pair, name, label) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
)


def metadata_in(entries: Iterable[Entry]) -> dict[str, Any]:
    for place, data in entries:
        if place == START and b'"metadata"' in data:
            with suppress(ValueError, TypeError, AttributeError):  # a damaged run must not hide the others
                return dict(json.loads(data).get("metadata") or {})
    return {}


def as_label(value: Any) -> str:
    """What a value is found and grouped by: itself if it is text, else its JSON. A command line has only text."""
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)


def pair_of(name: str, label: str) -> str:
    """Stands for both in an index, which could not hold texts of any length."""
    from hashlib import blake2b

    return blake2b(f"{len(name)} {name}{label}".encode(errors="replace"), digest_size=12).hexdigest()


def metadata_rows(number: int, run: RunRecord, entries: Iterable[Entry]) -> list[tuple[object, ...]]:
    """The parameters of ADD_METADATA."""
    labels = {name: as_label(value) for name, value in metadata_in(entries).items()}
    return [(number, run.crew, run.created, pair_of(name, label), name, label) for name, label in labels.items()]
