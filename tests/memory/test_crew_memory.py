"""Memory through real crews."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest

from crewrt import Agent, Crew, Memory, Task
from crewrt.errors import DefinitionError, GuardrailError, InputError, ModelError, RunNotFoundError, StoreError
from crewrt.events import MemorySaveStartedEvent
from crewrt.testing import ScriptedLLM, prompt_of, tool_call
from tests.memory.crews import make, prompt_for
from tests.memory.meaning import Meaning


class Heard(list):
    """The run's own events and its saves, by class name."""

    async def __call__(self, source, event):
        if (name := type(event).__name__).startswith(("MemorySave", "CrewKickoff")):
            self.append(name.removesuffix("Event").removeprefix("CrewKickoff").replace("Memory", ""))


async def saved(query, scope=None):
    return sorted(match.content for match in await Memory().arecall(query, scope))


async def test_a_later_run_recalls_what_is_relevant_with_no_extra_model_call():
    crew, llm = make(["Paris", "Forty-two"], "Name the capital of France", "Count the sheep", memory=True)
    result = await crew.akickoff()
    assert (len(llm.requests), result.memory_errors) == (2, [])
    prompt = await prompt_for("Plan a trip to the French capital", memory=True)
    assert "for the task: Name the capital of France]\nParis" in prompt
    assert "Forty-two" not in prompt
    assert "Recalled" not in await prompt_for("Feed my goldfish", memory=True)


async def test_by_default_a_crew_recalls_only_what_it_saved():
    await make("code 7741", "Find the vault code", memory=True)[0].akickoff()
    await Memory().aremember("The vault is in Oslo")
    assert "7741" not in await prompt_for("The vault code?", memory=True, name="other")
    assert "7741" not in await prompt_for("The vault code?", memory=Memory(), name="other")
    assert "7741" not in await prompt_for("The vault code?", memory=True, store="elsewhere.db")
    assert "7741" not in await prompt_for("The vault code?")
    assert "Oslo" not in await prompt_for("The vault code?", memory=True)


async def test_crews_share_a_named_memory_unless_it_is_read_only():
    await make("code 7741", "Find the vault code", memory=Memory(name="team"))[0].akickoff()
    assert "7741" in await prompt_for("The vault code?", memory=Memory(name="team", read_only=True), name="other")
    assert await saved("vault") == ["code 7741"]


@pytest.mark.parametrize("store", [None, "other/runs.db", "memory"])
async def test_direct_calls_and_the_crew_see_the_same_memories_wherever_its_store_is(store):
    memory = Memory()
    await memory.aremember("The vault is in Oslo", "u9")
    crew, llm = make("code 7741", "Find the vault code", memory=memory, store=store)
    await crew.akickoff(memory_scope="u9")
    assert "Oslo" in llm.prompts[0]
    assert len(await memory.arecall("vault", "u9")) == await memory.aforget("u9") == 2


async def test_the_memory_store_keeps_memories_off_the_disk(tmp_path):
    crew, llm = make("code 7741", "Find the vault code", memory=True, store="memory", name="unsaved")
    await crew.akickoff()
    await crew.akickoff()
    assert ["7741" in prompt for prompt in llm.prompts] == [False, True]
    await crew.areset_memories()
    assert list(tmp_path.iterdir()) == []


async def test_a_prompt_gets_no_more_than_the_limits_allow():
    memory = Memory(limit=3)
    for number in range(9):
        await memory.aremember(f"budget line{number} " + "x " * 200)
    assert (await prompt_for("budget", memory=memory)).count("budget line") == 3
    memory.max_chars, memory.read_only = 500, True
    assert (await prompt_for("budget", memory=memory)).count("budget line") == 1


async def test_a_run_does_not_recall_its_own_outputs_and_a_repeat_is_kept_once():
    crew, llm = make(["code 7741", "ok"], "Find the vault code", "Check the vault", memory=True, task={"context": []})
    await crew.akickoff()
    assert "7741" not in llm.prompts[1]
    await crew.akickoff()
    assert await Memory().areset() == 3  # only "ok" for the first task is new


