"""Options that several commands share."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from crewrt.documents.files import File
from crewrt.errors import InputError
from crewrt.store import Store, open_store

Pairs = Annotated[list[str] | None, Parameter(json_list=False, metavar="NAME=VALUE")]
Inputs = Annotated[Pairs, Parameter(name=["--input", "-i"], help="An input's value. Repeat it for each.")]
Model = Annotated[
    str | None,
    Parameter(name=["--model", "-m"], help="A model, as provider/name, in place of the crew's or flow's own."),
]
AsJson = Annotated[bool, Parameter(name="--json", help="Write JSON to stdout.")]
Quiet = Annotated[bool, Parameter(name=["--quiet", "-q"], help="Show no progress.")]
StoreAt = Annotated[
    str | None, Parameter(name="--store", help="Where runs are recorded, in place of CREWRT_STORE or .crewrt/runs.db.")
]
Out = Annotated[Path | None, Parameter(help="The file for a batch's results: .jsonl, .json, .csv, .tsv or .xlsx.")]
Encoding = Annotated[
    str | None, Parameter(help="The encoding of --batch or --file, such as cp1252, if it is not UTF-8 and has no BOM.")
]
Fresh = Annotated[bool, Parameter(help="Do every row of a batch again, though --out has had its results.")]
KeepOutputs = Annotated[bool, Parameter(help="Go on with finished work, though the crew or flow has changed since.")]
RepeatCalls = Annotated[bool, Parameter(help="Make calls that are not idempotent even if they were made before.")]
BudgetTokens = Annotated[int | None, Parameter(help="The most tokens that the run, or the whole batch, may use.")]
BudgetRequests = Annotated[int | None, Parameter(help="The most model calls that it may make.")]
BudgetUsd = Annotated[float | None, Parameter(help="The most US dollars that it may spend.")]


def parse_pairs(pairs: Iterable[str] | None, option: str = "--input") -> dict[str, str]:
    """The values of a repeated NAME=VALUE option. They stay text, as typed."""
    values: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not (equals and (name := name.strip())):
            raise InputError(f'{option} takes NAME=VALUE, not {pair!r}. Quote a value with spaces: NAME="two words".')
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name!r} two values. Keep one.")
    return values


def input_files(paths: Mapping[str, str], encoding: str | None) -> dict[str, File] | None:
    """The files that --file names, for a single run."""
    if encoding and not paths:
        raise InputError("--encoding goes with --batch or --file. Give a knowledge source an `encoding` of its own.")
    return {name: File(path, encoding=encoding) for name, path in paths.items()} or None


def find_store(setting: str | None) -> Store:
    """The store that --store names, else the one that a run in this folder would use."""
    if setting is not None and not setting.strip():
        raise InputError("--store is empty. Name a store, or leave the option out.")
    here = Path.cwd()
    # Reading .env means importing the project loader, which would double the time that `runs` takes.
    if setting is None and any(os.path.isfile(folder / ".env") for folder in (here, *here.parents)):
        from crewrt.project.env import load_env

        load_env(here)
    return open_store(setting)
