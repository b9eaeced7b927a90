"""How to go on with a run that has stopped, as text to paste."""

import os
import shlex
import subprocess
from typing import Any

from crewrt.report.model import RunReport
from crewrt.text import printable

LAUNCH = "cli"
"""The key of a run's metadata under which `crewrt run` says where the run's code is."""


def resume_advice(report: RunReport) -> dict[str, Any] | None:
    """A command for the shell, if the run says where its code is, and a call for Python. None if neither can work."""
    if report.status == "completed" or report.location == "memory":
        return None
    run_id, command = report.record.id, None
    answers = [question.id for question in report.questions[:1]]
    if LAUNCH in report.metadata:
        words = ["crewrt", "resume", f"--run={run_id}" if run_id.startswith("-") else run_id]
        words += [f"--answer={question}=yes" for question in answers]
        command = _command([*words, "--store", report.location])
    options = f"from_checkpoint={run_id!r}" + "".join(f", answers={{{question!r}: True}}" for question in answers)
    return {"command": command, "call": f"{report.kind}.kickoff({options})"}


def _command(words: list[str]) -> str | None:
    """None if a word has control characters, which a page spells out and a terminal would obey."""
    if any(printable(word) != word or not word.isprintable() for word in words):
        return None
    if os.name == "nt":
        return subprocess.list2cmdline(words)
    return shlex.join(words)
