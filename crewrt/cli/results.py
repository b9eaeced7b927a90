"""A batch's results file. The ledger says what is done, and this file is brought into line with that."""

import os
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from crewrt.cli.ledger import Ledger, Result, as_line
from crewrt.cli.result_reading import Found, read_results
from crewrt.cli.result_tables import MAX_SHEET_ROWS, as_csv, as_table, as_workbook
from crewrt.cli.streams import say
from crewrt.errors import InputError, OutputFileError
from crewrt.journal.places import digest
from crewrt.store.base import batch_of

_KINDS = {".csv": "text table", ".tsv": "text table", ".xlsx": "workbook", ".json": "array"}
_UNWRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".parquet", ".xml", ".html", ".pdf", ".docx", ".gz", ".zip")
_REST = 20  # times as long as writing the whole file took, before it is written again


class Results:
    """JSON Lines are added to as rows end. Every other format is replaced whole, in the order of the source.

    Building one only reads. A file that someone has changed is never replaced without a copy being kept.
    """

    def __init__(self, path: Path, crew: str, rows: int) -> None:
        self.path, self.crew = path, crew
        self.kind = _KINDS.get(path.suffix.lower(), "lines")
        self.ledger = Ledger(path)
        self.existed = path.exists()
        self._check_path(rows)
        with self._failing_as(InputError):
            self.ledger.catch_up()
            data = self._read()
        self._first_hash = _hash(data)
        self._found = self._recognise(data)
        self._lines: Mapping[str, int] = {}
        self._lock = threading.Lock()
        self._news, self._closing = threading.Event(), threading.Event()
        self.batch_id = self._found.batch_id or self.ledger.batch_id
        self.done: dict[str, Result] = {}
        """The finished rows, by run id."""
        self.owner = None
        if self.batch_id == self.ledger.batch_id:
            self.done, self.owner = dict(self.ledger.results), self.ledger.crew
        for result in self._found.results:
            if batch_of(result["run_id"]) != self.batch_id:
                raise InputError(f"{path} holds the results of several batches. Name another --out.")
            self.done.setdefault(result["run_id"], result)
            self.owner = self.owner or result.get("crew")
        if not self.batch_id and self.existed:  # as version 0.1.0 named a batch until it had a result
            self.batch_id = digest(os.path.realpath(path), path.stat().st_mtime_ns, size=5)
        self._is_restarted = False
        if not self.batch_id:
            self.restart()

    def restart(self, batch_id: str | None = None) -> None:
        """Leave the batch that the file holds for another."""
        self.batch_id, self.done, self.owner = batch_id or os.urandom(5).hex(), {}, None
        self._is_restarted = True

    def open(self) -> None:
        """Record the batch, before any of its rows runs. `batch_id` is final after this."""
        if self.done and not self.existed:
            say(f"Note: {self.path} was gone, so it is written again from its batch. To start afresh, add --fresh.")
        with self._failing_as(InputError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if self.existed:
                self.path.open("ab").close()
            if self._is_restarted and self.existed:
                self._keep_copy("starts afresh", self._read())
                self.path.write_bytes(b"")
                self._found = Found()
            if self.ledger.batch_id != self.batch_id:
                self.ledger.begin(self.batch_id, self.crew)
                self.batch_id = self.ledger.batch_id
            self.ledger.add(*(result for run_id, result in self.done.items() if run_id not in self.ledger.results))

    @contextmanager
    def kept_current(self, lines: Mapping[str, int]) -> Iterator[None]:
        """Write the file as results are added. `lines` has each row's line in the source, by run id."""
        self._lines = lines
        if self.kind == "lines":
            with self._failing_as(OutputFileError):
                self._mend_lines()
            yield
            return
        self._replace()
        writer = threading.Thread(target=self._write_news, daemon=True)
        writer.start()
        try:
            yield
        finally:
            self._closing.set()
            self._news.set()
            writer.join()
            self._replace()

    def add(self, line: int, result: Result) -> None:
        result = {"line": line, "batch_id": self.batch_id, "crew": self.crew, **result}
        with self._lock, self._failing_as(OutputFileError):
            self.ledger.catch_up()  # the same command may be running elsewhere too
            if result["run_id"] in self.ledger.results:
                return
            self.ledger.add(result)
            if self.kind == "lines":
                with self.path.open("ab") as file:
                    file.write(as_line(result))
        self._news.set()

    def _check_path(self, rows: int) -> None:
        if self.existed and not self.path.is_file():
            raise InputError(f"--out needs a file that can be read back, which {self.path} is not.")
        if self.path.suffix.lower() in _UNWRITTEN and not self.existed:
            raise InputError(f"--out cannot be a {self.path.suffix} file. Use .jsonl, .json, .csv, .tsv or .xlsx.")
        if self.kind == "workbook" and rows > MAX_SHEET_ROWS:
            raise InputError(f"A sheet holds {MAX_SHEET_ROWS:,} rows, and the batch has {rows:,}. Use a .csv as --out.")

    def _recognise(self, data: bytes) -> Found:
        if self._first_hash in self.ledger.written and self.kind != "lines":
            return Found(self.kind)
        found = read_results(data, str(self.path))
        is_cut_workbook = found.is_damaged and self.kind == "workbook" and self.ledger.batch_id
        if not (found.is_ours or is_cut_workbook):
            raise InputError(
                f"{self.path} holds something other than a batch's results, and was left untouched. Name another --out."
            )
        return found

    def _mend_lines(self) -> None:
        """End or drop a last line that a crash cut short, and add the results that the file has lost."""
        data, found = self._read(), self._found
        present = {result["run_id"] for result in found.results}
        if found.is_damaged or found.kind not in ("lines", ""):
            self._keep_copy("is not plain JSON Lines any more", data)
            self._write_whole(b"".join(map(as_line, self.done.values())))
            return
        with self.path.open("ab") as file:
            last = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :]
            if last and read_results(last, str(self.path)).results:
                file.write(b"\n")
            elif last:
                file.truncate(len(data) - len(last))
            file.writelines(as_line(result) for run_id, result in self.done.items() if run_id not in present)

    def _write_news(self) -> None:
        while self._news.wait() and not self._closing.is_set():
            self._news.clear()
            began = time.monotonic()
            with suppress(OutputFileError):  # a spreadsheet may have it open. The last write reports that
                self._replace()
            if self._closing.wait(_REST * (time.monotonic() - began)):
                return

    def _replace(self) -> None:
        """Write every result, unless the file has them all."""
        with self._failing_as(OutputFileError):
            with self._lock:
                self.ledger.catch_up()
                results = self._in_order()
            rows, old = digest([(result["run_id"], result["line"]) for result in results]), self._read()
            written = self.ledger.written.get(_hash(old))
            if written == rows or (written is None and self._is_edited_and_whole(old, results)):
                return
            data = self._render(results)
            if written is None:
                self._keep_copy("was edited or is in another format, so it is written again", old)
            with self._lock:
                self.ledger.add({"hash": _hash(data), "rows": rows})
            self._write_whole(data)

    def _is_edited_and_whole(self, data: bytes, results: list[Result]) -> bool:
        found = self._found if _hash(data) == self._first_hash else read_results(data, str(self.path))
        present = {result["run_id"] for result in found.results}
        return found.kind == self.kind and present.issuperset(result["run_id"] for result in results)

    def _in_order(self) -> list[Result]:
        """Rows that the source no longer has come last, with no line."""
        results = [{**result, "line": self._lines.get(run_id)} for run_id, result in self.ledger.results.items()]
        return sorted(results, key=lambda result: (result["line"] is None, result["line"] or 0))

    def _render(self, results: list[Result]) -> bytes:
        if self.kind == "array":
            return b"[\n" + b",\n".join(as_line(result).rstrip() for result in results) + b"\n]\n"
        if self.kind == "workbook":
            return as_workbook(as_table(results))
        return as_csv(as_table(results), "\t" if self.path.suffix.lower() == ".tsv" else ",")

    def _write_whole(self, data: bytes) -> None:
        target = self.path.resolve()
        draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _keep_copy(self, why: str, data: bytes) -> None:
        if not data.strip():
            return
        names = (self.path.with_stem(f"{self.path.stem}.before-{number}") for number in count(1))
        copy = next(name for name in names if not name.exists() or name.read_bytes() == data)
        shutil.copy(self.path, copy)
        say(f"Note: {self.path} {why}. What it held is kept in {copy}.")

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    @contextmanager
    def _failing_as(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise kind(f"{self.path} cannot be written: {error.strerror}.") from None


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
