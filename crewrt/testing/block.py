"""`recorded`: the block in which a tape is recorded or played."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from crewrt.concurrency import in_thread
from crewrt.errors import TapeError
from crewrt.testing.current_test import current_test

if TYPE_CHECKING:
    from crewrt.testing.deck import Deck

_INTERRUPTIONS = (KeyboardInterrupt, SystemExit, GeneratorExit, asyncio.CancelledError)


class recorded:
    """Records the models' replies the first time, and after that stands in for the models.

    Tools and guardrails really run. A request that is not on the tape raises `TapeError`, at once and again when the
    block ends. CREWRT_RECORD=1 records again. It works in `with` and in `async with`:

    with recorded("tests/tapes/refund.json"):
        result = crew.kickoff({"order": 17})
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """The file is read when the block is entered, and written when a block that records ends without an error.

        Args:
            path: The tape's file. Its folder is made if need be.
        """
        self.path = Path(path)
        self._deck: Deck | None = None

    def __enter__(self) -> None:
        self._open(_load(self.path))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _finish(self._close(), error or self._test.failure_since())

    async def __aenter__(self) -> None:
        self._open(await in_thread(_load, self.path))

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        deck, error = self._close(), error or self._test.failure_since()
        if error is None:
            await in_thread(_finish, deck, None)
        else:
            _finish(deck, error)

    def _open(self, deck: Deck) -> None:
        if self._deck:
            raise TapeError(f"This block for {self.path} is open already. Call recorded() once for each block.")
        self._deck, self._test = deck, current_test()
        deck.open()

    def _close(self) -> Deck:
        deck, self._deck = self._deck, None
        assert deck is not None
        deck.close()
        return deck


def _load(given: Path) -> Deck:
    """The machinery is imported only now, for the sake of tests that use no tape."""
    from crewrt.testing.player import Player
    from crewrt.testing.recorder import Recorder, recorded_again_by
    from crewrt.testing.tape import Tape
    from crewrt.testing.tape_file import RECORD, read_tape

    path = given.expanduser().absolute()  # the block may change the working folder
    mode = os.environ.get(RECORD, "").strip().lower()
    if mode in ("1", "true", "yes", "on", "all"):
        other = recorded_again_by.get(path)
        if other and other != current_test().name and (tape := read_tape(path)):
            return Player(path, tape, advice=f"{other} has just recorded it. Give each test a tape of its own.")
        return Recorder(path, again=True)
    if mode not in ("", "0", "false", "no", "off", "never"):
        raise TapeError(f"{RECORD} is {mode!r}. Set it to 1 to record again, or to never to forbid recording.")
    if tape := read_tape(path):
        return Player(path, tape)
    return Player(path, Tape(), exists=False) if mode == "never" else Recorder(path)


def _finish(deck: Deck, error: BaseException | None) -> None:
    deck.finish(error)
    if deck.failure is None or isinstance(error, (TapeError, *_INTERRUPTIONS)):
        return
    # Something caught it, so whatever the block went on to do or to raise is beside the point.
    raise deck.failure
