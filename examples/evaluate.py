"""Check a crew against cases, change its prompt, and see which cases got better."""

from crewrt import Agent, Crew, Task
from crewrt.evaluation import evaluate
from crewrt.testing import ScriptedLLM, prompt_of, tool_call


def refund(order: str) -> str:
    """Pay an order back."""
    raise NotImplementedError("An evaluation calls the stand-in.")


def clerk(request):
    """Refunds whatever it is asked about, unless it is told the policy."""
    prompt = prompt_of(request)
    if request.messages[-1]["role"] == "tool":
        return "It is refunded."
    if "30 days" in prompt and "last year" in prompt:
        return "That is too late."
    return tool_call("refund", order="A1")


agent = Agent(role="Clerk", llm=ScriptedLLM(clerk), tools=[refund])
crew = Crew(name="returns", tasks=[Task(description="Answer: {message}", agent=agent)], store="memory")
cases = [
    {"message": "The kettle came broken today.", "expected": "refunded", "must_call": "refund"},
    {"message": "I bought a lamp last year.", "expected": "too late", "must_not_call": "refund"},
]

before = evaluate(crew, cases, stand_ins={"refund": "Done."})
print(before, end="\n\n")

agent.backstory = "Refunds are for 30 days."
print(evaluate(crew, cases, stand_ins={"refund": "Done."}, baseline=before))
