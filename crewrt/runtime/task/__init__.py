"""One task, from its prompt to its accepted output. Start at attempts.py."""
