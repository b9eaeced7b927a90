"""One agent's conversation with its model and tools. Start at turn_loop.py."""
