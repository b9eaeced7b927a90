"""What happened in a run, read back from its journal: as data, and as a page."""

from crewrt.report.call_model import Delegation, ModelCall, Setback, Spend, ToolUse
from crewrt.report.model import (
    Attempt,
    ChildRun,
    Failure,
    Kickoff,
    RunReport,
    StepReport,
    TaskReport,
    Verdict,
    Wait,
)
from crewrt.report.page import render_html
from crewrt.report.reading import read_run

__all__ = [
    "Attempt",
    "ChildRun",
    "Delegation",
    "Failure",
    "Kickoff",
    "ModelCall",
    "RunReport",
    "Setback",
    "Spend",
    "StepReport",
    "TaskReport",
    "ToolUse",
    "Verdict",
    "Wait",
    "read_run",
    "render_html",
]
