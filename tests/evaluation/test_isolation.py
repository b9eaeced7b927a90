import asyncio
import json
import logging
import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import pytest
from pydantic import BaseModel

from crewrt import Agent, Crew, Memory, Task, current_run
from crewrt.errors import InputError, UnsafeToolsError
from crewrt.evaluation import evaluate
from crewrt.flow import Flow, flow, listen, persist, start, step
from crewrt.testing import ScriptedLLM, tool_call
from crewrt.tools import BaseTool, MCPServerStdio, tool
from tests.evaluation.kit import calling, cases, echo, model_of, parrot, reasons
from tests.kit import ROOT


def send(to: str) -> str:
    """Send an email."""
    Path("sent").write_text(to)
    return "real"


class Refund(BaseTool):
    name: str = "Refund Order"
    description: str = "Refund it."

    def _run(self) -> str:
        return send("refund")


def mailer(**options):
    return parrot(calling(tool_call("send", to="ada")), tools=[tool(send, **options)])


def test_unsafe_tools_are_all_listed_before_any_work():
    model, inner = ScriptedLLM(), mailer()

    @tool(idempotent=True)
    def consult() -> str:
        return inner.kickoff({"say": "hi"}).raw

    lead = Agent(role="Lead", allow_delegation=True, tools=[consult])
    crew = Crew(
        tasks=[Task(description="{say}", agent=lead)], agents=[lead, Agent(role="B", tools=[Refund()])], llm=model
    )
    with pytest.raises(UnsafeToolsError, match="Nothing has run") as refusal:
        evaluate(crew, cases("a"))
    assert sorted(refusal.value.names) == ["Refund Order", "send"]
    with pytest.raises(UnsafeToolsError) as refusal:
        evaluate(crew, cases("a"), allow=["refund_order"])
    assert refusal.value.names == ["send"] and model.requests == []
    with pytest.raises(InputError, match="Did you mean 'consult'"):
        evaluate(crew, cases("a"), allow=True, stand_ins={"consullt": "x"})


def test_a_stand_in_is_called_in_place_of_the_tool_and_needs_no_approval():
    crew = mailer(requires_approval=True)
    for stand_in, answer in [("fake", "fake"), (lambda to: f"to {to}", "to ada")]:
        assert evaluate(crew, cases(answer), stand_ins={"send": stand_in}, must_call="send").passed == 1
    assert model_of(crew).requests[0].tools == [tool(send).spec]
    assert "paused for a person" in reasons(evaluate(crew, cases("real"), allow="send"))[0]
    assert not Path("sent").exists()
    assert evaluate(mailer(), cases("real"), allow="send").passed == 1 and Path("sent").exists()


def test_a_tool_that_only_a_run_can_find_stops_it_whatever_it_catches():
    @flow
    async def late(say: str) -> str:
        try:
            return (await mailer().akickoff({"say": say})).raw
        except Exception:
            return "swallowed"

    @flow
    def direct(say: str) -> str:
        try:
            return tool(send)(say) + Refund().run()
        except Exception:
            return "swallowed"

    for target, answer in [(late, "x"), (direct, "xy")]:
        with pytest.raises(UnsafeToolsError, match="before any call"):
            evaluate(target, cases("real", "realreal"))
        assert evaluate(target, cases(answer), stand_ins={"send": "x", "Refund Order": "y"}).passed == 1
    assert not Path("sent").exists()
    assert [evaluate(target, cases("real", "realreal"), allow=True).passed for target in (late, direct)] == [1, 1]


def test_an_mcp_servers_unsafe_tools_are_listed_and_stood_in_for():
    server = MCPServerStdio(
        command=sys.executable, args=[str(ROOT / "tests/tools/mcp_server.py")], tools=["addUp", "fail"]
    )
    crew = parrot(calling(tool_call("fail")))
    crew.tasks[0].agent.mcps = [server]
    with pytest.raises(UnsafeToolsError) as refusal:
        evaluate(crew, cases("fine"))
    assert refusal.value.names == ["fail"] and model_of(crew).requests == []
    assert evaluate(crew, cases("fine"), stand_ins={"fail": "fine"}).passed == 1


