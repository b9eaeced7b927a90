"""What a migration did, or would do, and what is left for the user."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True, slots=True)
class Finding:
    """Something in the project that a person must look at or change."""

    file: Path
    """The file, relative to the project's folder."""
    line: int
    """The line number in the rewritten file."""
    message: str
    """What was found, and what to do about it."""

    def __str__(self) -> str:
        return f"{self.file.as_posix()}:{self.line}: {self.message}"


@dataclass(frozen=True, slots=True)
class Report:
    """The outcome of `migrate`. Its text quotes the user's files, so pass it through `printable` for a terminal."""

    changed: list[Path]
    """The files that were rewritten, or would be, relative to the project's folder."""
    diff: str
    """Those changes as a unified diff."""
    findings: list[Finding]
    """What has no equivalent or needs a look, with line numbers of the rewritten files."""
    notes: list[str]
    """What to do next, such as how to install crewrt."""
