"""A model for tests, which says what it is told to."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import Annotated, Any, TypeAlias

import anyio
from pydantic import BaseModel, Field, GetPydanticSchema
from pydantic_core import core_schema, to_json

from crewrt.concurrency import call
from crewrt.errors import DefinitionError
from crewrt.llm import BaseLLM, Request
from crewrt.messages import CHARS_PER_TOKEN, Delta, Reply, ToolCall, ToolCallChunk, UsageMetrics, text_size

Script: TypeAlias = (
    str | BaseModel | Reply | BaseException | Sequence[Any] | Mapping[str, Any] | Callable[[Request], Any]
)
"""What a `ScriptedLLM` answers from. A list or a dict holds more scripts, and a function returns one."""

# Validation would copy a script, which a test may go on changing after the model is made.
_AS_GIVEN = GetPydanticSchema(lambda _type, _handler: core_schema.any_schema())


def tool_calls(*calls: tuple[str, Any], text: str = "") -> Reply:
    """A reply that calls tools.

    Args:
        *calls: Each call as (name, arguments). Arguments that are text are sent as they are, others as JSON.
        text: What the model says along with the calls.
    """
    made = [ToolCall("", name, given if isinstance(given, str) else to_json(given).decode()) for name, given in calls]
    return Reply(text, made, finish_reason="tool_calls")


def tool_call(name: str, /, **arguments: Any) -> Reply:
    """A reply that calls one tool.

    Args:
        name: The tool's name, as the model sees it.
        **arguments: The tool's arguments.
    """
    return tool_calls((name, arguments))


def prompt_of(request: Request) -> str:
    """All the text in a request.

    Args:
        request: A request, such as the one that a script's function gets.
    """
    contents = (message["content"] or "" for message in request.messages)
    return "\n".join(c if isinstance(c, str) else "".join(part.get("text", "") for part in c) for c in contents)


class ScriptedLLM(BaseLLM):
    """Answers from `script`, and keeps what it was asked in `requests`. A script is any of:

    - text, a pydantic model (sent as JSON), a `Reply` such as `tool_call(...)`, or an exception to raise;
    - a list of scripts, used in turn; the last one repeats;
    - a dict of scripts, chosen by the key that comes first in the prompt;
    - a function of the request, sync or async, that returns a script.
    """

    script: Annotated[Script, _AS_GIVEN] = Field(description="What the model answers.")
    requests: list[Annotated[Request, _AS_GIVEN]] = Field(
        default_factory=list, description="Every request so far, oldest first."
    )
    turns: dict[tuple[Any, ...], Annotated[Iterator[int], _AS_GIVEN]] = Field(
        default_factory=dict,
        description="A count of the turns taken in each list of the script, by the list's place in it.",
    )

    def __init__(self, script: Script = "Done.", **given: Any) -> None:
        super().__init__(**{"model": "scripted", "script": script, **given})

    @property
    def prompts(self) -> list[str]:
        """The text of each request so far."""
        return [prompt_of(request) for request in self.requests]

    async def generate(self, request: Request) -> Reply:
        """Give the script's next answer.

        Args:
            request: What is asked. It is added to `requests`.
        """
        self.requests.append(request)
        number = len(self.requests)
        await anyio.lowlevel.checkpoint()
        said = await self._choose(self.script, request, ())
        calls = [ToolCall(c.id or f"call_{number}_{i}", c.name, c.raw) for i, c in enumerate(said.tool_calls)]
        reply = Reply(said.text, calls, said.usage, said.finish_reason, said.state)
        if reply.usage is None:
            asked, wrote = (text_size(part) // CHARS_PER_TOKEN + 1 for part in (request.messages, [reply.message()]))
            reply.usage = UsageMetrics(
                prompt_tokens=asked, completion_tokens=wrote, total_tokens=asked + wrote, successful_requests=1
            )
        if request.on_delta:
            deltas: list[Delta] = re.findall(r"\S+\s*|\s+", reply.text)
            deltas += [ToolCallChunk(index, c.id, c.name, c.raw) for index, c in enumerate(calls)]
            for delta in deltas:
                await request.on_delta([delta])
        return reply

    async def _choose(self, script: Any, request: Request, path: tuple[Any, ...]) -> Reply:
        if isinstance(script, Reply):
            return script
        if isinstance(script, BaseException):
            raise script
        if isinstance(script, str | BaseModel):
            return Reply(script if isinstance(script, str) else script.model_dump_json(by_alias=True))
        if isinstance(script, list | tuple) and script:
            turn = min(next(self.turns.setdefault(path, count())), len(script) - 1)
            return await self._choose(script[turn], request, (*path, turn))
        if isinstance(script, Mapping):
            prompt = prompt_of(request)
            if keys := [key for key in script if key in prompt]:
                key = min(keys, key=prompt.index)
                return await self._choose(script[key], request, (*path, key))
            raise DefinitionError(f"None of the script's keys ({', '.join(script)}) is in this prompt:\n{prompt}")
        if callable(script):
            return await self._choose(await call(script, request), request, (*path, None))
        raise DefinitionError(f"ScriptedLLM cannot answer with {script!r}. Give it text, a list, a dict or a function.")
