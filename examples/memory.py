"""A support crew that knows the shop's policy and remembers each customer apart from the others.

Run it with `python examples/memory.py`. It uses the model named in MODEL, or else a scripted one that needs no key.
"""

import os
import tempfile

from crewrt import Agent, Crew, StringKnowledgeSource, Task
from crewrt.testing import ScriptedLLM, prompt_of

POLICY = StringKnowledgeSource(name="shop policy", content="A faulty kettle is replaced once, then refunded.")


def scripted(request):
    if "Recalled from earlier work" in prompt_of(request):
        return "We have replaced your kettle once already, so we will refund it."
    return "We will replace your kettle."


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    agent = Agent(role="Support agent", llm=os.environ.get("MODEL") or ScriptedLLM(scripted))
    crew = Crew(
        name="support",
        tasks=[Task(description="Answer this customer: {message}", expected_output="One sentence", agent=agent)],
        memory=True,
        knowledge_sources=[POLICY],
        store=os.path.join(folder, "runs.db"),
    )
    for customer in ("ada", "ada", "bob"):
        print(f"{customer}: {crew.kickoff({'message': 'My kettle is faulty.'}, memory_scope=customer)}")

    crew.forget("ada")
    print(f"ada, once forgotten: {crew.kickoff({'message': 'My kettle is faulty.'}, memory_scope='ada')}")