async def test_rejected_drafts_are_never_saved():
    check = {"guardrail": lambda output: ("draft" not in output.raw, output.raw), "guardrail_max_retries": 1}
    await make(["draft one", "final"], "Write the memo", memory=True, task=check)[0].akickoff()
    with pytest.raises(GuardrailError):
        await make("draft two", "Write the memo", memory=True, task=check)[0].akickoff()
    assert await saved("memo draft") == ["final"]


async def test_an_agent_can_have_memory_alone_keep_its_own_or_opt_out():
    await make("code 7741", "Find the vault code", agent={"memory": True})[0].akickoff()
    assert "7741" in await prompt_for("vault", agent={"memory": True})
    assert "7741" not in await prompt_for("vault", memory=True, agent={"memory": False})
    await make("door 13", "Find the door", agent={"memory": Memory()})[0].akickoff()
    assert "door 13" not in await prompt_for("door", memory=True, agent={"memory": Memory(), "role": "Guard"})
    prompt = await prompt_for("vault door", memory=True, agent={"memory": Memory()})
    assert "7741" in prompt
    assert "door 13" in prompt


async def test_the_manager_and_the_agent_it_delegates_to_recall_and_are_drained():
    memories = {name: Memory(name=name) for name in ("crew", "boss", "clerk")}
    await memories["clerk"].aremember("The vault code is 7741")
    clerk = Agent(role="Clerk", llm=ScriptedLLM("Opened."), memory=memories["clerk"])
    ask = tool_call("delegate_work_to_coworker", task="Open the vault", context="", coworker="Clerk")
    boss = Agent(role="Boss", llm=ScriptedLLM([ask, "Ledger fetched."]), memory=memories["boss"])
    task = Task(description="Fetch the ledger from the vault", agent=clerk)
    crew = Crew(agents=[clerk], tasks=[task], process="hierarchical", manager_agent=boss, memory=memories["crew"])
    await crew.akickoff()
    assert "7741" in clerk.llm.prompts[0]
    assert "7741" not in boss.llm.prompts[0]
    for memory in memories.values():
        assert [match.content for match in await memory.arecall("ledger")] == ["Ledger fetched."]


async def test_concurrent_scopes_never_see_each_other():
    async def echo(request):
        return "secret-" + re.search(r"Serve (\w+) now", prompt_of(request))[1]

    crew, llm = make(echo, "Serve {user} now", memory=True)
    users = [f"u{n}" for n in range(40)]
    for _ in range(2):
        await asyncio.gather(*(crew.akickoff({"user": user}, memory_scope=user) for user in users))
    seen = {re.search(r"Serve (\w+) now", text)[1]: re.findall(r"secret-(\w+)", text) for text in llm.prompts[40:]}
    assert seen == {user: [user] for user in users}
    await crew.akickoff({"user": "nobody"})
    await crew.akickoff({"user": "newcomer"}, memory_scope="new")
    assert "secret" not in llm.prompts[-1] + llm.prompts[-2]


async def test_resume_and_replay_keep_the_scope_and_resume_keeps_the_prompt():
    memory = Memory()
    await memory.aremember("The vault is in Oslo", "u1")
    crew, llm = make(["code 7741", ModelError("down"), "opened", "again"], "Find it", "Open the vault", memory=memory)
    with pytest.raises(ModelError):
        await crew.akickoff(run_id="r", memory_scope="u1")
    await memory.aremember("The vault moved to Rome", "u1")
    with pytest.raises(InputError, match="memory_scope"):
        await crew.akickoff(from_checkpoint="r", memory_scope="u2")
    await crew.akickoff(from_checkpoint="r", listeners=[heard := Heard()])
    assert "Oslo" in llm.prompts[1]
    assert llm.prompts[2] == llm.prompts[1]
    assert heard.count("SaveStarted") == 1
    await crew.areplay(crew.tasks[1], run_id="r")
    assert "Rome" in llm.prompts[3]
    assert await saved("open find", "u1") == ["again", "code 7741", "opened"]
    assert await saved("open find") == []


