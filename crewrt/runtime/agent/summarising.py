"""Shortening a prompt that is too long, oldest parts first.

Only the request is shortened, never the conversation. Blocks are cut from the oldest end, so later
calls and tasks cut the same ones and find their summaries in the journal.
"""

from collections.abc import Awaitable, Callable, Sequence

import anyio

from crewrt.errors import ContextOverflowError
from crewrt.events import ContextSummarizedEvent
from crewrt.journal import places
from crewrt.journal.entries import ModelReply, Windows
from crewrt.messages import CHARS_PER_TOKEN, Message, text_size
from crewrt.run.listening import emit
from crewrt.run.run import Run
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.prompts import Brief

SHRINK = 0.6
SMALLEST = 200

Summarise = Callable[[str, str], Awaitable[str]]
"""Takes instructions and a text, and gives the model's answer."""


async def call_shortened(
    conversation: Conversation,
    call: Callable[[list[Message]], Awaitable[ModelReply]],
    summarise: Summarise,
    overflow: ContextOverflowError | None,
) -> ModelReply:
    """Make `call` within the context budget, and within less each time that the model says it overflows."""
    journal, agent, model = conversation.run.journal, conversation.agent.definition, conversation.agent.llm.model
    known = journal.tree.get(places.WINDOWS)
    windows = known.chars if known else {}
    budget = (agent.context_budget or conversation.crew.definition.context_budget or 0) * CHARS_PER_TOKEN
    sent = text_size(conversation.messages)
    learned = windows.get(model) if agent.respect_context_window else None
    limit = min(size for size in (budget, learned, sent) if size)
    while True:
        if overflow:
            limit = int(min(limit, sent) * SHRINK)
            if not agent.respect_context_window or limit < SMALLEST:
                raise overflow
        try:
            messages = await _fit(conversation, summarise, limit)
        except ContextOverflowError as error:  # even one block was too much
            overflow = error
            continue
        if overflow and text_size(messages) >= sent:
            overflow.add_note("The prompt has no more context or tool results that could be summarised.")
            raise overflow
        sent = text_size(messages)
        try:
            entry = await call(messages)
        except ContextOverflowError as error:
            overflow = error
            continue
        if overflow:
            journal.put(places.WINDOWS, Windows(chars={**windows, model: max(limit, sent)}))
        return entry


async def _fit(conversation: Conversation, summarise: Summarise, limit: int) -> list[Message]:
    before = size = text_size(conversation.messages)
    if size <= limit:
        return conversation.messages
    run, block = conversation.run, max(limit // 2, SMALLEST)
    async with run.state_of(_summary_lock):
        brief = await _fit_earlier(conversation.brief, summarise, block)
        excess = size - limit - text_size(conversation.brief.earlier) + text_size(brief.earlier)
        context = await _fit_context(conversation.context, summarise, excess, block)
        messages = prompts.opening(brief, context, conversation.parts)
        messages += conversation.messages[len(prompts.opening(conversation.brief, ())) :]
        size = text_size(messages)
        for index, message in enumerate(messages):
            if size > limit and message["role"] == "tool":
                messages[index] = {**message, "content": await summary_of(summarise, message["content"], block)}
                size -= len(message["content"]) - len(messages[index]["content"])
    if size < before:
        await emit(run, ContextSummarizedEvent, conversation.origin, before=before, after=size)
    return messages


def _summary_lock(_: Run) -> anyio.Lock:
    """Async siblings share their context, and should pay for its summary once."""
    return anyio.Lock()


async def _fit_earlier(brief: Brief, summarise: Summarise, block: int) -> Brief:
    """The brief with a summary in place of earlier messages, but for instructions and the latest few."""
    instructions = [message for message in brief.earlier if message["role"] == "system"]
    older = [message for message in brief.earlier if message["role"] != "system"]
    if text_size(older) <= block // 2:
        return brief
    latest: list[Message] = []
    while text_size([older[-1], *latest]) <= block // 2:
        latest.insert(0, older.pop())
    summary = await summary_of(summarise, prompts.transcript(older), block)
    if not latest:  # the question follows, and must not be a second message of the user's in a row
        return brief._replace(earlier=instructions, notes=[*brief.notes, prompts.HISTORY.format(summary)])
    return brief._replace(earlier=[*instructions, *prompts.after_summary(summary, latest)])


async def _fit_context(pieces: Sequence[str], summarise: Summarise, excess: int, block: int) -> Sequence[str]:
    """The context with its oldest outputs rolled into one summary, until `excess` characters are saved."""
    taken = 0
    summary: list[str] = []
    if sum(map(len, pieces)) < block // 4:
        return pieces  # too little to be the trouble
    while excess > 0 and taken < len(pieces):
        group, size = summary, 0
        while taken < len(pieces) and (size == 0 or size + len(pieces[taken]) <= block):
            group = [*group, pieces[taken]]
            size += len(pieces[taken]) + len(prompts.DIVIDER)
            taken += 1
        text = prompts.DIVIDER.join(group)
        summary = [await summary_of(summarise, text, block)]
        excess -= len(text) - len(summary[0])
    return [*summary, *pieces[taken:]]


async def summary_of(summarise: Summarise, text: str, block: int) -> str:
    """A summary of `text`, or the text itself if that is no longer."""
    instructions = prompts.SUMMARISER.format(min(max(block // 30, 20), 600))
    short, step = text, block + block // 3  # room for a block and the summary that rolls into it
    while len(short) > SMALLEST:
        parts = [short[start : start + step] for start in range(0, len(short), step)]
        said = [await summarise(instructions, part) for part in parts]
        shorter = "\n".join(said)
        shrank, short = len(shorter) < len(short) * SHRINK, min(short, shorter, key=len)
        if len(short) <= block // 2 or len(parts) == 1 or not shrank:
            break
    return min(text, prompts.SUMMARY.format(short), key=len)
