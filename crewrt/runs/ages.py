"""Times and ages as people type them."""

import re
import time
from datetime import datetime

from crewrt.errors import InputError

_UNITS = {"h": 3600, "d": 86400, "w": 7 * 86400}


def age_in_seconds(age: str) -> float | None:
    """Of text such as 12h, 30d or 8w. None for any other."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *(?:(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?)", age.strip().lower())
    return float(found[1]) * _UNITS[found[2] or found[3] or found[4]] if found else None


def read_moment(option: str, text: str | None) -> datetime | float | None:
    if text is None:
        return None
    if (age := age_in_seconds(text)) is not None:
        return time.time() - age
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"{option} takes a date, a time or an age, such as 2026-03-01, 2026-03-01T14:00 or 7d, not {text!r}."
        ) from None
