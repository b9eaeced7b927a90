"""The seam at which an open tape records models and embedders, or answers for them.

With no tape open, each use of it costs a look at one empty list and one context variable.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import TYPE_CHECKING, Any, Literal

from crewrt.llm.request import Request
from crewrt.messages import Message, Reply

if TYPE_CHECKING:
    from crewrt.errors import TapeError
    from crewrt.llm.base import BaseLLM

Source = Literal["memory", "knowledge"]
Embed = Callable[[list[str]], Awaitable[Any]]
Search = Callable[[], Awaitable[list[str]]]

_open: list[StandIn] = []
_chosen: ContextVar[StandIn | Literal["real"] | None] = ContextVar("stand_in", default=None)


class StandIn(ABC):
    """What the runtime asks of a tape. `crewrt.testing` has one that records, and one that plays."""

    is_playing = False
    """No model is called, so none needs a key."""
    has_vectors = True
    """If not, there is no embedder for as long as it is open."""
    default_model: str | None = None
    """The model that was used where the crew names none."""

    _outer: StandIn | None = None
    _has_closed = False

    @abstractmethod
    async def send(self, llm: BaseLLM, request: Request) -> Reply: ...

    @abstractmethod
    async def embed(self, name: str, function: Embed, texts: list[str]) -> list[list[float]]: ...

    @abstractmethod
    async def recall(self, source: Source, query: str, search: Search) -> list[str]:
        """The sections of a prompt that `search` finds for `query`."""

    @abstractmethod
    def fail(self, message: str) -> TapeError:
        """An error to raise now, which the block raises again when it ends."""

    def wants_vector(self, name: str, text: str) -> bool:
        """Whether `text` is to be embedded, even if an index has its vector."""
        return False

    def history(self, conversation_id: str | None) -> list[Message] | None:
        """The earlier turns to show a run in place of the store's."""
        return None

    def has_hooked(self, text: str) -> bool:
        """Whether a reply with this text was recorded after hooks had edited it."""
        return False

    def open(self) -> None:
        chosen = _chosen.get()
        self._outer = chosen if isinstance(chosen, StandIn) else None
        self._token = _chosen.set(self)
        _open.append(self)

    def close(self) -> None:
        _open.remove(self)
        try:
            _chosen.reset(self._token)
        except ValueError:  # a fixture may end in another context than it began in, and that one lives on
            return
        self._has_closed = True

    def _enclosing(self) -> Iterator[StandIn]:
        """This one, and those whose blocks it was opened in."""
        yield self
        if self._outer:
            yield from self._outer._enclosing()


def current() -> StandIn | None:
    """The tape of the block that this code was started in; or else, as for a plain thread, the only one open."""
    chosen = _chosen.get()
    if (chosen is None and not _open) or chosen == "real":
        return None
    tapes = list(_open)  # another thread may close one
    for tape in chosen._enclosing() if chosen else ():
        if tape in tapes:
            return tape
    if not tapes:
        if chosen and chosen.is_playing and chosen._has_closed:
            raise chosen.fail("Work that began in a `recorded` block needs a model after its end. Await it inside.")
        return None
    if set(tapes) <= set(tapes[-1]._enclosing()):
        return tapes[-1]
    message = (
        "Several tapes are open, and a model is needed in a thread or task that was started in none of their blocks. "
        "Start it inside one, a thread with contextvars.copy_context().run."
    )
    errors = [tape.fail(message) for tape in tapes]
    raise errors[0]


def is_playing() -> bool:
    tape = current()
    return tape is not None and tape.is_playing


@contextmanager
def off_tape() -> Iterator[None]:
    """For work whose outcome is recorded as a whole, such as that of a model that calls other models."""
    token = _chosen.set("real")
    try:
        yield
    finally:
        _chosen.reset(token)


def bare_context() -> Context:
    """A context with nothing of the caller's but its tape."""
    context = Context()
    context.run(_chosen.set, _chosen.get())
    return context
