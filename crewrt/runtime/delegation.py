"""The two tools with which an agent hands work to a coworker."""

import time
from collections.abc import Sequence
from typing import Any, ClassVar

from crewrt.errors import ToolError
from crewrt.runtime.agent_loop import converse, with_tools
from crewrt.runtime.briefing import agent_notes, filled
from crewrt.runtime.clock import time_limit
from crewrt.runtime.run import Job
from crewrt.runtime.talk import Talk
from crewrt.runtime.tool_call import current_call
from crewrt.text import as_text, loose
from crewrt.tools import BaseTool


class _Delegation(BaseTool):
    # Running one again after a crash only continues the coworker's recorded conversation.
    idempotent: bool = True
    part_of_runtime: ClassVar[bool] = True


class _Delegate(_Delegation):
    async def _arun(self, task: str, coworker: str, context: str | None = None) -> str:
        return await _hand_over(task, context, coworker)


class _Ask(_Delegation):
    async def _arun(self, question: str, coworker: str, context: str | None = None) -> str:
        return await _hand_over(question, context, coworker)


def delegation_tools(job: Job) -> list[BaseTool]:
    team = "; ".join(
        f'"{worker.role}" ({worker.goal})' if worker.goal else f'"{worker.role}"' for worker in job.coworkers
    )
    return [
        _Delegate(
            name="delegate_work_to_coworker",
            description=f"Give a task to a coworker, who knows only what you pass. Coworkers: {team}",
        ),
        _Ask(name="ask_question_to_coworker", description="Ask one of those coworkers a question."),
    ]


async def _hand_over(request: str, context: str | None, name: str) -> str:
    asker, place = current_call.get()
    run, job = asker.run, asker.task
    worker = next((worker for worker in job.coworkers if loose(worker.role) == loose(name)), None)
    if worker is None:
        roles = ", ".join(f'"{worker.role}"' for worker in job.coworkers)
        raise ToolError(f"There is no coworker {name!r}. Choose from: {roles}.")

    async def work(tools: Sequence[Any]) -> str:
        start = run.journal.get(f"{place}/start")
        if start is None:
            notes = await agent_notes(run, job, worker, request)
            start = {"kind": "delegation", "notes": notes, "system": worker.agent.use_system_prompt, "at": time.time()}
            run.journal.put(f"{place}/start", {**start, "filled": filled(worker, "", "")})
        talk = Talk(run, job, worker, place)
        await talk.open({**start, **filled(worker, as_text(request), "")}, [context] if context else [], tools)
        talk.begin(place, asker.attempt)
        return (await converse(talk)).text

    with time_limit(job, worker):
        return await with_tools(run, worker, worker.agent.tools, work)
