"""A run as one turn of a conversation: waiting for the turn before, being shown the history, and adding to it.

A turn is added whole, when its run has a result. One that pauses or fails adds nothing, and lets the next one go.
"""

from collections.abc import Sequence
from functools import partial

import anyio
from pydantic_core import to_json

from crewrt.concurrency.deadline import MoveOnAfter
from crewrt.errors import StoreError
from crewrt.events import ContextSummarizedEvent
from crewrt.journal import places
from crewrt.journal.entries import History, Json, Transcript
from crewrt.journal.reader import Tree
from crewrt.llm import BaseLLM, resolve_llm, stand_in
from crewrt.messages import CHARS_PER_TOKEN, Message, text_size
from crewrt.outputs import CrewOutput
from crewrt.run.finishing import Outcome, Stage
from crewrt.run.listening import emit
from crewrt.run.run import CLEANUP_SECONDS, Origin, Run, UserCall
from crewrt.run.transcripts import Hold
from crewrt.run.user_code import within
from crewrt.runtime.agent import history, prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.model_call import consult
from crewrt.runtime.agent.summarising import Summarise, summary_of
from crewrt.runtime.state import CrewState
from crewrt.text import is_blank

DEFAULT_BUDGET = 8000
"""Tokens of history, above which its older half is summarised."""


class Turn:
    """A run's part in its conversation."""

    hold: Hold | None = None
    """Set while this run is the conversation's turn."""
    within: Run | None = None
    """Set instead if it is a part of another run's turn, and so only reads."""
    is_fixed = False
    """An earlier kickoff recorded its history, which stands whatever has been said since."""

    def __init__(self, _: Run) -> None:
        self.summarising = anyio.Lock()


async def join(run: Run) -> None:
    """Wait until no other turn of the conversation is at work."""
    assert run.conversation_id is not None
    turn = run.state_of(Turn)
    if recorded := run.journal.tree.get(places.HISTORY):
        run.history, turn.is_fixed = recorded.messages, True
    if run.finished:
        return
    turn.within = _turn_around(run)
    if turn.within is None:
        hold = Hold(run.store, run.conversation_id, run.scope)
        await hold.take()
        turn.hold = hold
    if not turn.is_fixed:
        run.history = turn.within.history if turn.within else _messages(hold.transcript)


