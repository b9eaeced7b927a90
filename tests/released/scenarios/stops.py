"""The ways in which a run fails, is cancelled or dies."""

from crewrt import Budget, Reply
from crewrt.errors import BudgetExceededError
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from crewrt.tools import idempotency_key, tool
from tests.released.play import LONG, die, down, scenario


class Unmetered(ScriptedLLM):
    """A model that reports no usage."""

    async def generate(self, request):
        reply = await super().generate(request)
        reply.usage = None
        return reply


def polite(output):
    return (False, "be polite") if "rude" in output.raw else (True, output.raw)


@scenario("failed", asks="B B Z", does=["look second"])
def outage(play):
    play.script({"B": [tool_call("look", what="first"), down]}, {"B": [tool_call("look", what="second")]})
    return play.kickoff(play.crew("A", play.task("B", tools=[play.tool("look")])))


@scenario("failed", asks="A A Z")
def retries_used_up(play):
    play.script({"A": ["rude 1", "rude 2"]}, {"A": ["rude 3"]})
    return play.kickoff(play.crew(play.task("A", guardrail=polite, guardrail_max_retries=1)))


@scenario("failed", asks="A Z")
def model_refused(play):
    play.script({"A": ["", Reply("I will not.", finish_reason="refusal")]})
    return play.kickoff(play.crew("A"))


def over_budget(play, low, high, **options):
    """The run is still over its `low` budget when it is resumed, and goes on under the `high` one."""
    crew = play.crew(play.task("A", **options), "B", "C", budget=low)
    if play.recording:
        return play.kickoff(crew)
    if play.once("low budget"):
        try:
            play.kickoff(crew)
        except BudgetExceededError:
            play.done.append(f"over budget after {len(play.requests)} calls")
    crew.budget = high
    return play.kickoff(crew)


@scenario("failed", asks="C Z", does=["over budget after 0 calls"])
def budget_reached(play):
    return over_budget(play, Budget(requests=2), Budget(requests=4))


@scenario("failed", asks="B C Z", does=["over budget after 0 calls"])
def budget_reached_with_no_usage(play):
    agent = play.agent(llm=play.llm(kind=Unmetered))
    return over_budget(play, Budget(tokens=5), Budget(tokens=5000), agent=agent)


@scenario("failed", asks="Z", does=["redact", "redact"])
def hook_failed_on_reply(play):
    play.script({"A": ["The secret is out. " * 5]})
    redact = play.callback("redact", lambda context: context.response.replace("secret", "***"), broken=True)
    return play.kickoff(play.crew("A", hooks={"post_model_call": redact}))


@scenario("failed", asks="A Z", does=["redact"])
def hook_failed_on_tool_result(play):
    play.script({"A": [tool_call("look", what="the secret")]})
    redact = play.callback("redact", lambda context: context.tool_result.replace("secret", "***"), broken=True)
    return play.kickoff(play.crew(play.task("A", tools=[play.tool("look")]), hooks={"post_tool_call": redact}))


@scenario("cancelled", asks="B Z")
def cancelled(play):
    play.script({"B": [play.cancel]})
    crew = play.crew("A", "B")
    return play.start_and_cancel(crew) if play.recording else play.kickoff(crew)


@scenario("failed", asks="A Z")
def outcome_already_told_as_unknown(play):
    @tool
    async def pay():
        """Pay."""
        play.done.append("pay")
        await play.cancel()

    play.script({"A": [tool_call("pay"), down]})
    crew = play.crew(play.task("A", tools=[pay]))
    if play.recording:
        play.start_and_cancel(crew)
    return play.kickoff(crew)


@scenario("running", asks="B Z")
def killed_in_model_call(play):
    looks = tool_calls(("look", {"what": "up"}), ("look", {"what": "down"}), text=LONG)
    play.script({"A": [LONG], "B": [looks, die]})
    return play.kickoff(play.crew("A", play.task("B", tools=[play.tool("look")])))


@scenario("running", asks="A Z", does=["charge 5", "same key"])
def killed_in_idempotent_tool(play):
    def charge(_):
        if play.recording:
            play.notes["key"] = idempotency_key()
            die()
        play.done.append("same key" if idempotency_key() == play.notes["key"] else "another key")
        return "charged"

    play.script({"A": [tool_call("charge", what="5")]})
    return play.kickoff(play.crew(play.task("A", tools=[play.tool("charge", charge, idempotent=True)])))


@scenario("running", asks="A Z", does=["told that the outcome is unknown"])
def killed_in_other_tool(play):
    def hear(request):
        if "outcome is unknown" in request.messages[-1]["content"]:
            play.done.append("told that the outcome is unknown")
        return "It may have been sent."

    play.script({"A": [tool_call("send", what="mail")]}, {"A": [hear]})
    return play.kickoff(play.crew(play.task("A", tools=[play.tool("send", die if play.recording else None)])))


@scenario("running", asks="W A Z")
def killed_in_delegation(play):
    delegate = tool_call("delegate_work_to_coworker", task="Do <W>", coworker="Helper", context="Be quick.")
    play.script({"A": [delegate], "W": [tool_call("look", what="up"), die]})
    lead, helper = play.agent("Lead", allow_delegation=True), play.agent("Helper", tools=[play.tool("look")])
    return play.kickoff(play.crew(play.task("A", agent=lead), agents=[lead, helper]))
