"""What happened in a run, read back from its journal: as data, and as a page."""

from crewrt.report.model import (
    Attempt,
    Delegation,
    Failure,
    ModelCall,
    RunReport,
    Spend,
    TaskReport,
    ToolUse,
    Verdict,
    Wait,
)
from crewrt.report.page import render_html
from crewrt.report.reading import read_run

__all__ = [
    "Attempt",
    "Delegation",
    "Failure",
    "ModelCall",
    "RunReport",
    "Spend",
    "TaskReport",
    "ToolUse",
    "Verdict",
    "Wait",
    "read_run",
    "render_html",
]
