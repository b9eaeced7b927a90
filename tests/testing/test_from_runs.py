"""`crewrt show RUN --tape`: a run that happened plays again with the real crew, in an empty store."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from crewrt import Agent, Crew, ImageFile, LLMGuardrail, Reply, RunPaused, StringKnowledgeSource, Task
from crewrt.errors import ContextOverflowError, GuardrailError, JudgeError, ModelError
from crewrt.flow import flow, step
from crewrt.hooks import Hook
from crewrt.testing import ScriptedLLM, TapeError, prompt_of, tool_call, tool_calls
from tests.kit import Hold, Stage, raws, reject
from tests.llm.provider import chat, error
from tests.testing.test_playing import MANUAL, PNG, Embedder, counting, error_of, look

DOWN = ModelError("the provider is down", status=503)


@pytest.fixture
def again(crewrt, twice):
    """Makes a tape of a run, and does `work` with it."""

    def play(work, run_id="r"):
        done = crewrt("show", run_id, "--tape", "tape.json")
        assert (done.code, done.out) == (0, ""), done.err
        return twice.play(work)

    return play


def test_a_run_with_tools_retries_delegation_a_plan_and_a_judge(again, twice):
    delegate = tool_call("delegate_work_to_coworker", task="Do <W>", coworker="Worker B", context="Quickly")
    stage = Stage(A=[delegate, "bad", "good"], W=[tool_call("look", what="up"), "seen"])
    judge = LLMGuardrail(description="Be right", llm=ScriptedLLM('{"valid": true}'))
    boss = stage.agent(allow_delegation=True, planning=True, inject_date=True)
    tasks = [stage.task("A", agent=boss, guardrail=reject("bad")), stage.task("B", guardrail=judge)]
    stage.script["A"].insert(0, "1. Think")
    tasks[1].agent.tools = [look]
    crew = stage.crew(*tasks)
    first = crew.kickoff(run_id="r")
    played = again(crew.kickoff)
    assert (raws(played), played.token_usage) == (["good", "out-B"], first.token_usage)

    tasks[1].description += "More."
    with pytest.raises(TapeError, match=r"\+ Do <B>. More."):
        twice.play(crew.kickoff)


def test_the_model_and_its_settings_count_but_not_one_that_the_provider_refused(again, twice, server):
    def kickoff(llm, **options):
        return Agent(role="A", llm=llm).kickoff("Hi", **options).raw

    refusal = error(400, "Unsupported parameter: 'temperature' is not supported with this model.", param="temperature")
    kickoff(server.llm(refusal, chat("Hello"), temperature=0.2, seed=1), run_id="r")
    keyless = {"model": "openai/gpt-4o", "temperature": 0.2, "seed": 1}
    assert again(lambda: kickoff(keyless)) == "Hello"
    for change in ({"seed": 2}, {"model": "openai/gpt-4o-mini"}):
        with pytest.raises(TapeError, match=rf"\+ {next(iter(change))}: "):
            twice.play(lambda change=change: kickoff(keyless | change))


def test_a_run_that_used_up_its_turns(again):
    calls = [tool_calls(*[("look", {"what": f"{turn} {n}"}) for n in range(turn)]) for turn in (1, 3, 2)]
    agent = Agent(role="A", llm=ScriptedLLM([*calls, "My best."]), tools=[look], max_iter=3)
    agent.kickoff("Go", run_id="r")
    assert again(lambda: agent.kickoff("Go").raw) == "My best."


def test_a_fallback_that_answered(again):
    llm = ScriptedLLM(DOWN, temperature=1, fallbacks=[ScriptedLLM("Spare", model="spare", temperature=0)])
    Agent(role="A", llm=llm).kickoff("Hi", run_id="r")
    assert again(lambda: Agent(role="A", llm=llm).kickoff("Hi").raw) == "Spare"


@pytest.mark.parametrize("script", [[DOWN], [tool_call("look", what="up"), DOWN], ["bad", DOWN]])
def test_a_providers_error_comes_again(again, twice, script):
    stage = Stage(B=script)
    stage.llm.fallbacks = [ScriptedLLM(ModelError("so is the spare", status=500), model="spare")]
    crew = stage.crew("A", stage.task("B", tools=[look], guardrail=reject("bad")))
    error_of(ModelError, crew.kickoff, run_id="r")
    raised = again(lambda: error_of(ModelError, crew.kickoff))
    assert (str(raised), raised.status) == ("so is the spare", 500)

    crew.tasks[1].description += "More."
    with pytest.raises(TapeError, match=r"\+ Do <B>. More."):
        twice.play(crew.kickoff)


@pytest.mark.parametrize("kind", [JudgeError, GuardrailError])
def test_a_judges_error_and_a_guardrails_refusal_come_again(again, kind):
    judge, stage = LLMGuardrail(description="Be right", llm=ScriptedLLM(DOWN)), Stage(A="bad")
    crew = stage.crew(stage.task("A", guardrail=judge if kind is JudgeError else reject("bad")))
    first = error_of(kind, crew.kickoff, run_id="r")
    assert str(again(lambda: error_of(kind, crew.kickoff))) == str(first)


def test_a_task_that_was_cancelled_for_anothers_error(again):
    hold = Hold()

    async def fail_later(_):
        await hold.reached.wait()
        raise DOWN

    stage = Stage(A=hold, B=fail_later)
    crew = stage.crew(*(stage.task(name, async_execution=True) for name in "AB"))
    error_of(ModelError, crew.kickoff, run_id="r")
    assert again(lambda: error_of(ModelError, crew.kickoff)).status == 503


@pytest.mark.parametrize("setback", [DOWN, Reply("No.", finish_reason="refusal")])
def test_a_resumed_run_plays_straight_through(again, setback):
    stage = Stage(B=[tool_call("look", what="up"), setback, "done"])
    crew = stage.crew("A", stage.task("B", tools=[look]))
    error_of(ModelError, crew.kickoff, run_id="r")
    crew.kickoff(from_checkpoint="r")
    assert raws(again(crew.kickoff)) == ["out-A", "done"]


def test_a_task_that_was_edited_in_mid_run_plays_as_it_is_now(again):
    stage = Stage(A=[tool_call("look", what="up"), DOWN, "done"])
    error_of(ModelError, stage.crew(stage.task("A", tools=[look]), name="team").kickoff, run_id="r")
    edited = stage.crew(stage.task("A", "Briefly.", tools=[look]), name="team")
    edited.kickoff(from_checkpoint="r")
    assert again(edited.kickoff).raw == "done"


def test_a_run_that_waited_for_a_person(again):
    stage = Stage(A=["draft", "better"])
    crew = stage.crew(stage.task("A", human_input=True), human_handler=lambda _: None)
    [question] = error_of(RunPaused, crew.kickoff, run_id="r").questions
    crew.human_handler = lambda asked: asked.output == "better" or "Improve it."
    crew.kickoff(from_checkpoint="r", answers={question.id: "Improve it."})
    assert again(crew.kickoff).raw == "better"


def test_a_replay_has_the_calls_behind_the_outputs_that_it_reused(again):
    crew = Stage(B=["first", "second"]).crew("A", "B")
    replay = crew.replay("B", run_id=crew.kickoff().run_id)
    assert raws(again(crew.kickoff, replay.run_id)) == ["out-A", "second"]


def test_a_flow_with_nested_runs_direct_calls_and_an_error_that_it_caught(again):
    llm, flaky = counting(), ScriptedLLM([DOWN, "up"], model="flaky")

    @step(retries=1, idempotent=True)
    def ask() -> str:
        return flaky.call("Up?") + llm.call("Same") + llm.call("Same")

    @flow
    async def article() -> str:
        with suppress(ModelError):
            await ScriptedLLM(DOWN).acall("In vain")
        inside = await Agent(role="A", llm=llm).akickoff("Inside")
        apart = await Agent(role="A", llm=llm).akickoff("Apart", run_id="apart")
        return f"{inside.raw} {apart.raw} {await ask()}"

    first = article.kickoff(run_id="r")
    assert again(article.kickoff) == first


def test_a_nested_crew_that_failed_and_was_called_again(again):
    inner = Agent(role="Inner", llm=ScriptedLLM([DOWN, "facts"]))

    def research() -> str:
        """Research."""
        return inner.kickoff("Dig").raw

    outer = Agent(role="Outer", llm=ScriptedLLM([tool_call("research")] * 2 + ["Done."]), tools=[research])
    outer.kickoff("Go", run_id="r")
    assert again(lambda: outer.kickoff("Go").raw) == "Done."


def test_hooks_that_edit_prompts_and_replies_edit_them_once(again):
    def add_rule(context):
        context.messages[0]["content"] += " Be brief."

    hooks = [Hook("pre_model_call", add_rule), Hook("post_model_call", lambda it: it.response + " [checked]")]
    llm = ScriptedLLM([tool_call("look", what="up"), "One", "Two"], media_types=["image/*"])
    agent = Agent(role="A", llm=llm, tools=[look])
    crew = Crew(tasks=[Task(description=text, agent=agent) for text in ("First", "Second")], hooks=hooks)
    files = {"photo": ImageFile(PNG)}
    crew.kickoff(input_files=files, run_id="r")
    assert raws(again(lambda: crew.kickoff(input_files=files))) == ["One [checked]", "Two [checked]"]


def test_summaries_after_overflows(again):
    def answer(request):
        prompt = prompt_of(request)
        if len(prompt) > 2000:
            raise ContextOverflowError("too long")
        return " ".join(map(str, range(2000))) if "First" in prompt else f"short {len(prompt)}"

    agent = Agent(role="A", llm=ScriptedLLM(answer))
    crew = Crew(tasks=[Task(description=text, agent=agent) for text in ("First", "Second")])
    first = crew.kickoff(run_id="r")
    assert again(crew.kickoff).token_usage == first.token_usage


@pytest.mark.parametrize("conversation_id", ["chat", "another"])
def test_a_turn_of_a_conversation_is_shown_the_turns_before_it(again, conversation_id):
    agent = Agent(role="A", llm=counting())
    agent.kickoff("I am Ada.\nHello.", conversation_id="chat")
    agent.kickoff("Who am I?", conversation_id="chat", run_id="r")
    assert again(lambda: agent.kickoff("Who am I?", conversation_id=conversation_id).raw) == "reply 2"


def test_memory_and_knowledge_are_recalled_as_they_were_with_no_embedder(again):
    stage, embedder = Stage(A=["Do A as before.", tool_call("search_knowledge", query="77"), "Again."]), Embedder()
    sources = [StringKnowledgeSource(content=MANUAL)]
    crew = stage.crew("A", name="team", memory=True, knowledge_sources=sources, embedder=embedder)
    crew.kickoff()
    crew.kickoff(run_id="r")
    assert "Do A as before." in stage.prompt("A")
    embedder.calls = 0
    assert (again(crew.kickoff).raw, embedder.calls) == ("Again.", 0)


def test_what_a_guardrail_removed_stays_off_the_tape(again):
    address = "ada.lovelace@example.com"

    def find() -> str:
        """Find the address."""
        return f"It is {address}, I think."

    stage = Stage(A=[tool_call("find"), f"Write to {address} today."])
    crew = stage.crew(stage.task("A", tools=[find], guardrail=lambda it: (True, it.raw.replace(address, "her"))))
    crew.kickoff(run_id="r")
    assert again(crew.kickoff).raw == "Write to her today."
    assert address not in Path("tape.json").read_text()


def test_the_command_says_what_it_wrote_and_refuses_what_it_cannot_do(crewrt):
    Stage().crew("A", "B").kickoff(run_id="r")
    assert "Wrote tapes/r.json, with 2 model calls" in crewrt("show", "r", "--tape", "tapes/r.json").err
    assert "Replaced tapes/r.json" in crewrt("show", "--tape", "tapes/r.json").err
    assert json.loads(Path("tapes/r.json").read_text())["run"] == "r"
    for wrong in (["r", "--tape", "tapes"], ["r", "--tape", "x.json", "--task", "A"], ["none", "--tape", "x.json"]):
        done = crewrt("show", *wrong)
        assert done.code != 0 and "Traceback" not in done.err
    assert not Path("x.json").exists()
