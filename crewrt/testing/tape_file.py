"""A tape on disk."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from crewrt.errors import TapeError
from crewrt.testing.hiding import Secrets
from crewrt.testing.layout import VERSION, as_data
from crewrt.testing.parsing import from_data
from crewrt.testing.tape import Tape

RECORD = "CREWRT_RECORD"
RECORD_AGAIN = f"To record it again, with real model calls, set {RECORD}=1."


def read_tape(path: Path) -> Tape | None:
    """None if there is no such file."""
    try:
        data = json.loads(path.read_bytes())  # given bytes, it takes a BOM and UTF-16
        if not isinstance(data, dict) or "version" not in data:
            raise ValueError('it has no "version"')
        if isinstance(data["version"], int) and data["version"] > VERSION:
            raise ValueError(f"it is of version {data['version']}, and this crewrt reads {VERSION}. Upgrade crewrt")
        return from_data(data)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise TapeError(f"The tape {path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise TapeError(f"{path} cannot be played as a tape: {_fault(error)}. {RECORD_AGAIN}") from None


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
    if isinstance(error, UnicodeDecodeError):
        return "it is not saved as UTF-8"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"at {'.'.join(map(str, first['loc']))}, {first['msg'].removeprefix('Value error, ')}"
    return str(error)


def write_tape(path: Path, tape: Tape, secrets: Secrets | None = None, *, private: bool = False) -> None:
    """The file is replaced whole, or not at all. A `private` one is for its owner alone, as a store is."""
    text = json.dumps((secrets or Secrets()).hide(as_data(tape)), indent=2, ensure_ascii=False) + "\n"
    target = Path(os.path.realpath(path))
    draft = target.parent / f".tape-{os.urandom(6).hex()}.tmp"
    mode = 0o600 if private else 0o666
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode(errors="backslashreplace"))  # which is also how JSON spells a lone surrogate
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            if not target.is_file():
                raise TapeError(f"The tape {path} cannot be written: it is not a file.")
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise TapeError(f"The tape {path} cannot be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
