"""What must not reach a model or stay in the store: secrets, hidden fields, and whatever was redacted."""

import asyncio
import json
from collections import OrderedDict, deque, namedtuple
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pydantic
import pytest
from pydantic import BaseModel, Field

from crewrt import CrewError, LLMGuardrail, Reply, RunPaused
from crewrt.errors import CrewChangedError, GuardrailError, InputError, ModelError
from crewrt.hooks import Hook
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.kit import raws, reject

CARD = "4929-1234-5678-9012"
KEY = "sk-live/4f9a+1c7e2b8d"
FILLER = " It was charged on the first of the month, as it is every month, and the receipt was sent by post."


def on_disk(text):
    return [path.name for path in Path().rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def mask(text):
    return text.replace(CARD, "****")


def redact(output):
    return True, mask(output.raw)


def boom(*_):
    raise RuntimeError(f"403 for ?key={quote(KEY)}, with {KEY} at postgresql://app:p4ssw0rd@db/x")


@pytest.mark.parametrize("where", ["tool", "caught", "guardrail", "reason", "callback", "hook", "model"])
def test_secrets_from_the_environment_are_taken_out_of_errors(stage, monkeypatch, where):
    monkeypatch.setenv("BILLING_TOKEN", KEY)
    monkeypatch.setenv("DATABASE_URL", "postgresql://app:p4ssw0rd@db/x")
    monkeypatch.setenv("MAX_TOKENS", "403")

    def caught(*_):
        try:
            boom()
        except RuntimeError as error:
            return f"Error: {error}"

    options = {
        "tool": {"tools": [tool("look")(lambda: boom())]},
        "caught": {"tools": [tool("look")(lambda: caught())]},
        "guardrail": {"guardrail": boom},
        "reason": {"guardrail": lambda output: (False, caught()), "guardrail_max_retries": 1},
        "callback": {"callback": boom},
    }.get(where, {})
    stage.script["A"] = boom if where == "model" else [tool_call("look"), "done"] if "tools" in options else "done"
    crew = stage.crew(stage.task("A", **options), hooks=[Hook("output", boom)] if where == "hook" else [])
    try:
        crew.kickoff()
    except (RuntimeError, CrewError):
        assert "tools" not in options
    assert on_disk("403 for ?key=***")
    assert [text for text in ("1c7e2b8d", "p4ssw0rd") if on_disk(text) or text in stage.prompt("A")] == []


@pytest.mark.parametrize("hiding", [{"repr": False}, {"exclude": True}])
def test_a_field_that_an_input_hides_is_neither_recorded_nor_shown_but_still_tells_inputs_apart(stage, hiding):
    class Account(BaseModel):
        name: str
        password: str = Field(**hiding)

    class Order(BaseModel):
        accounts: list[Account]

    def inputs(password):
        return {"order": Order(accounts=[Account(name="ada", password=password)])}

    crew = stage.crew(stage.task("A", "{order}"))
    assert crew.kickoff(inputs(KEY), run_id="r") == crew.kickoff(inputs(KEY), run_id="r")
    assert "ada" in stage.prompt("A") and KEY not in stage.prompt("A") and not on_disk(KEY)
    with pytest.raises(InputError, match="other inputs"):
        crew.kickoff(inputs("another"), run_id="r")


def edit_output(output):
    output.raw = mask(output.raw)


@pytest.mark.parametrize(
    ("task", "hook"),
    [
        ({"guardrail": redact}, None),
        ({"guardrails": [LLMGuardrail("<J> Be polite"), redact]}, None),
        ({"callback": edit_output}, None),
        ({"guardrail": lambda output: (True, output.raw + "!"), "callback": edit_output}, None),
        ({}, Hook("post_model_call", lambda context: mask(context.response))),
        ({}, Hook("output", lambda context: edit_output(context.output))),
    ],
)
def test_what_was_redacted_from_an_answer_is_not_on_disk_and_the_stored_result_is_the_same(stage, task, hook):
    stage.script.update(A=f"The card is {CARD}.{FILLER}", J='{"valid": true}')
    crew = stage.crew(stage.task("A", **task), hooks=[hook] if hook else [])
    result = crew.kickoff(run_id="r")
    assert result.raw.startswith("The card is ****.") and not on_disk(CARD)
    assert crew.kickoff(run_id="r") == result and CARD not in str(result.tasks_output[0].messages)


def test_it_goes_from_the_tool_result_the_continued_reply_and_the_guardrails_own_model_call_too(stage):
    stage.script["A"] = [tool_call("look"), Reply(f"It is {CARD}", finish_reason="length"), " and valid."]
    stage.script["G"] = "It is on file and valid."
    look = tool("look")(lambda: {"card": CARD, "order": 7})
    task = stage.task("A", tools=[look], guardrail=lambda output: (True, stage.llm.call(f"<G> {output.raw}")))
    assert stage.crew(task).kickoff().raw == "It is on file and valid."
    assert not on_disk(CARD) and on_disk('[redacted]\\",\\"order')


def test_it_goes_from_a_crew_inside_the_tool_whose_result_a_hook_redacts(stage):
    stage.script.update(A=[tool_call("consult"), "done"], I=f"The card is {CARD}.{FILLER}")
    consult = tool("consult")(lambda: "They say: " + stage.crew("I", name="inner").kickoff().raw)
    hook = Hook("post_tool_call", lambda context: mask(context.tool_result))
    stage.crew(stage.task("A", tools=[consult]), hooks=[hook]).kickoff()
    assert "The card is ****." in stage.prompt("A") and not on_disk(CARD)


def test_it_is_not_on_disk_while_the_run_is_paused_or_after_it_failed(stage):
    stage.script.update(A=[f"rude {CARD}", f"The card is {CARD}."], B=[ModelError("down"), "fine"])
    crew = stage.crew(stage.task("A", guardrails=[redact, reject("rude")], human_input=True), "B")
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id="r")
    assert not on_disk(CARD)
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r", answers={paused.value.questions[0].id: True})
    assert not on_disk(CARD) and raws(crew.kickoff(run_id="r")) == ["The card is ****.", "fine"]


