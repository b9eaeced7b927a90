"""A run pauses for approval, and is resumed without repeating anything. The model is scripted, so no key is needed."""

from crewrt import Agent, Crew, RunPaused, Task
from crewrt.testing import ScriptedLLM, tool_call
from crewrt.tools import idempotency_key, tool


@tool(requires_approval=True, idempotent=True)
def refund(order: str, euros: float) -> str:
    """Refund an order."""
    print(f"Refunding {euros} EUR on {order}, with the key {idempotency_key()}")
    return "Refunded."


llm = ScriptedLLM([tool_call("refund", order="A17", euros=30), "Your money is on its way."])
settle = Task(description="Settle order {order}.", agent=Agent(role="Support", llm=llm, tools=[refund]))
crew = Crew(tasks=[settle], human_handler=lambda question: None)  # never ask at the terminal

try:
    crew.kickoff({"order": "A17"})
except RunPaused as paused:
    (question,) = paused.questions
    print(f"Run {paused.run_id} asks: {question.summary} {question.arguments}")
    print(crew.kickoff(from_checkpoint=paused.run_id, answers={question.id: True}))
