import asyncio
import gc

import anyio
import pytest
from pydantic import BaseModel

from crewrt import BaseLLM, Reply, StreamChunkType
from crewrt.errors import ModelError, StreamUnfinishedError
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.kit import Hold, recorder, reject


class Endless(BaseLLM):
    model: str = "endless"
    sent: int = 0

    async def generate(self, request):
        while True:
            self.sent += 1
            await request.on_delta(["word "])


async def test_chunks_name_their_source_and_arrive_before_the_run_ends(stage):
    stage.script.update(A="one two", B=(hold := Hold("three")))
    async with stage.crew("A", "B").astream(run_id="r") as stream:
        first = await anext(stream)
        with pytest.raises(StreamUnfinishedError):
            stream.result  # noqa: B018
        hold.release.set()
        rest = [chunk.content async for chunk in stream]
    assert (first.content, first.run_id, first.task_id, first.agent_role) == ("one ", "r", "A", "Worker A")
    assert (rest, stream.result.raw, stream.get_full_text()) == (["two", "three"], "three", "one twothree")
    assert stream.is_completed and not stream.is_cancelled


async def test_a_slow_reader_slows_the_run(stage):
    llm = Endless()
    async with stage.crew(stage.task("A", agent=stage.agent(llm=llm))).astream() as stream:
        await anext(stream)
        await anyio.wait_all_tasks_blocked()
        assert llm.sent < 40


@pytest.mark.parametrize("leave", ["break", "close", "drop"])
async def test_leaving_an_async_stream_cancels_the_run(stage, leave):
    ended = anyio.Event()

    async def listen(source, event):
        if getattr(event, "status", None) == "cancelled":
            ended.set()

    stream = await stage.crew(stage.task("A", agent=stage.agent(llm=Endless())), stream=True).akickoff(
        listeners=[listen]
    )
    if leave == "break":
        async for _ in stream:
            break
    else:
        await anext(stream)
        await stream.aclose() if leave == "close" else None
        del stream
        gc.collect()
    await asyncio.wait_for(ended.wait(), 20)


def test_breaking_out_of_a_sync_stream_cancels_the_run_before_going_on(stage):
    events, listen = recorder()
    stream = stage.crew(stage.task("A", agent=stage.agent(llm=Endless())), stream=True).kickoff(listeners=[listen])
    for _ in stream:
        break
    assert stream.is_cancelled and events[-1].status == "cancelled"
    with pytest.raises(StreamUnfinishedError, match="closed"):
        stream.result  # noqa: B018


def test_a_failure_comes_after_the_chunks_before_it(stage):
    stage.script["B"] = ModelError("bad key")
    stream, seen = stage.crew("A", "B").astream(), []
    with pytest.raises(ModelError):
        seen.extend(chunk.content for chunk in stream)
    with pytest.raises(ModelError):
        stream.result  # noqa: B018
    assert seen == ["out-A"]


def test_a_request_retried_in_mid_answer_is_reset(stage):
    class Flaky(BaseLLM):
        tries: int = 0

        async def generate(self, request):
            self.tries += 1
            await request.on_delta([f"try {self.tries}"])
            if self.tries == 1:
                raise ModelError("cut", retryable=True, retry_after=0)
            return Reply("try 2")

    stream = stage.crew(stage.task("A", agent=stage.agent(llm=Flaky("flaky")))).astream()
    assert [chunk.chunk_type for chunk in stream] == [StreamChunkType.TEXT, StreamChunkType.RESET, StreamChunkType.TEXT]
    assert stream.get_full_text() == "try 2"


@pytest.mark.parametrize(
    ("drafts", "seen"), [(False, [("KIND", 1)]), (True, [("rude", 0), ("", 0), ("kind", 1), ("", 1), ("KIND", 1)])]
)
def test_drafts_are_streamed_only_on_request(stage, drafts, seen):
    stage.script["A"] = ["rude", "kind"]
    task = stage.task("A", guardrails=[reject("rude"), lambda o: (True, o.raw.upper())], stream_drafts=drafts)
    stream = stage.crew(task).astream()
    assert [(chunk.content, chunk.attempt) for chunk in stream] == seen and stream.get_full_text() == "KIND"


def test_a_draft_that_does_not_fit_the_output_model_is_reset(stage):
    class Count(BaseModel):
        n: int

    stage.script["A"] = ["no idea", '{"n": 1}']
    stream = stage.crew(stage.task("A", output_pydantic=Count)).astream()
    assert list(stream) and stream.get_full_text() == '{"n": 1}'


def test_tool_calls_and_a_tools_answer_are_streamed(stage):
    stage.script["A"] = tool_call("find", n=1)
    find = tool("find", description="Find it.", result_as_answer=True)(lambda n: "found")
    call, text = stage.crew(stage.task("A", tools=[find])).astream()
    assert (call.chunk_type, call.tool_call.tool_name, call.tool_call.arguments) == ("tool_call", "find", '{"n":1}')
    assert text.content == "found"


def test_a_resumed_stream_is_whole(stage):
    stage.script["B"] = [RuntimeError(), "out-B"]
    with pytest.raises(RuntimeError):
        stage.crew("A", "B").kickoff(run_id="r")
    assert "".join(map(str, stage.crew("A", "B").astream(from_checkpoint="r"))) == "out-Aout-B"
