"""The tools that come with crewrt. Import them from `crewrt.tools`."""
