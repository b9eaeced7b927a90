"""A planned, hierarchical crew, and one agent alone. The models are scripted, so no key is needed."""

from crewrt import Agent, Crew, Process, Task
from crewrt.testing import ScriptedLLM, tool_call

expert = Agent(role="Oceanographer", goal="Explain the sea", llm=ScriptedLLM("The Moon's pull."))
ask = tool_call("ask_question_to_coworker", question="What causes tides?", coworker="oceanographer")
crew = Crew(
    tasks=[Task(description="Explain {topic} to a child.")],
    agents=[expert],
    process=Process.hierarchical,
    manager_llm=ScriptedLLM([ask, "The Moon pulls the sea towards it."]),
    planning=True,
    planning_llm=ScriptedLLM('{"plans": [{"task": 1, "plan": "Ask the expert, then use short words."}]}'),
    verbose=True,
)
print(crew.kickoff({"topic": "tides"}))
print(expert.kickoff("What causes tides?"))