async def test_the_next_task_does_not_wait_for_a_save_but_the_run_does():
    meaning, heard = Meaning(stall_on="first answer"), Heard()

    async def second(request):
        await meaning.stalled.wait()
        heard.append("second task")
        meaning.release.set()
        return "second answer"

    crew, _ = make(["first answer", second], "One", "Two", memory=True, embedder=meaning, listeners=[heard])
    await crew.akickoff()
    assert heard[:3] == ["Started", "SaveStarted", "second task"]
    assert sorted(heard[3:-1]) == ["SaveCompleted", "SaveCompleted", "SaveStarted"]
    assert heard[-1] == "Completed"


@pytest.mark.parametrize("cancel", [False, True])
async def test_saves_are_drained_before_a_failure_or_a_cancellation_is_announced(cancel):
    meaning, heard, stopped = Meaning(stall_on="puppy"), Heard(), asyncio.Event()

    async def second(request):
        await meaning.stalled.wait()
        try:
            if cancel:
                run.cancel()
                await asyncio.Event().wait()
            raise ModelError("down")
        finally:
            stopped.set()

    crew, _ = make(["a puppy", second], "One", "Two", memory=True, embedder=meaning, listeners=[heard])
    before = asyncio.all_tasks()
    run = asyncio.create_task(crew.akickoff())
    await stopped.wait()
    assert not (await asyncio.wait([run], timeout=0.05))[0]
    meaning.release.set()
    with pytest.raises(asyncio.CancelledError if cancel else ModelError):
        await run
    assert heard == ["Started", "SaveStarted", "SaveCompleted", "Failed"]
    assert asyncio.all_tasks() == before


async def test_a_run_does_not_wait_for_the_saves_of_another():
    meaning = Meaning(stall_on="slow answer")
    crew, _ = make(["slow answer", "quick answer"], "Answer", memory=True, embedder=meaning)
    slow = asyncio.create_task(crew.akickoff())
    await meaning.stalled.wait()
    assert (await crew.akickoff()).memory_errors == []
    assert not slow.done()
    meaning.release.set()
    assert (await slow).memory_errors == []


async def test_the_drain_has_a_deadline_and_the_text_is_kept(monkeypatch):
    monkeypatch.setattr("crewrt.runtime.memory.DRAIN_SECONDS", 0.2)
    heard, before = Heard(), asyncio.all_tasks()
    crew, _ = make(["answer 1", "answer 2"], "One", "Two", memory=True, embedder=Meaning(stall_on="answer"))
    result = await crew.akickoff(listeners=[heard])
    assert [("was not done" in error) for error in result.memory_errors] == [True, True]
    assert heard[-3:] == ["SaveFailed", "SaveFailed", "Completed"]
    assert await saved("answer") == ["answer 1", "answer 2"]
    assert asyncio.all_tasks() == before


async def test_a_failed_save_is_reported_and_the_output_stands():
    Path("blocked").write_text("a file, where the folder should be")
    crew, _ = make("code 7741", "Find the code", memory=Memory(storage="blocked/notes.db"))
    result = await crew.akickoff(listeners=[heard := Heard()])
    assert result.raw == "code 7741"
    [error] = result.memory_errors
    assert "was not saved to memory" in error
    assert "notes.db" in error
    assert heard == ["Started", "SaveStarted", "SaveFailed", "Completed"]


async def test_recall_goes_on_by_words_and_says_so_when_the_embedder_is_down():
    await make("code 7741", "Find the vault code", memory=True)[0].akickoff()
    crew, llm = make("ok", "Open the vault", memory=True, embedder=Meaning(fail_on=""))
    recalling, saving = (await crew.akickoff()).memory_errors
    assert "7741" in llm.prompts[0]
    assert "by words alone" in recalling
    assert "the model is down" in saving


async def test_a_long_output_is_recalled_by_its_relevant_passage():
    filler = "Sales were steady. " * 3000
    await make(f"{filler}The vault code is 7741. {filler}", "Report", memory=True)[0].akickoff()
    prompt = await prompt_for("The vault code?", memory=True)
    assert "7741" in prompt
    assert len(prompt) < 5000


