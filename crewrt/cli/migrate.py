"""The migrate command."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import crewrt.migrate
from crewrt.cli.streams import say, write_text
from crewrt.figures import counted


def migrate(
    folder: Annotated[Path, Parameter(help="The CrewAI project's folder.")],
    /,
    *,
    diff: Annotated[bool, Parameter(help="Write the changes to stdout as a patch, and change nothing.")] = False,
) -> None:
    report = crewrt.migrate.migrate(folder, write=not diff)
    if diff and report.diff:
        write_text(report.diff, sys.stdout)
    changed = f"{'Would change' if diff else 'Changed'} {counted(len(report.changed), 'file')}:"
    lines = (
        [changed, *(f"  {file.as_posix()}" for file in report.changed)] if report.changed else ["Nothing to change."]
    )
    if report.findings:
        lines += ["", f"{counted(len(report.findings), 'place')} left for you:", *map(str, report.findings)]
    if report.notes and not diff:
        lines += ["", *report.notes]
    say("\n".join(lines), sys.stderr if diff else sys.stdout)
