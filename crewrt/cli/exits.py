"""How a command ends: its exit code, and what is said about an error."""

import sysconfig
import traceback
from enum import IntEnum
from pathlib import Path

from crewrt.cli.streams import say
from crewrt.errors import CrewError, DefinitionError, InputError, RunBusyError, RunPaused
from crewrt.secrets import hide_secrets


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
            if material := question.output or question.arguments:
                say(f"\n{material}\n")
    else:
        if not isinstance(error, CrewError):
            say(_frames(error))
        notes = (note for note in getattr(error, "__notes__", ()) if not note.endswith(f": {error}"))
        say("\n".join([f"Error: {describe(error)}", *map(hide_secrets, dict.fromkeys(notes))]))
    return code_of(error)


def describe(error: BaseException) -> str:
    """An error's message, with its class unless it is one of crewrt's, whose messages stand alone."""
    text = str(error) if isinstance(error, CrewError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    return hide_secrets(text)


def _frames(error: BaseException) -> str:
    """The traceback from the user's own code on, or all of it if none is theirs."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    first = next((index for index, frame in enumerate(frames) if not frame.filename.startswith(libraries)), 0)
    return "".join(traceback.format_list(frames[first:])).rstrip()