def test_another_task_that_said_the_same_keeps_its_own_text(stage):
    text = f"The card is {CARD}.{FILLER}"
    stage.script.update(A=text, B=text)

    def first_only(context):
        edit_output(context.output.tasks_output[0])

    crew = stage.crew("A", "B", hooks=[Hook("output", first_only)])
    assert raws(crew.kickoff(run_id="r")) == raws(crew.kickoff(run_id="r")) == [mask(text), text]


def test_a_guardrail_that_only_reformats_leaves_the_record_as_it_was(stage):
    stage.script["A"] = "total: 1234567 "
    result = stage.crew(stage.task("A", guardrail=lambda output: (True, "Total: 1,234,567"))).kickoff()
    assert result.tasks_output[0].messages[-1]["content"] == "total: 1234567 "


def test_what_a_hook_took_out_of_the_inputs_is_erased_and_the_run_is_still_known_by_them(stage):
    hook = Hook("input", lambda context: {name: mask(text) for name, text in context.inputs.items()})
    crew = stage.crew(stage.task("A", "{note} {who}"), "B", hooks=[hook])
    inputs = {"note": f"Charge {CARD}", "who": "ada"}
    assert crew.kickoff(inputs, run_id="r") == crew.kickoff(inputs, run_id="r") and not on_disk(CARD)
    with pytest.raises(InputError, match="other inputs"):
        crew.kickoff({**inputs, "note": "Charge 1111"}, run_id="r")
    crew.replay("A")
    assert stage.prompt("A", 0) == stage.prompt("A", 1) and "Charge **** ada" in stage.prompt("A")


