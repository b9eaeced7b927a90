"""Finding recorded runs, and adding up what they spent."""

from crewrt.runs.filters import Filters
from crewrt.runs.finding import FoundRun, Page, Total, find_runs, spending

__all__ = ["Filters", "FoundRun", "Page", "Total", "find_runs", "spending"]
