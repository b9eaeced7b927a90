"""A request that is not on the tape fails the test, says how it differs, and reaches no model."""

from contextlib import suppress
from pathlib import Path

import pytest
from pydantic import create_model

from crewrt import Agent, Crew, Task
from crewrt.errors import DefinitionError, ModelError
from crewrt.llm import LLM
from crewrt.testing import ScriptedLLM, TapeError, recorded, tool_call

FILLER = "Some words that stay. " * 500


def kickoff(word="tides", doc="Look.", kind=str, result="found", extra="", **settings):
    def look(what):
        return result

    look.__doc__, look.__annotations__ = doc, {"what": kind}
    llm = ScriptedLLM([tool_call("look", what="1"), "Done."], **settings)
    description = f"{FILLER}\n" * 50 + f"{FILLER}Write on {word}. {FILLER}{extra}"
    Crew(tasks=[Task(description=description, agent=Agent(role="A", llm=llm, tools=[look]))]).kickoff()


@pytest.mark.parametrize(
    ("change", "gone", "come"),
    [
        ({"word": "waves"}, "Write on tides.", "Write on waves."),
        ({"doc": "Peer."}, "tool look: Look.", "tool look: Peer."),
        ({"kind": int}, 'what.type: "string"', 'what.type: "integer"'),
        ({"result": "lost"}, "found", "lost"),
        ({"result": "fo\xa0und"}, "found", r"fo\xa0und"),
        ({"model": "other"}, "model: scripted", "model: other"),
        ({"temperature": 0.5}, None, "temperature: 0.5"),
        ({"tool_calling": "prompt"}, None, "tool_calling"),
        ({"extra": "\n\nToday is sunny."}, None, "Today is sunny."),
    ],
)
def test_the_error_is_a_short_diff_and_says_how_to_record_again(twice, change, gone, come):
    twice(kickoff)
    with pytest.raises(TapeError, match="CREWRT_RECORD=1") as raised:
        twice.play(lambda: kickoff(**change))
    lines = str(raised.value).splitlines()
    assert any(line.startswith("+") and come in line for line in lines)
    assert gone is None or any(line.startswith("-") and gone in line for line in lines)
    assert len(str(raised.value)) < 1200


def test_the_diff_is_against_the_nearest_request(twice):
    llm = ScriptedLLM()
    twice(lambda: [llm.call(f"Tell me about the {animal}") for animal in ("grey heron", "red fox", "barn owl")])
    with pytest.raises(TapeError, match=r"- Tell me about the red fox\n\+ Tell me about the red panda"):
        twice.play(lambda: llm.call("Tell me about the red panda"))


def test_a_message_that_is_edited_in_place_between_turns_is_noticed(twice):
    def converse(word):
        messages = [{"role": "user", "content": [{"type": "text", "text": "tides"}]}]
        messages.append({"role": "assistant", "content": ScriptedLLM().call(messages)})
        messages[0]["content"][0]["text"] = word
        ScriptedLLM().call([*messages, {"role": "user", "content": "More"}])

    twice(lambda: converse("tides"))
    with pytest.raises(TapeError, match=r"\+ waves"):
        twice.play(lambda: converse("waves"))


def test_recording_a_run_that_had_finished_keeps_the_tape(twice, monkeypatch):
    agent = Agent(role="A", llm=ScriptedLLM())
    twice(lambda: agent.kickoff("Go", run_id="r"))
    good = Path("tape.json").read_bytes()
    monkeypatch.setenv("CREWRT_RECORD", "1")
    with recorded("tape.json"):
        agent.kickoff("Go", run_id="r")
    assert Path("tape.json").read_bytes() == good


def test_a_changed_response_format_is_noticed(twice):
    twice(lambda: ScriptedLLM().call("Hi", response_format=create_model("Trip", city=str)))
    with pytest.raises(TapeError, match=r"\+ schema.properties.town"):
        twice.play(lambda: ScriptedLLM().call("Hi", response_format=create_model("Trip", town=str)))


@pytest.mark.parametrize("catcher", ["tool", "guardrail", "batch", "test", "test, which then fails"])
def test_nothing_can_swallow_it(catcher):
    spare = ScriptedLLM(model="spare")
    llm = ScriptedLLM(fallbacks=[spare])

    def work(question):
        def ask() -> str:
            """Ask."""
            with suppress(Exception):
                llm.call(question)
            return "fine"

        if catcher == "tool":
            Agent(role="A", llm=ScriptedLLM([tool_call("ask"), "Done."]), tools=[ask]).kickoff("Go")
        elif catcher == "guardrail":
            Agent(role="A", llm=ScriptedLLM(), guardrail=lambda output: (True, ask())).kickoff("Go")
        elif catcher == "batch":
            Crew(tasks=[Task(description="{q}", agent=Agent(role="A", llm=llm))]).kickoff_for_each([{"q": question}])
        else:
            ask()
            assert catcher == "test" or question == "Old?"

    with recorded("tape.json"):
        work("Old?")
    with pytest.raises(TapeError, match=r"\+ New\?"), recorded("tape.json"):
        work("New?")
    assert (len(llm.requests), len(spare.requests)) == (1, 0)


