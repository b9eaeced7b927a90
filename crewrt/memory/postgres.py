"""The index in Postgres: a table of postings for words, and pgvector for vectors."""

from collections.abc import Iterable, Sequence

from pydantic_core import from_json

from crewrt.errors import StoreError
from crewrt.memory.index import Index
from crewrt.memory.records import Span
from crewrt.memory.searching import Vector
from crewrt.store.database import Connection
from crewrt.store.postgres_schema import PostgresSchema

MIGRATIONS = [
    [
        """CREATE TABLE shelves (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kind text NOT NULL, scope text NOT NULL,
            crew text NOT NULL, name text NOT NULL, stamp text NOT NULL, used bigint NOT NULL,
            UNIQUE (kind, scope, crew, name))""",
        """CREATE TABLE entries (
            head bigint PRIMARY KEY, tail bigint NOT NULL, shelf bigint NOT NULL, id text NOT NULL,
            size bigint NOT NULL, about text NOT NULL, origin text NOT NULL, details text NOT NULL,
            importance float8 NOT NULL, created float8 NOT NULL, UNIQUE (shelf, id))""",
        "CREATE INDEX ON entries (shelf, origin)",
        """CREATE TABLE passages (
            id bigint PRIMARY KEY, entry bigint NOT NULL, repeated integer NOT NULL, text text NOT NULL,
            terms text NOT NULL)""",
        # A GIN index gives all of a term's rows or none. A search wants only the newest few, of one shelf.
        'CREATE TABLE words (term text COLLATE "C", passage bigint, PRIMARY KEY (term, passage))',
        """CREATE TABLE spaces (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL, probe text NOT NULL)""",
        # Plain arrays, so that a database without pgvector serves everyone who has no embedder.
        "CREATE TABLE vectors (passage bigint, space bigint, vector real[] NOT NULL, PRIMARY KEY (passage, space))",
    ]
]

# The settings keep the planner on the index, however stale its statistics are.
_POSTINGS = """SET LOCAL enable_bitmapscan = off; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
    SELECT array_to_json(ARRAY(
        SELECT passage FROM words found WHERE term = terms[1] AND passage BETWEEN ? AND ? AND (
            cardinality(terms) = 1 OR cardinality(terms) - 1 = (
                SELECT count(*) FROM words WHERE term = ANY(terms[2:]) AND passage = found.passage))
        ORDER BY passage DESC LIMIT ?))::text
    FROM unnest(?::text[]) WITH ORDINALITY AS groups (joined, place), string_to_array(joined, ' ') AS terms
    ORDER BY place"""


class _Schema(PostgresSchema):
    """One writer at a time, as the shared SQL expects: a save beside an erasure could otherwise outlive it."""

    def begin(self, connection: Connection, writes: bool) -> None:
        super().begin(connection, writes)
        if writes:
            connection.executemany("LOCK version IN EXCLUSIVE MODE", [()])


class PostgresIndex(Index):
    _pgvector = ""
    """The schema that the extension is in, once that is known."""

    def __init__(self, url: str) -> None:
        super().__init__(_Schema(url, "crewrt_memory", MIGRATIONS))

    def _index_terms(self, db: Connection, passages: Iterable[tuple[int, str]]) -> None:
        db.executemany("INSERT INTO words (passage, term) SELECT DISTINCT ?, unnest(string_to_array(?, ' '))", passages)

    def _unindex_terms(self, db: Connection, first: int, last: int) -> None:
        db.execute(
            "DELETE FROM words WHERE (term, passage) IN "
            "(SELECT unnest(string_to_array(terms, ' ')), id FROM passages WHERE id BETWEEN ? AND ?)",
            (first, last),
        )

    def _postings(self, db: Connection, span: Span, groups: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        joined = [" ".join(reversed(group)) for group in groups]  # the rarest term comes last, and should lead
        return [from_json(ids) for (ids,) in db.execute(_POSTINGS, (span.first, span.last, most, joined)).fetchall()]

    async def space(self, name: str, probe: Vector) -> int:
        self._pgvector = self._pgvector or await self.database.submit(self._find_pgvector)
        return await super().space(name, probe)

    def _find_pgvector(self, db: Connection) -> str:
        find = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
        if not db.execute(find).rowcount:
            try:
                db.execute("CREATE EXTENSION vector SCHEMA public")
            except Exception as error:
                if not str(getattr(error, "sqlstate", "")).startswith(("42", "0A", "58", "3F")):
                    raise
                raise StoreError(
                    f"Memory with an embedder needs pgvector in {self.database.name}, and could not add it: "
                    f"{str(error).splitlines()[0]}. Install it, and have an administrator run CREATE EXTENSION vector."
                ) from None
        return str(db.execute(find).fetchone()[0])

    def _pack(self, vector: Vector) -> str:
        return "{" + ",".join(f"{number:.9g}" if abs(number) > 1e-37 else "0" for number in vector) + "}"

    def _nearest(self, db: Connection, span: Span, space: int, vector: Vector, most: int) -> dict[int, float]:
        # Exact. An approximate index covers every shelf at once, and so can miss all of a small one.
        kind = f"{self._pgvector}.vector"
        return dict(
            db.execute(
                f"SELECT passage, {self._pgvector}.inner_product(vector::{kind}, ?::real[]::{kind}) AS cosine "
                "FROM vectors WHERE passage BETWEEN ? AND ? AND space = ? ORDER BY cosine DESC LIMIT ?",
                (self._pack(vector), span.first, span.last, space, most),
            ).fetchall()
        )

    async def scrub(self) -> None:
        """The server's own vacuuming, log and backups decide when deleted rows leave its disks."""
