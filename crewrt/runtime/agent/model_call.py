"""One model call of a conversation, with the crew's hooks, the stream and the context window."""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from functools import partial
from typing import TypeVar

from crewrt.errors import ContextOverflowError
from crewrt.events import LLMCallFailedEvent, LLMStreamChunkEvent
from crewrt.hooks import InterceptionPoint
from crewrt.journal import places
from crewrt.journal.entries import ModelReply, State
from crewrt.journal.places import TurnPlace, digest
from crewrt.llm import Request, stand_in
from crewrt.llm.turn import CONTINUE, take_turn
from crewrt.messages import Delta, Message, Reply
from crewrt.run import chunks, model_call
from crewrt.run.hooks import hooked, intercept
from crewrt.run.listening import emit, emit_failure, listeners_for
from crewrt.run.redacting import erase_removed
from crewrt.run.step import step
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.schemas import SchemaMismatch, schema_note
from crewrt.text import as_text

T = TypeVar("T")


async def ask(conversation: Conversation) -> tuple[Reply, bool]:
    """The reply at the conversation's next place, and whether it had been recorded before."""
    run, place = conversation.run, conversation.place.turn(conversation.turn)
    conversation.turn += 1
    entry, recorded = await step(run, place, partial(_call_within_window, conversation, place))
    conversation.last_call, conversation.recorded = False, recorded
    was_relayed = not recorded and entry.state is State.DONE
    if entry.state is State.UNHOOKED:
        await _pass_hooks(conversation, place, entry, recorded)
    if not recorded:
        await model_call.announce(run, conversation.origin, place, entry)
    reply = entry.reply()
    if _is_shown(conversation) and reply.finish_reason != "refusal":
        conversation.streamed.append(run.call_id(place))
        if not was_relayed:
            await _show(conversation, place, chunks.deltas_of(reply))
    return reply, recorded


async def consult(conversation: Conversation, instructions: str, material: str, read: Callable[[str], T]) -> T:
    """Ask a judge, planner or summariser, and return what `read` makes of the answer, or raise its SchemaMismatch.

    The question becomes a part of the place, so a recorded answer is used for that very question and no other.
    """
    asked = digest(instructions, material)
    conversation.begin(places.consultation(conversation.place, conversation.purpose, asked), 0)
    if conversation.schema:
        instructions += f"\n{schema_note(conversation.schema)}"
    while True:
        if conversation.agent.definition.use_system_prompt:
            conversation.messages = [{"role": "system", "content": instructions}, prompts.user(material)]
        else:
            conversation.messages = [prompts.user(f"{instructions}\n\n{material}")]
        _, text = await take_turn(partial(ask, conversation), conversation.messages)
        try:
            return read(text)
        except SchemaMismatch:
            if not conversation.recorded:  # else this is the answer that the run failed on, so it asks again
                raise


async def _call_within_window(conversation: Conversation, place: TurnPlace) -> ModelReply:
    if conversation.purpose != "work":
        return await _call(conversation, place, conversation.messages)
    budget = conversation.agent.definition.context_budget or conversation.crew.definition.context_budget
    overflow = None
    if not budget and places.WINDOWS not in conversation.run.journal.tree:
        try:
            return await _call(conversation, place, conversation.messages)
        except ContextOverflowError as error:
            overflow = error
    from crewrt.runtime.agent.summarising import call_shortened

    call, summarise = partial(_call, conversation, place), partial(_summarise, conversation)
    return await call_shortened(conversation, call, summarise, overflow)


async def _summarise(served: Conversation, instructions: str, text: str) -> str:
    """Summaries are recorded at the top of the run, where other tasks find them."""
    asking = Conversation(served.crew, served.task, served.agent, places.TOP, "summary")
    return await consult(asking, instructions, text, str.strip)


