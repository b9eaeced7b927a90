"""A query as SQL, and the choice of the index to read it from."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from crewrt.store.base import NOT_RUNS
from crewrt.store.catalog import Query
from crewrt.store.database import Connection
from crewrt.store.metadata import pair_of

_SAMPLE = 1000
_FEW = 10_000
_HAS_PAIR = "EXISTS (SELECT 1 FROM metadata m WHERE m.run = runs.number AND m.pair = ?)"


class Clause(NamedTuple):
    sql: str
    values: Sequence[Any] = ()


class Source(NamedTuple):
    """One way to go through runs from the newest. `created` names the column that it is ordered by."""

    tables: str
    condition: Clause = Clause("TRUE")
    created: str = "runs.created"


def all_of(*clauses: Clause) -> Clause:
    sql = " AND ".join(clause.sql for clause in clauses) or "TRUE"
    return Clause(sql, [value for clause in clauses for value in clause.values])


def conditions(query: Query, created: str = "runs.created") -> Clause:
    """All that the query asks of a row of `runs`, but for its cost."""
    return all_of(
        Clause("runs.crew NOT IN (?, ?)", NOT_RUNS),
        *_given({"runs.crew = ?": query.crew, "status = ?": query.status, "scope = ?": query.scope}),
        *[Clause(_HAS_PAIR, [pair_of(*item)]) for item in query.metadata.items()],
        _dates(query, created),
    )


def costs(query: Query) -> Clause:
    return all_of(*_given({"runs.cost >= ?": query.min_cost, "runs.cost <= ?": query.max_cost}))


def best_source(connection: Connection, query: Query, runs_by: Callable[[str | None], str]) -> Source:
    """The one with the fewest rows to pass over. That depends on the values asked for, which SQLite's planner ignores.

    `runs_by` gives the table `runs`, to be read by an index.
    """
    if query.has_cost:  # its index is not in order of time, so it helps only if few runs match
        where = costs(query)
        sql = f"SELECT number FROM {runs_by('runs_by_cost')} WHERE {where.sql} LIMIT {_FEW}"
        numbers = [number for (number,) in connection.execute(sql, where.values).fetchall()]
        if len(numbers) < _FEW:
            return Source(runs_by(None), among("runs.number", numbers))
    sources = []
    if query.scope is not None:
        sources.append(Source(runs_by("runs_by_scope"), Clause("scope = ?", [query.scope])))
    for item in query.metadata.items():
        joined = Clause("found.pair = ? AND runs.number = found.run", [pair_of(*item)])
        joined = all_of(joined, *_given({"found.crew = ?": query.crew}))
        sources.append(Source("metadata found CROSS JOIN runs", joined, "found.created"))
    if query.status not in (None, "completed"):
        sources.append(
            Source(runs_by("runs_by_status"), Clause("status <> 'completed' AND status = ?", [query.status]))
        )
    if query.crew is not None and not query.metadata:
        sources.append(Source(runs_by("runs_by_crew"), Clause("crew = ?", [query.crew])))
    if len(sources) > 1:
        return min(sources, key=lambda source: _reach(connection, query, source))
    return sources[0] if sources else Source(runs_by("runs_by_time"))


def among(column: str, numbers: Sequence[int]) -> Clause:
    """Written out, since a database takes only so many parameters."""
    return Clause(f"{column} IN ({', '.join(map(str, numbers)) or 'NULL'})")


def _reach(connection: Connection, query: Query, source: Source) -> float:
    """How far back in time a sample of its rows goes. The further, the sparser it is."""
    where = all_of(source.condition, _dates(query, source.created))
    sql = f"SELECT {source.created} FROM {source.tables} WHERE {where.sql} ORDER BY 1 DESC LIMIT 1 OFFSET {_SAMPLE}"
    row = connection.execute(sql, where.values).fetchone()
    return float(row[0] if row else "-inf")


def _dates(query: Query, created: str) -> Clause:
    until = query.until
    clauses = _given({f"{created} >= ?": query.since})
    if query.after and (until is None or query.after.created < until):  # an index is entered by one upper bound
        at, run_id = query.after
        return all_of(*clauses, Clause(f"{created} <= ? AND ({created} < ? OR runs.id < ?)", [at, at, run_id]))
    return all_of(*clauses, *_given({f"{created} < ?": until}))


def _given(filters: dict[str, Any]) -> list[Clause]:
    return [Clause(sql, [value]) for sql, value in filters.items() if value is not None]