def test_the_variable_records_again_and_drops_what_is_no_longer_asked(monkeypatch):
    with recorded("tape.json"):
        ScriptedLLM("old").call("Old?")
    monkeypatch.setenv("CREWRT_RECORD", "1")
    with recorded("tape.json"):
        ScriptedLLM("new").call("New?")
    monkeypatch.setenv("CREWRT_RECORD", "0")
    with recorded("tape.json"):
        assert ScriptedLLM("real").call("New?") == "new"
    assert "Old?" not in Path("tape.json").read_text()


@pytest.mark.parametrize(("mode", "said"), [("never", "There is no tape"), ("maybe", "Set it to 1")])
def test_recording_can_be_forbidden(monkeypatch, mode, said):
    monkeypatch.setenv("CREWRT_RECORD", mode)
    llm = ScriptedLLM()
    with pytest.raises(TapeError, match=said), recorded("tape.json"):
        llm.call("Hi")
    assert not llm.requests and not Path("tape.json").exists()


@pytest.mark.parametrize("problem", [AssertionError(), ModelError("down"), KeyboardInterrupt()])
def test_a_block_that_fails_writes_nothing_and_spares_the_old_tape(monkeypatch, problem):
    def fail():
        with pytest.raises(type(problem)) as raised, recorded("tapes/tape.json"):
            ScriptedLLM("half").call("Hi")
            raise problem
        assert "was not written" in raised.value.__notes__[0]

    fail()
    assert not Path("tapes").exists()
    with recorded("tapes/tape.json"):
        ScriptedLLM("whole").call("Hi")
    good = Path("tapes/tape.json").read_bytes()
    monkeypatch.setenv("CREWRT_RECORD", "1")
    fail()
    assert [path.read_bytes() for path in Path("tapes").iterdir()] == [good]


def test_a_missing_key_that_the_block_caught_is_not_recorded():
    with pytest.raises(TapeError, match="no key"), recorded("tape.json"), suppress(DefinitionError):
        LLM("anthropic/claude-x").call("Hi")
    assert not Path("tape.json").exists()


def test_an_outage_that_the_block_caught_does_not_replace_a_good_tape(twice, monkeypatch):
    twice(lambda: ScriptedLLM("fine").call("Hi"))
    good = Path("tape.json").read_bytes()
    monkeypatch.setenv("CREWRT_RECORD", "1")
    with pytest.raises(TapeError, match=r"not replaced.*down"), recorded("tape.json"), suppress(ModelError):
        ScriptedLLM(ModelError("down")).call("Hi")
    assert Path("tape.json").read_bytes() == good


@pytest.mark.parametrize("marker", ["[redacted]", "[hidden]"])
def test_a_crew_that_stops_redacting_is_noticed(twice, marker):
    twice(lambda: ScriptedLLM().call(f"Write to {marker}"))
    with pytest.raises(TapeError, match=r"\+ Write to ann@example.org"):
        twice.play(lambda: ScriptedLLM().call("Write to ann@example.org"))


def test_words_added_beside_a_hidden_key_are_noticed(twice, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789")
    twice(lambda: ScriptedLLM("ok").call("Sign in with tok-0123456789"))
    assert twice.play(lambda: ScriptedLLM().call("Sign in with another")) == "ok"
    with pytest.raises(TapeError, match="and buy it all"):
        twice.play(lambda: ScriptedLLM().call("Sign in with tok-0123456789 and buy it all"))


def test_a_test_that_continues_its_own_last_conversation_is_told_so():
    agent = Agent(role="A", llm=ScriptedLLM())
    with recorded("tape.json"):
        agent.kickoff("Hi", conversation_id="c")
    with pytest.raises(TapeError, match="conversation 'c' from an earlier run"), recorded("tape.json"):
        agent.kickoff("Hi", conversation_id="c")


def test_a_test_that_only_reads_its_own_last_result_is_warned():
    agent = Agent(role="A", llm=ScriptedLLM())
    with recorded("tape.json"):
        agent.kickoff("Hi", run_id="r")
    with pytest.warns(UserWarning, match="Nothing on the tape"), recorded("tape.json"):
        agent.kickoff("Hi", run_id="r")
