"""Models: `LLM` for the supported providers, and `BaseLLM` for plugging in your own."""

from crewrt.llm.base import BaseLLM, ModelSetting
from crewrt.llm.limits import RateLimit
from crewrt.llm.llm import LLM
from crewrt.llm.request import Request
from crewrt.llm.resolve import resolve_llm

__all__ = ["LLM", "BaseLLM", "ModelSetting", "RateLimit", "Request", "resolve_llm"]
