"""Reading a batch's rows from CSV, Excel or JSON Lines as people save them, or from a folder of documents."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Self

from crewrt.cli.figures import counted
from crewrt.cli.streams import say
from crewrt.documents.decoding import decode
from crewrt.documents.files import File
from crewrt.documents.formats import WORKBOOKS, format_by_content
from crewrt.documents.tables import Table, find_table, read_table
from crewrt.documents.workbooks import Sheet, UnsavedFormula, read_sheets
from crewrt.errors import InputError
from crewrt.project.wanted import Wanted

MAX_BYTES = 256 * 2**20

_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)
# What systems and editors leave in a folder, and a batch's own results.
_NO_DOCUMENT = re.compile(r"[.~].*|.*~|thumbs\.db|desktop\.ini|.*\.jsonl", re.IGNORECASE)
_GAP = re.compile(r"[\s,\ufeff]*")


class Row(NamedTuple):
    line: int
    values: dict[str, Any]


def read_rows(path: Path, wanted: Wanted, out: Path | None = None, encoding: str | None = None) -> list[Row]:
    """Every row, under the crew's own names for its inputs. Any fault is raised before a row has run."""
    try:
        if path.is_dir():
            return _document_rows(path, wanted, out, encoding)
        if out and out.exists() and out.samefile(path):
            raise InputError(f"--batch and --out are both {path}. Name another --out.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MiB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    rows = list(_rows(path, data, wanted, encoding))
    if not rows:
        raise InputError(f"{path} has no rows. It needs a header and a line for each run, or a JSON object for each.")
    _check_blanks(path, rows, wanted)
    return rows


def _rows(path: Path, data: bytes, wanted: Wanted, encoding: str | None) -> Iterable[Row]:
    kind = format_by_content(data, str(path))
    if kind in WORKBOOKS:
        return _sheet_rows(path, read_sheets(data, str(path), kind), wanted)
    if kind:
        raise InputError(f"{path} is a document, and has no rows. For a run on each document, give their folder.")
    text = decode(data, str(path), encoding).replace("\r", "\n")
    if not text.strip():
        return []
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'[\s\[]*\{\s*"', text):
        return _json_rows(path, text, wanted)
    return _csv_rows(path, text, wanted)


class _Document(File, str):
    """A file to the run, and its path in the results."""

    def __new__(cls, path: str, *, encoding: str | None = None) -> Self:
        return super().__new__(cls, path)


def _document_rows(folder: Path, wanted: Wanted, out: Path | None, encoding: str | None) -> list[Row]:
    """A row for each file, which is the one input that the crew lacks, or else is attached as `file`."""
    name = min(wanted.required) if len(wanted.required) == 1 else "file"
    wanted.check([name], f"the folder {folder}")
    if wanted.kind == "flow" and not (wanted.open or name in wanted.names):
        raise InputError(f"The flow has no input for the documents in {folder}. Give it one that is named 'file'.")
    paths = sorted(path for path in folder.iterdir() if path.is_file() and not _NO_DOCUMENT.fullmatch(path.name))
    if out and out.parent.resolve() == folder.resolve():
        paths = [path for path in paths if path.name != out.name and not path.name.startswith(f"{out.stem}.before-")]
    if not paths:
        raise InputError(f"The folder {folder} has no documents. Its subfolders and hidden files are not read.")
    return [Row(number, {name: _Document(str(path), encoding=encoding)}) for number, path in enumerate(paths, 1)]


def _check_blanks(path: Path, rows: list[Row], wanted: Wanted) -> None:
    """An empty value may be meant. But a row of nothing else, or of a spreadsheet's totals, is not a run to pay for."""
    lines = []
    for row in rows:
        blank = [not str(value).strip() for name, value in row.values.items() if name in wanted.names]
        if any(blank):
            if all(blank) and not wanted.open:
                raise InputError(f"Line {row.line} of {path} has no value for any input. Fill it in, or remove it.")
            if row is rows[-1] and _TOTAL.fullmatch(str(next(iter(row.values.values())))):
                raise InputError(f"Line {row.line} of {path} looks like a row of totals. Fill it in, or remove it.")
            lines.append(str(row.line))
    if lines:
        say(f"Note: {path} has an empty input in {counted(len(lines), 'row')}, first on line {lines[0]}.")


def _named(where: str, typed: list[str], wanted: Wanted) -> list[str]:
    names = [wanted.spell(name) for name in typed]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"The name {twice[0]!r} comes twice in {where}. Rename or remove one.")
    wanted.check(names, where)
    if not wanted.open and wanted.names.isdisjoint(names):
        takes = ", ".join(sorted(wanted.names)) or "none"
        raise InputError(
            f"None of the {wanted.kind}'s inputs ({takes}) is named in {where}. Name the columns after them."
        )
    return names


