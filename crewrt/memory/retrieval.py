"""Searching an index by words, and by meaning too when there is an embedder. Memory and knowledge share it."""

import asyncio
import copy
import os
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from crewrt.concurrency import in_thread, join
from crewrt.errors import BudgetExceededError, ModelError
from crewrt.llm import stand_in
from crewrt.memory import words
from crewrt.memory.embedders import Embedder
from crewrt.memory.index import Index
from crewrt.memory.progress import Progress
from crewrt.memory.records import Hit, Selection, storable
from crewrt.memory.searching import Vector
from crewrt.memory.sqlite import FileIndex, ProcessIndex
from crewrt.store import is_postgres
from crewrt.store.location import earlier_stores

BATCH = 31  # with the probe, the 32 that the strictest servers take
REQUESTS_AT_ONCE = 4
_NO_SPACE = 0  # they are numbered from 1
# Sent with every request. Its vector tells which model answered, which a name does not: a server may be given
# another model, and a function has no name to trust.
PROBE = "Seven herons crossed the estuary at dawn."

_indexes: dict[str, Index] = {}
_in_progress: dict[Hashable, Future[BaseException | None]] = {}
_being_embedded: set[tuple[Index, str, int]] = set()


def beside(store: str) -> str:
    """Where the index goes, given where the runs go."""
    return store if store == "memory" or is_postgres(store) else os.path.splitext(store)[0] + ".memory.db"


def earlier_indexes(store: str) -> list[Index]:
    """Those beside the stores that earlier releases made in other folders of the project."""
    return [open_index(beside(other)) for other in earlier_stores(store)]


def open_index(location: str) -> Index:
    """The process's one index at that place. Nothing is opened until it is used."""
    return _indexes.get(location) or _indexes.setdefault(location, _build(location))


def _build(location: str) -> Index:
    if is_postgres(location):
        from crewrt.memory.postgres import PostgresIndex

        return PostgresIndex(location)
    return ProcessIndex() if location == "memory" else FileIndex(Path(location))


async def search(index: Index, embedder: Embedder | None, selection: Selection, query: str, limit: int) -> list[Hit]:
    """Candidates for `ranking.rank`."""
    near = None
    if embedder and query.strip():
        if not await index.holds_any(selection):
            return []
        space, [vector] = await _embed(index, embedder, [words.clip(query)])
        await embed_missing(index, embedder, selection, space)
        near = (space, vector)
    return await index.search(selection, query, limit, near)


async def embed_new(index: Index, embedder: Embedder, about: str, passages: Sequence[tuple[int, str]]) -> None:
    """Give vectors to passages that were just added. Searches meanwhile do not wait, or do it again."""
    claims = {(index, embedder.name, id) for id, _ in passages}
    _being_embedded.update(claims)
    try:
        await _embed_and_store(index, embedder, [(id, about, text) for id, text in passages], None)
    finally:
        _being_embedded.difference_update(claims)


async def embed_missing(index: Index, embedder: Embedder, selection: Selection, space: int | None = None) -> None:
    """Embed whatever was saved with no embedder, with another one, or while this one was failing."""
    known = space or (await _embed(index, embedder, []))[0]

    async def work() -> None:
        missing = await index.unembedded(selection, known)
        unclaimed = [row for row in missing if (index, embedder.name, row[0]) not in _being_embedded]
        await _embed_and_store(index, embedder, unclaimed, known)

    await run_shared((index, known, repr(selection._replace(not_from=None))), work)
    if (tape := stand_in.current()) and not tape.is_playing:
        await _record_vectors(tape, index, embedder, selection)


async def _record_vectors(tape: stand_in.StandIn, index: Index, embedder: Embedder, selection: Selection) -> None:
    """A tape needs the vectors that this index had already too, since it may be played with an empty one."""
    texts = [_embedded_text(about, text) for _, about, text in await index.unembedded(selection, _NO_SPACE)]
    wanted = [text for text in texts if tape.wants_vector(embedder.name, storable(text))]
    for start in range(0, len(wanted), BATCH):
        await embedder.embed(wanted[start : start + BATCH])


def _embedded_text(about: str, text: str) -> str:
    return f"{about}\n{text}".strip()


async def _embed_and_store(
    index: Index, embedder: Embedder, passages: Sequence[tuple[int, str, str]], expected: int | None
) -> None:
    starts = iter(range(0, len(passages), BATCH))

    async def work(progress: Progress) -> None:
        for start in starts:
            batch = passages[start : start + BATCH]
            space, vectors = await _embed(index, embedder, [_embedded_text(about, text) for _, about, text in batch])
            if expected not in (None, space):
                raise ModelError(
                    f"The embedder {embedder.name} gave unlike vectors for one text. Did its model change?"
                )
            await index.add_vectors(space, [(row[0], vector) for row, vector in zip(batch, vectors, strict=True)])
            await in_thread(progress.advance, len(batch))

    if passages:
        with Progress("Embedding", len(passages)) as progress:
            await join([partial(work, progress)] * (REQUESTS_AT_ONCE if len(passages) > BATCH else 1))


async def _embed(index: Index, embedder: Embedder, texts: list[str]) -> tuple[int, Sequence[Vector]]:
    *vectors, probe = await embedder.embed([*texts, PROBE])
    return await index.space(embedder.name, probe), vectors


async def run_shared(key: Hashable, work: Callable[[], Awaitable[None]]) -> None:
    """Do `work`, or share the outcome of whoever is doing it on any event loop. Take over if they are cancelled."""
    key = (os.getpid(), key)
    while True:
        mine: Future[BaseException | None] = Future()
        mine.set_running_or_notify_cancel()  # so that a waiter who is cancelled does not cancel it
        if (theirs := _in_progress.setdefault(key, mine)) is mine:
            break
        if (outcome := await asyncio.wrap_future(theirs)) is None:
            return
        if isinstance(outcome, Exception) and not isinstance(outcome, BudgetExceededError):  # that is another run's
            raise copy.copy(outcome)  # each run marks the error with its own id
    outcome = None
    try:
        await work()
    except BaseException as error:
        outcome = error
        raise
    finally:
        del _in_progress[key]
        mine.set_result(outcome)


def section(heading: str, items: Iterable[str], room: int) -> str:
    """A part of a prompt with the `items` that fit in `room` characters. The first is cut to fit."""
    taken: list[str] = []
    for item in items:
        if len(item) <= room or not taken:
            taken.append(item[:room])
            room -= len(item) + 2
    return heading + "\n" + "\n\n".join(taken) if taken else ""
