"""The table of `crewrt show`: a run's tasks or steps, with what each started indented beneath it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from crewrt.cli.records import table
from crewrt.cli.step_text import left_out, outcome, title, worth_listing
from crewrt.figures import brief, dollars, duration
from crewrt.report import ChildRun, RunReport, Spend, StepReport, TaskReport

Row = tuple[str, ...]

_COLUMNS = ("STATUS", "AGENT", "TIME", "ATTEMPTS", "TOKENS", "COST", "OUTCOME")


class RunTable:
    def __init__(self, report: RunReport) -> None:
        self.report = report
        self.step_ids = {step.id for step, _ in report.all_steps}

    def text(self) -> str:
        heads = ("STEP" if self.report.kind == "flow" else "TASK", *_COLUMNS)
        rows = [heads, *((*row, *[""] * (len(heads) - len(row))) for row in self._rows(self.report, ""))]
        return table(rows if self.step_ids else [row[:-1] for row in rows])

    def _rows(self, report: RunReport, indent: str) -> Iterator[Row]:
        """A task's or a step's figures include those of the crews beneath it."""
        if report.kind == "flow":
            yield from self._flow_rows(report, indent)
            return
        for task in report.tasks:
            yield _task_row(task, indent)
            for child in task.children:
                yield from self._child_rows(child, indent + "  ")
        for child in report.children:
            yield from self._child_rows(child, indent)

    def _flow_rows(self, report: RunReport, indent: str) -> Iterator[Row]:
        listed = {report.steps[index].id for index in worth_listing(report.steps)}
        inside: defaultdict[str | None, list[StepReport | ChildRun]] = defaultdict(list)
        for step in report.steps:
            inside[step.parent if step.parent in self.step_ids else None].append(step)
            if step.id in listed and step.parent:
                listed.add(step.parent)
        for child in report.children:
            inside[child.step if child.step in self.step_ids else None].append(child)

        def rows(parent: str | None, indent: str) -> Iterator[Row]:
            parts = sorted(inside[parent], key=lambda part: part.start)
            for is_listed, group in groupby(parts, lambda part: isinstance(part, ChildRun) or part.id in listed):
                if not is_listed:
                    yield f"{indent}...", *[""] * 6, left_out([part for part in group if isinstance(part, StepReport)])
                    continue
                for part in group:
                    if isinstance(part, ChildRun):
                        yield from self._child_rows(part, indent)
                    else:
                        yield self._step_row(part, indent)
                        yield from rows(part.id, indent + "  ")

        yield from rows(None, indent)

    def _step_row(self, step: StepReport, indent: str) -> Row:
        took = duration(step.end - step.start) if step.end and step.status != "paused" else ""
        used = _used(step.spend) if step.aids or step.children else ("", "")
        name = f"{indent}{step.number}. {title(step)}"
        return name, step.status, "", took, str(step.tries), *used, outcome(step)

    def _child_rows(self, child: ChildRun, indent: str) -> Iterator[Row]:
        name = indent + brief(child.name, 60)
        if child.started_by != "step":
            name += f" (in a {child.started_by})"
        if child.report:
            yield (
                name,
                child.report.status,
                "",
                "",
                "",
                *_used(child.report.spend),
                brief(child.report.result or "", 60),
            )
            yield from self._rows(child.report, indent + "  ")
        if child.run_id:
            yield name, f"run {child.run_id}", "", "", "", *_used(child.spent_apart)


def _used(spend: Spend) -> tuple[str, str]:
    return f"{spend.usage.total_tokens:,}", dollars(spend.cost).removeprefix("cost ")


def _task_row(task: TaskReport, indent: str) -> Row:
    took = duration(task.end - task.start) if task.start and task.end else ""
    used = (str(len(task.attempts)), *_used(task.spend)) if task.calls else ()
    return indent + brief(task.id, 200), task.status, brief(task.agent, 30), took, *used
