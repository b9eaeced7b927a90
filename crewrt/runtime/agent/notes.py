"""What an agent is told whether it works a task or is delegated to: the date, and what it recalls."""

from datetime import datetime

from crewrt.runtime.agent import prompts
from crewrt.runtime.state import AgentState, CrewState


async def agent_notes(crew: CrewState, agent: AgentState, description: str) -> list[str]:
    notes = []
    if agent.definition.inject_date:
        today = datetime.fromtimestamp(crew.started).strftime(agent.definition.date_format)
        notes.append(prompts.DATE.format(today))
    if crew.memory:
        await crew.run.flush()
        notes += await crew.memory.recall(agent.definition, description)
    return notes
