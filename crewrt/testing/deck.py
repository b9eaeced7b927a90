"""What recording and playing share: the tape, and the first thing that went wrong with it."""

import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable
from pathlib import Path

from crewrt.errors import TapeError
from crewrt.llm.stand_in import StandIn
from crewrt.testing.requests import MessageReader
from crewrt.testing.tape import Tape


class Deck(StandIn):
    failure: TapeError | None = None

    def __init__(self, path: Path, tape: Tape) -> None:
        self.path, self.tape, self.reader = path, tape, MessageReader(tape.root)

    def fail(self, message: str) -> TapeError:
        error = TapeError(message)
        self.failure = self.failure or error
        return error

    def finish(self, error: BaseException | None) -> None:
        """The block has ended, with `error` or with none."""


def pack(vector: Iterable[float]) -> str:
    numbers = [*map(float, vector)]
    return b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode()


def unpack(packed: str) -> list[float]:
    data = b64decode(packed)
    return list(struct.unpack(f"<{len(data) // 4}f", data))
