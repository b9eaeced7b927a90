"""LangChain's models. The common ones are read for their settings, and any other is called as it is."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field
from pydantic_core import to_json

from crewrt.errors import CrewError, DefinitionError, ModelError, describe
from crewrt.llm.base import BaseLLM
from crewrt.llm.plain import tool_dicts
from crewrt.llm.providers import PROVIDERS
from crewrt.llm.request import Request
from crewrt.messages import Reply, ToolCall, UsageMetrics

# A word in the name of a class, and its provider. ChatOpenAI comes last: others derive from it.
_CLASSES = {
    "azure": "azure",
    "vertex": "vertex_ai",
    "google": "gemini",
    "nvidia": "nvidia_nim",
    "together": "together_ai",
    "fireworks": "fireworks_ai",
    **{name: name for name in reversed(PROVIDERS)},
}
# Their classes hold clients, sign-ins or weights that no setting stands for.
_SELF_CONTAINED = ("", "bedrock", "huggingface", "vertex_ai")
# Each argument of `LLM`, and the attributes that may hold it. {0} is the provider.
_ATTRIBUTES = {
    "model": "deployment_name model_name model model_id",
    "api_key": "azure_ad_token_provider api_key {0}_api_key",
    "base_url": "azure_endpoint base_url api_base {0}_api_base {0}_api_url endpoint",
    "api_version": "openai_api_version api_version",
    "temperature": "temperature",
    "max_tokens": "max_tokens max_output_tokens num_predict",
    "top_p": "top_p",
    "seed": "seed",
    "stop": "stop stop_sequences",
    "timeout": "request_timeout default_request_timeout timeout",
    "reasoning_effort": "reasoning_effort",
    "headers": "default_headers",
}
_PASSED_ON = ("frequency_penalty", "presence_penalty", "top_k", "num_ctx", "repeat_penalty", "thinking")
_WORTH_RETRYING = (408, 409, 429, 500, 502, 503, 504, 529)
_CUT_OFF = ("length", "max_tokens")


def needs_calling(value: object) -> bool:
    """Whether this is a LangChain model whose settings alone would not give the same replies."""
    kinds = type(value).__mro__
    if not any(kind.__module__.startswith("langchain_core.") for kind in kinds) or not hasattr(value, "ainvoke"):
        return False
    writer = next((kind for kind in kinds if {"_generate", "_agenerate", "_call"} & vars(kind).keys()), None)
    is_stock = writer is not None and writer.__module__.startswith("langchain")
    return not is_stock or _provider(value) in _SELF_CONTAINED


def settings_of(value: object) -> dict[str, Any]:
    """The `LLM` arguments that another library's model object holds."""
    provider = _provider(value)
    # Other providers' classes derive from OpenAI's, and may hold its key as well as their own.
    prefix = {"": "openai", "azure": "openai", "gemini": "google"}.get(provider, provider.partition("_")[0])
    arguments: dict[str, Any] = {}
    for argument, names in _ATTRIBUTES.items():
        for name in names.format(prefix).split():
            found: Any = getattr(value, name, None)
            if hasattr(found, "get_secret_value"):
                found = found.get_secret_value()
            if _is_setting(argument, found):
                arguments[argument] = found
                break
    if "model" not in arguments:
        raise DefinitionError(
            f'A {type(value).__name__} cannot be used as a model. Pass a name such as "openai/gpt-6-luna", '
            "an LLM, or a subclass of BaseLLM."
        )
    if provider:
        name = arguments["model"].removeprefix(f"{provider}/").removeprefix("models/")
        arguments["model"] = f"{provider}/{name}"
    params = {name: found for name in _PASSED_ON if (found := getattr(value, name, None)) is not None}
    for name in ("model_kwargs", "extra_body"):
        if isinstance(more := getattr(value, name, None), Mapping):
            params |= more
    return arguments | {"params": params} if params else arguments


def _provider(value: object) -> str:
    classes = [kind.__name__.lower() for kind in type(value).__mro__]
    return next((_CLASSES[word] for name in classes for word in _CLASSES if word in name), "")


def _is_setting(argument: str, found: object) -> bool:
    if argument == "api_key" and callable(found):
        return True
    if isinstance(found, int | float):
        return argument not in ("max_tokens", "timeout") or found > 0  # -1 is Ollama's "no limit"
    if isinstance(found, list | dict):
        return argument in ("stop", "headers") and bool(found)
    return isinstance(found, str) and found != ""


class LangChainModel(BaseLLM):
    """A LangChain model, or a chain that ends in one, that makes its own requests."""

    runnable: Any = Field(exclude=True, description="What is invoked.")

    @classmethod
    def of(cls, runnable: object) -> Self:
        names = (getattr(runnable, name, None) for name in _ATTRIBUTES["model"].split())
        name = next((name for name in names if name and isinstance(name, str)), type(runnable).__name__)
        return cls(model=name, runnable=runnable)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return super().__deepcopy__({**(memo or {}), id(self.runnable): self.runnable})  # it may hold connections

    async def generate(self, request: Request) -> Reply:
        model = self.runnable
        if request.tools:
            options = {"tool_choice": "none"} if request.tools_off and _provider(model) != "bedrock" else {}
            model = model.bind_tools(tool_dicts(request.tools), **options)
        messages = [_plain(message) for message in request.messages]
        try:
            answer = await model.ainvoke(messages)
        except CrewError:
            raise
        except Exception as error:
            status = getattr(error, "status_code", None)
            raise ModelError(
                f"{self.model} failed: {describe(error)}", status=status, retryable=status in _WORTH_RETRYING
            ) from error
        return Reply(answer) if isinstance(answer, str) else _reply(answer)

    async def _shows_tools(self) -> bool:
        """Only a bare chat model takes them: binding tools to a wrapper would drop what the wrapper adds."""
        owner = next((kind for kind in type(self.runnable).__mro__ if "bind_tools" in vars(kind)), None)
        return owner is not None and owner.__name__ != "BaseChatModel"


def _plain(message: Mapping[str, Any]) -> dict[str, Any]:
    return {key: message[key] for key in ("role", "content", "tool_calls", "tool_call_id") if key in message}


def _reply(message: Any) -> Reply:
    parts = [message.content] if isinstance(message.content, str) else message.content
    reply = Reply("".join(part if isinstance(part, str) else part.get("text", "") for part in parts))
    for call in [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]:
        arguments = call["args"] if isinstance(call["args"], str) else to_json(call["args"] or {}).decode()
        reply.tool_calls.append(ToolCall(call["id"] or "", call["name"] or "", arguments))
    said = message.response_metadata
    reason = said.get("finish_reason") or said.get("stop_reason") or said.get("stopReason") or said.get("done_reason")
    if str(reason).lower() in _CUT_OFF:
        reply.finish_reason = "length"
    elif reply.tool_calls:
        reply.finish_reason = "tool_calls"
    if usage := getattr(message, "usage_metadata", None):
        reply.usage = UsageMetrics(
            prompt_tokens=usage["input_tokens"],
            completion_tokens=usage["output_tokens"],
            total_tokens=usage["total_tokens"],
            successful_requests=1,
        )
    return reply
