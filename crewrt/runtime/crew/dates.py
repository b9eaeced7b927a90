"""Noticing that two values differ only because they were made on another day, or at another time."""

import calendar
import re
from datetime import UTC, datetime, timedelta

_DAY_SECONDS = 24 * 60 * 60
_NAMES = "|".join(
    name
    for names in (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
    for name in names
    if name
)
_TIME = r"T?\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:?\d\d)?"
_UNIX_TIME = r"[12]\d{9}(?:\.\d+)?"
_FORMS = (
    _TIME,
    _UNIX_TIME,
    r"datetime\.date(?:time)?\([\d, ]+",
    r"\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?",
    r"\d\d?[-/.]\d\d?[-/.]\d{2,4}",
    rf"(?:\d\d? )?\b(?:{_NAMES})\b(?: \d\d?\b)?",
    r"20\d\d(?:\d{4})?",
)
_DATED = re.compile(rf"(?:(?<!\d)|(?=T))(?:{'|'.join(_FORMS)})(?!\d)")


def undated(text: str) -> str:
    """`text` with one mark in place of each date and time."""
    return _DATED.sub("\0", text)


def changed_dates(old: str, new: str) -> list[tuple[str, str]]:
    """The dates and times of `old` that `new` has others in place of."""
    pairs = zip(_DATED.findall(old), _DATED.findall(new), strict=False)
    return [(was, now) for was, now in pairs if was != now]


def is_present(dated: str, when: float) -> bool:
    """Whether a date or time may have been read from a clock at `when`, in any time zone."""
    if re.fullmatch(_TIME, dated):
        return True
    if re.fullmatch(_UNIX_TIME, dated):
        return abs(float(dated) - when) < _DAY_SECONDS
    parts = {part.lstrip("0") for part in re.findall(r"\d+|[A-Z][a-z]+", dated)[:3]}
    for offset in (-1, 0, 1):
        day = datetime.fromtimestamp(when, UTC) + timedelta(days=offset)
        if parts <= {part.lstrip("0") for part in day.strftime("%Y %y %m %d %B %b %A %a %Y%m%d").split()}:
            return True
    return False
