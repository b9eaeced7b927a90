"""The record behind a results file, which is kept beside it so that nothing done to that file loses a row."""

import os
from collections.abc import Container
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

Result = dict[str, Any]
"""A finished row, as a line of a JSON Lines results file has it."""


def as_line(data: Result) -> bytes:
    return to_json(data, inf_nan_mode="null") + b"\n"


class Ledger:
    """A file of JSON lines that is added to, perhaps by several commands at once. No line ever moves.

    The first names the batch. Each other is a result, or the hash of a results file as it was written.
    """

    batch_id: str
    _read: int

    def __init__(self, out: Path) -> None:
        self.path = out.with_name(f".{out.name}.batch")
        self._forget()

    def begin(self, batch_id: str, crew: str) -> None:
        """Start another batch. If another command has just done so too, the first one's id stands."""
        if self.batch_id:
            self.path.unlink(missing_ok=True)
            self._forget()
        self.add({"batch_id": batch_id, "crew": crew})
        with self.path.open("ab") as file:  # without the id, a power cut would start the batch afresh
            os.fsync(file.fileno())

    def add(self, *lines: Result) -> None:
        data = b"".join(map(as_line, lines))
        with open(self.path, "ab", buffering=0, opener=_open_private) as file:
            if self.batch_id and not file.tell():  # it has been pruned under this command
                self._read, self._is_cut = 0, False
                data = as_line({"batch_id": self.batch_id, "crew": self.crew}) + data
            if self._is_cut:
                data = b"\n" + data
            if file.write(data) != len(data):
                raise OSError(0, "the disk is full")
        self.catch_up()

    def erase(self, run_ids: Container[str]) -> None:
        """Blank these results where they lie, since other commands may be reading on from further down.

        The hashes go too. Without them the results file is read again, for the rows that only it has now.
        """
        with self.path.open("r+b") as file:
            position = 0
            for line in file.readlines():
                data = _parsed(line)
                is_cut_short = not data and line.strip() and line.endswith(b"\n")
                if is_cut_short or "hash" in data or data.get("run_id") in run_ids:
                    file.seek(position)
                    file.write(b" " * len(line.removesuffix(b"\n")))
                position += len(line)
            file.flush()
            os.fsync(file.fileno())

    def catch_up(self) -> None:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._read)
            for line in file:
                self._is_cut = not line.endswith(b"\n")
                if not self._is_cut:
                    self._note(line)
                    self._read += len(line)

    def _note(self, line: bytes) -> None:
        data = _parsed(line)
        if "run_id" in data:
            self.results.setdefault(data["run_id"], data)
        elif "hash" in data:
            self.written[data["hash"]] = data["rows"]
        elif data and not self.batch_id:
            self.batch_id, self.crew = data["batch_id"], data["crew"]

    def _forget(self) -> None:
        self.batch_id = self.crew = ""
        self.results: dict[str, Result] = {}
        self.written: dict[str, str] = {}
        """For each form that the results file was given, by its hash, a digest of the rows in it."""
        self._read, self._is_cut = 0, False


def _parsed(line: bytes) -> Result:
    try:
        data: Result = from_json(line)
    except ValueError:
        return {}  # it was erased; or a crash cut it short, and the store has that row
    return data


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
