import json
import time
from datetime import timedelta
from functools import partial

import anyio
import pytest

from crewrt import Answer, Flow, RunPaused, ask, current_run
from crewrt.errors import DefinitionError, GuardrailError, InputError
from crewrt.flow import flow, start
from crewrt.hooks import HookAborted, InterceptionPoint
from crewrt.journal.reader import read
from crewrt.report import read_run
from crewrt.run.answers import read_answers
from crewrt.testing import tool_call
from crewrt.tools import BaseTool, tool
from tests.kit import Hold, Stage


def over_100(arguments):
    return arguments["euros"] > 100


class Shop:
    def __init__(self, *calls, rule=over_100, timeout=None, **options):
        self.refunded = []

        @tool(requires_approval=rule, answer_timeout=timeout)
        def refund(euros: int = 999, order: str = "none") -> str:
            """Refund a customer."""
            self.refunded.append((euros, order))
            return f"Refunded {euros}"

        self.stage = stage = Stage(A=[*(tool_call("refund", **call) for call in calls), "done"])
        self.tool, self.agent = refund, stage.agent(tools=[refund])
        self.crew = stage.crew(stage.task("A", agent=self.agent), **options)

    async def answer(self, question, answer):
        return await self.crew.akickoff(from_checkpoint="r", answers={question.id: answer})


async def question_of(kickoff):
    with pytest.raises(RunPaused) as paused:
        await kickoff
    (question,) = paused.value.questions
    return question


