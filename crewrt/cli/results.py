"""A batch's results file: a line of JSON for each finished row, which is also the record of what is done."""

import os
import threading
from pathlib import Path
from typing import Any, Self

from pydantic_core import from_json, to_json

from crewrt.errors import InputError, OutputFileError
from crewrt.journal.places import digest

_OPENING = b'{"line":'


class Results:
    """The file is only ever added to. `done` has the run ids in it.

    The batch's id lives and dies with the file: moving the file keeps the batch, and deleting it starts a new one.
    """

    def __init__(self, path: Path, crew: str) -> None:
        self.path, self.crew = path, crew
        self.done: set[str] = set()
        self.batch_id = ""
        self._read = 0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"--out needs a file that can be read back, which {self.path} is not.")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("a+b")
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}.") from None
        try:
            self._mend(self._catch_up())
        except BaseException:
            self._file.close()
            raise
        # Until it has a line to hold the id, the file is untouched, so its time identifies it after a crash.
        self.batch_id = self.batch_id or digest(os.path.realpath(self.path), self.path.stat().st_mtime_ns, size=5)
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._file.raw.close()  # every line was flushed, or has been reported as not written

    def add(self, line: int, run_id: str, result: dict[str, Any]) -> None:
        data = to_json({"line": line, "batch_id": self.batch_id, "crew": self.crew, **result}, inf_nan_mode="null")
        with self._lock:
            try:
                self._catch_up()  # the same command may be running elsewhere too
                if run_id not in self.done:
                    self._file.write(data + b"\n")
                    self._file.flush()
            except OSError as error:
                raise OutputFileError(f"{self.path} cannot be written: {error.strerror}.") from None

    def _catch_up(self) -> bytes:
        """Note the whole lines that are new, and return whatever follows them."""
        self._file.seek(self._read)
        for line in self._file:
            if not line.endswith(b"\n"):
                return line
            self._note(line)
            self._read += len(line)
        return b""

    def _mend(self, last: bytes) -> None:
        """End a last line that lacks only its newline, or drop one that a crash cut short."""
        if not last:
            return
        try:
            from_json(last)
        except ValueError:
            if _OPENING.startswith(last[: len(_OPENING)]):
                self._file.truncate(self._read)
                return
        self._note(last)
        self._file.write(b"\n")
        self._file.flush()

    def _note(self, line: bytes) -> None:
        if not (line := line.removeprefix(b"\xef\xbb\xbf").strip()):
            return
        try:
            result = from_json(line)
            crew, self.batch_id, run_id = result["crew"], result["batch_id"], result["run_id"]
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.path} holds something other than a batch's results, and was left untouched. Name another --out."
            ) from None
        if crew != self.crew:
            raise InputError(
                f"{self.path} holds the results of the crew {crew!r}, not {self.crew!r}. Name another --out."
            )
        self.done.add(run_id)
