import os
import shutil
import subprocess
import sys
from datetime import date

import pytest

from crewrt.errors import DefinitionError
from crewrt.project import load
from crewrt.testing import ScriptedLLM, tool_call

CREW = """
    import os
    from pydantic import BaseModel
    from crewrt import Agent, Crew, Task
    from crewrt.hooks import InterceptionPoint, on
    from crewrt.project import CrewBase, after_kickoff, agent, before_kickoff, callback, crew, llm, task, tool
    from crewrt.project import output_pydantic
    from crewrt.testing import ScriptedLLM
    from .words import shout

    COLOUR = os.environ.get("DESK_COLOUR")

    @CrewBase
    class Desk:
        agents: list[Agent]

        def __init__(self, reply="notes"):
            super().__init__()
            self.reply, self.seen = reply, []

        @output_pydantic
        class Score(BaseModel):
            points: int

        @llm
        def scripted(self):
            return ScriptedLLM([self.reply, '{"points": 3}'])

        @tool
        def loud(self):
            return shout

        @callback
        def remember(self):
            return lambda output: self.seen.append(output.name)

        @agent
        def writer(self):
            return Agent(config=self.agents_config["writer"], max_iter=2)

        @task
        def draft(self):
            return Task(config=self.tasks_config["draft"])

        @task
        async def assess(self):
            return Task(config=self.tasks_config.get("assess"))

        @before_kickoff
        def widen(self, inputs):
            return {"topic": inputs["topic"].upper()}

        @after_kickoff
        async def done(self, output):
            self.seen.append("done")
            return output

        @on(InterceptionPoint.PRE_MODEL_CALL)
        def watch(self, context):
            self.seen.append("call")

        @crew
        def team(self):
            return Crew(agents=self.agents, tasks=self.tasks)
"""
PROJECT = {
    "pyproject.toml": "",
    "src/desk/__init__.py": "",
    "src/desk/crew.py": CREW,
    "src/desk/words.py": 'def shout(text: str) -> str:\n    "Shout."\n    return text.upper()\n',
    "src/desk/main.py": """
        raise SystemExit("main must not be run")
        def run():
            inputs = {"topic": "ink", "when": now(), "year": str(datetime.now().year)}
    """,
    "src/desk/config/agents.yaml": "writer: {role: Writer, llm: scripted, tools: [loud], max_iter: 9}",
    "src/desk/config/tasks.yaml": """
        assess: {description: Score it., agent: writer, context: [draft], output_pydantic: Score}
        draft:
          description: Write on {topic}.
          agent: writer
          callback: remember
    """,
}


@pytest.fixture
def desk(write):
    write(PROJECT)
    load(".")
    return sys.modules["desk.crew"].Desk


def test_a_project_folder_runs_without_its_main(write):
    loaded = load(str(write(PROJECT)))
    assert loaded.inputs == {"topic": "ink", "year": str(date.today().year)}
    result = loaded.crew.kickoff(loaded.inputs)
    assert [output.name for output in result.tasks_output] == ["draft", "assess"]
    assert (result.tasks_output[0].description, result.pydantic.points) == ("Write on INK.", 3)


def test_methods_give_one_object_for_each_instance(desk):
    one, other = desk(), desk()
    assert one.team() is one.team()
    assert one.team().agents == [one.writer()] == [one.tasks_config["draft"]["agent"]]
    assert one.assess().context == [one.draft()]
    assert one.writer() is not other.writer()
    assert (one.writer().max_iter, one.writer().tools[0].run(text="a")) == (2, "A")


def test_callbacks_and_hooks_belong_to_their_own_crew(desk):
    one, other = desk("mine"), desk()
    other.team()
    assert one.team().kickoff({"topic": "x"}).tasks_output[0].raw == "mine"
    assert (one.seen, other.seen) == (["call", "draft", "call", "done"], [])


@pytest.mark.parametrize("target", [".", "src/desk", "desk.crew:Desk", "src/desk/crew.py", "desk.crew:Desk.team"])
def test_every_way_of_naming_a_crew_gives_a_target_that_works_anywhere(write, target):
    root = write(PROJECT)
    code = f"from crewrt.project import load; print(load({load(target).target!r}).crew.tasks[0].name)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root.parent, text=True) == "draft\n"


