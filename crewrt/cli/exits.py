"""How a command ends: its exit code, what is said about an error, and the command to type next."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import traceback
from enum import IntEnum
from pathlib import Path

from crewrt.cli.streams import say
from crewrt.errors import CrewError, DefinitionError, InputError, RunBusyError, RunPaused

_PASSWORD = re.compile(r"(?<=://)([^:/@]*):[^/@]*(?=@)|&password=[^&]*|(?<=\?)password=[^&]*&?")
_CALLED = os.path.abspath(sys.argv[0])  # before a resumed run changes the working folder


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    PAUSED = 3
    BUSY = 4
    INTERRUPTED = 130
    TERMINATED = 143


class Terminated(KeyboardInterrupt):
    """SIGTERM, which stops a run just as Ctrl-C does."""


_CODES: dict[type[BaseException], Exit] = {
    Terminated: Exit.TERMINATED,
    KeyboardInterrupt: Exit.INTERRUPTED,
    RunPaused: Exit.PAUSED,
    RunBusyError: Exit.BUSY,
    DefinitionError: Exit.USAGE,
    InputError: Exit.USAGE,
}


def code_of(error: BaseException) -> Exit:
    return next((code for kind, code in _CODES.items() if isinstance(error, kind)), Exit.FAILED)


def report(error: BaseException) -> Exit:
    """Tell the user why the command stopped, and return its exit code."""
    if isinstance(error, KeyboardInterrupt):
        say("Stopped.")
    elif isinstance(error, RunPaused):
        for question in error.questions:
            say(f"Question {question.id}, from {question.agent_role}: {question.summary}")
            say(f"\n{question.output or question.arguments}\n")
    else:
        if not isinstance(error, CrewError):
            say(_frames(error))
        notes = (note for note in getattr(error, "__notes__", ()) if not note.endswith(f": {error}"))
        say("\n".join([f"Error: {describe(error)}", *dict.fromkeys(notes)]))
    return code_of(error)


def describe(error: BaseException) -> str:
    """An error's message, with its class unless it is one of crewrt's, whose messages stand alone."""
    return str(error) if isinstance(error, CrewError) else f"{type(error).__name__}: {error}".removesuffix(": ")


def _frames(error: BaseException) -> str:
    """The traceback from the user's own code on, or all of it if none is theirs."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    first = next((index for index, frame in enumerate(frames) if not frame.filename.startswith(libraries)), 0)
    return "".join(traceback.format_list(frames[first:])).rstrip()


def command(*words: str, folder: str | None = None) -> str:
    """A crewrt command that works when pasted, even where this crewrt is not the one on the PATH.

    A store's password is left out, since stderr ends up in logs. PGPASSWORD or ~/.pgpass can give it.
    """
    if Path(_CALLED).stem != "crewrt":
        program = [sys.executable, "-m", "crewrt"]
    elif shutil.which("crewrt") == _CALLED and "UV_RUN_RECURSION_DEPTH" not in os.environ:  # `uv run` lends its PATH
        program = ["crewrt"]
    else:
        program = [_CALLED]
    words = tuple(_PASSWORD.sub(r"\1", word) if "postgres" in word[:20] else word for word in words)
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return " && ".join(map(join, [*([["cd", folder]] if folder else []), [*program, *words]]))
