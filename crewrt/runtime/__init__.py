"""The stages of a crew, of a task and of an agent. Each imports only from those after it."""
