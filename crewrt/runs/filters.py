"""What a caller may choose runs by, checked and put in a store's terms."""

import json
import math
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, TypedDict, get_args

from crewrt.errors import InputError
from crewrt.store import Status
from crewrt.store.catalog import Position, Query
from crewrt.store.metadata import as_label
from crewrt.text import as_text

Moment = datetime | date | timedelta | float
State = Literal[Status, "died"]
"""A run has died if it is recorded as running, and no live process is working on it."""

_ROUNDING = 5e-7
"""A datetime made from a run's `created` may have been rounded up by half a microsecond, and must still mean it."""


@dataclass(frozen=True, slots=True)
class RunQuery(Query):
    """A store's query, and what a store cannot choose by."""

    only_died: bool = False


class Filters(TypedDict, total=False):
    """The keyword filters of `find_runs` and `spending`. A run must match them all, and None means no filter."""

    target: object
    """A crew, an agent or a flow, or the name that `crewrt runs` shows for it."""
    status: State | None
    """The run's status. "running" also matches runs whose process died."""
    memory_scope: str | None
    """The `memory_scope` that the run was given."""
    since: Moment | None
    """Started then or later: a datetime, the start of a date, a timedelta ago, or Unix seconds."""
    until: Moment | None
    """Started before then."""
    metadata: Mapping[str, Any] | None
    """Has each of these keys, with that value."""
    min_cost: float | None
    """The lowest cost, in US dollars. A run whose cost is unknown matches neither this nor `max_cost`."""
    max_cost: float | None
    """The highest cost, in US dollars."""


def as_query(filters: Filters, after: str | None = None) -> RunQuery:
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise InputError(f"Runs cannot be chosen by {min(unknown)!r}. Use {', '.join(Filters.__annotations__)}.")
    status, scope = filters.get("status"), filters.get("memory_scope")
    if status not in (None, *get_args(State)):
        raise InputError(f"status is one of {', '.join(get_args(State))}, not {status!r}.")
    if not isinstance(scope, str | None):
        raise InputError(f"memory_scope must be text, not {scope!r}.")
    return RunQuery(
        crew=_name_of(filters.get("target")),
        status="running" if status == "died" else status,
        only_died=status == "died",
        scope=scope and as_text(scope),
        since=_seconds("since", filters.get("since")),
        until=_seconds("until", filters.get("until")),
        metadata=_labels(filters.get("metadata")),
        min_cost=_number("min_cost", filters.get("min_cost"), "a number of US dollars"),
        max_cost=_number("max_cost", filters.get("max_cost"), "a number of US dollars"),
        after=None if after is None else _position(after),
    )


def as_cursor(position: Position) -> str:
    """Text that is safe in a URL and in a shell."""
    return urlsafe_b64encode(json.dumps(position).encode()).decode().rstrip("=")


def _position(cursor: str) -> Position:
    try:
        created, run_id = json.loads(urlsafe_b64decode(cursor + "=="))
        if math.isfinite(created):
            return Position(float(created), as_text(run_id))
    except (ValueError, TypeError, OverflowError):
        pass
    raise InputError(f"{cursor!r} marks no page of runs. Pass the `next` of the page before.")


def _name_of(target: object) -> str | None:
    if target is None or isinstance(target, str):
        return target and as_text(target)
    from crewrt.runs.naming import name_of  # the runtime is slow to import, and a name needs none of it

    return name_of(target)


def _seconds(name: str, moment: Moment | None) -> float | None:
    if isinstance(moment, timedelta):
        return datetime.now().timestamp() - moment.total_seconds()
    if isinstance(moment, date):
        exact = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
        try:
            return exact.timestamp() - _ROUNDING
        except (ValueError, OverflowError, OSError):  # such as datetime.min, which has no local time
            return (exact.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds()
    return _number(name, moment, "a datetime, a date, a timedelta or Unix seconds")


def _number(name: str, value: Any, expected: str) -> float | None:
    if value is None:
        return None
    with suppress(ValueError, TypeError, OverflowError):
        if not (isinstance(value, bool) or math.isnan(value)):
            return max(-1e300, min(float(value), 1e300))  # SQL has no infinity
    raise InputError(f"{name} must be {expected}, not {value!r:.80}.")


def _labels(metadata: Mapping[str, Any] | None) -> dict[str, str]:
    if not isinstance(metadata, Mapping | None):
        raise InputError(f"metadata must be a dict of keys and the values to look for, not {metadata!r}.")
    values = dict(metadata or {})
    if not all(type(text) is str for item in values.items() for text in item):
        from crewrt.runs.naming import as_recorded

        values = as_recorded(values)
    return {name: as_label(value) for name, value in values.items()}
