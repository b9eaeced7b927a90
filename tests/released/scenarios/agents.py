"""What goes on inside a task: tools, delegation, judges, plans and summaries."""

import json

from crewrt import HallucinationGuardrail, LLMGuardrail, Process, Reply, UsageMetrics
from crewrt.errors import ContextOverflowError
from crewrt.testing import tool_call, tool_calls
from tests.released.play import LONG, down, scenario


@scenario("failed", asks="A A A A Z", does=["look new"])
def cached_and_limited_tools(play):
    """The cache answers for "old" on both sides, and the one use that is left goes to "new"."""
    old, new, more = (tool_call("look", what=what) for what in ("old", "new", "more"))
    play.script({"A": [old, old, down]}, {"A": [old, new, more]})
    look = play.tool("look", lambda what: f"{what}: {LONG}", max_usage_count=2)
    return play.kickoff(play.crew(play.task("A", tools=[look]), cache=True))


@scenario("failed", asks="A Z")
def failed_tools(play):
    calls = tool_calls(("missing", {}), ("look", "{not json"), ("look", {"what": "up"}))
    play.script({"A": [calls, down]})
    return play.kickoff(play.crew(play.task("A", tools=[play.tool("look", lambda _: 1 / 0)])))


@scenario("failed", asks="Z", does=["check"])
def result_as_answer(play):
    """Task A is accepted. Task B has its tool's answer, which has yet to pass the guardrail."""
    play.script({"A": [tool_call("fetch", what="a")], "B": [tool_call("fetch", what="b")]})
    tools = [play.tool("fetch", lambda what: f"{what}: {LONG}", result_as_answer=True)]
    check = play.callback("check", lambda output: (True, output.raw), broken=True)
    return play.kickoff(play.crew(play.task("A", tools=tools), play.task("B", tools=tools, guardrail=check)))


@scenario("failed", asks="B Z")
def last_call(play):
    """Task A has had its last call, and task B fails on it."""
    look = tool_call("look", what="up")
    play.script({"A": [look, tool_calls(("look", {"what": "on"}), text="My best.")], "B": [look, down]})
    agent = play.agent(tools=[play.tool("look")], max_iter=1)
    return play.kickoff(play.crew(play.task("A", agent=agent), play.task("B", agent=agent)))


@scenario("failed", asks="B Z")
def cut_off_replies(play):
    """Task A is cut off at its own limit. Task B is being continued, with the provider's state."""
    counts = {"prompt_tokens": 70, "cached_prompt_tokens": 20, "cache_creation_tokens": 10, "completion_tokens": 30}
    usage = UsageMetrics(total_tokens=100, reasoning_tokens=5, successful_requests=1, **counts)
    half = Reply("The first half, ", usage=usage, finish_reason="length", state={"signature": "abc"})
    play.script({"A": [Reply("As far as", finish_reason="length")], "B": [half, down]}, {"B": ["and the second."]})
    return play.kickoff(play.crew(play.task("A", agent=play.agent(max_tokens=3)), "B"))


@scenario("failed", asks="Q A Z")
def managed(play):
    delegate = tool_call("delegate_work_to_coworker", task="Do <W>", coworker="Helper")
    ask = tool_call("ask_question_to_coworker", question="Why <Q>?", coworker="Helper", context="It matters.")
    play.script({"A": [delegate, ask], "W": [LONG], "Q": [tool_call("look", what="up"), down]})
    helper = play.agent("Helper", tools=[play.tool("look")], inject_date=True)
    options = {"process": Process.hierarchical, "manager_llm": play.llm(), "agents": [helper]}
    return play.kickoff(play.crew(play.task("A", agent=helper), **options))


@scenario("failed", asks="claims Z")
def judged(play):
    """On the second attempt the first judge has passed the answer, and the second has given no verdict."""
    verdicts = ['{"valid": false, "feedback": "Add a source."}', '{"valid": true}']
    play.script(
        {"A": ["draft 1", "draft 2"], "criterion": verdicts, "claims": ["Who can say?"]},
        {"claims": ['{"claims": [{"claim": "It is a draft.", "supported": true}]}']},
    )
    judges = [LLMGuardrail("It has a source.", play.llm("criterion")), HallucinationGuardrail(play.llm("claims"))]
    return play.kickoff(play.crew(play.task("A", guardrails=judges)))


def planned(play, plan):
    play.script({"planner": [plan], "B": [down]})
    return play.kickoff(play.crew("A", "B", planning=True, planning_llm=play.llm("planner")))


@scenario("failed", asks="B Z")
def crew_planned(play):
    return planned(play, json.dumps({"plans": [{"task": task, "plan": f"Step {task}."} for task in (1, 2, 3)]}))


@scenario("failed", asks="B Z")
def crew_planned_in_prose(play):
    return planned(play, "Take them in order.")


@scenario("failed", asks="A plan-B B Z")
def agent_planned(play):
    play.script({"plan-A": ["1. Think."], "A": [down]})
    agent = play.agent(planning=True)
    return play.kickoff(play.crew(play.task("A", agent=agent), play.task("B", agent=agent)))


@scenario("failed", asks="B Z")
def summarised_to_a_budget(play):
    play.script({"A": ["The tide comes in. " * 40], "summary": ["Tides.", "More tides."], "B": [down]})
    return play.kickoff(play.crew("A", "B", context_budget=150))


@scenario("failed", asks="C Z")
def summarised_after_an_overflow(play):
    """The size that the model took is recorded, so later prompts are shortened before they are sent."""
    play.script({"A": ["The tide goes out. " * 60], "B": [ContextOverflowError("too long")], "C": [down]})
    return play.kickoff(play.crew("A", "B", "C"))