def test_a_moved_project_can_replay_its_runs(write):
    root = write({f"old/desk/{name}": text for name, text in PROJECT.items()})
    first = load("old/desk").crew.kickoff({"topic": "x"})
    shutil.move(root / "old", root / "new")
    moved = load("new/desk").crew
    moved.agents[0].llm.call("skip the first reply")
    assert moved.replay("assess").tasks_output[0].raw == first.tasks_output[0].raw


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("config/tasks.yaml", "agent: writer,", "agent: writter,", r"tasks.yaml: assess.agent: .*mean 'writer'"),
        ("config/tasks.yaml", "Score}", "Scor}", r"tasks.yaml: assess.output_pydantic: .*mean 'Score'"),
        ("config/tasks.yaml", "callback: remember", "callback: remembr", r"tasks.yaml: draft.callback: .*'remember'"),
        ("config/tasks.yaml", "callback: remember", "context: [assess]", r"tasks.yaml: .*in its own context"),
        ("config/tasks.yaml", "callback:", "guardrial:", r"tasks.yaml: draft: .*Did you mean 'guardrail'"),
        ("config/agents.yaml", "writer:", "Writer:", r"agents.yaml: there is no entry 'writer'. Did you mean 'Writer'"),
        ("config/agents.yaml", "[loud]", "[lound]", r"agents.yaml: writer.tools: .*mean 'loud'"),
        ("crew.py", "agents: list[Agent]", "agents_config = 'a.yml'", r"a.yml: there is no such file"),
        ("crew.py", "return Crew(", "Crew(", r"crew.py: team\(\): it must return a crewrt Crew, but it returned None"),
        ("crew.py", "import os", "import crewai_gone", r"crew.py:1: ModuleNotFoundError.*crewrt migrate"),
        ("crew.py", "import os", "import os,", r"crew.py:1: "),
        ("crew.py", 'reply="notes"', "reply", r"Desk\(\) is missing a required argument: 'reply'"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(write, file, old, new, expected):
    name = f"src/desk/{file}"
    write(PROJECT | {name: PROJECT[name].replace(old, new, 1)})
    with pytest.raises(DefinitionError, match=expected):
        load(".")


def test_env_is_loaded_before_the_module_reads_it_and_never_over_what_is_set(write):
    root = write(PROJECT | {".env": "\ufeffDESK_COLOUR=red\r\nDESK_SIZE=big\r\n"})
    code = (
        "import os, crewrt, crewrt.project; print(os.getenv('DESK_COLOUR'));"
        "import desk.crew; print(desk.crew.COLOUR, os.environ['DESK_SIZE'])"
    )
    env = os.environ | {"PYTHONPATH": str(root / "src"), "DESK_SIZE": "small"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=root.parent, env=env, text=True)
    assert printed.split() == ["None", "red", "small"]


SCRIPT = """
    from crewrt import Agent, Crew, Task
    def build():
        return Crew(tasks=[Task(description="On {topic}", agent=Agent(role="R"))])
"""


@pytest.mark.parametrize(
    "ending",
    [
        "result = build().kickoff(inputs={'topic': 'ink'})\n    print(result.raw)",
        "def main():\n        build().kickoff(inputs={'topic': 'ink'})\n    main()",
        "if __name__ == '__main__':\n        build().kickoff(inputs={'topic': 'ink'})",
    ],
)
def test_loading_a_script_does_not_start_its_run(write, ending):
    root = write({"email.py": f"{SCRIPT}    {ending}"})
    loaded = load(".")
    assert (loaded.inputs, loaded.target) == ({"topic": "ink"}, f"{root / 'email.py'}:build")
    assert not (root / ".crewrt").exists()
    assert hasattr(sys.modules["email"], "message_from_string")


def test_a_folder_with_several_crews_lists_them(write):
    write({"one.py": SCRIPT, "two.py": SCRIPT, ".venv/three.py": SCRIPT})
    with pytest.raises(DefinitionError, match=r"more than one crew.*\n.*one.py:build\n.*two.py:build$"):
        load(".")


def test_a_class_reads_other_keys_as_they_were_written(write):
    write({
        "config/agents.yaml": "a: {role: A, llm: {model: openai/m}, knowledge_sources: [a.txt]}",
        "knowledge/a.txt": "A fact.",
        "flat.py": """
            from crewrt import Agent, Crew, Task
            from crewrt.project import CrewBase, crew
            @CrewBase
            class Flat:
                @crew
                def crew(self):
                    entry = self.agents_config["a"]
                    text = f"{entry['llm']['model']} {entry['knowledge_sources']}"
                    return Crew(tasks=[Task(description=text, agent=Agent(config=entry))])
        """,
    })  # fmt: skip
    [task] = load("flat:Flat").crew.tasks
    assert task.description == "openai/m ['a.txt']"
    assert task.agent.knowledge_sources[0].documents()[0].read() == "A fact."


def test_what_a_class_overrides_or_never_reads_is_no_mistake(write):
    write({
        "config/agents.yaml": "a: {role: A, knowledge_sources: [our handbook], llm: {vendor: ours}}",
        "config/tasks.yaml": "[a list]",
        "flat.py": """
            from crewrt import Agent, Crew, Task
            from crewrt.project import CrewBase, agent, crew
            @CrewBase
            class Flat:
                def __init__(self):
                    self.load_configurations()
                    self.lead = self.a()
                @agent
                def a(self):
                    return Agent(config=self.agents_config["a"], knowledge_sources=[], llm="openai/m")
                @crew
                def crew(self):
                    return Crew(tasks=[Task(description="D", agent=self.lead)])
        """,
    })  # fmt: skip
    [agent] = load(".").crew.members
    assert (agent.role, agent.llm, agent.knowledge_sources) == ("A", "openai/m", [])


def test_get_mcp_tools_gives_the_agent_a_real_servers_tools(write):
    pytest.importorskip("mcp")
    write({
        "server.py": """
            from mcp.server import MCPServer
            server = MCPServer("sums")
            @server.tool()
            def add(a: int, b: int) -> int:
                "Add."
                return a + b
            @server.tool()
            def wipe() -> None:
                "Wipe."
            server.run()
        """,
        "flat.py": """
            import sys
            from crewrt import Agent, Crew, Task
            from crewrt.project import CrewBase, crew
            @CrewBase
            class Flat:
                mcp_server_params = [{"command": sys.executable, "args": ["server.py"]}]
                @crew
                def crew(self):
                    return Crew(tasks=[Task(description="Add", agent=Agent(role="A", tools=self.get_mcp_tools("add")))])
        """,
    })  # fmt: skip
    crew = load(".").crew
    crew.llm = llm = ScriptedLLM([tool_call("add", a=20, b=22), "done"])
    crew.kickoff()
    assert [tool.name for tool in llm.requests[0].tools] == ["add"]
    assert "42" in llm.prompts[1]
