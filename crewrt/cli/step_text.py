"""A recorded flow's steps, as `crewrt show` lists them and `--step` writes them out."""

from collections import Counter
from collections.abc import Iterator

from crewrt.cli.task_text import FoundTask, History, section, wait_text
from crewrt.errors import InputError
from crewrt.figures import brief, counted, duration
from crewrt.report import RunReport, StepReport, TaskReport

_AT_EACH_END = 40


def worth_listing(steps: list[StepReport]) -> set[int]:
    """Indexes: of a long flow, its first and last steps, and the latest of those that did not complete."""
    if len(steps) <= 3 * _AT_EACH_END:
        return set(range(len(steps)))
    troubled = [index for index, step in enumerate(steps) if step.status != "completed"]
    return {*range(_AT_EACH_END), *troubled[-_AT_EACH_END:], *range(len(steps) - _AT_EACH_END, len(steps))}


def left_out(steps: list[StepReport]) -> str:
    names = ", ".join(f"{name} {number:,}" for name, number in Counter(step.name for step in steps).most_common(8))
    return f"{counted(len(steps), 'more step')}: {brief(names, 80)}"


def outcome(step: StepReport) -> str:
    """What came of it, on one line."""
    parts = [brief(change, 50) for change in step.changes[:3]] + ["..."] * (len(step.changes) > 3)
    if step.error:
        parts.insert(0, brief(error_text(step), 100))
    elif step.label is not None:
        parts.insert(0, f"chose {brief(step.label, 60)}")
    elif step.result:
        parts.insert(0, brief(step.result, 60))
    return "; ".join(parts)


def error_text(step: StepReport) -> str:
    if step.error is None:
        return ""
    return f"{step.error.type}: {step.error.message.removeprefix(f'{step.error.type}: ')}"


def title(step: StepReport) -> str:
    return brief(step.name, 60) + " (feedback)" * (step.role == "feedback")


def find_steps(report: RunReport, wanted: str) -> list[tuple[StepReport, RunReport]]:
    """The step with that number, or every call of the one with that name."""
    steps = list(report.all_steps)
    if found := [(step, flow) for step, flow in steps if wanted in (str(step.number), step.name)]:
        return found
    if wanted.isdigit() or not steps:
        raise InputError(f"Run {report.record.id!r} has {counted(len(steps), 'step')}. For a crew's task, use --task.")
    from crewrt.project.mistakes import unknown

    names = list(dict.fromkeys(step.name for step, _ in steps))
    raise InputError(f"In run {report.record.id!r}, {unknown('step', wanted, names)}")


def step_text(step: StepReport, tasks: dict[str, FoundTask]) -> Iterator[str]:
    took = f" in {duration(step.end - step.start)}" if step.end and step.status == "completed" else ""
    tries = f", at try {step.tries}" if step.tries > 1 else ""
    yield f"Step {step.number}, {title(step)}: {step.status}{took}{tries}"
    parts = TaskReport(step.name, aids=step.aids, setbacks=step.setbacks, children=step.children)
    yield from History(parts, tasks).text()
    yield from map(wait_text, step.waits)
    texts = {"Changes to the state": "\n".join(step.changes), "Chose": step.label, "Error": error_text(step)}
    for heading, text in (texts | {"Result": step.result}).items():
        if text:
            yield section(heading, text)
    yield ""