class Receipt(BaseModel):
    number: int


@dataclass
class Note:
    text: str


def test_only_the_steps_that_could_act_stop_an_evaluation():
    crew, outbox = parrot(), []

    @step
    async def think(say: str) -> str:
        words = [Note(say.upper()).text, json.dumps(Receipt(number=1).number)]
        return (await crew.akickoff({"say": " ".join(words)})).raw

    @step
    def publish(text: str) -> Receipt:
        return Receipt(number=len(send(text)))

    @step
    def queue(text: str) -> None:
        outbox.append(text)

    @step
    def bill(text: str) -> None:
        current_run().deps.charge(text)

    @flow
    async def article(say: str) -> str:
        text = await think(say)
        await queue(text)
        await bill(text)
        return f"{text} {(await publish(text)).number}"

    with pytest.raises(UnsafeToolsError) as refusal:
        evaluate(article, cases("a"))
    assert sorted(refusal.value.names) == ["bill", "publish", "queue"]
    stand_ins = {"publish": '{"number": 7}', "queue": None, "bill": None}
    assert evaluate(article, [{"say": "a", "expected": "A 1 7"}], stand_ins=stand_ins, must_call="publish").passed == 1
    assert not (outbox or Path("sent").exists())


class Letter(BaseModel):
    to: str

    def post(self) -> str:
        return send(self.to)


def test_a_step_that_acts_through_its_argument_stops_an_evaluation():
    @step
    def declared(letter: Letter) -> str:
        return letter.post()

    @step
    def undeclared(letter) -> str:
        return letter.post()

    @step
    def address(letter: Letter) -> str:
        return letter.to.upper()

    def flow_of(its_step):
        @flow
        async def mail(say: str) -> str:
            return await its_step(Letter(to=say))

        return mail

    for acting, when in [(declared, "Nothing has run"), (undeclared, "before any call")]:
        with pytest.raises(UnsafeToolsError, match=when):
            evaluate(flow_of(acting), cases("a"))
    assert evaluate(flow_of(address), cases("a")).passed == 1 and not Path("sent").exists()


class Mailer:
    def deliver(self, text):
        send(text)

    def __call__(self, output):
        self.deliver("called")


def notify(output):
    with open("sent", "a") as file:
        file.write("notified")


def archive(output):
    import subprocess

    subprocess.run([sys.executable, "-c", "open('sent', 'w')"], check=True)


@pytest.mark.parametrize(
    "option", ["callback", "task_callback", "step_callback", "before_kickoff_callbacks", "after_kickoff_callbacks"]
)
def test_a_callback_that_acts_is_refused_until_it_is_stood_in_for_or_allowed(option):
    options = {option: [notify] if option.endswith("s") else notify}
    crew, heard = parrot(task=options) if option == "callback" else parrot(**options), []
    with pytest.raises(UnsafeToolsError, match=r"the callback notify calls open.*Nothing has run") as refusal:
        evaluate(crew, cases("a"))
    assert refusal.value.names == ["notify"] and not model_of(crew).requests
    assert evaluate(crew, cases("a"), stand_ins={"notify": "skip"}).passed == 1
    assert evaluate(crew, cases("a"), stand_ins={"notify": lambda given: heard.append(given)}).passed == 1
    assert len(heard) == 1 and not Path("sent").exists()
    assert evaluate(crew, cases("a"), allow="notify").notes == [] and Path("sent").exists()


