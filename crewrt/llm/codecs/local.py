"""Models that run in this process, on mistral.rs."""

from __future__ import annotations

import atexit
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from pydantic import BaseModel

from crewrt.concurrency import in_thread
from crewrt.errors import ContextOverflowError, DefinitionError, InputError, ModelError, ModelTimeoutError
from crewrt.llm.codecs import schemas
from crewrt.llm.codecs.base import given
from crewrt.llm.codecs.decoding import ReplyReader, count_usage
from crewrt.llm.history import arguments_of, parts_of, text_of
from crewrt.llm.limits import Slots
from crewrt.llm.plain import tool_dicts
from crewrt.llm.request import Request
from crewrt.messages import Message, Reply
from crewrt.text import as_text

if TYPE_CHECKING:
    from crewrt.llm.llm import LLM

# Left to itself the engine samples from the whole vocabulary, and with no penalty small models go round in circles.
_SAMPLING = {"temperature": 0.3, "top_p": 0.9, "top_k": 40, "repetition_penalty": 1.15, "max_tokens": 2048}
_FILES = ["*.json", "*.jinja", "*.model", "*.txt", "model*.safetensors"]
_WIDEN_BELOW = 4 * 2**30  # 32-bit weights are faster on a CPU, and take twice the memory

_runners: dict[str, Any] = {}
_loading = threading.Lock()
_submitting = threading.Lock()  # a runner takes one request at a time, and then works on many at once
_slots = Slots(8)  # each request that the engine holds takes a thread, and memory for its attention cache
_loaded_by: int | None = None
_inside = threading.Condition()
_threads_inside: set[int] = set()
_exiting = False


async def generate(llm: LLM, model: str, request: Request, schema: type[BaseModel] | None) -> Reply:
    if _loaded_by not in (None, os.getpid()):
        raise DefinitionError('A "local/" model\'s engine does not survive a fork. Start the process with "spawn".')
    options = _SAMPLING | given(
        messages=[_message(message) for message in request.messages],
        temperature=llm.temperature,
        top_p=llm.top_p,
        max_tokens=request.max_tokens or llm.max_tokens,
        stop_seqs=llm.stop or None,
        reasoning_effort=llm.reasoning_effort,
    )
    if request.tools and not request.tools_off:
        options["tool_schemas"] = [json.dumps(tool) for tool in tool_dicts(request.tools)]
    if schema:
        options |= {"grammar_type": "json_schema", "grammar": json.dumps(schemas.for_local(schema))}
    job = _Job(model, options | llm.params)
    reader = ReplyReader()
    left = llm.timeout or inf
    await _slots.acquire()
    try:
        if model not in _runners:
            await in_thread(_load, model)
        while reader.finish_reason is None:
            with anyio.move_on_after(left) as scope:
                _read(await in_thread(job.step), reader)
            if scope.cancelled_caught:
                raise ModelTimeoutError(f"{model} gave no whole reply in {llm.timeout:g} s. Raise timeout.")
            left = scope.deadline - anyio.current_time()
            if (deltas := reader.drain()) and request.on_delta:
                await request.on_delta(deltas)
    finally:
        job.stop()
        _slots.release()
    reply = reader.result()
    if (deltas := reader.drain()) and request.on_delta:
        await request.on_delta(deltas)
    return reply


def _message(message: Message) -> Message:
    if not all("text" in part for part in parts_of(message)):
        raise InputError('A "local/" model reads only text. Use another model for images and files.')
    # The engine hands a chat template only roles and text, so past calls are written in the commonest template's form.
    calls = [{"name": it["function"]["name"], "arguments": arguments_of(it)} for it in message.get("tool_calls") or ()]
    pieces = [text_of(message), *(f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls)]
    return {"role": message["role"], "content": as_text("\n".join(filter(None, pieces)))}


