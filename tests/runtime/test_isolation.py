"""Nothing passes between crews that only look alike, or between scopes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crewrt import Agent, Budget, Crew, Memory, Task
from crewrt.errors import CrewChangedError, InputError, ModelError, RunNotFoundError, ToolError
from crewrt.testing import ScriptedLLM
from crewrt.tools import DirectoryReadTool, FileReadTool
from tests.kit import Stage, meeting


def factory(llm, text, role="Assistant", **options):
    return Crew(tasks=[Task(description=text, agent=Agent(role=role, llm=llm))], **options)


def elsewhere(function, *args, **options):
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *args, **options).result()


def test_crews_from_one_factory_have_their_own_memories():
    llm = ScriptedLLM(["The salary is 7741.", "No."])
    factory(llm, "State the salary.", memory=True).kickoff()
    factory(llm, "A visitor asks for the salary.", memory=True).kickoff()
    factory(llm, "State the salary.", memory=True).copy().kickoff()
    assert ["7741" in prompt for prompt in llm.prompts] == [False, False, True]


def test_crews_that_are_built_in_one_variable_or_a_loop_have_their_own_memories():
    llm = ScriptedLLM("The salary is 7741.")
    agent = Agent(role="Assistant", llm=llm)
    crew = Crew(tasks=[Task(description="State the salary.", agent=agent)], memory=True)
    crew.kickoff()
    crew = Crew(tasks=[Task(description="Guess the salary.", agent=agent)], memory=True)
    crew.kickoff()
    first, second = Task(description="Salary?", agent=agent), Task(description="The salary?", agent=agent)
    for task in first, second:
        looped = Crew(tasks=[task], memory=True)
        looped.kickoff()
    assert "7741" not in "".join(llm.prompts)


def test_lone_agents_keep_their_own_memories_however_alike():
    stage = Stage(A="The salary is 7741.")
    payroll = stage.agent("Assistant", memory=True)
    website = stage.agent("Assistant", memory=True)
    payroll.kickoff("<A> State the salary.")
    website.kickoff("<B> The salary?")
    payroll.kickoff("<C> The salary again?")
    assert ("7741" in stage.prompt("B"), "7741" in stage.prompt("C")) == (False, True)


@pytest.mark.parametrize("name", [None, "billing"])
def test_a_crew_neither_takes_over_nor_replays_nor_erases_anothers_run(name):
    billing = factory(ScriptedLLM([ModelError("down"), "Billed."]), "Charge the card.", name=name)
    with pytest.raises(ModelError):
        billing.kickoff(run_id="order-7")
    other = factory(ScriptedLLM("Hello."), "Write an advert.")
    with pytest.raises(CrewChangedError, match="belong"):
        other.kickoff(run_id="order-7")
    with pytest.raises(RunNotFoundError):
        other.replay("task-1")
    with pytest.raises(CrewChangedError, match="belong"):
        factory(ScriptedLLM("Hello."), "Write an advert.", "Marketer").replay("task-1", run_id="order-7")
    other.reset_memories("kickoff_outputs")
    assert billing.kickoff(from_checkpoint="order-7").raw == "Billed."


@pytest.mark.parametrize("edit", [("Write to the customer.", "Clerk"), ("Wrte to the customer.", "Senior clerk")])
def test_an_edited_crew_resumes_and_replays_its_own_run(edit):
    with pytest.raises(ModelError):
        factory(ScriptedLLM([ModelError("down")]), "Wrte to the customer.", "Clerk").kickoff(run_id="r")
    edited = factory(ScriptedLLM("Done."), *edit)
    assert edited.replay("task-1").raw == edited.kickoff(run_id="r").raw == "Done."


def test_context_from_another_crew_comes_from_the_same_scope():
    stage = Stage(A=["of-ada", "of-bob"])
    notes = stage.task("A")
    research, write = stage.crew(notes), stage.crew(stage.task("B", context=[notes]))
    research.kickoff(memory_scope="ada")
    research.kickoff(memory_scope="bob")
    write.kickoff(memory_scope="ada")
    assert "of-ada" in stage.prompt("B")
    for scope in (None, "cy"):
        with pytest.raises(InputError, match="same memory_scope"):
            write.kickoff(memory_scope=scope)


@pytest.mark.parametrize(
    "start",
    [
        lambda crew: crew.kickoff(memory_scope="ada"),
        lambda crew: asyncio.run(crew.akickoff(memory_scope="ada")),
        lambda crew: crew.kickoff_for_each([{}], memory_scope="ada"),
    ],
)
def test_only_its_caller_sees_a_scoped_runs_output_and_usage(start):
    crew = Stage().crew("A")
    start(crew)
    assert (crew.tasks[0].output.raw, crew.usage_metrics.successful_requests) == ("out-A", 1)
    assert elsewhere(lambda: (crew.tasks[0].output, crew.usage_metrics)) == (None, None)


def test_an_output_file_is_read_only_in_the_scope_that_last_wrote_it():
    stage, seen = Stage(), []

    def read(_):
        try:
            seen.append(FileReadTool().run(file_path="link.md"))
        except ToolError:
            seen.append(None)

    Path("link.md").symlink_to("out/report.md")
    writer, reader = stage.crew(stage.task("A", output_file="out/report.md")), stage.crew("B", task_callback=read)
    for written_by in ("ada", "bob", None):
        writer.kickoff(memory_scope=written_by)
        for scope in ("ada", "bob", None):
            reader.kickoff(memory_scope=scope)
    assert seen == ["out-A", None, None, None, "out-A", None, "out-A", "out-A", "out-A"]


def test_replacing_another_scopes_output_file_is_logged(caplog):
    crew, logged = Stage().crew(Stage().task("A", output_file="report.md")), []
    for scope in (None, None, "ada", "ada", "bob", None):
        caplog.clear()
        crew.kickoff(memory_scope=scope)
        logged.append("report.md" in caplog.text)
    assert logged == [False, False, False, False, True, True]


@pytest.mark.parametrize("scopes", ["abcdefgh", [None] * 8])
async def test_each_result_that_a_concurrent_run_replaces_is_logged(caplog, scopes):
    stage = Stage(A=meeting(8, lambda request: request.messages[-1]["content"]))
    crew = stage.crew(stage.task("A", "{n}", output_file="report.md"))
    await asyncio.gather(*[crew.akickoff({"n": n}, memory_scope=scope) for n, scope in enumerate(scopes)])
    assert sum("report.md" in line for line in caplog.messages) == 7


def test_a_run_may_replace_its_own_output_file_quietly(caplog):
    stage = Stage()
    stage.crew(*(stage.task(name, output_file="report.md") for name in "AB")).kickoff(memory_scope="ada")
    assert (Path("report.md").read_text(), caplog.messages) == ("out-B", [])


def test_a_stores_files_are_not_listed():
    Stage().crew("A", store="r.db").kickoff()
    Path("closed.db-owners").mkdir()
    Path("pet-owners").mkdir()
    for name in ("closed.db", "sales.db", "pet-owners/ada.txt"):
        Path(name).touch()
    assert DirectoryReadTool().run().splitlines()[1:] == ["- pet-owners/ada.txt", "- sales.db"]
    assert "no files" in DirectoryReadTool().run(directory="r.db-owners")


def test_the_log_of_all_runs_is_not_read():
    Stage().crew("A", output_log_file=True).kickoff(memory_scope="ada")
    with pytest.raises(ToolError, match="log of other runs"):
        FileReadTool().run(file_path="logs.jsonl")


def test_a_shared_tasks_id_stays_and_names_it_in_both_crews():
    stage = Stage()
    a, b, c = (Task(description=f"Do <{name}>.", agent=stage.agent()) for name in "ABC")
    first, second = Crew(tasks=[a, b]), Crew(tasks=[c, a])
    second.kickoff()
    second.replay(a.id)
    assert (a.id, first.tasks[1].id, stage.count("C"), stage.count("A")) == ("task-1", "task-2", 1, 2)


def test_a_copy_has_its_own_settings():
    crew = Stage().crew("A", metadata={"tags": ["a"]}, budget=Budget(tokens=5), memory=Memory())
    copy = crew.copy()
    copy.metadata["tags"].append("b")
    copy.budget.tokens, copy.memory.limit = 9, 1
    assert (crew.metadata, crew.budget.tokens, crew.memory.limit) == ({"tags": ["a"]}, 5, 5)