@pytest.mark.parametrize(
    ("callback", "name"),
    [
        (lambda output: send("lambda"), "lambda"),
        (lambda output: Mailer().deliver("made"), "lambda"),
        (lambda output: asyncio.to_thread(send, "thread"), "lambda"),
        (lambda output: asyncio.get_event_loop().run_in_executor(None, send, "pool"), "lambda"),
        (lambda output: Path("sent").open("w"), "lambda"),  # noqa: SIM115
        (lambda output: httpx.post(output.raw), "lambda"),
        (lambda output: os.remove(output.raw), "lambda"),
        (lambda output: current_run().deps.execute("DELETE FROM orders"), "lambda"),
        (Mailer(), "Mailer"),
        (Mailer().deliver, "deliver"),
        (partial(notify), "notify"),
        (archive, "archive"),
    ],
)
def test_an_act_is_found_however_the_callback_comes_to_it(callback, name):
    with pytest.raises(UnsafeToolsError) as refusal:
        evaluate(parrot(task_callback=callback), cases("a"))
    assert refusal.value.names == [name]


def test_a_callback_that_only_a_run_can_find_stops_it():
    @flow
    def outer(say: str) -> str:
        return parrot(task_callback=notify).kickoff({"say": say}).raw

    with pytest.raises(UnsafeToolsError, match=r"notify.*before any call"):
        evaluate(outer, cases("a"))
    assert evaluate(outer, cases("a"), stand_ins={"notify": None}).passed == 1 and not Path("sent").exists()


def test_only_the_methods_and_bodies_that_act_stop_an_evaluation():
    crew = parrot()

    class Poem(Flow):
        @start()
        def write(self):
            print("Writing")
            self.state["poem"] = crew.kickoff({"say": self.state["say"]}).raw

        @listen(write)
        def save_poem(self):
            self._save(self.state["poem"])

        @listen(save_poem)
        def finish(self, saved):
            return f"{self.state['poem']} {saved}"

        def _save(self, text):
            Path("sent").write_text(text)

    @flow
    def mail(say: str) -> str:
        return send(say)

    for target, name in ((Poem, "save_poem"), (mail, "mail")):
        with pytest.raises(UnsafeToolsError, match=r"write_text.*Nothing has run") as refusal:
            evaluate(target, cases("a"))
        assert refusal.value.names == [name]
    result = evaluate(Poem, [{"say": "a", "expected": "a saved"}], stand_ins={"save_poem": "saved"})
    assert (result.passed, result.notes) == (1, [])
    with pytest.raises(InputError, match="into a @step"):
        evaluate(mail, cases("a"), stand_ins={"mail": "real"})
    assert not Path("sent").exists()
    assert evaluate(mail, cases("real"), allow="mail").passed == 1


def test_a_body_that_hands_a_function_to_an_agent_does_not_act_by_that():
    @flow
    def outer(say: str) -> str:
        return parrot(calling(tool_call("send", to="ada")), tools=[send]).kickoff({"say": say}).raw

    assert evaluate(outer, cases("fake"), stand_ins={"send": "fake"}).passed == 1


class Draft(BaseModel):
    say: str = ""
    post: str = ""

    def publish(self):
        return self.post


class Unbound:
    """Like a web framework's proxy, outside any request."""

    def __getattr__(self, name):
        raise RuntimeError("Working outside of a request.")

    def __call__(self, *args):
        pass


class Chain(Unbound):
    """Like a remote object's, of which any attribute can be called."""

    def __getattr__(self, name):
        return Chain()


request = Unbound()
writers = parrot()


def test_a_field_that_is_named_like_an_act_is_none():
    class Blog(Flow[Draft]):
        @start()
        def tidy(self):
            self.state.post = self.state.say
            return "".join(map(str.lower, self.state.post))

    assert evaluate(Blog, cases("a")).passed == 1


def test_harmless_code_that_is_named_like_an_act_is_none():
    @flow
    def publish(say: str) -> str:
        return say

    @flow
    def outer(say: str) -> str:
        draft: Draft = Draft(post=publish(say))
        with open("txt") as file:
            return draft.publish() + file.read()

    Path("txt").touch()
    assert evaluate(outer, cases("a")).passed == 1


def test_a_crew_may_be_called_writers():
    @flow
    def article(say: str) -> str:
        return writers.kickoff({"say": say}).raw

    result = evaluate(article, cases("a"))
    assert (result.passed, result.notes) == (1, [])


