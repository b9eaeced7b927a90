"""One attempt at a request: offering tools in the form that the model takes, and putting its reply in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from crewrt.errors import DefinitionError, ModelError
from crewrt.llm.codecs.decoding import unique_id
from crewrt.llm.failures import Resend
from crewrt.llm.mending import mend
from crewrt.llm.request import Request
from crewrt.llm.tool_support import ToolsDropped, refuses_tools
from crewrt.messages import Reply
from crewrt.text import as_text

if TYPE_CHECKING:
    from crewrt.llm.base import BaseLLM

_Reading = Callable[[Reply, Request, int | None], None]


async def attempt(llm: BaseLLM, request: Request, max_tokens: int | None) -> Reply:
    """Ask once, with the tools in whichever form this model takes them."""
    if not request.tools or llm.tool_calling == "native":
        return _tidy(llm, await llm.generate(request), request, max_tokens)
    if llm.tool_calling == "prompt":
        return await _attempt_prompted(llm, request, max_tokens)
    support = llm._tool_support()
    if not support.asked:
        shown = await llm._shows_tools()
        support.asked = True
        if support.native is None:
            support.native = shown
    if support.native is False:
        return await _attempt_prompted(llm, request, max_tokens)
    try:
        reply = _tidy(llm, await llm.generate(request), request, max_tokens)
    except ModelError as error:
        if not refuses_tools(error):
            raise
        support.native = False
        raise Resend(str(error)) from None
    if reply.tool_calls:
        support.native = True
    elif not (support.native or request.tools_off) and await llm._dropped_tools(request, reply):
        support.native = False
        raise ToolsDropped(reply)
    return reply


async def _attempt_prompted(llm: BaseLLM, request: Request, max_tokens: int | None) -> Reply:
    from crewrt.llm.prompted_tools import read_reply, with_tools_in_prompt

    reply = await llm.generate(with_tools_in_prompt(request))
    if isinstance(reply, Reply) and reply.tool_calls and llm.tool_calling == "auto":
        llm._tool_support().native = True  # it has tools of its own after all
    return _tidy(llm, reply, request, max_tokens, read_reply)


def _tidy(llm: BaseLLM, reply: Reply, request: Request, max_tokens: int | None, read: _Reading = mend) -> Reply:
    """Make `reply` keep the promises that the runtime relies on, whoever wrote `generate`."""
    if not isinstance(reply, Reply):
        raise DefinitionError(f"{type(llm).__name__}.generate must return a Reply, not {type(reply).__name__}.")
    reply.text = as_text(reply.text or "")
    read(reply, request, max_tokens)
    taken: set[str] = set()
    for call in reply.tool_calls:
        call.id, call.raw = unique_id(call.id, taken), as_text(call.raw)
    if not reply.model:
        reply.provider, reply.model = llm._identity()
    reply.capped = bool(max_tokens)
    return reply
