"""Which earlier outputs a task is given."""

from collections.abc import Mapping

from crewrt.definitions.task import Task, Unset
from crewrt.errors import InputError
from crewrt.runtime.journal import Data, digest
from crewrt.runtime.run import Job, Run
from crewrt.text import as_text, is_blank


def find_sources(job: Job, earlier: Mapping[Task, Job], recorded: Data) -> Data:
    """Set `job.sources`. Return which tasks of other crews it names, and their outputs, as `recorded` if they are."""
    named = job.task.context
    context = named if isinstance(named, list) else []
    foreign = [task for task in context if task not in earlier]
    known = [digest(as_text(task.name), as_text(task.description)) for task in foreign]
    outside = recorded["outside"] if known == recorded["tasks"] else [_output_of(task, job) for task in foreign]
    if named is not Unset.UNSET:
        texts = iter(outside)
        job.sources = [earlier.get(task) or next(texts) for task in context]
    return {"tasks": known, "outside": outside}


def _output_of(task: Task, job: Job) -> str:
    if task.output is None:
        raise InputError(
            f"Task {job.task.label} has {task.label} in its context, which is not in this crew and has no output yet. "
            "Add it to this crew's tasks, or run its own crew first."
        )
    return as_text(task.output.raw)


def context_of(run: Run, job: Job) -> list[str]:
    """The texts, in order. A skipped or empty output adds nothing."""
    sources = run.jobs[: job.before] if job.sources is None else job.sources
    texts = [source if isinstance(source, str) else source.text for source in sources]
    return [text for text in texts if not is_blank(text)]
