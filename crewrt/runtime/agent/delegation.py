"""The two tools with which an agent hands work to a coworker."""

import time
from collections.abc import Sequence
from typing import Any

from crewrt.definitions.fields import ToolSetting
from crewrt.errors import ToolError
from crewrt.hooks import InterceptionPoint
from crewrt.journal.entries import Delegation
from crewrt.journal.places import ToolPlace
from crewrt.run.hooks import hooked
from crewrt.run.step import step
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.notes import agent_notes
from crewrt.runtime.agent.prompts import Brief
from crewrt.runtime.agent.templates import templates_of
from crewrt.runtime.agent.tool_call import RuntimeTool
from crewrt.runtime.agent.turn_loop import converse, with_tools, within_time
from crewrt.runtime.state import AgentState, TaskState
from crewrt.text import as_text, loose
from crewrt.tools import BaseTool


class _HandOver(RuntimeTool):
    """Calling one again after a crash only continues the coworker's recorded conversation."""

    async def serve(self, conversation: Conversation, place: ToolPlace, arguments: dict[str, Any]) -> str:
        request, context, name = await self.invoke(arguments)
        return await _hand_over(conversation, place, as_text(request), context, name)


class _Delegate(_HandOver):
    async def _arun(self, task: str, coworker: str, context: str | None = None) -> tuple[str, str | None, str]:
        return task, context, coworker


class _Ask(_HandOver):
    async def _arun(self, question: str, coworker: str, context: str | None = None) -> tuple[str, str | None, str]:
        return question, context, coworker


def delegation_tools(task: TaskState) -> list[BaseTool]:
    team = "; ".join(map(_introduction, task.coworkers))
    return [
        _Delegate(
            name="delegate_work_to_coworker",
            description=f"Give a task to a coworker, who knows only what you pass. Coworkers: {team}",
        ),
        _Ask(name="ask_question_to_coworker", description="Ask one of those coworkers a question."),
    ]


def _introduction(agent: AgentState) -> str:
    return f'"{agent.role}" ({agent.goal})' if agent.goal else f'"{agent.role}"'


async def _hand_over(asker: Conversation, place: ToolPlace, request: str, context: str | None, name: str) -> str:
    crew, task = asker.crew, asker.task
    assert task is not None
    agent = next((agent for agent in task.coworkers if loose(agent.role) == loose(name)), None)
    if agent is None:
        roles = ", ".join(f'"{agent.role}"' for agent in task.coworkers)
        raise ToolError(f"There is no coworker {name!r}. Choose from: {roles}.")

    async def begin() -> Delegation:
        notes = await agent_notes(crew, agent, request)
        entry = Delegation(role=agent.role, goal=agent.goal, backstory=agent.backstory, notes=notes, at=time.time())
        entry.system = agent.definition.use_system_prompt
        entry.templates = templates_of(agent.definition)
        return entry

    async def work(tools: Sequence[ToolSetting]) -> str:
        start, _ = await step(crew.run, place.delegation, begin)
        brief = Brief(agent.role, agent.goal, agent.backstory, request, "", start.notes, start.system, start.templates)
        conversation = Conversation(crew, task, agent, place.conversation)
        conversation.open(brief, [context] if context else [], tools)
        conversation.attempt = asker.attempt
        if hooked(crew.run, InterceptionPoint.POST_TOOL_CALL):
            conversation.origin.streams = False  # its answer is a tool's result, which the hook has yet to see
        return (await converse(conversation)).text

    with within_time(task, agent):
        return await with_tools(crew, agent, agent.definition.tools, work)
