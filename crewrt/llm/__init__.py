"""Models: the definitions that users write, and the one path by which a request reaches a provider."""

from crewrt.llm.base import BaseLLM, ModelSetting
from crewrt.llm.limits import RateLimit
from crewrt.llm.llm import LLM
from crewrt.llm.request import Request
from crewrt.llm.resolve import resolve_llm

__all__ = ["LLM", "BaseLLM", "ModelSetting", "RateLimit", "Request", "resolve_llm"]