def _read(chunk: Any, reader: ReplyReader) -> None:
    choice = chunk.choices[0]
    if choice.delta.content:
        reader.add_text(choice.delta.content)
    for call in choice.delta.tool_calls or ():
        reader.add_arguments(reader.open_call(call.id, call.function.name), call.function.arguments)
    if chunk.usage:
        reader.usage = count_usage(chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
    if choice.finish_reason in ("error", "canceled"):
        raise ModelError(f"The local engine stopped with the reason {choice.finish_reason!r}.")
    if choice.finish_reason:
        reader.finish_reason = "length" if choice.finish_reason == "length" else "stop"


@contextmanager
def _in_engine() -> Iterator[None]:
    with _inside:
        if _exiting:
            raise ModelError("The local engine has stopped, since Python is exiting.")
        _threads_inside.add(threading.get_ident())
    try:
        yield
    finally:
        with _inside:
            _threads_inside.discard(threading.get_ident())
            _inside.notify_all()


@atexit.register
def _wait_for_engine() -> None:
    """A thread that comes back from the engine while Python is shutting down aborts the process."""
    global _exiting
    if _loaded_by == os.getpid():
        with _inside:
            _exiting = True
            _inside.wait_for(lambda: not _threads_inside)


class _Job:
    """One request in the engine, which works on it for as long as something holds its iterator."""

    def __init__(self, model: str, options: dict[str, Any]) -> None:
        self.model, self.options = model, options
        self.chunks: list[Any] = []

    def stop(self) -> None:
        self.chunks = []

    @_in_engine()
    def step(self) -> Any:
        """Block until the next chunk."""
        from mistralrs import ChatCompletionRequest, ToolChoice

        chunks = self.chunks  # which `stop` may replace meanwhile, so that it goes when this returns
        try:
            if not chunks:
                choice = ToolChoice.Auto if "tool_schemas" in self.options else None
                asked = ChatCompletionRequest(model="default", stream=True, tool_choice=choice, **self.options)
                with _submitting:
                    chunks.append(_runners[self.model].send_chat_completion_request(asked))
            return next(chunks[0])
        except TypeError as error:
            raise DefinitionError(f"{self.model} cannot take these parameters: {error}.") from None
        except (ValueError, RuntimeError, StopIteration) as error:
            if "sequence length is greater" in str(error):
                raise ContextOverflowError(f"{self.model} failed: {str(error).partition(',')[0]} tokens.") from None
            raise ModelError(f"{self.model} failed: {str(error) or 'the engine stopped'}") from None


def _load(model: str) -> None:
    global _loaded_by
    with _loading:
        if model in _runners:
            return
        folder = _find(model)
        # The engine logs to stdout, and reads this variable once, as it starts.
        quiet = "RUST_LOG" not in os.environ
        os.environ.setdefault("RUST_LOG", "off")
        try:
            from mistralrs import ModelDType, Runner, Which

            small = sum(file.stat().st_size for file in folder.glob("*.safetensors")) < _WIDEN_BELOW
            which = Which.Plain(model_id=str(folder), dtype=ModelDType.F32 if small else ModelDType.Auto)
            _loaded_by = os.getpid()
            with _in_engine():
                _runners[model] = Runner(which, token_source="none")  # type: ignore[arg-type]
        except (ValueError, RuntimeError) as error:
            raise DefinitionError(f"The model in {folder} cannot be loaded: {error}") from None
        finally:
            if quiet:
                del os.environ["RUST_LOG"]


def shows_tools(model: str) -> bool:
    """Whether the model's chat template has a place for tools. The engine drops them without a word if not."""
    folder = _find(model)
    for name in ("chat_template.jinja", "chat_template.json", "tokenizer_config.json"):
        if (folder / name).is_file():
            text = (folder / name).read_text(encoding="utf-8")
            template = str(json.loads(text).get("chat_template", "")) if name.endswith(".json") else text
            return "tools" in template
    return False


def _find(model: str) -> Path:
    """The folder that `model` is, or to which it is downloaded."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        try:
            with disable_progress_bars():
                folder = Path(snapshot_download(model, allow_patterns=_FILES))
        except Exception as error:  # the hub's errors have no common root
            reason = str(error).strip().partition("\n")[0]
            raise DefinitionError(f"{model!r} is no folder, and cannot be got from Hugging Face: {reason}") from None
    if not ((folder / "config.json").is_file() and any(folder.glob("*.safetensors"))):
        raise DefinitionError(f"{model!r} has no config.json or no safetensors weights. Name a model that has both.")
    return folder.resolve()
