"""Shortening a prompt that is too long, oldest parts first.

Only the request is shortened, never the conversation. Blocks are cut from the oldest end, so later
calls and tasks cut the same ones and find their summaries in the journal.
"""

from collections.abc import Awaitable, Callable, Sequence

import anyio

from crewrt.errors import ContextOverflowError
from crewrt.events import ContextSummarizedEvent
from crewrt.messages import CHARS_PER_TOKEN, Message, text_size
from crewrt.runtime import prompts
from crewrt.runtime.consulting import consult
from crewrt.runtime.journal import Data
from crewrt.runtime.talk import Talk

SHRINK = 0.6
SMALLEST = 200


async def call_shortened(
    talk: Talk, call: Callable[[list[Message]], Awaitable[Data]], overflow: ContextOverflowError | None
) -> Data:
    """Make `call` within the context budget, and within less each time that the model says it overflows."""
    run, agent, model = talk.run, talk.worker.agent, talk.worker.llm.model
    windows = (run.journal.get("/windows") or {}).get("chars", {})
    budget = (agent.context_budget or run.crew.context_budget or 0) * CHARS_PER_TOKEN
    sent = text_size(talk.messages)
    learned = windows.get(model) if agent.respect_context_window else None
    limit = min(size for size in (budget, learned, sent) if size)
    while True:
        if overflow:
            limit = int(min(limit, sent) * SHRINK)
            if not agent.respect_context_window or limit < SMALLEST:
                raise overflow
        try:
            messages = await _fit(talk, limit)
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
            run.journal.put("/windows", {"kind": "windows", "chars": {**windows, model: max(limit, sent)}})
        return entry


async def _fit(talk: Talk, limit: int) -> list[Message]:
    before = size = text_size(talk.messages)
    if size <= limit:
        return talk.messages
    run, block = talk.run, max(limit // 2, SMALLEST)
    run.summarising = run.summarising or anyio.Lock()
    async with run.summarising:  # async siblings share their context, and should pay for its summary once
        context = await _fit_context(talk, size - limit, block)
        messages = prompts.opening(talk.brief or {}, context, talk.parts)
        messages += talk.messages[len(messages) :]
        size = text_size(messages)
        for index, message in enumerate(messages):
            if size > limit and message["role"] == "tool":
                messages[index] = {**message, "content": await _summary(talk, message["content"], block)}
                size -= len(message["content"]) - len(messages[index]["content"])
    if size < before:
        await run.emit(ContextSummarizedEvent, talk.job, talk.worker, before=before, after=size)
    return messages


async def _fit_context(talk: Talk, excess: int, block: int) -> Sequence[str]:
    """The context with its oldest outputs rolled into one summary, until `excess` characters are saved."""
    pieces, taken = talk.context, 0
    summary: list[str] = []
    if sum(map(len, pieces)) < block // 4:
        return pieces  # too little to be the trouble
    while excess > 0 and taken < len(pieces):
        group, size = summary, 0
        while taken < len(pieces) and (size == 0 or size + len(pieces[taken]) <= block):
            group, size, taken = [*group, pieces[taken]], size + len(pieces[taken]) + len(prompts.DIVIDER), taken + 1
        text = prompts.DIVIDER.join(group)
        summary = [await _summary(talk, text, block)]
        excess -= len(text) - len(summary[0])
    return [*summary, *pieces[taken:]]


async def _summary(talk: Talk, text: str, block: int) -> str:
    """A summary of `text`, or the text itself if that is no longer."""
    instructions = prompts.SUMMARISER.format(min(max(block // 30, 20), 600))
    short, step = text, block + block // 3  # room for a block and the summary that rolls into it
    while len(short) > SMALLEST:
        parts = [short[start : start + step] for start in range(0, len(short), step)]
        said = [await consult(talk.run, talk.job, talk.worker, "/summary", instructions, p, str.strip) for p in parts]
        shorter = "\n".join(said)
        shrank, short = len(shorter) < len(short) * SHRINK, min(short, shorter, key=len)
        if len(short) <= block // 2 or len(parts) == 1 or not shrank:
            break
    return min(text, prompts.SUMMARY.format(short), key=len)
