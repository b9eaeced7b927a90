import datetime
import io
from pathlib import Path

import pytest

from crewrt import File, ImageFile, PDFFile, TextFile
from crewrt.documents.files import MAX_FILE_BYTES
from crewrt.errors import DefinitionError, InputError
from crewrt.journal.entries import FileContent
from crewrt.testing import ScriptedLLM, tool_call
from tests.kit import Stage
from tests.pdf import make_pdf

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.mark.parametrize(
    "value",
    [3, 2.5, None, True, float("nan"), [1, "a"], {"k": {1}}, datetime.date(2020, 1, 2), Path("a"), b"x", 10**30],
)
def test_any_value_is_written_as_text_and_counts_as_the_same_input_again(stage, value):
    crew = stage.crew(stage.task("A", "[{value}]"))
    crew.kickoff({"value": value}, run_id="r")
    crew.kickoff({"value": value}, run_id="r")
    assert f"[{value}]" in stage.prompt("A") and stage.count("A") == 1


def test_values_are_not_expanded_and_json_is_left_alone(stage):
    stage.crew(stage.task("A", r'{a} {b-c} {"k": 1} {} { a }')).kickoff({"a": r"{b-c}\1", "b-c": "\ud83d"})
    assert r'{b-c}\1 ? {"k": 1} {} { a }' in stage.prompt("A")


def test_only_none_leaves_placeholders_unfilled(stage):
    crew = stage.crew("A", stage.task("B", "{topic}"), before_kickoff_callbacks=[lambda inputs: inputs])
    with pytest.raises(InputError, match=r"Task 'B' uses \{topic\}"):
        crew.kickoff({})
    assert stage.asked == {}
    crew.kickoff()
    assert "{topic}" in stage.prompt("B")


def test_a_callback_edits_a_copy_of_the_inputs(stage):
    inputs = {"topic": "bees"}
    stage.crew(stage.task("A", "{topic}"), before_kickoff_callbacks=[lambda i: i.update(topic="ants")]).kickoff(inputs)
    assert "ants" in stage.prompt("A") and inputs == {"topic": "bees"}


@pytest.mark.parametrize("kind", ["before_kickoff_callbacks", "after_kickoff_callbacks"])
def test_a_callback_that_returns_something_else_is_named(stage, kind):
    with pytest.raises(DefinitionError, match="returned int"):
        stage.crew("A", **{kind: [lambda _: 7]}).kickoff()


def test_text_from_an_after_kickoff_callback_is_the_results_text(stage):
    assert stage.crew("A", after_kickoff_callbacks=[lambda result: result.raw.upper()]).kickoff().raw == "OUT-A"


def test_inputs_past_the_limits_are_refused(stage):
    loop, bomb = [], ["x" * 1000]
    loop.append(loop)
    for _ in range(60):
        bomb = [bomb, bomb]
    for inputs, said in [({"v": loop}, "contains itself"), ({"v": bomb}, "64 MiB"), ("topic", "must be a dict")]:
        with pytest.raises(InputError, match=said):
            stage.crew("A").kickoff(inputs)
    assert stage.asked == {}


@pytest.mark.parametrize("name", ["trigger_payload", "crewai_trigger_payload"])
def test_the_trigger_goes_to_the_first_task_and_to_those_that_ask(stage, name):
    stage.crew("A", "B", stage.task("C", allow_trigger_context=True)).kickoff({name: {"hook": "{x}"}})
    stage.crew(stage.task("D", allow_trigger_context=False)).kickoff({name: {"hook": "{x}"}})
    assert ["{'hook': '{x}'}" in stage.prompt(task) for task in "ABCD"] == [True, False, True, False]


def test_files_reach_a_model_that_takes_them_as_parts(stage):
    stage.llm.media_types = ["image/*", "application/pdf"]
    Path("notes.txt").write_bytes("\ufeffcafé\r\nbar".encode())
    crew = stage.crew(stage.task("A", "See {photo}.", input_files={"own": File(b"just mine")}), "B")
    crew.kickoff({"photo": ImageFile(PNG)}, {"notes": "notes.txt", "paper": PDFFile(io.BytesIO(make_pdf("Tides")))})
    parts = stage.asked["B"][0].messages[-1]["content"]
    assert [part["type"] for part in parts] == ["text", "image_url", "text", "file"]
    assert parts[1]["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    assert "See photo." in stage.prompt("A") and "\ncafé\nbar" in stage.prompt("A")
    assert "just mine" in stage.prompt("A") and "just mine" not in stage.prompt("B")


def test_other_files_are_read_through_a_tool(stage):
    reads = [
        {"file_name": "paper"},
        {"file_name": "long", "start": 299_990},
        {"file_name": "photo"},
        {"file_name": "x"},
    ]
    stage.script["A"] = [*(tool_call("read_file", **read) for read in reads), "done"]
    files = {"paper": File(make_pdf("Tides")), "long": TextFile(b"a" * 300_000 + b"END"), "photo": File(PNG)}
    stage.crew("A").kickoff(input_files=files)
    paper, long, photo, missing = stage.results("A")
    assert "Tides" in paper and long == "a" * 10 + "END" and "cannot see" in photo and "paper, long, photo" in missing


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (lambda: File("missing.txt"), "missing.txt.*cannot be read"),
        (lambda: File(bytes(MAX_FILE_BYTES + 1)), "over the limit"),
        (lambda: ImageFile(b"text"), "not a PNG"),
        (lambda: TextFile(b"caf\xe9"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_before_any_model_call(stage, file, said):
    with pytest.raises(InputError, match=said):
        stage.crew("A", stage.task("B", input_files={"f": file()})).kickoff()
    assert stage.asked == {}


def test_files_are_released_but_a_resumed_run_still_has_them():
    Path("a.txt").write_text("alpha")
    Path("b.txt").write_text("beta")

    def build(stage):
        return stage.crew("A", stage.task("B", input_files={"b": "b.txt"}))

    with pytest.raises(RuntimeError):
        build(Stage(B=RuntimeError())).kickoff({"a": File("a.txt")}, run_id="r")
    Path("a.txt").write_text("changed")
    Path("b.txt").unlink()
    stage = Stage()
    with pytest.raises(InputError, match="other inputs"):
        build(stage).kickoff({"a": File("a.txt")}, run_id="r")
    result = build(stage).kickoff(from_checkpoint="r")
    assert "alpha" in stage.prompt("B") and "beta" in stage.prompt("B")
    assert not result.tasks_output[0].record.tree.find(FileContent)


def test_an_agent_answers_alone(stage):
    agent = stage.agent(llm=ScriptedLLM("42"))
    result = agent.kickoff([{"role": "user", "content": "Six times {n}?"}, {"role": "user", "content": "Seven."}])
    assert (result.raw, result.usage_metrics.successful_requests) == ("42", 1)
    assert [message["content"] for message in agent.llm.requests[0].messages[1:]] == ["Six times {n}?", "Seven."]
