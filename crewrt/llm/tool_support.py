"""Finding out that a model is not shown the tools that it is sent."""

from __future__ import annotations

import dis
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from crewrt.errors import ModelError
from crewrt.llm.failures import Resend
from crewrt.llm.history import text_of
from crewrt.llm.http import peek
from crewrt.llm.plain import tool_dicts
from crewrt.llm.providers import OPENAI_MODEL, Route
from crewrt.llm.request import Request
from crewrt.messages import Reply, UsageMetrics

if TYPE_CHECKING:
    import httpx

_TOOLS = r"[`'\"]?\b(?:tools|tool[ _-]?(?:use|calls?|calling|choice)|function[ _-]?call(?:s|ing)?|functions)\b[`'\"]?"
_REFUSALS = (
    rf"(?:not|n't) (?:currently |yet )?support (?:native |the |parameters?:? \[?)*{_TOOLS}(?! (?:in|with|when)\b)",
    rf"{_TOOLS}(?: param\w*| field| feature)? (?:is |are )?(?:currently )?"
    r"(?:not (?:currently |yet )?(?:supported|enabled|available|allowed)|unsupported)"
    r"(?! (?:in|with|when|for) (?!(?:this|the|that|your) (?:\w+ )?model|models?\b|\S+$))",
    rf"(?:unsupported|unknown|unrecognized|unexpected) (?:\w+ ){{0,2}}(?:param|field|argument|propert)[\w ]*:? {_TOOLS}"
    r"(?![\[.]\w)",
    r"no endpoints found that support tool use",  # OpenRouter
    r"--enable-auto-tool-choice|--tool-call-parser|only named tools are supported",  # vLLM
    r"extra_forbidden.{0,30}body\W+tools['\"][)\]]",  # an older vLLM, and other servers built on pydantic
    r"tools param requires --jinja",  # llama.cpp
)
_HAS_TOOLS = rf"(?:.*[/.])?(?:{OPENAI_MODEL}|claude|gemini)"
_SELF_HOSTED = ("openai", "hosted_vllm", "lm_studio", "anthropic")
_PIECE = r"[^\w\s]?\w+|[^\w\s]+"
_CHARS_PER_TOOL_TOKEN = 6  # JSON takes a token for about 3 characters, so this allows for a terse template


@dataclass(slots=True)
class ToolSupport:
    """What is known of one model."""

    native: bool | None = None
    """Whether it is shown `tools`. None until there is evidence."""
    asked: bool = False
    """Whether its server, template or class has been consulted."""


class ToolsDropped(Resend):
    """The server seems to have given the reply `guess` without showing the model its tools."""

    def __init__(self, guess: Reply) -> None:
        super().__init__(f"{guess.model} was not shown its tools, so its answer was a guess.")
        self.guess = guess


def settle(guess: Reply, second: Reply, support: ToolSupport) -> Reply:
    """The reply that stands once the tools have been put in the prompt, with what both cost."""
    first_usage, second_usage = guess.usage or UsageMetrics(), second.usage or UsageMetrics()
    chosen = second
    if first_usage.prompt_tokens == second_usage.prompt_tokens:  # a placeholder, which showed nothing after all
        chosen, support.native = guess, True
    chosen.usage = UsageMetrics.total([first_usage, second_usage])
    return chosen


_known: dict[str, ToolSupport] = {}


def at(place: Route | str) -> ToolSupport:
    """What this process knows of the model at the end of a route, or of a local one."""
    key = place if isinstance(place, str) else f"{place.base.netloc}{place.base.path} {place.model}"
    return _known.setdefault(key, ToolSupport())


async def ask_server(route: Route, client: httpx.AsyncClient | None) -> bool | None:
    """Whether the model is shown tools, if its server may be llama.cpp and says so."""
    if not _may_drop(route) or re.match(_HAS_TOOLS, route.model):
        return None
    return await _ask_llama_cpp(route, client)


