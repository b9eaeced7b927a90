"""The agent's turn loop: ask the model, run the tools that it calls, and ask again until it answers."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from crewrt.definitions.fields import ToolSetting
from crewrt.errors import RunPaused, TaskTimeoutError
from crewrt.events import AgentExecutionCompletedEvent, AgentExecutionErrorEvent, AgentExecutionStartedEvent
from crewrt.isolation import screened
from crewrt.journal import places
from crewrt.journal.places import ToolPlace, TurnPlace
from crewrt.llm.turn import take_turn
from crewrt.outputs import AgentAction, AgentFinish
from crewrt.run.clock import time_limit
from crewrt.run.hooks import has_filters
from crewrt.run.listening import emit, emit_failure
from crewrt.run.user_code import call_at
from crewrt.run.waiting import join_patiently
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.history import tool_message
from crewrt.runtime.agent.model_call import ask
from crewrt.runtime.agent.repeats import Repeats
from crewrt.runtime.state import AgentState, CrewState, TaskState

if TYPE_CHECKING:
    from crewrt.runtime.agent.tool_call import ToolInvocation

T = TypeVar("T")
Work = Callable[[Sequence[ToolSetting]], Awaitable[T]]


class Draft(NamedTuple):
    """An agent's answer, before any check."""

    text: str
    attempt: int
    truncated: bool = False
    value: Any = None
    """What a tool returned as the answer."""
    call_ids: Sequence[str] = ()
    """The calls under which `text` was streamed."""


def with_tools(crew: CrewState, agent: AgentState, tools: Sequence[ToolSetting], work: Work[T]) -> Awaitable[T]:
    """Do `work` with `tools` and those that the agent's settings bring. Its MCP servers stay connected that long."""
    definition = agent.definition
    if definition.allow_code_execution:
        from crewrt.tools.builtin.interpreter import CodeInterpreterTool

        if not any(isinstance(tool, CodeInterpreterTool) for tool in tools):  # the user's own has their limits
            tools = [*tools, CodeInterpreterTool()]
    if crew.memory and crew.memory.searchable(definition):
        from crewrt.runtime.agent.knowledge_search import KnowledgeSearch

        tools = [*tools, KnowledgeSearch(search=partial(crew.memory.search_knowledge, definition))]
    return _with_servers(crew, agent, tools, work) if definition.mcps else work(tools)


async def _with_servers(crew: CrewState, agent: AgentState, tools: Sequence[ToolSetting], work: Work[T]) -> T:
    from crewrt.tools.mcp import connect

    run = crew.run
    await run.flush()
    async with connect(agent.definition.mcps) as more:
        if has_filters(run):
            from crewrt.runtime.agent.hook_filters import check_with_servers

            check_with_servers(crew, agent.definition, more)
        done = await work([*tools, *more])
        await run.flush()  # a server can take seconds to stop
        return done


def within_time(task: TaskState, agent: AgentState) -> AbstractContextManager[None]:
    """Hold the agent to its `max_execution_time`."""
    seconds = agent.definition.max_execution_time
    return nullcontext() if seconds is None else _limited(task, agent, seconds)


@contextmanager
def _limited(task: TaskState, agent: AgentState, seconds: float) -> Iterator[None]:
    with time_limit(seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise TaskTimeoutError(
            f"Agent {agent.role!r} passed its max_execution_time of {seconds:g} s on task {task.definition.label}. "
            "Raise it and resume the run."
        )


async def converse(conversation: Conversation) -> Draft:
    run, origin = conversation.run, conversation.origin
    call_id = run.call_id(conversation.place)
    try:
        await emit(run, AgentExecutionStartedEvent, origin, call_id=call_id, attempt=conversation.attempt)
        draft = await _take_turns(conversation)
    except BaseException as error:
        await emit_failure(run, AgentExecutionErrorEvent, error, origin, call_id=call_id)
        raise
    await emit(run, AgentExecutionCompletedEvent, origin, call_id=call_id, output=draft.text)
    return draft


async def _take_turns(conversation: Conversation) -> Draft:
    repeats: Repeats | None = None
    while True:
        if not conversation.tools_off and _must_answer(conversation, repeats):
            conversation.tools_off = conversation.last_call = True
            conversation.messages.append(prompts.user(prompts.LAST_CALL))
        conversation.streamed = []
        reply, text = await take_turn(partial(ask, conversation), conversation.messages)
        turn = conversation.place.turn(conversation.turn - 1)
        if not reply.tool_calls:
            if not conversation.recorded:
                await _report(conversation, turn, AgentFinish(text))
            truncated = reply.finish_reason == "length"
            return Draft(text, conversation.attempt, truncated, call_ids=conversation.streamed)
        from crewrt.runtime.agent.tool_call import ToolInvocation  # slow to import, and many agents have no tools

        conversation.rounds += 1
        calls = [ToolInvocation(conversation, call, turn.tool(index)) for index, call in enumerate(reply.tool_calls)]
        try:
            await join_patiently(conversation.run, [call.complete for call in calls])
        except RunPaused:
            await _report_calls(conversation, calls, text)  # to a resumed run, those that finished are no news
            raise
        conversation.messages += [tool_message(call.call, call.entry) for call in calls]
        repeats = repeats or Repeats(conversation.agent.definition.max_iter)
        repeats.note(calls)
        await _report_calls(conversation, calls, text)
        for call in calls:
            if call.entry.is_answer:
                return Draft(call.entry.text, conversation.attempt, value=call.value)


def _must_answer(conversation: Conversation, repeats: Repeats | None) -> bool:
    if conversation.rounds >= conversation.agent.definition.max_iter:
        return True
    if repeats is None or not repeats.is_stuck:
        return False
    # A recorded turn was asked for as it was, whatever limit held then.
    recorded = conversation.run.journal.tree.get(conversation.place.turn(conversation.turn))
    return recorded is None or recorded.last_call


async def _report_calls(conversation: Conversation, calls: "Sequence[ToolInvocation]", text: str) -> None:
    for call in calls:
        if call.is_news:
            await _report(conversation, call.place, AgentAction(call.call.name, call.call.raw, call.entry.text, text))


async def _report(conversation: Conversation, place: TurnPlace | ToolPlace, step: AgentAction | AgentFinish) -> None:
    callback = conversation.agent.definition.step_callback or conversation.crew.definition.step_callback
    if callback:
        await call_at(conversation.run, places.step_callback(place), conversation.origin, screened(callback), step)
