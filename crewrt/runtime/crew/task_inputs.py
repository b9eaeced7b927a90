"""A task's own files and named context. They are recorded, as a process that resumes may not have them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from crewrt.definitions.placeholders import fill
from crewrt.definitions.task import Task, Unset
from crewrt.documents.files import File
from crewrt.errors import InputError
from crewrt.journal.entries import TaskInputs
from crewrt.journal.places import digest
from crewrt.log import logger
from crewrt.runtime.crew.inputs import PlainInputs, as_files
from crewrt.runtime.state import CrewState, TaskState
from crewrt.text import as_text


async def take_task_inputs(crew: CrewState, task: TaskState, earlier: Mapping[Task, TaskState]) -> None:
    """Set `task.sources` and `task.files`. `earlier` are the tasks before it in this crew."""
    journal, definition = crew.run.journal, task.definition
    recorded = journal.tree.get(task.place.inputs) or TaskInputs(outside=[], tasks=[], files=[], sources=[])
    named = definition.context if isinstance(definition.context, list) else []
    context = [_as_listed(source, earlier) for source in named]
    foreign = [source for source in context if source not in earlier]
    files = as_files(definition.input_files) or {}
    given = TaskInputs(
        tasks=[digest(as_text(source.name), as_text(source.description)) for source in foreign],
        outside=recorded.outside,
        sources=[digest(name, file.origin) for name, file in files.items()],
        files=recorded.files,
    )
    if given.tasks != recorded.tasks:
        given.outside = [_output_of(source, definition) for source in foreign]
    if given.sources != recorded.sources:
        given.files = await PlainInputs(files, "input_files").record_files(journal)
    elif files and not _are_rewritten(crew, files):
        with suppress(InputError):  # this machine may not have them
            given.files = await PlainInputs(files, "input_files").record_files(journal)
    has_changed = (given.tasks, given.sources, given.files) != (recorded.tasks, recorded.sources, recorded.files)
    if has_changed and task.place.output not in journal.tree:
        journal.put(task.place.inputs, given)
    task.files = given.files
    if definition.context is not Unset.UNSET:
        texts = iter(given.outside)
        task.sources = [earlier.get(source) or next(texts) for source in context]


def _are_rewritten(crew: CrewState, files: Mapping[str, File]) -> bool:
    """Whether the run itself may have changed one of these files since it read them."""
    written = {os.path.abspath(fill(task.output_file, crew.texts)) for task in crew.listed if task.output_file}
    return any(isinstance(file.source, Path) and os.path.abspath(file.source) in written for file in files.values())


def _as_listed(source: Task, earlier: Mapping[Task, TaskState]) -> Task:
    """A function that makes a task is often called again for a `context`. Its second task stands for its first."""
    if source in earlier or source.has_run:
        return source
    asked = (source.name, source.description, source.expected_output)
    twins = [task for task in earlier if (task.name, task.description, task.expected_output) == asked]
    return twins[-1] if twins else source


def _output_of(source: Task, reader: Task) -> str:
    if not source.has_run:
        logger().warning(f"Task {reader.label} goes without {source.label}, which is in its context but never ran.")
        return ""
    if source.output is None:
        raise InputError(
            f"Task {reader.label} has {source.label} in its context, which is not in this crew and has no output. "
            "Add it to this crew's tasks, or run its own crew first, with the same memory_scope."
        )
    return as_text(source.output.raw)
