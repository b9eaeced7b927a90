"""The project behind the batch results files. It runs from a copy in the working folder, and logs its prompts there."""

import json
from pathlib import Path

from crewrt import Agent, Crew, Task
from crewrt.errors import ModelError
from crewrt.testing import ScriptedLLM


def shout(request):
    asked = request.messages[1]["content"]
    if Path("outage").exists() and asked.startswith("An essay on waves"):
        raise ModelError("the provider is down")
    with open("asked.jsonl", "a") as log:
        print(json.dumps(request.messages), file=log)
    return asked.partition("\n")[0].upper()


writer = Agent(role="Writer", llm=ScriptedLLM(shout))
facts = Task(name="facts", description="Facts on {topic}", agent=writer)
essay = Task(name="essay", description="An essay on {topic} in {words} words", agent=writer)
crew = Crew(name="team", tasks=[facts, essay])
