"""A flow's steps as lines of progress. A step that is called again and again is only counted."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from crewrt import events
from crewrt.errors import RunPaused
from crewrt.figures import brief, counted, duration
from crewrt.journal.values import encode_whole
from crewrt.journal.wording import value_text

Line = tuple[str, str]
"""Text, and its style on a terminal."""

StepEvent = events.MethodExecutionStartedEvent | events.MethodExecutionFinishedEvent | events.MethodExecutionFailedEvent

_LISTED = 20  # calls of one step that get lines of their own, and failures likewise
_CHANGES = 8
_REPORT_SECONDS = 5


class StepLines:
    def __init__(self) -> None:
        self.done = 0
        self.working: dict[str, tuple[str, float, int]] = {}
        """By call id: its name, when it began, and which call of that name it is."""
        self._began: dict[str, datetime] = {}
        """By the events' own times, since a follower may hear them long after."""
        self._calls: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._unlisted: Counter[str] = Counter()
        self._restored = 0
        self._reported = time.monotonic()

    def lines(self, event: StepEvent) -> Iterator[Line]:
        name = event.method_name if not event.depth else f"{event.flow_name}: {event.method_name}"
        if isinstance(event, events.MethodExecutionFinishedEvent) and event.restored:
            self.done, self._restored = self.done + 1, self._restored + 1
            self._calls[name] += 1
            return
        yield from self.restored()
        if isinstance(event, events.MethodExecutionStartedEvent):
            self._calls[name] += 1
            self.working[event.call_id] = name, time.monotonic(), self._calls[name]
            self._began[event.call_id] = event.timestamp
            if self._calls[name] <= _LISTED:
                yield f"{_title(event, name, self._calls[name])}: started", ""
            return
        _, _, number = self.working.pop(event.call_id, (name, 0, 1))
        took = event.timestamp - self._began.pop(event.call_id, event.timestamp)
        if isinstance(event, events.MethodExecutionFailedEvent):
            self._failures[name] += 1
            if self._failures[name] <= _LISTED:
                yield _failure(_title(event, name, number), event)
            return
        self.done += 1
        if number <= _LISTED:
            yield from _finish(_title(event, name, number), event, took.total_seconds())
        else:
            self._unlisted[name] += 1
            if time.monotonic() > self._reported + _REPORT_SECONDS:
                yield from self.unlisted()

    def restored(self) -> Iterator[Line]:
        if self._restored:
            yield f"{counted(self._restored, 'step')} done earlier", "dim"
            self._restored = 0

    def unlisted(self) -> Iterator[Line]:
        for name, number in self._unlisted.items():
            yield f"{brief(name, 80)}: {counted(number, 'more call')} done", "green"
        self._unlisted.clear()
        self._reported = time.monotonic()


def _title(event: StepEvent, name: str, number: int) -> str:
    title = "  " * event.depth + brief(name, 80)
    return title if number == 1 else f"{title} #{number}"


def _finish(title: str, event: events.MethodExecutionFinishedEvent, seconds: float) -> Iterator[Line]:
    line = f"{title}: done in {duration(seconds)}"
    if event.tries > 1:
        line += f", at try {event.tries}"
    if event.label is not None:
        line += f", chose {brief(event.label, 60)}"
    elif event.result is not None:
        line += f": {brief(value_text(encode_whole(event.result)), 80)}"
    yield line, "green"
    indent = "  " * (event.depth + 1)
    for change in event.changes[:_CHANGES]:
        yield indent + brief(change, 100), "dim"
    if len(event.changes) > _CHANGES:
        yield f"{indent}and {counted(len(event.changes) - _CHANGES, 'more change')}", "dim"


def _failure(title: str, event: events.MethodExecutionFailedEvent) -> Line:
    if isinstance(event.exception, RunPaused):
        return f"{title}: waiting for an answer", "yellow"
    if isinstance(event.exception, Exception):
        return f"{title}: failed: {brief(event.error)}", "red"
    return f"{title}: stopped", "dim"
