"""Plans, for a whole crew or for one agent's task."""

from collections.abc import Sequence

from pydantic import BaseModel

from crewrt.definitions.fields import ToolSetting
from crewrt.journal import entries, places
from crewrt.journal.places import ConversationPlace, digest
from crewrt.run.step import step
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.model_call import consult
from crewrt.runtime.agent.prompts import Brief
from crewrt.runtime.agent.readings import readings
from crewrt.runtime.agent.schemas import SchemaMismatch
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.context import context_of
from crewrt.tools import as_tool

_CONTEXT_SHOWN = 8000
_PROSE_SHOWN = 4000


class Step(BaseModel):
    task: int
    plan: str


class Plan(BaseModel):
    plans: list[Step]


async def plan_crew(crew: CrewState) -> None:
    """Make one plan for the tasks that have no output yet, and record each one's part of it."""
    tasks = [task for task in crew.tasks if task.place.output not in crew.run.journal.tree]

    def read(text: str) -> entries.Plan:
        parts: dict[str, list[str]] = {_key(task): [] for task in tasks}
        try:
            steps = readings(text, Plan)[-1].plans
        except SchemaMismatch:  # a plan in prose is still a plan, only not one that can be split
            return entries.Plan(parts=parts, whole=text[:_PROSE_SHOWN])
        for planned in steps:
            if 1 <= planned.task <= len(tasks):
                parts[_key(tasks[planned.task - 1])].append(planned.plan)
        return entries.Plan(parts=parts)

    async def work() -> entries.Plan:
        listed = "\n\n".join(_listing(number, task) for number, task in enumerate(tasks, 1))
        planner = crew.tasks[0].agent.with_model(crew.definition.planning_llm)
        asking = Conversation(crew, None, planner, places.TOP, "plan", Plan)
        return await consult(asking, prompts.CREW_PLANNER, listed, read)

    await step(crew.run, places.PLAN, work)


def part_for(task: TaskState, plan: entries.Plan) -> list[str]:
    """The note with this task's part of the plan. A task that was edited or added since has none."""
    steps = plan.parts.get(_key(task))
    if steps is None:
        return []
    text = "\n".join(steps) or plan.whole
    return [prompts.PLAN.format(text)] if text else []


async def plan_task(crew: CrewState, task: TaskState, tools: Sequence[ToolSetting]) -> str:
    agent, notes = task.agent, [_tool_list(tools)] if tools else []
    brief = Brief(agent.role, agent.goal, agent.backstory, task.description, task.expected_output, notes)
    context = prompts.DIVIDER.join(context_of(crew, task))[-_CONTEXT_SHOWN:]
    persona, request = prompts.opening(brief, [context] if context else [])
    asking = Conversation(crew, task, agent, ConversationPlace(task.place), "plan")
    return await consult(asking, f"{persona['content']}\n{prompts.AGENT_PLANNER}", request["content"], str.strip)


def _key(task: TaskState) -> str:
    return digest(task.id, task.description)


def _listing(number: int, task: TaskState) -> str:
    return (
        f"Task {number}: {task.description}\nExpected output: {task.expected_output}\n"
        f"Agent: {task.agent.role}\n{_tool_list(task.tools)}"
    ).strip()


def _tool_list(tools: Sequence[ToolSetting]) -> str:
    return "\n".join(f"Tool {spec.name}: {spec.description}" for spec in (as_tool(tool).spec for tool in tools))
