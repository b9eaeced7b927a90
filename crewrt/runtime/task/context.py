"""Which earlier outputs a task is given."""

from crewrt.runtime.state import CrewState, TaskState
from crewrt.text import is_blank


def context_of(crew: CrewState, task: TaskState) -> list[str]:
    """The texts, in order. A skipped or empty output adds nothing."""
    if task.sources is None:
        return _default_context(crew, task.before)
    texts = [source if isinstance(source, str) else source.text for source in task.sources]
    return [text for text in texts if not is_blank(text)]


def _default_context(crew: CrewState, before: int) -> list[str]:
    """Each task adds to what the last one was given, so that a long crew does not go through all its outputs again."""
    for earlier in crew.tasks[crew.tasks_in_context : before]:
        if not is_blank(earlier.text):
            crew.context.append(earlier.text)
    crew.tasks_in_context = before
    return crew.context.copy()