@pytest.fixture
def skip_ahead(monkeypatch):
    def skip(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return skip


@pytest.mark.parametrize("call", [{"euros": 500}, {"euros": "500"}, {}])
async def test_the_rule_sees_validated_arguments_with_their_defaults(call):
    shop = Shop({"euros": 20}, call)
    assert (await question_of(shop.crew.akickoff())).arguments.keys() == call.keys()
    assert shop.refunded == [(20, "none")]


async def test_the_rule_may_be_async_and_use_deps_but_cannot_take_a_question_back():
    async def rule(arguments):
        return arguments["euros"] > current_run().deps

    shop = Shop({"euros": 50}, rule=rule)
    question = await question_of(shop.crew.akickoff(run_id="r", deps=10))
    assert await question_of(shop.crew.akickoff(run_id="r", deps=1000)) == question


async def test_a_rule_that_raises_stops_the_run_before_the_call():
    shop = Shop({"euros": 5}, rule=lambda arguments: arguments["dollars"])
    with pytest.raises(KeyError):
        await shop.crew.akickoff()
    assert shop.refunded == []


async def test_the_rule_may_be_a_method_of_the_tool():
    class Refund(BaseTool):
        name = "refund"
        description = "Refund a customer."
        limit: int = 100

        def requires_approval(self, arguments):
            return arguments["euros"] > self.limit

        def _run(self, euros: int):
            return "Refunded"

    stage = Stage(A=[tool_call("refund", euros=5), tool_call("refund", euros=500)])
    assert (await question_of(stage.agent(tools=[Refund()]).akickoff("<A>"))).arguments == {"euros": 500}


async def test_changes_are_laid_over_the_arguments_told_to_the_model_and_recorded():
    shop = Shop({"euros": 500, "order": "o7"})
    question = await question_of(shop.crew.akickoff(run_id="r"))
    shop.tool.requires_approval = True
    await shop.answer(question, Answer(True, "Our limit", {"euros": "150"}, by="Ines"))
    assert shop.refunded == [(150, "o7")]
    assert "person changed" in shop.stage.results("A")[0]
    (wait,) = (await read_run(shop.crew.run_store, "r")).answered
    assert (wait.by, wait.said, wait.changes) == ("Ines", "Our limit", {"euros": "150"})
    assert wait.question.arguments["euros"] == 500 and wait.start <= wait.end
    with pytest.raises(InputError, match="answered otherwise"):
        await shop.answer(question, True)


async def test_changes_stand_if_the_tool_has_stopped_asking():
    shop = Shop({"euros": 500})
    question = await question_of(shop.crew.akickoff(run_id="r"))
    shop.tool.requires_approval = False
    await shop.answer(question, Answer(True, arguments={"euros": 150}))
    assert shop.refunded == [(150, "none")]


@pytest.mark.parametrize(("changes", "word"), [({"euros": "lots"}, "integer"), ({"euro": 150}, "no argument 'euro'")])
async def test_changes_that_do_not_fit_make_no_call_and_the_person_is_asked_again(changes, word):
    shop = Shop({"euros": 500})
    first = await question_of(shop.crew.akickoff(run_id="r"))
    second = await question_of(shop.answer(first, Answer(True, arguments=changes)))
    assert word in second.summary and shop.refunded == []
    await shop.answer(second, Answer(True, arguments={"euros": 150}))
    assert shop.refunded == [(150, "none")]


async def test_a_handler_whose_changes_never_fit_is_not_asked_for_ever():
    shop = Shop({"euros": 500}, human_handler=lambda question: Answer(True, arguments={"euros": "lots"}))
    await shop.crew.akickoff()
    assert shop.refunded == [] and "not made" in shop.stage.results("A")[0]


async def test_a_hook_can_block_a_changed_call():
    shop = Shop({"euros": 500}, human_handler=lambda question: Answer(True, arguments={"euros": 9000}))

    @shop.crew.on(InterceptionPoint.PRE_TOOL_CALL)
    def cap(context):
        if context.tool_input["euros"] > 1000:
            raise HookAborted("Too much")

    with pytest.raises(HookAborted):
        await shop.crew.akickoff()
    assert shop.refunded == []


async def test_a_replay_does_not_make_a_changed_call_again():
    shop = Shop({"euros": 500}, human_handler=lambda question: Answer(True, arguments={"euros": 150}))
    await shop.crew.akickoff()
    shop.stage.asked.clear()
    await shop.crew.areplay("A")
    assert shop.refunded == [(150, "none")] and "Refunded 150" in shop.stage.results("A")[0]


@pytest.mark.parametrize("again", [500, 50])
async def test_a_changed_call_that_was_cut_off_is_not_repeated_unasked_in_either_form(again):
    hold = Hold()

    @tool(requires_approval=over_100)
    async def refund(euros: int) -> str:
        return await hold()

    def handler(question):
        return Answer(True, arguments={"euros": 50}) if question.kind == "tool" else None

    stage = Stage(A=[tool_call("refund", euros=500), tool_call("refund", euros=again), "done"])
    crew = stage.crew(stage.task("A", agent=stage.agent(tools=[refund])), human_handler=handler)
    async with anyio.create_task_group() as group:
        group.start_soon(partial(crew.akickoff, run_id="r"))
        await hold.reached.wait()
        group.cancel_scope.cancel()
    hold.release.set()
    assert (await question_of(crew.akickoff(run_id="r"))).kind == "repeat"


@pytest.mark.parametrize(
    "answer",
    [
        Answer("no"),
        Answer(False, arguments={"euros": 1}),
        Answer(True, arguments={"euros": object()}),
        Answer(True, by=7),
    ],
)
async def test_a_malformed_answer_leaves_the_question_open(answer):
    shop = Shop({"euros": 500})
    question = await question_of(shop.crew.akickoff(run_id="r"))
    with pytest.raises(InputError, match="Answer"):
        await shop.answer(question, answer)
    assert await question_of(shop.crew.akickoff(run_id="r")) == question


async def test_only_a_tool_call_has_arguments_to_change():
    stage = Stage()
    crew = stage.crew(stage.task("A", human_input=True))
    question = await question_of(crew.akickoff(run_id="r"))
    with pytest.raises(InputError, match="no arguments to change"):
        await crew.akickoff(run_id="r", answers={question.id: Answer(True, arguments={"a": 1})})


@pytest.mark.parametrize("setting", [{"timeout": 60}, {"answer_timeout": timedelta(minutes=1)}])
@pytest.mark.parametrize("answer", [True, None])
async def test_a_question_past_its_deadline_is_refused_whatever_comes_then(setting, answer, skip_ahead):
    shop = Shop({"euros": 500}, **setting)
    question = await question_of(shop.crew.akickoff(run_id="r"))
    skip_ahead(40)
    assert (await question_of(shop.crew.akickoff(run_id="r"))).deadline == question.deadline
    skip_ahead(40)
    await shop.answer(question, answer)
    assert shop.refunded == [] and "in time" in shop.stage.results("A")[0]
    (wait,) = (await read_run(shop.crew.run_store, "r")).answered
    assert (wait.expired, wait.end) == (True, question.deadline)


async def test_an_answer_travels_as_json_and_is_not_made_late_by_the_journey(skip_ahead):
    shop = Shop({"euros": 500}, timeout=60)
    question = await question_of(shop.crew.akickoff(run_id="r"))
    tree = read((await shop.crew.run_store.read("r"))[1])
    sent = json.dumps(read_answers("r", tree, {question.id: Answer(True, arguments={"euros": 150}, by="Ines")}))
    skip_ahead(61)
    with pytest.raises(InputError, match="deadline"):
        read_answers("r", tree, {question.id: True})
    await shop.crew.akickoff(from_checkpoint="r", answers=json.loads(sent))
    assert shop.refunded == [(150, "none")]


async def test_a_silent_handler_is_given_up_and_each_silence_spends_a_retry():
    async def silent(question):
        await anyio.sleep_forever()

    stage = Stage()
    task = stage.task("A", human_input=True, answer_timeout=0.01, guardrail_max_retries=1)
    with pytest.raises(GuardrailError):
        await stage.crew(task, human_handler=silent).akickoff()
    assert stage.count("A") == 2


async def test_a_flow_learns_who_answered_or_that_nobody_did(skip_ahead):
    @flow
    async def publish() -> list:
        first, second = await ask("Fit to print?"), await ask("Front page?", timeout=60)
        return [first.by, first.text, second.approved, second.expired]

    question = await question_of(publish.akickoff(run_id="r"))
    await question_of(publish.akickoff(run_id="r", answers={question.id: Answer(True, "Lovely", by="Ines")}))
    skip_ahead(61)
    assert await publish.akickoff(run_id="r") == ["Ines", "Lovely", False, True]


@pytest.mark.parametrize("own_run", [{}, {"run_id": "inner"}])
async def test_a_flows_deadline_and_answers_reach_the_agent_in_it(own_run):
    shop = Shop({"euros": 500})

    class Support(Flow):
        @start()
        async def help(self):
            return (await shop.agent.akickoff("<A>", **own_run)).raw

    question = await question_of(Support(answer_timeout=60).akickoff(run_id="r"))
    assert question.deadline is not None
    await Support().akickoff(run_id="r", answers={question.id: Answer(True, arguments={"euros": 150})})
    assert shop.refunded == [(150, "none")]


@pytest.mark.parametrize("timeout", [0, -1, "soon", float("inf")])
def test_a_timeout_is_a_length_of_time(timeout):
    with pytest.raises(DefinitionError, match="answer_timeout"):
        Shop(timeout=timeout)
