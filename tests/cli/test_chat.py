import io
import sys

import pytest

MODEL = """
def count(request):
    return f"{sum(str(m['content']).count('tea') for m in request.messages)} teas"

agent = Agent(role="Waiter", llm=ScriptedLLM(count))
"""
REFUND = """
@tool(requires_approval=True)
def refund(euros: int) -> str:
    "Refund."
    return "Refunded"

def script(request):
    last = request.messages[-1]
    return last["content"] if last["role"] == "tool" else tool_call("refund", euros=5)

agent = Agent(role="Clerk", llm=ScriptedLLM(script), tools=[refund])
crew = Crew(tasks=[Task(description="{message}", agent=agent)])
"""


@pytest.fixture
def chat(crewrt, monkeypatch):
    def talk(lines, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
        return crewrt("chat", *arguments)

    return talk


@pytest.mark.parametrize(
    "source",
    [
        "target = agent",
        "target = Crew(tasks=[Task(description='Serve {order}', agent=agent)])",
        "target = Crew(tasks=[Task(description='Serve.', agent=agent)])",
        "from crewrt.flow import flow\n@flow\ndef target(text: str): return agent.kickoff(text).raw",
        "from crewrt.flow import start\nclass target(Flow):\n  @start()\n"
        "  def go(self): return agent.kickoff(self.state['message']).raw",
    ],
)
def test_each_line_is_a_turn_and_a_later_command_goes_on(chat, project, source):
    project.write(MODEL + source)
    target = f"{project.file}:target"
    done = chat("tea\n\ntea\n/exit\ntea\n", target, "--conversation", "c")
    assert (done.code, done.out) == (0, "1 teas\n3 teas\n")
    assert chat("tea\n", target, "--conversation", "c").out == "5 teas\n"
    assert chat("tea\n", target, "--conversation", "c", "--scope", "other").out == "1 teas\n"
    assert chat("tea\n", target).out == "1 teas\n"


def test_of_several_inputs_the_message_has_to_be_named(chat, project):
    project.write('crew = Crew(tasks=[task("a", "{topic} for {reader}")])')
    refused = chat("tides\n", project.file)
    assert refused.code == 2 and "--message-input" in refused.err
    assert chat("tides\n", project.file, "-i", "reader=kids").out == "TIDES FOR KIDS\n"
    assert chat("tides\n", project.file, "--message-input", "topic").code == 2
    assert chat("tides\n", project.file, "--message-input", "subject").code == 2


def test_a_failed_turn_is_reported_and_the_chat_goes_on(chat, project):
    project.break_on("rain")
    done = chat("rain\nsun\n", project.file)
    assert (done.code, done.out) == (1, "ESSAY ON SUN\n") and "the model is down" in done.err


@pytest.mark.parametrize("name", ["agent", "crew"])
def test_the_next_line_answers_a_question(chat, crewrt, project, name):
    project.write(REFUND)
    assert chat("My money!\nyes\n", f"{project.file}:{name}").out == "Refunded\n"
    assert "Answer: yes\nAt: " in crewrt("show").out
    assert "(conversation)" not in crewrt("runs").out
    assert chat("My money!\n", f"{project.file}:{name}").code == 3


def test_show_says_who_answered_and_what_they_changed(chat, crewrt, project):
    project.write(REFUND + "crew.human_handler = lambda q: Answer(True, 'Too much', {'euros': 3}, by='Ines')")
    chat("My money!\n", project.file)
    shown = crewrt("show").out
    assert all(part in shown for part in ("Proposed: {'euros': 5}", "By: Ines", "{'euros': 3}", "Too much"))
    (answered,) = crewrt("show", "--json").json["answered"]
    assert (answered["by"], answered["changes"]) == ("Ines", {"euros": 3})


def test_prune_takes_a_conversation_only_when_told_to(chat, crewrt, project):
    project.write(MODEL)
    target = (f"{project.file}:agent", "--conversation", "c")
    chat("tea\n", *target)
    crewrt("prune", "--status", "completed")
    assert chat("tea\n", *target).out == "3 teas\n"
    assert "Deleted 2 runs" in crewrt("prune", "--all").out
    assert chat("tea\n", *target).out == "1 teas\n"
