"""How far a reader has got in a run's events, as text that it can give back to any process."""

import re
from dataclasses import dataclass, field
from typing import Self

from crewrt.errors import InputError

_FORM = re.compile(r"(-?\d{1,18})((?:\.[0-9a-f]{11}){0,100000})_([0-9a-f]{0,12})_(\d{1,20})")


@dataclass(slots=True)
class Cursor:
    """Every place that was first written at or before `sequence` has told all its events, but for those in `open`.

    A number alone would not do, since a place is written again when its call ends, and may then be held back.
    """

    sequence: int = -1
    open: dict[str, int] = field(default_factory=dict)
    """By a digest of the place, a bit for each kind of event that it has told."""
    pause: str = ""
    """A digest of the questions that were last told."""
    text: int = 0
    """The time of the last piece of live text, in microseconds."""

    @classmethod
    def parse(cls, text: object) -> Self:
        found = _FORM.fullmatch(text) if isinstance(text, str) else None
        if found is None:
            raise InputError(f"after takes an event that events() gave, or its cursor, not {text!r:.80}.")
        places = {part[:-1]: int(part[-1], 16) for part in found[2].split(".")[1:]}
        return cls(int(found[1]), places, found[3], int(found[4]))

    def __str__(self) -> str:
        places = "".join(f".{tag}{told:x}" for tag, told in self.open.items())
        return f"{self.sequence}{places}_{self.pause}_{self.text}"
