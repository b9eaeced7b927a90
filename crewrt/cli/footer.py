"""The foot of the terminal, redrawn in place, with everything that is printed scrolling above it."""

import builtins
import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, Self, cast

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from crewrt.cli.streams import Relay
from crewrt.text import as_text, printable

_FRAME_SECONDS = 0.1


def plain(text: str, style: str = "", **layout: Any) -> Text:
    """Other people's text, in which neither markup nor escape codes mean anything."""
    return Text(printable(as_text(text)), style, **layout)


class Footer:
    """Use it inside `reserved_stdout`. Only its own thread draws, so a slow terminal never holds up the run."""

    def __init__(self, draw: Callable[[Console], RenderableType]) -> None:
        self._relay = cast(Relay, sys.stderr)
        self._console = Console(file=self._relay.stream, markup=False, emoji=False, highlight=False)
        self._draw = draw
        self._above: deque[RenderableType] = deque()
        self._printed: deque[str] = deque()
        self._partial = ""
        self._live: Live | None = None
        self._asking = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._painter = threading.Thread(target=self._keep_painting, name="crewrt-footer", daemon=True)
        self._input = builtins.input

    def __enter__(self) -> Self:
        builtins.input = self.making_room(self._input)  # projects' tools often ask their own questions
        self._relay.taker = self._printed.append
        self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        builtins.input = self._input
        self._closed.set()
        with self._lock:
            if self._asking:
                self._console.line()
            self._clear()

    def print(self, renderable: RenderableType) -> None:
        self._above.append(renderable)

    def making_room(self, ask: Callable[..., Any]) -> Callable[..., Any]:
        """`ask`, with the terminal to itself while it waits for a person."""

        def asking(*arguments: Any) -> Any:
            with self._lock:
                self._asking += 1
                self._clear()
            try:
                return ask(*arguments)
            finally:
                with self._lock:
                    self._asking -= 1
                    if not (self._asking or self._closed.is_set()):
                        self._relay.taker = self._printed.append

        return asking

    def _keep_painting(self) -> None:
        while not self._closed.wait(_FRAME_SECONDS):
            picture = self._draw(self._console)
            with self._lock:
                if self._asking or self._closed.is_set():
                    continue
                if self._live is None:  # a new one each time: a restarted one would erase the lines above it
                    quiet = dict.fromkeys(("auto_refresh", "redirect_stdout", "redirect_stderr"), False)
                    self._live = Live(console=self._console, transient=True, **cast(Any, quiet))
                    self._live.start()
                self._live.update(picture, refresh=not self._scroll())

    def _scroll(self) -> bool:
        """Print what has gathered, and say whether there was anything."""
        text = self._partial + "".join(self._printed.popleft() for _ in range(len(self._printed)))
        lines, newline, self._partial = text.rpartition("\n")
        waiting = [self._above.popleft() for _ in range(len(self._above))]
        if newline:  # the project's own printing keeps its colours, and no other escape code
            waiting.append(Text.from_ansi(as_text(lines).replace("\r\n", "\n")))
        if waiting:
            self._console.print(Group(*waiting))
        return bool(waiting)

    def _clear(self) -> None:
        if self._live:
            self._live.update("")
            self._live.stop()
            self._live = None
        self._relay.taker = None
        self._scroll()
        self._console.print(Text.from_ansi(as_text(self._partial)), end="")
        self._partial = ""
