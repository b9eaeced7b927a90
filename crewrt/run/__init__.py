"""A run as a tree of recorded steps. Nothing here knows what a crew, a task or an agent is."""
