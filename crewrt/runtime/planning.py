"""Plans, for a whole crew or for one agent's task."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from crewrt.runtime import prompts
from crewrt.runtime.briefing import filled
from crewrt.runtime.consulting import consult, using
from crewrt.runtime.context import context_of
from crewrt.runtime.journal import Data, digest
from crewrt.runtime.run import Job, Run
from crewrt.runtime.shaping import Misfit, readings
from crewrt.tools import as_tool

_CONTEXT_SHOWN = 8000
_PROSE_SHOWN = 4000


class Step(BaseModel):
    task: int
    plan: str


class Plan(BaseModel):
    plans: list[Step]


async def plan_crew(run: Run) -> None:
    """Make one plan and record each task's part of it."""
    if run.journal.get("/plan"):
        return
    jobs = [job for job in run.jobs if not run.journal.get(f"{job.place}/output")]
    listed = [
        f"Task {number}: {job.description}\nExpected output: {job.expected_output}\n"
        f"Agent: {job.worker.role}\n{_tool_list(job.tools)}".strip()
        for number, job in enumerate(jobs, 1)
    ]

    def read(text: str) -> Data:
        parts: dict[str, list[str]] = {_key(job): [] for job in jobs}
        try:
            steps = readings(text, Plan)[-1].plans
        except Misfit:  # a plan in prose is still a plan, only not one that can be split
            return {"parts": parts, "whole": text[:_PROSE_SHOWN]}
        for step in steps:
            if 1 <= step.task <= len(jobs):
                parts[_key(jobs[step.task - 1])].append(step.plan)
        return {"parts": parts, "whole": ""}

    planner = using(run.jobs[0].worker, run.crew.planning_llm)
    plan = await consult(run, None, planner, "/plan", prompts.CREW_PLANNER, "\n\n".join(listed), read, Plan)
    run.journal.put("/plan", {"kind": "plan", **plan})


def part_for(job: Job, plan: Data) -> list[str]:
    """The note with this task's part of the plan. A task that was edited or added since has none."""
    steps = plan["parts"].get(_key(job))
    text = "" if steps is None else "\n".join(steps) or plan["whole"]
    return [prompts.PLAN.format(text)] if text else []


def _key(job: Job) -> str:
    return digest(job.id, job.description)


async def plan_task(run: Run, job: Job, tools: Sequence[Any]) -> str:
    brief = {**filled(job.worker, job.description, job.expected_output), "system": True}
    context = prompts.DIVIDER.join(context_of(run, job))[-_CONTEXT_SHOWN:]
    persona, task = prompts.opening(
        {**brief, "notes": [_tool_list(tools)] if tools else []}, [context] if context else []
    )
    instructions = f"{persona['content']}\n{prompts.AGENT_PLANNER}"
    return await consult(run, job, job.worker, f"{job.place}/plan", instructions, task["content"], str.strip)


def _tool_list(tools: Sequence[Any]) -> str:
    return "\n".join(f"Tool {spec.name}: {spec.description}" for spec in (as_tool(tool).spec for tool in tools))
