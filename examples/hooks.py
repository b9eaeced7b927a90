"""A webhook's body and a file go in, and a hook keeps addresses from the model. No key is needed."""

import re

from crewrt import Agent, Crew, Task, TextFile
from crewrt.hooks import HookContext, InterceptionPoint
from crewrt.testing import ScriptedLLM

llm = ScriptedLLM("Refund it: the kettle is within its 30 days.")
crew = Crew(tasks=[Task(description="Decide on this ticket, by {policy}.", agent=Agent(role="Support", llm=llm))])


@crew.on(InterceptionPoint.INPUT)
def hide_addresses(context: HookContext) -> None:
    context.inputs["trigger_payload"] = re.sub(r"\S+@\S+", "[address]", context.inputs["trigger_payload"])


ticket = "From buyer@example.com: my kettle broke after a week."
result = crew.kickoff({"trigger_payload": ticket, "policy": TextFile(b"Refund anything within 30 days.")})
print(llm.prompts[0], result, sep="\n\n")
