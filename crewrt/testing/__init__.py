"""Stand-ins for testing a crew with no key and no network."""

from crewrt.errors import TapeError
from crewrt.testing.block import recorded
from crewrt.testing.scripted import ScriptedLLM, prompt_of, tool_call, tool_calls

__all__ = ["ScriptedLLM", "TapeError", "prompt_of", "recorded", "tool_call", "tool_calls"]
