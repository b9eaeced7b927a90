"""What keeps a flow's code on the same course when it is run again."""

from collections.abc import Callable, Sequence

from crewrt.errors import RunPaused
from crewrt.journal.classes import Classes
from crewrt.journal.writer import Journal
from crewrt.run.caught import CaughtErrors
from crewrt.run.ordering import Order, Span


class Course:
    """Belongs to a flow's body, a method or a step. Unlike a tool, such code is resumed by running it from its top."""

    def __init__(self, journal: Journal, classes: Classes, finished: Sequence[Span]) -> None:
        self.errors = CaughtErrors(journal, classes)
        self.order = Order(finished) if finished else None
        self.held: dict[str, RunPaused] = {}
        """Pauses that wait for the code's other branches to get as far as they can."""
        self.unawaited: dict[object, str] = {}
        """The names of calls that have been made and not yet awaited."""
        self.on_wait: Callable[[bool], None] | None = None
        """Told when the code starts to wait for a step or a child, and with False when it stops."""
