"""What an agent is told besides the task itself. It is recorded, so that a resumed task sees the same prompt."""

import time
from collections.abc import Sequence
from typing import cast

from crewrt.definitions.fields import ToolSetting
from crewrt.journal import places
from crewrt.journal.entries import DefaultContext, FileReference, Outline, TaskStart
from crewrt.run.step import step
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.notes import agent_notes
from crewrt.runtime.agent.schemas import schema_note
from crewrt.runtime.agent.templates import templates_of
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.typed_output import has_new_schema, output_model
from crewrt.text import as_text


def outline(task: TaskState) -> Outline:
    definition, agent, model = task.definition, task.agent.definition, output_model(task.definition)
    context: DefaultContext | list[str | None] = {"before": task.before, "chain": task.chain}
    if task.sources is not None:
        context = [None if isinstance(source, str) else source.place for source in task.sources]
    assignee = definition.agent
    now: Outline = {
        "description": definition.description,
        "expected_output": definition.expected_output,
        "role": agent.role,
        "goal": agent.goal,
        "backstory": agent.backstory,
        "assignee": assignee.role if assignee and assignee is not agent else None,
        "context": context,
        "output_model": model.__name__ if model else None,
    }
    return definition.tracker.derived(_storable, now)


def _storable(given: Outline) -> Outline:
    return cast(Outline, {name: as_text(part) if isinstance(part, str) else part for name, part in given.items()})


def has_outline(start: TaskStart, task: TaskState) -> bool:
    """Whether the task was begun with the text, agent and context that it has now."""
    now = outline(task)
    return start.outline == now or (start.original is not None and start.original == places.digest(now))


def has_new_knowledge(start: TaskStart, task: TaskState) -> bool:
    return None not in (start.knowledge, task.knowledge) and start.knowledge != task.knowledge


def start_entry(task: TaskState, notes: list[str], first_attempt: int = 0) -> TaskStart:
    start = TaskStart(
        outline=outline(task),
        notes=notes,
        at=time.time(),
        system=task.agent.definition.use_system_prompt,
        first_attempt=first_attempt,
        checks=task.checks,
        knowledge=task.knowledge,
    )
    if templates := templates_of(task.agent.definition):
        start.templates = templates
    if task.fingerprints:
        start.guardrails = task.fingerprints
    if task.files:
        start.files = file_hashes(task.files)
    return start


def file_hashes(files: Sequence[FileReference]) -> list[str]:
    return [file["$file"] for file in files]


async def start_task(crew: CrewState, task: TaskState, tools: Sequence[ToolSetting]) -> TaskStart:
    """A task that was edited in mid-run starts afresh, from a new attempt."""
    journal, place = crew.run.journal, task.place

    async def work() -> TaskStart:
        notes = await _task_notes(crew, task, tools)
        earlier = journal.tree.get(place.start)
        if earlier is None:
            return start_entry(task, notes)
        journal.put(place.superseded_start(earlier.first_attempt), earlier)
        return start_entry(task, notes, journal.tree.attempts(place))

    def is_current(start: TaskStart) -> bool:
        has_same_files = start.files in (None, file_hashes(task.files)) and not has_new_knowledge(start, task)
        return has_outline(start, task) and has_same_files and not has_new_schema(task.definition, start)

    start, _ = await step(crew.run, place.start, work, is_current=is_current)
    if (start.checks, start.guardrails) != (task.checks, task.fingerprints):
        start.checks, start.guardrails = task.checks, task.fingerprints
        journal.put(place.start, start)
    return start


async def _task_notes(crew: CrewState, task: TaskState, tools: Sequence[ToolSetting]) -> list[str]:
    notes = []
    if model := output_model(task.definition):
        notes.append(schema_note(model))
    elif task.definition.markdown:
        notes.append(prompts.MARKDOWN)
    if payload := _trigger_payload(crew, task):
        notes.append(prompts.TRIGGER.format(payload))
    notes += await agent_notes(crew, task.agent, task.description)
    if plan := crew.run.journal.tree.get(places.PLAN):
        from crewrt.runtime.task.planning import part_for

        notes += part_for(task, plan)
    if task.agent.definition.planning:
        from crewrt.runtime.task.planning import plan_task

        notes.append(prompts.PLAN.format(await plan_task(crew, task, tools)))
    return notes


def _trigger_payload(crew: CrewState, task: TaskState) -> str | None:
    wanted = task.definition.allow_trigger_context
    if wanted is None:
        wanted = task.index == 0
    if not (wanted and crew.texts):
        return None
    return crew.texts.get("trigger_payload") or crew.texts.get("crewai_trigger_payload")
