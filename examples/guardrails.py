"""Typed output, a guardrail, a judge and an output file. The models are scripted, so no key is needed."""

from pydantic import BaseModel

from crewrt import Agent, Crew, HallucinationGuardrail, Task, TaskOutput
from crewrt.testing import ScriptedLLM


class Invoice(BaseModel):
    supplier: str
    total: float


def positive(output: TaskOutput) -> tuple[bool, TaskOutput | str]:
    return (True, output) if output["total"] > 0 else (False, "The total must be above zero.")


drafts = ["It is from Acme.", '{"supplier": "Acme", "total": 0}', '{"supplier": "Acme", "total": 54}']
judge = ScriptedLLM('{"claims": [{"claim": "Acme billed 54", "supported": true}]}')
extract = Task(
    description="Extract this invoice: {text}",
    agent=Agent(role="Bookkeeper", llm=ScriptedLLM(drafts)),
    output_pydantic=Invoice,
    guardrails=[positive, HallucinationGuardrail(llm=judge)],
    output_file="invoices/{number}.json",
)
result = Crew(tasks=[extract], verbose=True).kickoff({"number": 17, "text": "Acme Ltd. To pay: 54.00"})
print(repr(result.pydantic))
