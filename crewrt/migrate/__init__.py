"""Moving a CrewAI project to crewrt, in place."""

from crewrt.migrate.folder import migrate
from crewrt.migrate.report import Finding, Report

__all__ = ["Finding", "Report", "migrate"]
