"""The process: who works each task, and whom they may delegate to. The task list alone decides the order."""

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.guardrails import Check, as_guardrail
from crewrt.definitions.options import Process
from crewrt.definitions.placeholders import fill_all
from crewrt.definitions.task import Task
from crewrt.errors import DefinitionError
from crewrt.llm import resolve_llm
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.templates import with_stop
from crewrt.runtime.state import AgentState, CrewState, TaskState
from crewrt.runtime.task.fingerprints import fingerprint


def assign_agents(crew: CrewState) -> None:
    definition = crew.definition
    states: dict[AgentDefinition, AgentState] = {}
    crew_limits = definition.tracker.limits(definition.max_rpm, "crew", crew.run.name)

    def state_of(agent: AgentDefinition, task: Task) -> AgentState:
        if agent not in states:
            templates = (agent.role, agent.goal, agent.backstory)
            role, goal, backstory = fill_all(
                templates, crew.texts, lambda: f"Agent {agent.role.strip()!r} of task {task.label}"
            )
            llm = with_stop(resolve_llm(definition.llm if agent.llm is None else agent.llm), agent)
            limits = crew_limits + agent.tracker.limits(agent.max_rpm, "agent", *templates)
            states[agent] = AgentState(agent, role, goal, backstory, llm, limits)
        return states[agent]

    manager = None
    if definition.process == Process.hierarchical:
        manager = definition.manager_agent or AgentDefinition(
            role=prompts.MANAGER, goal=prompts.MANAGER_GOAL, llm=definition.manager_llm
        )
    team = definition.agents or list(dict.fromkeys(task.agent for task in crew.listed if task.agent))
    for task in crew.tasks:
        assignee = task.definition.agent
        agent = manager or assignee
        assert agent is not None  # the layout saw to that
        task.agent = state_of(agent, task.definition)
        task.origin.agent, task.origin.agent_role = agent, task.agent.role
        task.guardrails = _guardrails(task.definition, agent)
        if task.guardrails:
            task.fingerprints = [fingerprint(guardrail) for guardrail in task.guardrails]
        if manager or agent.allow_delegation:
            others = [assignee] if assignee and assignee is not agent else team
            task.coworkers = [state_of(other, task.definition) for other in others if other is not agent]
            _check_coworkers(task)


def _guardrails(task: Task, agent: AgentDefinition) -> list[Check]:
    agents_own = [member.guardrail for member in dict.fromkeys((task.agent, agent)) if member]
    return [as_guardrail(check) for check in (*agents_own, task.guardrail, *task.guardrails) if check is not None]


def _check_coworkers(task: TaskState) -> None:
    for coworker in task.coworkers:
        if coworker.definition.guardrail and coworker.definition is not task.definition.agent:
            raise DefinitionError(
                f"Agent {coworker.role!r} has a guardrail, but task {task.definition.label} could delegate to it, and "
                "guardrails check only a task's answer. Put the guardrail on the tasks."
            )
