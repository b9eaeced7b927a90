"""Runs that asked a person."""

from contextlib import suppress

from crewrt import RunPaused
from crewrt.testing import tool_call, tool_calls
from crewrt.tools import idempotency_key
from tests.released.play import down, scenario

LETTER = "Dear Sir or Madam, " + "thank you. " * 8


@scenario("paused", asks="Z")
def paused_on_output(play):
    """The guardrail has edited the output, and does not run again on what the person was shown."""
    play.script({"A": [LETTER]})
    sign = play.callback("sign", lambda output: (True, f"{output.raw}Ann"))
    return play.kickoff(play.crew(play.task("A", human_input=True, guardrail=sign)), answers=[True])


@scenario("paused", asks="A Z")
def paused_on_output_then_refused(play):
    play.script({"A": [LETTER]}, {"A": ["Hello"]})
    crew = play.crew(play.task("A", human_input=True), human_handler=lambda asked: asked.output == "Hello" or None)
    return play.kickoff(crew, answers=["Make it shorter."])


def paying(play, **options):
    return play.crew(play.task("A", tools=[play.tool("pay", requires_approval=True)]), **options)


@scenario("paused", asks="A Z", does=["pay Ann"])
def paused_on_tool(play):
    play.script({"A": [tool_call("pay", what="Ann")]})
    return play.kickoff(paying(play), answers=[True])


@scenario("paused", asks="A Z")
def paused_on_tool_then_refused(play):
    play.script({"A": [tool_call("pay", what="Ann")]})
    return play.kickoff(paying(play), answers=[False])


@scenario("paused", asks="A Z", does=["pay Dan"])
def paused_on_one_call_of_four(play):
    answers = {"Ann": True, "Bob": False, "Cy": "Cy was paid already."} if play.recording else {}
    play.script({"A": [tool_calls(*[("pay", {"what": name}) for name in ("Ann", "Bob", "Cy", "Dan")])]})
    crew = paying(play, human_handler=lambda question: answers.get(question.arguments["what"]))
    return play.kickoff(crew, answers=[True])


@scenario("failed", asks="B Z")
def answered_and_refused(play):
    answers = {"draft 1": "Say more.", "draft 2": False, "draft 3": True} if play.recording else {}
    play.script({"A": list(answers), "B": [down]})
    crew = play.crew(play.task("A", human_input=True), "B", human_handler=lambda asked: answers.get(asked.output))
    return play.kickoff(crew)


@scenario("failed", asks="Z")
def answered_and_not_yet_accepted(play):
    """The answer is recorded, and the run fails before it gets back to the task."""
    crew = play.crew(play.task("A", human_input=True))
    if not play.recording:
        return play.kickoff(crew)
    with suppress(RunPaused):
        play.kickoff(crew)
    crew.planning, crew.planning_llm = True, play.llm("planner")
    play.script({"planner": [down]})
    return crew.kickoff(from_checkpoint=play.name, answers={play.notes["questions"][0]: True})


@scenario("paused", asks="J A Z", does=["consult lawyer"])
def inner_crew_paused(play):
    inner = play.crew(play.task("I", human_input=True), "J", name="inner")
    inner.tasks.pop()

    def consult(_):
        if play.recording:
            play.notes["inner"] = idempotency_key()
        return inner.kickoff(run_id=idempotency_key()).raw

    play.script({"A": [tool_call("consult", what="lawyer")]})
    if not play.recording:
        inner.kickoff(from_checkpoint=play.notes["inner"], answers={play.notes["questions"][0]: True})
    return play.kickoff(play.crew(play.task("A", tools=[play.tool("consult", consult, idempotent=True)])))
