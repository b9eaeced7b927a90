"""The in-process engine, on a real model."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from crewrt.errors import ContextOverflowError, DefinitionError, InputError, ModelTimeoutError
from crewrt.llm import LLM, Request
from crewrt.messages import ToolSpec
from tests.llm.provider import streamed

pytest.importorskip("mistralrs", reason="the `local` extra is not installed")
hub = pytest.importorskip("huggingface_hub", reason="the `local` extra is not installed")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STORY = [{"role": "user", "content": "Write a very long story."}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The model in a folder of its own, with a chat template that shows tools, which its own does not."""
    try:
        source = Path(hub.snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    except (OSError, ValueError) as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {type(error).__name__}")
    folder = tmp_path_factory.mktemp("model")
    for name in ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).symlink_to(source / name)
    config = json.loads((source / "tokenizer_config.json").read_text())
    config["chat_template"] = "{% for it in tools or [] %}{{ it | tojson }}{% endfor %}" + config["chat_template"]
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def model(folder):
    return lambda **options: LLM(f"local/{folder}", **{"temperature": 0, "max_tokens": 12, **options})


async def test_concurrent_requests_stream_their_own_answers_with_usage(model):
    capitals = {"France": "Paris", "Japan": "Tokyo"}
    asks = [[{"role": "user", "content": f"What is the capital of {it}?"}] for it in capitals]
    results = await asyncio.gather(*(streamed(model(), it) for it in asks))
    for city, (reply, deltas) in zip(capitals.values(), results, strict=True):
        assert city in reply.text == "".join(deltas)
        assert reply.usage.prompt_tokens > reply.usage.completion_tokens >= len(deltas) > 2
        assert reply.provider == "local"


async def test_a_schema_is_enforced(model):
    class Town(BaseModel):
        name: str = Field(max_length=10)
        tags: set[bool] = Field(max_length=1)

    reply = await model(max_tokens=60).acomplete("Name a town.", response_format=Town)
    assert Town.model_validate_json(reply.text).name


async def test_tool_calls_are_read_and_shown_again(model):
    tools = [ToolSpec("add", "Add", {"type": "object", "properties": {"a": {"type": "integer"}}})]
    forced = r'\{"name": "add", "arguments": \{"a": 1\}\}'  # a model this small would not choose to
    reply = await model(max_tokens=60, grammar_type="regex", grammar=forced).acomplete("Add.", tools=tools)
    [call] = reply.tool_calls
    assert (call.name, call.arguments, reply.finish_reason) == ("add", {"a": 1}, "tool_calls")
    result = {"role": "tool", "tool_call_id": call.id, "name": "add", "content": "1"}
    histories = [[*STORY, turn, result] for turn in (reply.message(), {"role": "assistant", "content": ""})]
    shown, bare = [await model(max_tokens=1).acomplete(it) for it in histories]
    assert shown.usage.prompt_tokens > bare.usage.prompt_tokens + 10


async def test_tools_go_in_the_prompt_if_the_template_has_none(folder):
    parameters = {"type": "object", "properties": {"a": {"enum": [1]}}, "required": ["a"]}
    call = {"id": "1", "function": {"name": "add", "arguments": '{"a": 1}'}}
    shown = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "Again."}]
    llm = LLM(f"local/{MODEL}", temperature=0, max_tokens=40, repetition_penalty=1.0)
    reply = await llm.acomplete([*STORY, *shown, *shown], tools=[ToolSpec("add", "Add", parameters)])
    assert [(it.name, it.arguments) for it in reply.tool_calls] == [("add", {"a": 1})]


async def test_the_engine_answers_again_after_a_cancellation(model):
    started = asyncio.Event()

    async def note(batch):
        started.set()

    endless = model(max_tokens=8000, ignore_eos=True)
    task = asyncio.create_task(endless.send(Request(STORY, on_delta=note)))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    reply = await model(max_tokens=2).acomplete(STORY)
    assert (reply.finish_reason, reply.capped) == ("length", True)


async def test_failures_are_typed(model, tmp_path):
    with pytest.raises(ContextOverflowError):
        await model().acomplete("word " * 9000)
    with pytest.raises(ModelTimeoutError):
        await model(max_tokens=8000, timeout=0.01).acomplete(STORY)
    with pytest.raises(InputError, match="only text"):
        await model().acomplete([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:"}}]}])
    with pytest.raises(DefinitionError, match="logit"):
        await model(logit=1).acomplete(STORY)
    with pytest.raises(DefinitionError, match="no safetensors"):
        await LLM(f"local/{tmp_path}").acomplete(STORY)
    with pytest.raises(DefinitionError, match="is no folder"):
        await LLM(f"local/{tmp_path}/missing").acomplete(STORY)


def test_a_process_that_ends_in_mid_answer_is_silent(folder):
    script = f"""
import asyncio
from crewrt.llm import LLM, Request

async def main():
    async def stop(batch):
        asyncio.get_running_loop().call_later(0.005, task.cancel)

    task = asyncio.create_task(LLM("local/{MODEL}").send(Request({STORY}, on_delta=stop)))
    await asyncio.wait([task])
    assert task.cancelled()

asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
