"""Recognising the files that hold what other runs were told and said."""

import os
import re
from pathlib import Path

OPENING = 1024
"""How many of a file's first characters `kind_of_record` needs."""

_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_LOCKS = "-owners"
_BATCH = "a batch's results"
_RECORDS = {
    "a log of other runs": re.compile(r'\{"time":"[^"]+","event":"\w+","run_id":'),
    _BATCH: re.compile(
        r'(\[\s*)?\{\s*"line": ?(\d+|null),\s*"(batch_id|inputs)":'  # JSON, or JSON Lines
        r'|\{"batch_id":"[^"]*","crew":'  # their ledger
        r"|line[,\t].*raw[,\t]total_tokens[,\t]cost[,\t]crew[,\t]run_id\b"
        r"|([^>]{1,40}> )?line: \d+; .*; run_id: "  # a workbook's first row, as text
    ),
    "the report of another run": re.compile(
        r"(?s:<!doctype html>.*require-trusted-types-for.*<title>(crewrt|Run report)</title>)"  # from `show --html`
        r'|\{\s*"run_id": ?"[^"]*",\s*"crew": ?"[^"]*",\s*"scope":'  # from `show --json`
    ),
    "an evaluation of other runs": re.compile(
        r"(?s:<!doctype html>.*default-src 'none'.*<title>Evaluation of )"
        r'|\{\s*"passed": ?\d+,\s*"total": ?\d+,\s*"pass_rate":'
    ),
    "a tape of other runs": re.compile(r'\{\s*"version": ?\d+,(\s*"\w+": ?[^,]*,)*\s*"conversations": ?\['),
}


def is_database(path: Path) -> bool:
    """Known by name, since closing a database that this process has open would drop SQLite's locks on it."""
    return path.name.endswith(_SQLITE_COMPANIONS) or any(os.path.exists(f"{path}{end}") for end in _SQLITE_COMPANIONS)


def is_store_file(path: Path) -> bool:
    """A database that is open, a run store that is not, or one of the lock files in the folder beside a store."""
    if is_database(path) or os.path.isdir(f"{path}{_LOCKS}"):
        return True
    folder = str(path.parent)
    return folder.endswith(_LOCKS) and os.path.isfile(folder.removesuffix(_LOCKS))


def kind_of_record(path: Path, opening: str) -> str | None:
    """What the file holds, in words for an error, if it is a record of runs.

    A ledger beside a batch's results marks those that were edited. The opening marks a file that was moved or copied.
    """
    if os.path.exists(path.with_name(f".{path.name}.batch")):
        return _BATCH
    opening = opening.lstrip("\ufeff")
    return next((kind for kind, pattern in _RECORDS.items() if pattern.match(opening)), None)
