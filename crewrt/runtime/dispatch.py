"""The process: who works each task, and whom they may delegate to. The task list alone decides the order."""

from crewrt.agent import Agent
from crewrt.definitions.guardrails import as_guardrail
from crewrt.definitions.task import Task
from crewrt.errors import DefinitionError
from crewrt.llm import resolve_llm
from crewrt.runtime import prompts
from crewrt.runtime.placeholders import fill
from crewrt.runtime.run import Run, Worker
from crewrt.text import as_text


def assign_workers(run: Run) -> None:
    crew = run.crew
    workers: dict[Agent, Worker] = {}
    crew_limits = crew.tracker.limits(crew.max_rpm)

    def worker_for(agent: Agent, task: Task) -> Worker:
        if agent not in workers:
            owner = f"Agent {agent.role.strip()!r} of task {task.label}"
            role, goal, backstory = (
                fill(as_text(text).strip(), run.texts, owner) for text in (agent.role, agent.goal, agent.backstory)
            )
            llm = resolve_llm(crew.llm if agent.llm is None else agent.llm)
            limits = crew_limits + agent.tracker.limits(agent.max_rpm)
            workers[agent] = Worker(agent, role, goal, backstory, llm, limits)
        return workers[agent]

    manager = None
    if crew.process == "hierarchical":
        manager = crew.manager_agent or Agent(role=prompts.MANAGER, goal=prompts.MANAGER_GOAL, llm=crew.manager_llm)
    team = list(crew.agents or dict.fromkeys(task.agent for task in run.tasks if task.agent))
    for job in run.jobs:
        task = job.task
        agent = manager or task.agent
        assert agent is not None  # the layout saw to that
        job.worker = worker_for(agent, task)
        own = [member.guardrail for member in dict.fromkeys((task.agent, agent)) if member]
        if checks := [check for check in (*own, task.guardrail, *task.guardrails) if check is not None]:
            job.guardrails = [as_guardrail(check) for check in checks]
        if manager or agent.allow_delegation:
            others = [task.agent] if task.agent and task.agent is not agent else team
            job.coworkers = [worker_for(other, task) for other in others if other is not agent]
            for coworker in job.coworkers:
                if coworker.agent.guardrail and coworker.agent is not task.agent:
                    raise DefinitionError(
                        f"Agent {coworker.role!r} has a guardrail, but task {task.label} could delegate to it, and "
                        "guardrails check only a task's answer. Put the guardrail on the tasks."
                    )


def workers_of(run: Run) -> list[Worker]:
    """Everyone who may work in this run."""
    return list(dict.fromkeys(worker for job in run.jobs for worker in (job.worker, *job.coworkers)))
