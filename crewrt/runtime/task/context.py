"""Which earlier outputs a task is given."""

from crewrt.runtime.state import CrewState, TaskState
from crewrt.text import is_blank


def context_of(crew: CrewState, task: TaskState) -> list[str]:
    """The texts, in order. A skipped or empty output adds nothing."""
    sources = crew.tasks[: task.before] if task.sources is None else task.sources
    texts = [source if isinstance(source, str) else source.text for source in sources]
    return [text for text in texts if not is_blank(text)]
