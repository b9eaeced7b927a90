"""Stand-ins for testing a crew with no key and no network."""

from crewrt.testing.scripted import ScriptedLLM, prompt_of, tool_call, tool_calls

__all__ = ["ScriptedLLM", "prompt_of", "tool_call", "tool_calls"]