def test_no_trace_stays_among_many_runs_at_once(stage):
    async def answer(request):
        number = int(request.messages[-1]["content"].split("#")[1])
        await asyncio.sleep(number % 7 / 1000)
        return f"The card is {CARD}.{FILLER * (number % 23)}"

    stage.script.update(A=answer, B=answer)
    crew = stage.crew(*(stage.task(name, "#{n}#", guardrail=redact) for name in "AB"))
    crew.kickoff_for_each([{"n": n} for n in range(400)], max_concurrency=40)
    assert not on_disk(CARD[:9]) and not on_disk(CARD[-9:])


def charger(charged):
    return tool("charge")(lambda card: charged.append(card) or "Charged.")


def test_a_tool_gets_the_real_arguments_of_a_reply_whose_text_a_hook_redacts(stage):
    charged, reply = [], tool_call("charge", card=CARD)
    reply.text = f"I will charge {CARD}."
    stage.script["A"] = [reply, "done"]
    hook = Hook("post_model_call", lambda context: mask(context.response))
    stage.crew(stage.task("A", tools=[charger(charged)]), hooks=[hook]).kickoff()
    assert charged == [CARD] and not on_disk(CARD)


def test_what_a_hook_took_out_of_a_tools_arguments_is_erased(stage):
    stage.script["A"], charged = [tool_call("charge", card=CARD), "done"], []
    hook = Hook("pre_tool_call", lambda context: {"card": mask(context.tool_input["card"])})
    stage.crew(stage.task("A", tools=[charger(charged)]), hooks=[hook]).kickoff()
    assert charged == ["****"] and not on_disk(CARD)


def test_a_replay_does_not_repeat_a_call_whose_arguments_were_redacted(stage):
    stage.script["A"], charged = [tool_call("charge", card=CARD), f"I charged {CARD}."] * 2, []
    crew = stage.crew(stage.task("A", tools=[charger(charged)], guardrail=redact))
    crew.kickoff()
    crew.replay("A")
    assert charged == [CARD] and not on_disk(CARD)


@pytest.mark.parametrize("human_input", [False, True])
def test_redacting_words_that_the_description_has_too_is_no_edit_of_the_task(stage, human_input):
    stage.script.update(A=f"{CARD} is valid.", B=[ModelError("down"), "fine"])
    task = stage.task("A", f"Check {CARD}.", guardrail=redact, human_input=human_input)
    crew = stage.crew(task, "B", human_handler=lambda _: next(answers))
    answers = iter([None, True])
    for stop in [RunPaused] * human_input + [ModelError]:
        with pytest.raises(stop):
            crew.kickoff(run_id="r")
    assert crew.kickoff(run_id="r").raw == "fine" and stage.count("A") == 1 and not on_disk(CARD)
    task.description += " Twice."
    with pytest.raises(CrewChangedError):
        crew.kickoff(run_id="r")


@pytest.mark.parametrize("options", [{"human_input": True}, {"guardrails": [reject("It")], "guardrail_max_retries": 0}])
def test_it_goes_from_the_tool_results_of_a_task_that_pauses_or_is_rejected(stage, options):
    stage.script["A"] = [tool_call("look"), f"It is {CARD}"]
    with pytest.raises((RunPaused, GuardrailError)):
        stage.crew(stage.task("A", tools=[tool("look")(lambda: CARD)], guardrail=redact, **options)).kickoff()
    assert not on_disk(CARD)


def test_an_address_is_erased_though_each_of_its_words_is_kept(stage):
    stage.script["A"] = [tool_call("look"), "Ada, of example.com, is at ada@example.com"]
    look = tool("look")(lambda: "ada@example.com")
    task = stage.task("A", tools=[look], guardrail=lambda output: (True, output.raw.replace("ada@example.com", "*")))
    stage.crew(task).kickoff()
    assert not on_disk("ada@example.com")


