"""Memories and knowledge. A crew with no name is known by this module's name and its roles."""

from crewrt import Crew, Memory, StringKnowledgeSource
from tests.released.play import down, scenario

SCOPE = "ann"
SCOPED = "Ann's kettle was refunded."
UNSCOPED = "Every kettle has a warranty."


def remembering(play, scope, **options):
    """Earlier runs leave a memory in the scope and one outside. Task A has recalled one, and task B has yet to."""
    play.script({"A": [SCOPED, UNSCOPED, down]})
    agent = play.agent(f"Clerk of {play.name}")
    tasks = [play.task(key, "The kettle.", agent=agent) for key in "AB"]
    if play.recording:
        earlier = Crew(tasks=tasks[:1], memory=True, **options)
        earlier.kickoff(run_id=f"{play.name}-scoped", memory_scope=SCOPE)
        earlier.kickoff(run_id=f"{play.name}-unscoped")
    return play.kickoff(Crew(tasks=tasks, memory=True, **options), memory_scope=scope)


@scenario("failed", asks="A B", raw="out-B")
def named_crew_in_a_scope(play):
    return remembering(play, SCOPE, name=play.name)


@scenario("failed", asks="A B", raw="out-B")
def named_crew_in_no_scope(play):
    return remembering(play, None, name=play.name)


@scenario("failed", asks="A B", raw="out-B")
def unnamed_crew_in_a_scope(play):
    return remembering(play, SCOPE)


@scenario("failed", asks="A B", raw="out-B")
def unnamed_crew_in_no_scope(play):
    return remembering(play, None)


def letter_counts(texts):
    return [[text.count(letter) + 1.0 for letter in "aeiou"] for text in texts]


@scenario("failed", asks="A B", raw="out-B")
def with_an_embedder(play):
    return remembering(play, SCOPE, name=play.name, embedder=letter_counts)


def lone_agent(play, scope, memory):
    """The agent's old run is resumed, and then a new run recalls what the release saved."""
    play.script({"M": [SCOPED, UNSCOPED], "A": [down]})
    agent = play.agent(f"Clerk of {play.name}", memory=memory)
    if play.recording:
        agent.kickoff("Do <M>. The kettle.", run_id=f"{play.name}-scoped", memory_scope=SCOPE)
        agent.kickoff("Do <M>. The kettle.", run_id=f"{play.name}-unscoped")
    resumed = agent.kickoff("Ask <A>: mugs", run_id=play.name, memory_scope=scope)
    return [resumed, agent.kickoff("<Z> kettle", run_id=f"{play.name}-new", memory_scope=scope)]


@scenario("failed", asks="A Z")
def lone_agent_in_a_scope(play):
    return lone_agent(play, SCOPE, True)


@scenario("failed", asks="A Z")
def lone_agent_in_no_scope(play):
    return lone_agent(play, None, True)


@scenario("failed", asks="A Z")
def lone_agent_with_its_own_memory(play):
    return lone_agent(play, SCOPE, Memory())


@scenario("failed", asks="Z", does=["callback", "Herons fish. Herons fly. Herons nest."])
def memory_half_saved(play):
    """One memory is saved by hand and one by task A. Task B's callback fails before its output is saved."""
    play.script({"A": ["Herons nest."], "B": ["Herons fly."]})
    memory = Memory(name="birds")
    if play.recording:
        memory.remember("Herons fish.", scope="bo", categories=["food"], metadata={"by": "Bo"}, importance=0.9)
    crew = play.crew("A", play.task("B", callback=play.callback("callback", broken=True)), memory=memory)
    result = play.kickoff(crew, memory_scope="bo")
    play.done.append(" ".join(sorted(match.record.content for match in memory.recall("herons", scope="bo"))))
    return result


@scenario("failed", asks="A B Z")
def knowledge(play):
    """The crew's source is short, and goes in whole. The agent's is indexed."""
    play.script({"A": [down]})
    manual = (
        "Descale the kettle monthly.\n\n" + "Filler, filler and more filler.\n\n" * 250 + "Mugs are washed by hand."
    )
    agent = play.agent(knowledge_sources=[StringKnowledgeSource(content=manual, name="manual", chunk_size=400)])
    tasks = [play.task("A", "Descale", agent=agent), play.task("B", "Mugs", agent=agent)]
    policy = StringKnowledgeSource(content="A faulty kettle is replaced.", name="policy")
    return play.kickoff(play.crew(*tasks, knowledge_sources=[policy]), memory_scope=SCOPE)
