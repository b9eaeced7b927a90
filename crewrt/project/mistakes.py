"""Telling the user where in a project a mistake is, and what they probably meant."""

import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crewrt.errors import DefinitionError
from crewrt.validation import nearest

MIGRATE = "If this is a CrewAI project, run `crewrt migrate` on its folder and deal with what that lists."


class PlacedError(DefinitionError):
    """A mistake whose message already says where it is."""


class MissingEntryError(PlacedError, KeyError):
    """Code asked a YAML file for an entry that it lacks. Projects catch this as a KeyError."""

    def __str__(self) -> str:
        return str(self.args[0])


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    if meant := nearest(str(name), by_lower, 0.6):
        return f"there is no {kind} {name!r}. Did you mean {by_lower[meant]!r}?"
    names = ", ".join(list(by_lower.values())[:20])
    return f"there is no {kind} {name!r}." + (f" The choices are: {names}." if names else "")


@contextmanager
def at(where: object) -> Iterator[None]:
    """Start the message of any DefinitionError with a file and a key, unless it has them already."""
    try:
        yield
    except PlacedError:
        raise
    except DefinitionError as error:
        raise PlacedError(f"{where}: {error}") from error.__cause__


@contextmanager
def running_project_code(target: object) -> Iterator[None]:
    """Turn whatever the project's own code raises into a message with its file and line."""
    try:
        yield
    except PlacedError:
        raise
    except SyntaxError as error:
        raise PlacedError(f"{error.filename}:{error.lineno}: {error.msg}.") from error
    except (Exception, SystemExit) as error:
        libraries = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
        where = f"{own[-1].filename}:{own[-1].lineno}" if own else target
        what = str(error) if isinstance(error, DefinitionError) else f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError) and str(error.name).startswith("crewai"):
            what += f". {MIGRATE}"
        raise PlacedError(f"{where}: {what}") from error
