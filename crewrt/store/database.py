"""A database connection on a thread of its own, which commits whatever is waiting in one transaction."""

import asyncio
import os
import queue
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, TypeVar

from crewrt.errors import RunBusyError, RunNotFoundError

T = TypeVar("T")

IDLE_SECONDS = 30
MAX_BATCH = 500
STEP_SECONDS = 0.005
"""How long one step of a long job should go on taking up more work."""


class Connection(Protocol):
    """The part of the DB-API that the SQL relies on. Parameters are written `?`."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Any: ...
    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> Any: ...
    def close(self) -> None: ...


class Operation(NamedTuple):
    work: Callable[..., Any]
    args: tuple[Any, ...]
    writes: bool
    future: asyncio.Future[Any] | None


class Outcome(NamedTuple):
    future: asyncio.Future[Any] | None
    value: Any
    error: Exception | None


class Database(ABC):
    """Runs functions of a connection in the order submitted, from any event loop.

    An operation that was submitted runs even if its caller is cancelled. The thread starts on first use and
    ends when idle.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._connection: Connection | None = None
        self._reset()
        _databases.add(self)

    def _reset(self) -> None:
        self._queued: queue.SimpleQueue[Operation] = queue.SimpleQueue()
        self._unfinished = 0
        """How many operations have been queued and not yet committed."""
        self._serving = False
        self._starting = threading.Lock()
        self._working = threading.Lock()

    @abstractmethod
    def connect(self, writes: bool) -> Connection:
        """Open a connection in autocommit mode, with the schema in place."""

    @abstractmethod
    def explain(self, error: Exception) -> Exception:
        """A StoreError for the driver's errors; any other error as it is."""

    def is_one_operations_fault(self, error: Exception) -> bool:
        """Whether the operations that shared a failed transaction may succeed apart."""
        return self.explain(error) is error

    def begin(self, connection: Connection, writes: bool) -> None:
        connection.execute("BEGIN")

    def finish(self, connection: Connection, outcomes: list[Outcome]) -> None:
        connection.execute("COMMIT")

    async def exists(self) -> bool:
        """Whether anything may be stored, so that erasing from nothing creates nothing."""
        return True

    async def step(self, work: Callable[..., T], *args: Any) -> T:
        """`submit` one of the many writes of a long job, and leave other writers their turn."""
        return await self.submit(work, *args)

    async def wipe(self) -> None:  # noqa: B027
        """Clear the database's files of every trace of what has been deleted, if they are this process's to clear."""

    def submit(self, work: Callable[..., T], *args: Any, writes: bool = True) -> asyncio.Future[T]:
        """Queue `work(connection, *args)`. It may run twice, if its first transaction is rolled back.

        It may raise RunBusyError or RunNotFoundError only before it has changed anything.
        """
        future = asyncio.get_running_loop().create_future()
        self._queue(Operation(work, args, writes, future))
        return future

    def attempt(self, work: Callable[..., T], *args: Any) -> T | None:
        """Commit a small write in the caller's thread, if that cannot hold it up. None if it must be submitted."""
        return None

    def post(self, work: Callable[..., Any], *args: Any, writes: bool = True) -> None:
        """Queue work that nobody waits for, from any thread."""
        self._queue(Operation(work, args, writes, None))

    def _queue(self, operation: Operation) -> None:
        with self._starting:
            is_first, self._serving = not self._serving, True
            if is_first and self._queued.empty():  # if gevent has patched since, the old one would block every greenlet
                self._queued = queue.SimpleQueue()
            self._unfinished += 1
            self._queued.put(operation)
        if is_first:  # outside the lock, since under gevent this lets others run
            try:
                threading.Thread(target=self._serve, name="crewrt-store", daemon=True).start()
            except RuntimeError:
                self._serving = False
                raise

    def disconnect(self) -> None:
        """Close the connection. The next operation opens another."""
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _serve(self) -> None:
        while True:
            try:
                batch = [self._queued.get(timeout=IDLE_SECONDS)]
            except queue.Empty:
                with self._working:
                    self.disconnect()
                with self._starting:
                    if self._queued.empty():
                        self._serving = False
                        return
                continue
            while len(batch) < MAX_BATCH and not self._queued.empty():
                batch.append(self._queued.get())
            with self._working:
                outcomes = self._commit(batch)
            with self._starting:
                self._unfinished -= len(batch)
            report(outcomes)
            del batch, outcomes

    def _commit(self, batch: list[Operation]) -> list[Outcome]:
        try:
            return self.transact(batch)
        except Exception as error:
            if len(batch) > 1 and self.is_one_operations_fault(error):
                return [outcome for operation in batch for outcome in self._commit([operation])]
            return [Outcome(operation.future, None, self.explain(error)) for operation in batch]

    def transact(self, batch: list[Operation]) -> list[Outcome]:
        writes = any(operation.writes for operation in batch)
        connection = self._connection = self._connection or self.connect(writes)
        try:
            self.begin(connection, writes)
            outcomes = [self._perform(operation, connection) for operation in batch]
            self.finish(connection, outcomes)
        except Exception:
            self.roll_back(connection)
            raise
        return outcomes

    def roll_back(self, connection: Connection) -> None:
        try:
            connection.execute("ROLLBACK")
        except Exception:
            self.disconnect()

    def _perform(self, operation: Operation, connection: Connection) -> Outcome:
        try:
            return Outcome(operation.future, operation.work(connection, *operation.args), None)
        except (RunBusyError, RunNotFoundError) as refusal:
            return Outcome(operation.future, None, refusal)

    def after_fork_in_child(self) -> None:
        self._reset()


def report(outcomes: list[Outcome]) -> None:
    """Wake each waiting loop once."""
    by_loop: dict[asyncio.AbstractEventLoop, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.future is not None:
            by_loop.setdefault(outcome.future.get_loop(), []).append(outcome)
    for loop, own in by_loop.items():
        with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            loop.call_soon_threadsafe(_settle, own)


def _settle(outcomes: list[Outcome]) -> None:
    for future, value, error in outcomes:
        if future is None or future.done():
            continue
        if error is None:
            future.set_result(value)
        else:
            future.set_exception(error)


_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_forking = threading.local()


def _before_fork() -> None:
    """No connection may cross a fork: the child would share its socket, or believe that it holds its locks."""
    _forking.databases = sorted(_databases, key=id)
    for database in _forking.databases:
        database._working.acquire()
        database.disconnect()


def _after_fork_in_parent() -> None:
    for database in vars(_forking).pop("databases"):
        database._working.release()


def _after_fork_in_child() -> None:
    for database in vars(_forking).pop("databases"):
        database.after_fork_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