async def were_dropped(route: Route, client: httpx.AsyncClient | None, request: Request, reply: Reply) -> bool:
    """Whether the count of a reply's prompt tokens shows that the model never saw the tools."""
    if not (_may_drop(route) and _too_few_tokens(request, reply)):
        return False
    if re.match(_HAS_TOOLS, route.model):
        # Either a gateway counts badly, or this is llama.cpp, which answers to any name.
        is_shown = at(route).native = await _ask_llama_cpp(route, client) is not False
        return not is_shown
    return True


def _may_drop(route: Route) -> bool:
    """Hosted services and Ollama refuse instead."""
    return not route.official and route.provider in _SELF_HOSTED


async def _ask_llama_cpp(route: Route, client: httpx.AsyncClient | None) -> bool | None:
    base = route.base
    url = f"{base.scheme}://{base.netloc}{base.path.removesuffix('/v1')}/props?model={quote(route.model, safe='')}"
    endpoint = await route.signed("props")
    match await peek(url, endpoint.headers, client):
        case {"chat_template_tool_use": str()}:
            return True
        case {"chat_template_caps": {"supports_tools": bool(supported)}}:
            return supported
        case {"chat_template": str(template)} if template:
            return "tools" in template
    return None


def refuses_tools(error: ModelError) -> bool:
    """Whether `error` says that the model takes no tools at all, as opposed to finding fault with one of them."""
    if type(error) is not ModelError or error.status in (401, 403, 429):
        return False
    return any(re.search(pattern, str(error), re.IGNORECASE) for pattern in _REFUSALS)


def _too_few_tokens(request: Request, reply: Reply) -> bool:
    """Whether the server counted enough tokens for the messages, but too few for them and the tools.

    A word or a run of punctuation takes a token or more. A count below that is not of the whole prompt.
    """
    if reply.usage is None:
        return False
    least = sum(len(re.findall(_PIECE, text_of(message))) for message in request.messages)
    tools = len(str(tool_dicts(request.tools))) // _CHARS_PER_TOOL_TOKEN
    return least <= reply.usage.prompt_tokens < least + tools


def reads_tools(method: Callable[..., Any]) -> bool:
    """Whether a CrewAI-style `call` ever looks at its tools. Most take the argument only because CrewAI passes it."""
    parameters = inspect.signature(method).parameters
    names = [name for name, it in parameters.items() if name == "tools" or it.kind is it.VAR_KEYWORD]
    if not names:
        return False
    code = getattr(method, "__code__", None)
    if code is None or hasattr(method, "__wrapped__"):
        return True  # a decorator may read them
    return not _names_read(code).isdisjoint([names[0], "locals"])


def ignores_tools(generate: Callable[..., Any]) -> bool:
    """Whether a `generate` plainly passes on a request's messages, and knows nothing of tools."""
    code = getattr(generate, "__code__", None)
    if code is None or hasattr(generate, "__wrapped__"):
        return False
    return _ignores_tools(code)


@lru_cache(maxsize=256)
def _ignores_tools(code: CodeType) -> bool:
    if code.co_argcount != 2 or "messages" not in code.co_names or _mentions_tools(code):
        return False
    request = code.co_varnames[1]
    if request in code.co_cellvars:
        return False
    # Whatever is handed the whole request may read its tools.
    for instruction, following in pairwise(dis.get_instructions(code)):
        loaded = _operands(instruction) if "LOAD_FAST" in instruction.opname else ()
        if request in loaded and (loaded[-1] != request or following.opname not in ("LOAD_ATTR", "LOAD_METHOD")):
            return False
    return True


def _mentions_tools(code: CodeType) -> bool:
    if any(_mentions_tools(inner) for inner in code.co_consts if isinstance(inner, CodeType)):
        return True
    words = [*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str | tuple))]
    return any(re.search(r"(?i)'(?:tools?|tools_off|tool_?calls?)'", repr(word)) for word in words)


def _operands(instruction: dis.Instruction) -> tuple[str, ...]:
    """From Python 3.13, one instruction may load two names."""
    return instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)


@lru_cache(maxsize=256)
def _names_read(code: CodeType) -> frozenset[str]:
    names = set(code.co_cellvars)
    for instruction in dis.get_instructions(code):
        if "LOAD_FAST" in instruction.opname or instruction.opname == "LOAD_GLOBAL":
            names.update(_operands(instruction))
    return frozenset(names)
