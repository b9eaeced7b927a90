"""Exact nearest-neighbour search over the vectors in a SQLite index.

NumPy does it, not a SQLite extension, because many builds of Python cannot load extensions.
"""

from array import array
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from crewrt.memory.records import Span
from crewrt.memory.searching import Vector
from crewrt.memory.shelves import SHELF_BITS
from crewrt.store.database import Connection

MOST_BYTES = 256 << 20  # besides the shelf in use


@dataclass(slots=True)
class _Loaded:
    stamp: str
    serial: int = 0
    ids: "array[int]" = field(default_factory=lambda: array("q"))
    data: bytearray = field(default_factory=bytearray)


class VectorCache:
    """The vectors of the shelves searched most lately. Only the database's thread uses it."""

    def __init__(self) -> None:
        self._shelves: OrderedDict[tuple[int, int], _Loaded] = OrderedDict()
        self._bytes = 0

    def nearest(self, db: Connection, span: Span, space: int, vector: Vector, most: int) -> dict[int, float]:
        loaded = self._load(db, span, space)
        ids = np.frombuffer(loaded.ids, np.int64)
        matrix = np.frombuffer(loaded.data, np.float32).reshape(-1, len(vector))
        inside = np.flatnonzero((ids >= span.first) & (ids <= span.last))
        cosines = (matrix if len(inside) == len(ids) else matrix[inside]) @ np.array(vector, np.float32)
        best = np.argpartition(-cosines, most)[:most] if most < len(cosines) else slice(None)
        return dict(zip(ids[inside[best]].tolist(), cosines[best].tolist(), strict=True))

    def _load(self, db: Connection, span: Span, space: int) -> _Loaded:
        """A shelf's vectors, with those that any process has added since last time."""
        shelf = span.first >> SHELF_BITS
        loaded = self._shelves.pop((shelf, space), None) or _Loaded(span.stamp)
        self._bytes -= len(loaded.data)
        if loaded.stamp != span.stamp:
            loaded = _Loaded(span.stamp)
        # The plus keeps SQLite off the index that would read more rows.
        where = "serial > ? AND +passage" if loaded.serial else "+serial > ? AND passage"
        for passage, data in db.execute(
            f"SELECT passage, vector FROM vectors WHERE {where} BETWEEN ? AND ? AND space = ?",
            (loaded.serial, shelf << SHELF_BITS, ((shelf + 1) << SHELF_BITS) - 1, space),
        ):
            loaded.ids.append(passage)
            loaded.data += data
        loaded.serial = db.execute("SELECT coalesce(max(serial), 0) FROM vectors").fetchone()[0]
        while self._bytes > MOST_BYTES:
            self._bytes -= len(self._shelves.popitem(last=False)[1].data)
        self._shelves[shelf, space] = loaded
        self._bytes += len(loaded.data)
        return loaded