class _Number(float):
    """A number that goes into a prompt as it was typed: 1.10 stays 1.10."""

    typed: str

    def __new__(cls, typed: str) -> Self:
        number = super().__new__(cls, typed)
        number.typed = typed
        return number

    def __repr__(self) -> str:
        return self.typed


def as_sent(values: dict[str, Any]) -> dict[str, Any]:
    """A row for a worker, which reads it from JSON. A number that would come out in another form goes as its text."""
    return {
        name: value.typed if isinstance(value, _Number) and value.typed != repr(float(value)) else value
        for name, value in values.items()
    }


def _json_rows(path: Path, text: str, wanted: Wanted) -> Iterator[Row]:
    """Objects one after another, however they are laid out, or in one array."""
    decoder, at, counted, line = json.JSONDecoder(parse_float=_Number, parse_constant=_Number), 0, 0, 1
    if array := re.fullmatch(r"(\s*)\[(.*)\]\s*", text, re.DOTALL):
        text = f"{array[1]} {array[2]}"
    spelt: dict[tuple[str, ...], list[str]] = {}
    while (gap := _GAP.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise InputError(f"Line {line} of {path} is not valid JSON: {getattr(error, 'msg', error)}.") from None
        if not isinstance(value, dict):
            raise InputError(f'Line {line} of {path} is not an object. Write each row as {{"name": "value"}}.')
        if (keys := tuple(value)) not in spelt:
            spelt[keys] = _named(f"line {line} of {path}", list(keys), wanted)
        pairs = zip(spelt[keys], value.values(), strict=True)
        # A null is an empty cell, and not the word None.
        yield Row(line, {name: "" if item is None and name in wanted.names else item for name, item in pairs})


def _count_inputs(wanted: Wanted, cells: list[str]) -> int:
    return len(wanted.names.intersection(map(wanted.spell, cells)))


def _csv_rows(path: Path, text: str, wanted: Wanted) -> Iterator[Row]:
    table = read_table(text, str(path), strict=True, count_known=partial(_count_inputs, wanted))
    names = _column_names(str(path), table, wanted)
    for line, cells, _ in table.rows:
        yield Row(line, _values(f"Line {line} of {path}", names, cells))


def _sheet_rows(path: Path, sheets: list[Sheet], wanted: Wanted) -> Iterator[Row]:
    """The rows of the one visible sheet whose header names the most of the crew's inputs."""
    count = partial(_count_inputs, wanted)
    filled = {sheet.name: rows for sheet in sheets if not sheet.is_hidden and (rows := sheet.rows())}
    tables = {name: find_table(rows, count) for name, rows in filled.items()}
    scores = {name: (count(table.header.cells), table.header != filled[name][-1]) for name, table in tables.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if not best:
        return
    table = tables[best[0]]
    names = _column_names(f"the sheet {best[0]!r} of {path}", table, wanted)
    if len(best) > 1:
        raise InputError(
            f"{path} has several sheets that could hold the rows: {', '.join(best)}. "
            "Hide all but one, or put their rows on one sheet."
        )
    if len(tables) > 1:
        say(f"Note: the rows are those of the sheet {best[0]!r}. The other sheets of {path} are left out.")
    for line, cells, _ in table.rows:
        values = {name: cell for name, cell in zip_longest(names, cells, fillvalue="") if name}
        for name, cell in values.items():
            if isinstance(cell, UnsavedFormula) and (wanted.open or name in wanted.names):
                raise InputError(
                    f"Row {line} of {path} has a formula with no saved value in its {name!r} column. "
                    "Open the file in a spreadsheet, and save it."
                )
        yield Row(line, values)


def _column_names(source: str, table: Table, wanted: Wanted) -> list[str]:
    names = _named(f"the header of {source} (line {table.header.line})", table.header.cells, wanted)
    if table.titles:
        say(f"Note: the header of {source} is on line {table.header.line}. What is above it is left out.")
    if table.units:
        say(f"Note: line {table.units.line} of {source} gives the columns' units, and is left out.")
    return names


def _values(where: str, names: list[str], cells: list[str]) -> dict[str, str]:
    if any(map(str.strip, cells[len(names) :])):
        raise InputError(f"{where} has more values than the header has names. Put quotes around a value with commas.")
    if lacking := [name for name in names[len(cells) :] if name]:
        raise InputError(f"{where} ends before its {lacking[0]!r} column. Complete the line, or remove it.")
    return {name: cell for name, cell in zip(names, cells, strict=False) if name}
