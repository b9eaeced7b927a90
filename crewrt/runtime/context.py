"""Which earlier outputs a task is given."""

from collections.abc import Mapping, Sequence

from crewrt.errors import InputError
from crewrt.runtime.run import Job, Run
from crewrt.task import Task, Unset
from crewrt.text import as_text


def find_sources(job: Job, earlier: Mapping[Task, Job], recorded: Sequence[str]) -> list[str]:
    """Set `job.sources`, and return the outputs that it takes from other crews' tasks."""
    context = job.task.context
    if context is Unset.UNSET:
        return []
    foreign = [task for task in context or () if task not in earlier]
    outside = list(recorded) if len(recorded) == len(foreign) else [_output_of(task, job) for task in foreign]
    texts = iter(outside)
    job.sources = [earlier.get(task) or next(texts) for task in context or ()]
    return outside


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
    return [text for text in texts if text and not text.isspace()]
