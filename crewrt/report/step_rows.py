"""A flow on the page: a row for all the calls of each step, which stands where a crew has a task."""

from dataclasses import dataclass, field, replace

from crewrt.report.model import RunReport, StepReport, StepStatus, TaskReport

_BY_URGENCY: tuple[StepStatus, ...] = ("paused", "running", "stopped", "failed")


@dataclass(slots=True)
class StepRow(TaskReport):
    steps: list[StepReport] = field(default_factory=list)


def with_rows(report: RunReport) -> RunReport:
    """The report with its steps as rows, which have taken their calls, questions and children along."""
    rows: dict[str, StepRow] = {}
    for step in report.steps:
        if step.name not in rows:
            rows[step.name] = StepRow(step.name, start=step.start)
        row = rows[step.name]
        row.steps.append(step)
        row.aids += step.aids
        row.waits += step.waits
        row.setbacks += step.setbacks
        row.children += step.children
    taken: set[int] = set()
    for row in rows.values():
        taken.update(map(id, (*row.aids, *row.waits, *row.setbacks, *row.children)))
        _sum_up(row, report)
    return replace(
        report,
        tasks=[*rows.values()],
        steps=[],
        aids=[call for call in report.aids if id(call) not in taken],
        waits=[wait for wait in report.waits if id(wait) not in taken],
        setbacks=[setback for setback in report.setbacks if id(setback) not in taken],
        children=[child for child in report.children if id(child) not in taken],
    )


def _sum_up(row: StepRow, report: RunReport) -> None:
    statuses = {step.status for step in row.steps}
    if report.status != "failed" and row.steps[-1].status == "completed":  # the flow went on from any error
        statuses.discard("failed")
    row.status = next((status for status in _BY_URGENCY if status in statuses), "completed")
    if row.status not in ("paused", "running"):
        row.end = max(step.end or step.start for step in row.steps)
