"""Turning replies into a whole answer: ask again after an empty one, continue a cut-off one."""

from collections.abc import Awaitable, Callable

from crewrt.errors import IncompleteReplyError, RefusalError
from crewrt.messages import Message, Reply

MAX_EMPTY = 2
MAX_CONTINUATIONS = 3
MAX_PAUSES = 10

CONTINUE = "Your reply was cut off. Go on from the exact point where it stopped, and repeat nothing."


class Allowance:
    """Counts setbacks against a limit.

    Running out on a setback that was read from the journal means that the run failed there and is
    being resumed, so the count starts again.
    """

    __slots__ = ("limit", "used")

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0

    def runs_out(self, recorded: bool) -> bool:
        self.used += 1
        if self.used > self.limit and recorded:
            self.used = 0
        return self.used > self.limit


def follow_up(reply: Reply) -> list[Message] | None:
    """What to append before asking again, or None if `reply` ends the model's turn."""
    if reply.finish_reason == "pause":  # the provider's own tools are at work, and go on from this very reply
        return [reply.message()]
    if reply.finish_reason == "refusal" or not (reply.tool_calls or reply.text.strip()):
        return []
    if reply.finish_reason == "length" and not reply.tool_calls and not reply.capped:
        return [reply.message(), {"role": "user", "content": CONTINUE}]
    return None


async def take_turn(ask: Callable[[], Awaitable[tuple[Reply, bool]]], messages: list[Message]) -> tuple[Reply, str]:
    """Ask until the model gives tool calls or a whole answer; return its last reply and all the text.

    `ask` sends `messages`, to which the exchange is appended, and says whether its reply was recorded earlier.
    """
    empty, cut, paused = Allowance(MAX_EMPTY), Allowance(MAX_CONTINUATIONS), Allowance(MAX_PAUSES)
    text = ""
    while True:
        reply, recorded = await ask()
        more = follow_up(reply)
        if more is None:
            messages.append(reply.message())
            return reply, text + reply.text
        if reply.finish_reason == "refusal":
            if not recorded:
                raise RefusalError(f"{reply.model} declined to answer: {reply.text or 'it gave no reason.'}")
        elif more:
            text += reply.text
            messages += more
            if reply.finish_reason == "pause" and paused.runs_out(recorded):
                raise IncompleteReplyError(
                    f"{reply.model} was still using its own tools after {MAX_PAUSES} pauses. "
                    "Ask for less, or give those tools a max_uses."
                )
            if reply.finish_reason == "length" and cut.runs_out(recorded):
                raise IncompleteReplyError(
                    f"{reply.model} was still cut off after {MAX_CONTINUATIONS} continuations. "
                    "Ask for less, or set max_tokens to allow more and accept a cut-off answer."
                )
        elif text and reply.finish_reason == "stop":
            return reply, text  # asked to go on, it had nothing to add
        elif empty.runs_out(recorded):
            spent = reply.finish_reason == "length"
            advice = "It reached its token limit before answering: raise max_tokens." if spent else "Try another model."
            raise IncompleteReplyError(f"{reply.model} gave {MAX_EMPTY + 1} empty replies. {advice}")
