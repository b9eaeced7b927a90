"""CrewAI's Flow classes. Each call of a method is a step. Start at base.py, then body.py."""