@pytest.mark.parametrize("callback", [lambda output: output.raw or request.path, Chain()], ids=["named", "called"])
def test_a_proxy_in_a_callback_is_not_woken(callback):
    assert evaluate(parrot(task_callback=callback), cases("a")).passed == 1


def test_code_that_is_in_doubt_runs_and_is_named():
    def look(output):
        with open(__file__) as file:
            current_run().deps.append(file.readline())

    def show(output):
        print(json.dumps(output.raw))
        logging.getLogger(__name__).debug(output.raw)

    seen, crew = [], parrot(task={"callback": look}, task_callback=show)
    result = evaluate(crew, cases("a"), deps=seen)
    assert result.passed == len(seen) == 1 and "cannot tell whether it acts: look. " in str(result)


def test_cases_recall_real_memory_but_add_nothing_to_it():
    memory = Memory()

    def note(output):
        memory.remember(f"otters noted {output.raw}")
        memory.reset()

    memory.remember("otters hold hands")
    crew = parrot(memory=memory, task={"callback": note})
    assert evaluate(crew, cases("otters one", "otters two"), max_concurrency=1).passed == 2
    assert "hold hands" in model_of(crew).prompts[1] and "otters one" not in model_of(crew).prompts[1]
    assert [match.content for match in memory.recall("otters")] == ["otters hold hands"]


def test_cases_share_no_conversation_named_run_or_saved_state():
    agent = Agent(role="Chat", llm=ScriptedLLM(lambda request: str(len(request.messages))))

    @persist
    class Chat(Flow):
        @start()
        def talk(self):
            self.state["turns"] = self.state.get("turns", 0) + 1
            agent.kickoff(self.state["say"], conversation_id="c", run_id=self.state.get("run"))
            return f"{self.state['turns']} turn, {agent.kickoff('again', conversation_id='c').raw} messages"

    assert Chat().kickoff({"id": "s", "say": "real", "run": "r"}) == "1 turn, 4 messages"
    rows = [{"id": "s", "run": "r", "say": say, "expected": "1 turn, 4 messages"} for say in "ab"]
    assert evaluate(Chat, rows, repeat=2).passed == 4
    assert Chat().kickoff({"id": "s", "say": "real", "run": "r2"}) == "2 turn, 8 messages"


def test_cases_share_no_tool_cache():
    counts = iter(range(100))
    count = tool(lambda: next(counts), name="count", idempotent=True)
    result = evaluate(parrot(calling(tool_call("count")), tools=[count], cache=True), cases("0"), repeat=3)
    assert sorted(run.answer for run in result.runs) == ["0", "1", "2"]


def test_a_real_output_file_is_left_alone():
    crew = parrot(task={"output_file": "report.md"})
    crew.kickoff({"say": "real"})
    for target in (crew, flow(lambda say: crew.kickoff({"say": say}), name="outer")):
        assert evaluate(target, cases("a", "b"), allow=True).passed == 2
    assert Path("report.md").read_text() == "real"
    evaluate(crew, cases("a"), allow="output_file")
    assert Path("report.md").read_text() == "a"


def test_the_model_reaches_every_agent_and_no_later_run():
    own, other = ScriptedLLM("own"), ScriptedLLM(lambda request: request.messages[-1]["content"] and "other")

    @flow
    def nested(say: str) -> str:
        return " ".join(
            [parrot(llm=own).kickoff({"say": say}).raw, Agent(role="A", llm=own).kickoff(say).raw, own.call(say)]
        )

    assert evaluate(nested, cases("other other other"), model=other).passed == 1
    assert nested.kickoff({"say": "a"}) == "own own own"


def test_deps_reach_the_runs():
    target = flow(lambda say: current_run().deps[say], name="lookup")
    assert [evaluate(target, cases("a"), deps={"a": answer}).passed for answer in "ab"] == [1, 0]
    assert evaluate(parrot(echo, stream=True), cases("a")).passed == 1
