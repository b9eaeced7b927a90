"""The agent's turn loop: ask the model, run the tools that it calls, and ask again until it answers."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from crewrt.events import AgentExecutionCompletedEvent, AgentExecutionErrorEvent, AgentExecutionStartedEvent
from crewrt.llm.turn import take_turn
from crewrt.outputs import AgentAction, AgentFinish
from crewrt.runtime import prompts
from crewrt.runtime.history import tool_message
from crewrt.runtime.model_call import ask
from crewrt.runtime.run import Run, Worker
from crewrt.runtime.talk import Talk
from crewrt.runtime.tool_call import ToolUse
from crewrt.runtime.waiting import join_patiently

T = TypeVar("T")


class Answer(NamedTuple):
    """`value` is what a tool returned as the answer. `call_ids` are the calls under which `text` was streamed."""

    text: str
    truncated: bool = False
    value: Any = None
    call_ids: Sequence[str] = ()
    attempt: int = 0


def with_tools(
    run: Run, worker: Worker, tools: Sequence[Any], work: Callable[[Sequence[Any]], Awaitable[T]]
) -> Awaitable[T]:
    """Do `work` with `tools` and those of the agent's MCP servers, which stay connected for that long."""
    return _with_servers(run, worker, tools, work) if worker.agent.mcps else work(tools)


async def _with_servers(
    run: Run, worker: Worker, tools: Sequence[Any], work: Callable[[Sequence[Any]], Awaitable[T]]
) -> T:
    from crewrt.tools.mcp import connect

    await run.journal.flush()
    async with connect(worker.agent.mcps) as more:
        return await work([*tools, *more])


async def converse(talk: Talk) -> Answer:
    run, job, worker, place = talk.run, talk.job, talk.worker, talk.place
    try:
        await run.emit(AgentExecutionStartedEvent, job, worker, call_id=place, attempt=talk.attempt)
        answer = await _loop(talk)
    except BaseException as error:
        await run.emit_failure(AgentExecutionErrorEvent, error, job, worker, call_id=place)
        raise
    await run.emit(AgentExecutionCompletedEvent, job, worker, call_id=place, output=answer.text)
    return answer


async def _loop(talk: Talk) -> Answer:
    run, agent = talk.run, talk.worker.agent
    on_step = agent.step_callback or run.crew.step_callback
    while True:
        if talk.rounds >= agent.max_iter and not talk.tools_off:
            talk.tools_off = talk.last_call = True
            talk.messages.append(prompts.user(prompts.LAST_CALL))
        talk.streamed, paid = [], len(talk.task.replies)
        reply, text = await take_turn(partial(ask, talk), talk.messages)
        if not reply.tool_calls:
            if on_step and len(talk.task.replies) > paid:
                await run.call(on_step, AgentFinish(text))
            return Answer(text, reply.finish_reason == "length", None, talk.streamed, talk.attempt)
        talk.rounds += 1
        place = f"{talk.place}/{talk.turn - 1}"
        uses = [ToolUse(talk, call, f"{place}/{index}").complete for index, call in enumerate(reply.tool_calls)]
        answer = None
        for call, result in zip(reply.tool_calls, await join_patiently(uses), strict=True):
            talk.messages.append(tool_message(call, result.entry))
            if on_step and result.fresh:
                await run.call(on_step, AgentAction(call.name, call.raw, result.entry["text"], text))
            if answer is None and "answer" in result.entry:
                answer = Answer(result.entry["text"], False, result.value, (), talk.attempt)
        if answer:
            return answer