async def _call(conversation: Conversation, place: TurnPlace, messages: list[Message]) -> ModelReply:
    run, agent, origin = conversation.run, conversation.agent, conversation.origin
    is_work = conversation.purpose == "work"
    # A schema would make the model start its JSON again, rather than go on with it.
    schema = None if messages[-1]["content"] is CONTINUE else conversation.schema
    if hooked(run, InterceptionPoint.PRE_MODEL_CALL):
        messages = await intercept(run, InterceptionPoint.PRE_MODEL_CALL, deepcopy(messages), origin, llm=agent.llm)
    request = Request(list(messages), conversation.specs, conversation.tools_off, schema)
    request.max_tokens = agent.definition.max_tokens if is_work else None
    request.max_retries, request.limits = agent.definition.max_retry_limit, agent.limits
    request.on_delta = _relay(conversation, place)
    entry = await model_call.send(run, origin, place, agent.llm, request)
    _add_context(entry, conversation, messages)
    if hooked(run, InterceptionPoint.POST_MODEL_CALL):
        entry.state = State.UNHOOKED  # recorded before its hooks, so that a hook's failure loses and skips nothing
    return entry


def _add_context(entry: ModelReply, conversation: Conversation, sent: list[Message]) -> None:
    """Say in the entry what the model was asked."""
    is_work = conversation.purpose == "work"
    if not is_work:
        entry.purpose = conversation.purpose
    if entry.calls and (conversation.tools_off or not is_work):  # it was told that there were none to call
        entry.calls = entry.provider_state = None
    if conversation.last_call:
        entry.last_call = True
    if conversation.tool_set:
        entry.tools = conversation.tool_set
    if conversation.inlined is not None:
        entry.inlined = conversation.inlined
    if prompt := model_call.record_prompt(conversation.run, sent, conversation.messages if is_work else ()):
        entry.prompt = prompt


async def _pass_hooks(conversation: Conversation, place: TurnPlace, entry: ModelReply, recorded: bool) -> None:
    run, origin, llm = conversation.run, conversation.origin, conversation.agent.llm
    point, messages = InterceptionPoint.POST_MODEL_CALL, list(conversation.messages)
    try:
        text = await intercept(conversation.run, point, entry.text, origin, llm=llm, messages=messages)
    except BaseException as error:
        if not recorded:
            await emit_failure(run, LLMCallFailedEvent, error, origin, call_id=run.call_id(place), model=llm.model)
        raise
    if (tape := stand_in.current()) and tape.has_hooked(entry.text):
        text = entry.text
    before, entry.text, entry.state = entry.text, as_text(text), State.DONE
    if entry.text != before:
        entry.edited = True
    run.journal.put(place, entry)
    fragments = erase_removed(run, place, before, entry.text)
    if entry.calls and conversation.task:
        conversation.task.note_removed(fragments)


def _is_shown(conversation: Conversation) -> bool:
    """Whether this conversation's replies go to a reader as they come."""
    return conversation.purpose == "work" and conversation.origin.streams and bool(chunks.sinks_of(conversation.run))


async def _show(conversation: Conversation, place: TurnPlace, deltas: list[Delta]) -> None:
    run = conversation.run
    await chunks.send(run, conversation.origin, conversation.attempt, run.call_id(place), deltas)


def _relay(conversation: Conversation, place: TurnPlace) -> Callable[[list[Delta]], Awaitable[None]] | None:
    """What passes a reply's pieces to the stream and to listeners, if any of them is to have them."""
    run = conversation.run
    shown = _is_shown(conversation) and not hooked(conversation.run, InterceptionPoint.POST_MODEL_CALL)
    heard = bool(listeners_for(run, LLMStreamChunkEvent, by_name=not chunks.sinks_of(run)))
    if not (shown or heard):
        return None

    async def relay(deltas: list[Delta]) -> None:
        if shown:
            await _show(conversation, place, deltas)
        for delta in deltas if heard else ():
            text, call = (delta, None) if isinstance(delta, str) else ("", delta)
            fields = {"call_id": run.call_id(place), "chunk": text, "tool_call": call, "reset": delta is None}
            await emit(run, LLMStreamChunkEvent, conversation.origin, **fields)

    return relay
