"""What a tool returns reaches the model whole."""

import itertools
import json
import sys
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from pathlib import Path

import numpy
import pytest

from crewrt import Agent, Crew, ImageFile, PDFFile, Task, TextFile
from crewrt.errors import ModelError
from crewrt.llm.history import media_types
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from crewrt.tools import MCPServerStdio, tool
from tests.llm.provider import anthropic, chat, gemini, offline, response, said

DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
IMAGE = ImageFile(b64decode(DOT), "dot.png")
FETCH = tool_call("fetch")


def crew_of(function, llm):
    agent = Agent(role="Clerk", llm=llm, tools=[tool("fetch")(function)])
    return Crew(tasks=[Task(description="Fetch.", agent=agent)])


def result_of(function):
    llm = ScriptedLLM([FETCH, "Done."])
    crew_of(function, llm).kickoff()
    return llm.requests[-1].messages[-1]["content"]


def test_arrays_are_written_in_full_wherever_they_are():
    @dataclass
    class Reading:
        values: object
        units: set
        key: str = field(default="hidden", repr=False)

    array, listed = numpy.arange(2000), list(range(2000))
    assert json.loads(result_of(lambda: array)) == listed
    assert json.loads(result_of(lambda: ({"mean": numpy.int64(3)}, array))) == [{"mean": 3}, listed]
    assert json.loads(result_of(lambda: Reading(array, {"m"}))) == {"values": listed, "units": ["m"]}


def test_a_dataframe_keeps_every_row_and_its_labels():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"stock": range(100)}, index=[f"sku{number}" for number in range(100)])
    assert result_of(lambda: frame).splitlines()[1:] == [f"sku{number},{number}" for number in range(100)]


def test_generators_are_read_and_their_failures_are_the_calls():
    def shelves():
        yield from "xy"

    async def aisles():
        yield {"aisle": 1}

    def broken():
        yield "x"
        raise OSError("No more.")

    assert [result_of(it) for it in (shelves, aisles, broken)] == [
        '["x","y"]',
        '[{"aisle":1}]',
        "Error: OSError: No more.",
    ]
    assert "[Cut" in result_of(lambda: itertools.repeat("again"))


def test_a_model_that_cannot_see_gets_what_text_there_is():
    text = result_of(lambda: {"notes": TextFile(b"Gate 4.", "a.txt"), "chart": IMAGE, "lost": PDFFile("no.pdf")})
    assert "File a.txt:\nGate 4." in text and "dot.png is not shown" in text and "'no.pdf' cannot be read" in text


@pytest.mark.parametrize("api", ["chat", "anthropic", "gemini", "responses"])
def test_an_image_is_sent_after_a_resume_in_each_providers_form(api, monkeypatch):
    made = []

    def fetch():
        made.append(1)
        return IMAGE

    with pytest.raises(ModelError):
        crew_of(fetch, ScriptedLLM([tool_calls(("fetch", {}), ("fetch", {})), ModelError("Down.")])).kickoff(run_id=api)
    bodies = {"chat": chat(), "anthropic": anthropic({"type": "text", "text": "Hi"})}
    bodies |= {"gemini": gemini({"text": "Hi"}), "responses": response(said("Hi"))}
    llm, sent = offline(api, bodies[api]), []

    async def note(request):
        sent.append(request.content.decode())

    llm.client.event_hooks["request"].append(note)
    assert crew_of(fetch, llm).kickoff(from_checkpoint=api).raw == "Hi"
    assert (sent[0].count(DOT), len(made)) == (2, 2)


def test_a_run_goes_on_when_the_server_refuses_a_tools_image(caplog):
    def answer(request):
        return ModelError("image input is not supported", status=500) if media_types(request.messages) else "Unseen."

    llm = ScriptedLLM([FETCH, answer], media_types=["image/*"])
    assert crew_of(lambda: IMAGE, llm).kickoff().raw == "Unseen."
    assert "refused a file" in caplog.text


def test_an_mcp_servers_files_and_structured_content_reach_the_model():
    calls = [("export", {"content": DOT}), ("export", {"content": b64encode(b"a,b").decode()}), ("summary", {})]
    llm = ScriptedLLM([tool_calls(*calls), "Done."], media_types=["image/*"])
    server = MCPServerStdio(command=sys.executable, args=[Path(__file__).with_name("mcp_server.py")])
    Agent(role="Clerk", llm=llm, mcps=[server]).kickoff("Export.")
    *_, table, summary, picture = llm.requests[-1].messages
    assert table["content"].endswith("a,b") and summary["content"] == 'One row.\n{"rows":["kettle"]}'
    assert picture["content"][-1]["image_url"]["url"] == f"data:image/png;base64,{DOT}"