def recorded_call(stage, said, left, result, **arguments):
    """The tool call and its result as they are read back, after a guardrail has turned `said` into `left`."""
    stage.script["A"] = [tool_call("look", **arguments), said]
    look = tool("look")(lambda pin=None, note=None: result)
    crew = stage.crew(stage.task("A", tools=[look], guardrail=lambda output: (True, left)))
    assert crew.kickoff(run_id="r").raw == left
    *_, called, returned, answer = crew.kickoff(run_id="r").tasks_output[0].messages
    assert answer["content"] == left
    return called["tool_calls"][0]["function"], returned["content"]


@pytest.mark.parametrize(
    ("said", "left"),
    [("It is 4111.", "It is ****."), ("It is 4111, of 94111.", "It is *, of 94111."), ("Use PIN 4111.", "Use it.")],
)
def test_a_short_number_is_erased_only_where_it_stands_alone(stage, said, left):
    longer = "94111 41112 4111.5 0.4111 555-4111 a4111"
    call, result = recorded_call(stage, said, left, f"pin=4111, 7,4111,8 {longer} (4111).", pin=4111, note="a\n4111")
    assert json.loads(call["arguments"]) == {"pin": "[redacted]", "note": "a\n[redacted]"}
    assert result == f"pin=[redacted], 7,[redacted],8 {longer} ([redacted])."


def test_a_short_word_is_erased_but_not_a_common_one_nor_the_names_that_shape_the_record(stage):
    said, left = "Bob, come look; come note; come the end.", "come, come, come end."
    call, result = recorded_call(stage, said, left, {"note": "Bob and Bobby, in the look.txt", "n": 1}, note="Bob")
    assert (call["name"], json.loads(call["arguments"])) == ("look", {"note": "[redacted]"})
    assert json.loads(result) == {"note": "[redacted] and Bobby, in the look.txt", "n": 1}


@pytest.mark.parametrize("number", [411, 41112222])
def test_json_stays_json_when_a_number_in_it_is_erased(stage, number):
    call, result = recorded_call(stage, f"It is {number}.", "It is *.", {"pin": number, "sum": "1,411"}, pin=number)
    assert json.loads(call["arguments"]) == {"pin": "[redacted]"}
    assert json.loads(result) == {"pin": "[redacted]", "sum": "1,411"}


def test_memory_keeps_an_output_as_the_output_hook_left_it(stage):
    stage.script["A"] = [f"The card is {CARD}.", "The same."]
    hook = Hook("output", lambda context: edit_output(context.output))
    crew = stage.crew(stage.task("A", "Which card?"), hooks=[hook], memory=True)
    crew.kickoff()
    crew.kickoff()
    assert "The card is ****." in stage.prompt("A") and not on_disk(CARD)


class Login(BaseModel):
    user: str = "ada"
    password: str = Field(KEY, exclude=True)


@dataclass(frozen=True)
class Session:
    login: Login


@pydantic.dataclasses.dataclass
class Badge:
    user: str = "ada"
    password: str = Field(KEY, exclude=True)


class Visit(BaseModel):
    session: Session


@pytest.mark.parametrize(
    "value",
    [
        Session(Login()),
        Badge(),
        Visit(session=Session(Login())),
        namedtuple("Pair", "login")(Login()),
        OrderedDict(login=Login()),
        deque([Login()]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_hidden_field_stays_hidden_whatever_holds_it(stage, value):
    stage.crew(stage.task("A", "{value}")).kickoff({"value": value}, run_id="r", metadata={"value": value})
    assert "ada" in stage.prompt("A") and KEY not in stage.prompt("A") and not on_disk(KEY)


def test_a_secret_is_taken_out_of_a_status_line_that_a_tool_returns(stage, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    stage.script["A"] = [tool_call("look"), "done"]
    stage.crew(stage.task("A", tools=[tool("look")(lambda: f"HTTP 429 for ?key={KEY}")])).kickoff()
    assert stage.results("A") == ["HTTP 429 for ?key=***"]
