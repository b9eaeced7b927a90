"""A batch in which a row fails, run again for only that row. The model is scripted, so no key is needed."""

from crewrt import Agent, BatchError, Crew, Task
from crewrt.errors import ModelError
from crewrt.testing import ScriptedLLM

llm = ScriptedLLM({"Norway": "Oslo", "Peru": [ModelError("the provider is down"), "Lima"], "Kenya": "Nairobi"})
crew = Crew(tasks=[Task(description="Name the capital of {country}.", agent=Agent(role="Geographer", llm=llm))])
rows = [{"country": country} for country in ("Norway", "Peru", "Kenya")]

try:
    crew.kickoff_for_each(rows)
except BatchError as error:
    print("First try:", *error.results, sep="\n  ")
    print("Second try:", *crew.kickoff_for_each(rows, batch_id=error.batch_id), sep="\n  ")
print(len(llm.requests), "requests in all")
