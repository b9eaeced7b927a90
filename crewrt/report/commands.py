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
    # One line must not approve one of several things, or say "yes" where words are wanted. `resume` asks for those.
    questions = report.questions
    approves = len(questions) == 1 and questions[0].kind != "text"
    if LAUNCH in report.metadata:
        words = ["crewrt", "resume", f"--run={run_id}" if run_id.startswith("-") else run_id]
        if approves:
            words.append(f"--answer={questions[0].id}=yes")
        command = _command([*words, "--store", report.location])
    options = f"from_checkpoint={run_id!r}"
    if questions:
        options += f", answers={{{questions[0].id!r}: {'True' if approves else '...'}}}"
    return {"approves": approves, "command": command, "call": f"{report.kind}.kickoff({options})"}


def _command(words: list[str]) -> str | None:
    """None if a word has control characters, which a page spells out and a terminal would obey."""
    if any(printable(word) != word or not word.isprintable() for word in words):
        return None
    if os.name == "nt":
        return subprocess.list2cmdline(words)
    return shlex.join(words)
