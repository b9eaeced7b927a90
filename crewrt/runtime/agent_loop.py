"""The agent's turn loop: ask the model, run the tools that it calls, and ask again until it answers."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from crewrt.errors import RunPaused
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
        done = await work([*tools, *more])
        await run.journal.flush()  # a server can take seconds to stop
        return done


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
    while True:
        if talk.rounds >= agent.max_iter and not talk.tools_off:
            talk.tools_off = talk.last_call = True
            talk.messages.append(prompts.user(prompts.LAST_CALL))
        talk.streamed, paid = [], len(talk.task.replies)
        reply, text = await take_turn(partial(ask, talk), talk.messages)
        if not reply.tool_calls:
            if talk.on_step and len(talk.task.replies) > paid:
                await run.call(talk.on_step, AgentFinish(text))
            return Answer(text, reply.finish_reason == "length", None, talk.streamed, talk.attempt)
        talk.rounds += 1
        place = f"{talk.place}/{talk.turn - 1}"
        uses = [ToolUse(talk, call, f"{place}/{index}") for index, call in enumerate(reply.tool_calls)]
        try:
            await join_patiently([use.complete for use in uses])
        except RunPaused:
            await _report_steps(talk, uses, text)  # a resumed run will not, as it only reads those that finished
            raise
        talk.messages += [tool_message(use.call, use.entry) for use in uses]
        await _report_steps(talk, uses, text)
        if final := next((use for use in uses if "answer" in use.entry), None):
            return Answer(final.entry["text"], False, final.value, (), talk.attempt)


async def _report_steps(talk: Talk, uses: Sequence[ToolUse], text: str) -> None:
    for use in uses if talk.on_step else ():
        if use.fresh and "text" in use.entry:
            await talk.run.call(talk.on_step, AgentAction(use.call.name, use.call.raw, use.entry["text"], text))
