"""Noticing that an agent is going round in circles."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crewrt.runtime.agent.tool_call import ToolInvocation

FEWEST_STALE_ROUNDS = 8


class Repeats:
    """Counts the rounds in a row in which every call, with its result, had been seen before."""

    def __init__(self, max_iter: int) -> None:
        # Polling looks the same, so it is given some room, and more by a higher max_iter.
        self._limit = max(FEWEST_STALE_ROUNDS, max_iter // 3)
        self._seen: set[tuple[str, ...]] = set()
        self._stale_rounds = 0

    @property
    def is_stuck(self) -> bool:
        return self._stale_rounds >= self._limit

    def note(self, calls: "Sequence[ToolInvocation]") -> None:
        known = len(self._seen)
        for made in calls:
            arguments = json.dumps(made.call.arguments, sort_keys=True)
            files = [file["base64"] for file in made.entry.files or ()]
            self._seen.add((made.call.name, arguments, made.entry.text, *files))
        self._stale_rounds = self._stale_rounds + 1 if len(self._seen) == known else 0
