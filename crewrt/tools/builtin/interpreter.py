"""Running a model's Python in Monty: an interpreter in a process of its own, which is given nothing of the host."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import anyio
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from crewrt.concurrency import in_thread
from crewrt.errors import DefinitionError, ToolError
from crewrt.tools.base import BaseTool

_MODULES = (
    "asyncio, base64, bisect, collections, copy, csv, dataclasses, datetime, decimal, functools, hashlib, itertools, "
    "json, math, random, re, statistics, time, typing, unicodedata"
)
_SHOWN_CHARS = 20_000
_LARGEST_VALUE = 200_000  # characters and items
_MOST_PRINTED = 10 * 2**20
_GRACE_SECONDS = 2  # for the sandbox to report its own time limit, with the line that it had reached


class _Code(BaseModel):
    code: str = Field(min_length=1)
    libraries_used: list[str] | str | None = Field(default=None, description="Not needed: nothing is installed")


class CodeInterpreterTool(BaseTool):
    """Runs a subset of Python with no files, network or environment. Nothing outlasts a call, so it is idempotent."""

    name: str = "Code Interpreter"
    description: str = (
        "Run Python in a sandbox, and get what it prints and the value of its last line. Each call starts afresh. "
        "There are no files, network, input() or installed packages, and no yield, del, method decorators or "
        f"subclasses of built-in types. The only modules are: {_MODULES}."
    )
    args_schema: type[BaseModel] | None = _Code
    idempotent: bool = True
    timeout: PositiveFloat = Field(default=30, description="Seconds for one call.")
    max_memory: PositiveInt = Field(default=256 * 2**20, description="The most bytes that the code's data may take.")

    # These choose among CrewAI's ways to run code. Here there is only the sandbox.
    _ignored = BaseTool._ignored | {"unsafe_mode", "default_image_tag", "user_dockerfile_path", "user_docker_base_url"}

    def __init__(self, **given: Any) -> None:
        require_sandbox()
        super().__init__(**given)

    async def _arun(self, code: str, libraries_used: list[str] | str | None = None) -> str:
        await in_thread(import_module, "pydantic_monty")
        import pydantic_monty as monty

        printed = monty.CollectString(_MOST_PRINTED)
        limits = monty.ResourceLimits(
            max_feed_duration_secs=self.timeout, max_total_sleep_secs=self.timeout, max_memory=self.max_memory
        )
        try:
            # A process for each call, so that none sees what another left, and a cancelled one is simply ended.
            with anyio.fail_after(self.timeout + _GRACE_SECONDS):
                pool = await in_thread(monty.AsyncMonty)
                async with pool, pool.checkout(limits=limits) as session:
                    value = await session.feed_run(code, print_callback=printed)
                    if value is None and not printed.output:
                        with suppress(monty.MontyRuntimeError):  # prompts for CrewAI ask for the answer there
                            value = await session.feed_run("result")
        except TimeoutError:
            failure = f"TimeoutError: the code did not end within {self.timeout:g} s."
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            failure = error.display()
        except monty.MontyError as error:
            failure = f"The sandbox stopped: {error}"
        else:
            shown = printed.output + await in_thread(_shown, value)
            return _shortened(shown) or "The code ran, and printed nothing."
        raise ToolError(_shortened(printed.output + failure))


@cache
def require_sandbox() -> None:
    if find_spec("pydantic_monty") is None:
        raise DefinitionError("Running code needs crewrt's `sandbox` extra: pip install pydantic-monty.")


def _shown(value: object) -> str:
    if value is None:
        return ""
    if _is_small(value):
        with suppress(ValueError, RecursionError):  # a number with thousands of digits, or lists within lists
            return repr(value)
    return "[The last line's value is too large to show. Print a part of it.]"


def _is_small(value: object) -> bool:
    """Its text is made outside the sandbox's limits, and one list many times over takes little room until then."""
    room, waiting = _LARGEST_VALUE, [value]
    while waiting and room > 0:
        item = waiting.pop()
        item = getattr(item, "attributes", item)  # an instance of one of the code's own classes
        if isinstance(item, range):  # its text is short, whatever its length
            continue
        if isinstance(item, int):
            room -= item.bit_length() // 3
        elif isinstance(item, Collection):
            room -= len(item)
            if room > 0 and isinstance(item, Mapping):
                waiting += [*item, *item.values()]
            elif room > 0 and not isinstance(item, str | bytes):
                waiting += item
    return room > 0


def _shortened(text: str) -> str:
    """Both ends are kept, since the answer or the error comes last."""
    text, half = text.rstrip(), _SHOWN_CHARS // 2
    if len(text) <= _SHOWN_CHARS:
        return text
    return f"{text[:half]}\n[{len(text) - _SHOWN_CHARS:,} characters are left out.]\n{text[-half:]}"