async def recall_for_crew(crew: CrewState) -> None:
    agent = crew.tasks[0].agent
    budget = DEFAULT_BUDGET
    if window := agent.definition.context_budget or crew.definition.context_budget:
        budget = min(budget, window // 2)

    async def summarise(instructions: str, text: str) -> str:
        asking = Conversation(crew, None, agent.with_model(crew.definition.summary_llm), places.TOP, "summary")
        return await consult(asking, instructions, text, str.strip)

    await _recall(crew.run, summarise, budget, as_context=not crew.definition._making.is_alone)


async def recall_for_flow(run: Run) -> None:
    """A flow need have no model. Then the summary is left to a crew or agent in it, or to `shorten_for_flow`."""
    llm = run.source.summary_llm
    await _recall(run, partial(_summarise_directly, run, resolve_llm(llm)) if llm else None, DEFAULT_BUDGET)


async def shorten_for_flow(run: Run) -> None:
    """Once the flow's code has shown which model it uses, for the sake of the next turn."""
    hold, limit = run.state_of(Turn).hold, (run.source.history_budget or DEFAULT_BUDGET) * CHARS_PER_TOKEN
    if hold and run.direct_llm and not run.source.summary_llm:
        await _shorten(run, hold, partial(_summarise_directly, run, run.direct_llm), limit)


def ending_turn(run: Run, stages: list[Stage]) -> list[Stage]:
    """A run's closing stages, of which the last is its last write, with those of its turn around that."""
    return [*stages[:-1], partial(_add, run), stages[-1], partial(_leave, run)]


async def _add(run: Run, outcome: Outcome) -> None:
    """If a crash comes between this and the run's last write, the resumed run finds its id here."""
    hold = run.state_of(Turn).hold
    if hold is None or not isinstance(outcome, CrewOutput) or run.own_id in hold.transcript.unsettled:
        return
    answer = prompts.NOTHING_SAID if is_blank(outcome.raw) else outcome.raw
    messages = [*_asked(run.journal.tree), {"role": "assistant", "content": answer}]
    with MoveOnAfter(CLEANUP_SECONDS):
        await run.flush()  # so that a resumed run comes to the same answer
        return await hold.add(run.own_id, messages)
    raise StoreError(f"The store did not take the conversation's turn within {CLEANUP_SECONDS} s.")


async def _leave(run: Run, outcome: Outcome) -> None:
    turn = run.state_of(Turn)
    hold, turn.hold = turn.hold, None
    if hold:
        with MoveOnAfter(CLEANUP_SECONDS):
            await hold.release(run.own_id if isinstance(outcome, CrewOutput) else None)


def _turn_around(run: Run) -> Run | None:
    """The run whose turn of the same conversation this one was started in. Waiting for that would never end."""
    outer = run.outer
    while outer:
        if (outer.conversation_id, outer.scope) == (run.conversation_id, run.scope) and outer.state_of(Turn).hold:
            return outer
        outer = outer.outer
    return None


async def _recall(run: Run, summarise: Summarise | None, default_budget: int, *, as_context: bool = False) -> None:
    """Settle what the run is shown, and record that."""
    turn = run.state_of(Turn)
    if turn.is_fixed or run.finished:
        return
    holder = turn.within or run
    held = holder.state_of(Turn)
    tape = stand_in.current()
    if tape and (shown := tape.history(run.conversation_id)) is not None:
        run.history = shown
    elif held.hold and not held.is_fixed and holder.loop is run.loop:
        limit = (holder.source.history_budget or run.source.history_budget or default_budget) * CHARS_PER_TOKEN
        if summarise:
            async with held.summarising:
                await _shorten(run, held.hold, summarise, limit)
        # With nothing to summarise by, it may run over for a turn or two, but not for ever.
        run.history = _messages(held.hold.transcript, limit * 2)
    run.journal.put(places.HISTORY, History(messages=list(run.history), as_context=as_context))


async def _shorten(run: Run, hold: Hold, summarise: Summarise, limit: int) -> None:
    """Half of the room is cleared at once, so that summaries are rare and prompts keep a prefix that can be cached."""
    transcript = hold.transcript
    before = text_size(_messages(transcript))
    kept = _latest(transcript.turns, limit // 2)
    if before <= limit or len(kept) == len(transcript.turns):
        return
    older = Transcript(summary=transcript.summary, turns=transcript.turns[: -len(kept)], unsettled=[])
    transcript.summary = await summary_of(summarise, prompts.transcript(_messages(older)), limit)
    transcript.turns = kept
    await hold.save()
    await emit(run, ContextSummarizedEvent, Origin(), before=before, after=text_size(_messages(transcript)))


async def _summarise_directly(run: Run, llm: BaseLLM, instructions: str, text: str) -> str:
    messages = [{"role": "system", "content": instructions}, prompts.user(text)]
    user_call = UserCall(run, places.HISTORY, Origin())
    user_call.streams = False
    return (await within(user_call, partial(llm.acall, messages))).strip()


def _latest(turns: Sequence[list[Message]], room: int) -> list[list[Message]]:
    """As many as fit, and always the last."""
    kept: list[list[Message]] = []
    for turn in reversed(turns):
        room -= text_size(turn)
        if kept and room < 0:
            break
        kept.append(turn)
    return kept[::-1]


def _messages(transcript: Transcript, limit: int | None = None) -> list[Message]:
    turns = transcript.turns if limit is None else _latest(transcript.turns, limit)
    messages = [message for turn in turns for message in turn]
    return prompts.after_summary(transcript.summary, messages) if transcript.summary else messages


def _asked(tree: Tree) -> list[Message]:
    """The user's side of a turn: the run's inputs, less what hooks took out of them, or else its first task."""
    start = tree[places.RUN]
    text = _as_message(start.inputs or {})
    if not text and (tasks := tree.tasks()):
        text = history.task_brief(tree, tree[tasks[0].start]).description
    given = [message for message in start.messages or () if message["role"] != "system"]
    return [*given, prompts.user(prompts.NOTHING_SAID if is_blank(text) else text)]


def _as_message(inputs: Json) -> str:
    texts = {name: value if isinstance(value, str) else to_json(value).decode() for name, value in inputs.items()}
    if len(texts) == 1:
        return next(iter(texts.values()))
    return "\n".join(f"{name}: {text}" for name, text in texts.items())