@pytest.mark.parametrize(
    ("settings", "error", "says"),
    [
        ({"memory": "yes"}, DefinitionError, "memory must be"),
        ({"memory": True, "embedder": {"provider": "openai"}}, DefinitionError, "OPENAI_API_KEY"),
        ({"memory": Memory(storage="damaged.db"), "planning": True}, StoreError, r"damaged\.db"),
    ],
)
async def test_a_memory_that_cannot_work_stops_the_run_before_any_model_call(settings, error, says):
    Path("damaged.db").write_text("not a database " * 100)
    crew, llm = make("x", "Work", **settings)
    with pytest.raises(error, match=says):
        await crew.akickoff()
    assert llm.requests == []


async def test_one_call_erases_a_scope_from_memory_and_from_the_run_store(on_disk):
    for name, user, secret in [("a", "ada", "xylophon"), ("b", "ada", "xylophon"), ("a", "bob", "marimba")]:
        crew, _ = make(f"She plays the {secret}", "Ask about music", memory=True, name=name, embedder=Meaning())
        await crew.akickoff(run_id=f"{name}-{user}", memory_scope=user)
    await crew.aforget("ada")
    assert b"ylophon" not in on_disk()
    assert await saved("music", "bob") == ["She plays the marimba"]
    with pytest.raises(RunNotFoundError):
        await crew.akickoff(from_checkpoint="a-ada")


def test_reset_erases_this_crews_memories_in_every_scope_and_keeps_the_rest():
    mine, other = (make(name, "Sign", memory=True, name=name)[0] for name in ("mine", "other"))
    for crew in mine, other:
        crew.kickoff()
        run_id = crew.kickoff(memory_scope="u").run_id
    other.reset_memories("knowledge")
    assert len(Memory().recall("sign", "u")) == 2
    other.reset_memories()
    assert [match.content for scope in (None, "u") for match in Memory().recall("sign", scope)] == ["mine", "mine"]
    assert other.kickoff(from_checkpoint=run_id).raw == "other"
    other.reset_memories("kickoff_outputs")
    with pytest.raises(RunNotFoundError):
        other.kickoff(from_checkpoint=run_id)
    with pytest.raises(InputError, match="'memory', 'knowledge'"):
        other.reset_memories("everything")


CRASH = """
import asyncio, sys
from crewrt.events import MemorySaveStartedEvent
from tests.memory.crews import make

async def hang(*_):
    print("ready", flush=True)
    await asyncio.Event().wait()

async def before(source, event):
    if isinstance(event, MemorySaveStartedEvent):
        await hang()

settings = {"before": {"listeners": [before]}, "during": {"embedder": hang}}[sys.argv[1]]
make("code 7741", "Find the vault code", memory=True, **settings)[0].kickoff(run_id="r", memory_scope="u")
"""


@pytest.mark.parametrize(("moment", "stored"), [("before", []), ("during", ["code 7741"])])
def test_a_save_cut_off_by_a_kill_is_made_once_on_resume(moment, stored, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with subprocess.Popen([sys.executable, "-c", CRASH, moment], stdout=subprocess.PIPE, text=True) as child:
        said = child.stdout.readline()
        child.kill()
    assert said == "ready\n"
    assert [match.content for match in Memory().recall("vault", "u")] == stored
    crew, llm = make("paid twice", "Find the vault code", memory=True)
    events = []
    for _ in range(2):
        assert crew.kickoff(from_checkpoint="r", listeners=[lambda _, event: events.append(event)]).raw == "code 7741"
    assert [event.value for event in events if isinstance(event, MemorySaveStartedEvent)] == ["code 7741"]
    assert (Memory().reset("u"), llm.requests) == (1, [])


async def test_resetting_spares_what_the_crew_only_reads():
    await make("The kettle is blue.", "Describe the kettle", memory=True)[0].akickoff()
    reader, llm = make("Noted.", "Describe the kettle", memory=Memory(read_only=True))
    await reader.areset_memories()
    await reader.akickoff()
    assert "is blue" in llm.prompts[0]
