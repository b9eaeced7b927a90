"""Reading a batch's rows from CSV or JSON Lines as people save them, or from a folder of documents."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from crewrt.cli.figures import counted
from crewrt.cli.streams import say
from crewrt.cli.target import Wanted
from crewrt.documents.files import File
from crewrt.errors import InputError

MAX_BYTES = 256 * 2**20

_NO_DELIMITER = "\x1f"  # in a file of one column, commas and semicolons are part of the values
_DELIMITERS = (_NO_DELIMITER, ",", ";", "\t", "|")
_HEADER_WITHIN = 50
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)
# What systems and editors leave in a folder, and a batch's own results.
_NO_DOCUMENT = re.compile(r"[.~].*|.*~|thumbs\.db|desktop\.ini|.*\.jsonl", re.IGNORECASE)
_GAP = re.compile(r"[\s,\ufeff]*")


class Row(NamedTuple):
    line: int
    values: dict[str, Any]


def read_rows(path: Path, wanted: Wanted) -> list[Row]:
    """Every row, under the crew's own names for its inputs. Any fault is raised before a row has run."""
    try:
        if path.is_dir():
            return _document_rows(path, wanted)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MiB. Split it.")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f'{path} is not text in UTF-8. Save it as "CSV UTF-8", or as JSON Lines in UTF-8.')
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'[\s\[]*\{\s*"', text)
    rows = list((_json_rows if is_json else _table_rows)(path, text, wanted)) if text.strip() else []
    if not rows:
        raise InputError(f"{path} has no rows. It needs a header and a line for each run, or a JSON object for each.")
    _check_blanks(path, rows, wanted)
    return rows


class _Document(File, str):
    """A file to the run, and its path in the results."""


def _document_rows(folder: Path, wanted: Wanted) -> list[Row]:
    """A row for each file, which is the one input that the crew lacks, or else is attached as `file`."""
    name = min(wanted.required) if len(wanted.required) == 1 else "file"
    wanted.check([name], f"the folder {folder}")
    paths = sorted(path for path in folder.iterdir() if path.is_file() and not _NO_DOCUMENT.fullmatch(path.name))
    if not paths:
        raise InputError(f"The folder {folder} has no documents. Its subfolders and hidden files are not read.")
    return [Row(number, {name: _Document(str(path))}) for number, path in enumerate(paths, 1)]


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
        raise InputError(f"None of the crew's inputs ({takes}) is named in {where}. Name the columns after them.")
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


def _records(text: str, delimiter: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    csv.field_size_limit(MAX_BYTES)
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, **dialect), 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(line) from error


def _find_header(text: str, wanted: Wanted) -> tuple[str, int]:
    """The delimiter and the header's line: of the row that names most inputs, else of the first full-width one."""
    candidates: list[tuple[tuple[int, ...], str, int]] = []
    for delimiter in _DELIMITERS:
        top: list[tuple[int, list[str]]] = []
        with suppress(csv.Error):
            top.extend(islice(_records(text[: 2**20], delimiter, skipinitialspace=True), _HEADER_WITHIN))
        widths = Counter(len(cells) for _, cells in top)
        for line, cells in top:
            known = len(wanted.names.intersection(map(wanted.spell, cells)))
            usual = len(cells) > 1 and widths[len(cells)] * 2 > len(top)
            filled = sum(1 for cell in cells if cell.strip())
            fit = (len(cells), min(filled, 2)) if known else (usual * len(cells), usual and filled > 1)
            candidates.append(((known, *fit, -line), delimiter, line))
    return max(candidates, key=lambda candidate: candidate[0], default=((), ",", 1))[1:]


def _table_rows(path: Path, text: str, wanted: Wanted) -> Iterator[Row]:
    delimiter, first = _find_header(text, wanted)
    *above, text = text.split("\n", first - 1)
    # Spaces around the header's cells are layout, and then so are those around the values.
    spaced = any(cell != cell.lstrip(" ") for cell in next(_records(text, delimiter), (0, []))[1][1:])
    records = _records("\n" * len(above) + text, delimiter, skipinitialspace=spaced, strict=True)
    try:
        header = next(records, (0, []))[1]
        names = _named(f"the header of {path} (line {first})", header, wanted)
        if any(line.strip(" \t,;") for line in above):
            say(f"Note: the header of {path} is on line {first}. What is above it is left out.")
        for line, cells in records:
            if cells != header:
                cells = [cell.rstrip(" ") for cell in cells] if spaced else cells
                yield Row(line, _values(f"Line {line} of {path}", names, cells))
    except csv.Error as error:
        raise InputError(
            f"Line {error} of {path} has a quote that is not closed, or text after a closing one. "
            'Put the whole value in quotes, and write a quote inside it as "".'
        ) from None


def _values(where: str, names: list[str], cells: list[str]) -> dict[str, str]:
    if any(map(str.strip, cells[len(names) :])):
        raise InputError(f"{where} has more values than the header has names. Put quotes around a value with commas.")
    if lacking := [name for name in names[len(cells) :] if name]:
        raise InputError(f"{where} ends before its {lacking[0]!r} column. Complete the line, or remove it.")
    return {name: cell for name, cell in zip(names, cells, strict=False) if name}
