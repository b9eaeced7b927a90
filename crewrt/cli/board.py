"""The live view: a panel for each task or model call at work, side by side, over a line of totals."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Self

from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from crewrt import events
from crewrt.cli.footer import Footer, plain
from crewrt.cli.progress import Progress
from crewrt.figures import brief, counted, dollars, duration
from crewrt.journal import places
from crewrt.journal.spending import add_costs
from crewrt.llm.pricing import price
from crewrt.outputs import StreamChunk, StreamChunkType

_NARROWEST = 38
_LINES = range(3, 13)  # of text in a panel
_TAIL = 4000  # characters: more than a panel can show
_SCROLLBACK_LINES = 30


@dataclass(slots=True)
class _Card:
    title: str
    began: float = field(default_factory=time.monotonic)
    activity: str = ""
    tools: dict[str, str] = field(default_factory=dict)
    """The names of those at work, by call id. A tool outlasts the model calls that it makes."""
    call_id: str = ""
    text: str = ""
    tokens: int = 0


class Board(Progress):
    """Events arrive on the run's thread and chunks on the caller's. They only note things for the footer to draw."""

    _HEARD = (
        *Progress._HEARD,
        events.LLMCallStartedEvent,
        events.LLMCallCompletedEvent,
        events.LLMCallFailedEvent,
        events.LLMGuardrailStartedEvent,
        events.ToolUsageFinishedEvent,
    )

    def __init__(self) -> None:
        super().__init__()
        self.footer = Footer(self._draw)
        self._cards: dict[tuple[str | None, str | None], _Card] = {}
        self._pricing = ThreadPoolExecutor(1)  # the price list is slow to load, and neither run nor view should wait
        self._cost: float | None = 0.0
        self._done = self._tokens = 0
        self._opened = time.monotonic()
        self._spinner = Spinner("dots", style="green")

    def __enter__(self) -> Self:
        self.footer.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.footer.__exit__()
        self._pricing.shutdown(cancel_futures=True)

    async def note(self, crew: Any, event: events.BaseEvent) -> None:
        for line in self.lines(crew, event):
            if not isinstance(
                event, events.TaskStartedEvent | events.MethodExecutionStartedEvent
            ):  # the footer says so
                self.footer.print(plain(*line))
        key = (event.child_id, event.task_id or getattr(event, "call_id", None))
        if isinstance(event, events.LLMCallStartedEvent) and self.is_flow and event.task_id is None:
            self._cards[key] = _Card(self._caller_of(event.call_id))
        card = self._cards.get(key) or _Card("")
        match event:
            case events.TaskStartedEvent():
                title = f"{brief(event.task_id, 60)} · {brief(event.agent_role, 60)}"
                if child := self._children.get(event.child_id):
                    title = f"{child.name}: {title}"
                self._cards[key] = _Card(title)
            case events.LLMCallStartedEvent():
                card.activity = f"asking {event.model.rpartition('/')[2]}"
            case events.LLMCallCompletedEvent():
                tokens = event.usage.total_tokens if event.usage else 0
                card.tokens += tokens
                card.activity, self._tokens = "", self._tokens + tokens
                self._pricing.submit(self._price, event)
            case events.ToolUsageStartedEvent():
                card.tools[event.call_id] = event.tool_name
            case events.ToolUsageFinishedEvent() | events.ToolUsageErrorEvent():
                card.tools.pop(event.call_id, None)
            case events.LLMGuardrailStartedEvent():
                card.activity = f"checking with {event.guardrail_name}"
            case events.TaskCompletedEvent() | events.TaskSkippedEvent() | events.TaskFailedEvent():
                self._cards.pop(key, None)
                self._done += not (event.depth or isinstance(event, events.TaskFailedEvent))
        if isinstance(event, events.LLMCallCompletedEvent | events.LLMCallFailedEvent) and event.task_id is None:
            self._cards.pop(key, None)
        # The last task's output is about to be written as the result.
        is_shown = not event.depth and event.task_index != self.total - 1
        if is_shown and isinstance(event, events.TaskCompletedEvent) and not event.restored:
            self.footer.print(_excerpt(event.output.raw))

    def _caller_of(self, call_id: str) -> str:
        """The step that makes a model call of its own."""
        step = self.steps.working.get(places.parent_of(call_id))
        return brief(step[0], 60) if step else "model call"

    def _progress(self) -> list[str]:
        if not self.is_flow:
            return [f"{self._done}/{self.total} tasks" if self.total else "starting"]
        working = Counter(name for name, _, _ in list(self.steps.working.values())).most_common(3)
        names = ", ".join(name if number == 1 else f"{name} ({number:,})" for name, number in working)
        return [f"{counted(self.steps.done, 'step')} done", *[f"in {brief(names, 50)}"] * bool(names)]

    def add(self, chunk: StreamChunk) -> None:
        if card := self._cards.get((chunk.child_id, chunk.task_id or chunk.call_id)):
            if chunk.chunk_type is StreamChunkType.RESET or chunk.call_id != card.call_id:
                card.call_id, card.text = chunk.call_id, ""
            card.text = (card.text + chunk.content)[-_TAIL:]

    def _draw(self, console: Console) -> RenderableType:
        cards, (width, height) = list(self._cards.values()), console.size
        across = max(1, min(len(cards), width // _NARROWEST))
        down = min(-(-len(cards) // across), (height - 2) // (_LINES[0] + 2))
        shown = cards[: across * max(down, 0)]
        grid = Table.grid()
        for start in range(0, len(shown), across):
            lines = min(_LINES[-1], (height - 2) // down - 2)
            row = shown[start : start + across]
            texts = [_tail(console, card, width // across - 4, lines) for card in row]
            tallest = max(_LINES[0], *map(len, texts))
            grid.add_row(*(_panel(c, text, width // across, tallest) for c, text in zip(row, texts, strict=True)))
        facts = self._progress()
        facts += [f"{len(cards) - len(shown)} more at work"] * (len(cards) > len(shown))
        facts += [counted(self._tokens, "token"), dollars(self._cost), duration(time.monotonic() - self._opened)]
        status = Text.assemble(self._spinner.render(time.monotonic()), " ", (" · ".join(facts), "dim"))  # type: ignore[arg-type]
        status.truncate(width, overflow="ellipsis")
        return Group(grid, status)

    def _price(self, call: events.LLMCallCompletedEvent) -> None:
        cost = price(call.provider, call.model, call.usage) if call.usage else None
        self._cost = add_costs([self._cost, cost])


def _tail(console: Console, card: _Card, width: int, lines: int) -> list[Text]:
    return list(plain(card.text.strip()).wrap(console, max(width, 1)))[-lines:]


def _panel(card: _Card, lines: list[Text], width: int, height: int) -> Panel:
    activity = card.activity
    if tools := list(card.tools.values()):
        activity = f"calling {tools[-1]}"
    facts = [duration(time.monotonic() - card.began), card.tokens and counted(card.tokens, "token"), activity]
    return Panel(
        Group(*lines),
        title=Text(card.title, "bold not dim"),
        subtitle=Text(brief(" · ".join(fact for fact in facts if fact))),
        title_align="left",
        subtitle_align="left",
        border_style="dim",
        width=width,
        height=height + 2,
    )


def _excerpt(output: str) -> Text:
    start = "\n".join(output[:_TAIL].strip().split("\n")[:_SCROLLBACK_LINES])
    text = plain(f"{start}\n")
    if (more := len(output.strip()) - len(start)) > 0:
        text.append(f"... and {counted(more, 'more character')}\n", "dim")
    return text
