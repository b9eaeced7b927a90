import json
from pathlib import Path

import pytest

from crewrt import ConditionalTask, Process
from crewrt.errors import DefinitionError
from crewrt.project import load
from crewrt.tools import FileReadTool

CREW = """\
inputs: {topic: tides}
agents:
  researcher:
    role: Researcher
    goal: Learn about {topic}
    llm: {python: models.llm}
tasks:
  research:
    description: Research {topic}.
    agent: researcher
  summary:
    description: Sum it up.
    agent: researcher
    context: [research]
"""
MODELS = "from crewrt.testing import ScriptedLLM\nllm = ScriptedLLM(['the facts', 'the summary'])\n"


def test_one_yaml_file_runs(write):
    write({"crew.yaml": CREW, "models.py": MODELS})
    loaded = load("crew.yaml")
    result = loaded.crew.kickoff(loaded.inputs)
    assert [(output.name, output.raw) for output in result.tasks_output] == [
        ("research", "the facts"),
        ("summary", "the summary"),
    ]
    assert result.tasks_output[0].description == "Research tides."


def test_target_loads_from_another_folder(write, monkeypatch):
    root = write({"here/crew.yaml": CREW, "here/models.py": MODELS, "there/.keep": ""})
    target = load("here").target
    monkeypatch.chdir(root / "there")
    assert load(target).inputs == {"topic": "tides"}


def test_lists_work_like_mappings(write):
    write({"crew.yml": """
        llm: openai/shared
        agents:
          - {name: a, role: First}
          - {role: Second, llm: openai/own}
        tasks:
          - {name: one, description: One, agent: a}
          - two: {description: Two, agent: Second}
          - {description: Three, agent: a, context: one}
    """})  # fmt: skip
    crew = load(".").crew
    assert [(task.name, task.agent.role, task.agent.llm) for task in crew.tasks] == [
        ("one", "First", None),
        ("two", "Second", "openai/own"),
        (None, "First", None),
    ]
    assert (crew.llm, crew.tasks[2].context) == ("openai/shared", [crew.tasks[0]])


def test_names_stand_for_whatever_python_would_pass(write):
    root = write({
        "p/crew.yaml": """
            process: hierarchical
            manager_agent: boss
            task_callback: code_here:note
            knowledge_sources: [facts.md, {content: The sky is blue.}]
            x-common: &common {max_iter: 3}
            agents:
              boss: {role: Boss}
              clerk:
                <<: *common
                role: Clerk
                llm: {model: openai/small, temperature: 0.5}
                tools: [code_here:double, FileReadTool: {file_path: a.txt}]
                mcps: [{command: server, tool_filter: {type: static, blocked_tool_names: [rm]}}]
            tasks:
              first:
                description: One
                output_pydantic: code_here.py:Answer
                guardrails: ["Tone: polite", "code_here:note"]
                input_files: {brief: knowledge/facts.md}
              second: {description: Two, condition: "code_here:note"}
        """,
        "p/knowledge/facts.md": "Water is wet.",
        "p/code_here.py": """
            from pydantic import BaseModel
            class Answer(BaseModel):
                value: int
            def double(n: int) -> int:
                "Double it."
                return n * 2
            def note(output): ...
        """,
    })  # fmt: skip
    crew = load("p").crew
    [clerk], (first, second) = crew.agents, crew.tasks
    assert (crew.process, crew.manager_agent.role) == (Process.hierarchical, "Boss")
    assert (clerk.max_iter, clerk.llm.temperature, clerk.tools[0].run(n=2)) == (3, 0.5, 4)
    assert isinstance(clerk.tools[1], FileReadTool)
    assert not clerk.mcps[0].tool_filter({"name": "rm"})
    assert first.output_pydantic.__name__ == "Answer"
    assert first.guardrails == ["Tone: polite", crew.task_callback]
    assert first.input_files["brief"].source == root / "p/knowledge/facts.md"
    assert [source.documents()[0].read() for source in crew.knowledge_sources] == ["Water is wet.", "The sky is blue."]
    assert isinstance(second, ConditionalTask)


def test_settings_take_variables_from_env_but_prompts_do_not(write):
    write({
        "p/.env": "DESK_TOKEN=secret",
        "p/crew.yaml": """
            agents:
              a: {role: "${DESK_TOKEN}", mcps: [{command: x, env: {TOKEN: "Bearer ${DESK_TOKEN}"}}]}
            tasks: [{description: D, agent: a}]
        """,
    })  # fmt: skip
    [agent] = load("p").crew.agents
    assert (agent.role, agent.mcps[0].env) == ("${DESK_TOKEN}", {"TOKEN": "Bearer secret"})


def test_inputs_and_prompts_stay_as_typed(write):
    write({"crew.yaml": """
        inputs: {country: NO, version: 1.10, zip: 01234, at: 12:30, day: 2026-02-31, year: 2026, on: true, n: [1.5]}
        agents: {a: {role: 007, verbose: yes}}
        tasks: {t: {description: Count, expected_output: 42, agent: a}}
    """})  # fmt: skip
    loaded = load("crew.yaml")
    typed = {"country": "NO", "version": "1.10", "zip": "01234", "at": "12:30", "day": "2026-02-31"}
    assert loaded.inputs == typed | {"year": 2026, "on": True, "n": [1.5]}
    [task] = loaded.crew.tasks
    assert (task.agent.role, task.agent.verbose, task.expected_output) == ("007", True, "42")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(write, encoding):
    write({"crew.yaml": CREW.replace("tides", "marées").replace("\n", "\r\n").encode(encoding), "models.py": MODELS})
    assert load("crew.yaml").inputs == {"topic": "marées"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("agent: researcher", "agent: reseacher", "tasks.research.agent: .*'reseacher'. Did you mean 'researcher'"),
        ("goal:", "goall:", "agents.researcher: .*'goall'. Did you mean 'goal'"),
        ("[research]", "[reserch]", "tasks.summary.context: .*Did you mean 'research'"),
        ("[research]", "[summary]", "tasks.summary.context: .*has not run by then"),
        ("tasks:", "task:", "'task'. Did you mean 'tasks'"),
        ("inputs:", "input:", "'input'. Did you mean 'inputs'"),
        ("inputs:", "verbos: true\ninputs:", "'verbos'. Did you mean 'verbose'"),
        ("goal:", "tools: [SerperTool]\n    goal:", "agents.researcher.tools: .*Did you mean 'SerperDevTool'"),
        ("models.llm", "models.lm", "agents.researcher.llm: .*Did you mean 'llm'"),
        ("models.llm", "modells.llm", "agents.researcher.llm: .*Did you mean 'models'"),
        ("goal:", "max_iter: many\n    goal:", "agents.researcher: .*max_iter is not valid"),
        ("goal:", "knowledge_sources: [a.pdf]\n    goal:", "knowledge_sources: there is no file 'a.pdf'"),
        ("role: Researcher", "role: {topic}", "agents.researcher.role: .*Put quotes around"),
        ("role: Researcher", "role: {topic} expert", "4: not valid YAML.*quotes"),
        ("    goal:", "\tgoal:", "5: not valid YAML.*not tabs"),
        ("role: ", "role:\xa0", "not valid YAML.*non-breaking"),
        ("inputs:", "```yaml\ninputs:", "1: not valid YAML.*Remove the ```"),
        ("{python: models.llm}", "${NO_SUCH}", "agents.researcher: llm uses the variable NO_SUCH"),
        ("  summary:", "  research:", "'research' is given twice"),
        ("role: Researcher", "role: !!python/name:os.getcwd ''\n    x: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(write, old, new, expected):
    write({"crew.yaml": CREW.replace(old, new, 1), "models.py": MODELS})
    with pytest.raises(DefinitionError, match=f"crew.yaml:.*{expected}") as caught:
        load("crew.yaml")
    assert str(caught.value).count("crew.yaml") == 1


def test_a_missing_file_gives_the_nearest(write):
    write({"crew.yaml": CREW})
    with pytest.raises(DefinitionError, match=r"Did you mean 'crew\.yaml'"):
        load("crew.yml")


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
TOO_BIG = {
    "aliases.yaml": LAUGHS,
    "long-aliases.yaml": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 100}]",
    "deep-aliases.yaml": "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100)),
    "endless.yaml": "a: &a [*a]",
    "deep.yaml": "[" * 100_000,
    "deep.jsonc": "[" * 100_000,
    "large.yaml": "#" * 5_000_001,
}


@pytest.mark.parametrize("name", TOO_BIG)
def test_a_file_past_the_limits_is_refused(write, name):
    write({name: TOO_BIG[name]})
    with pytest.raises(DefinitionError, match="too large for a crew file"):
        load(name)


JSONC = {
    "crew.jsonc": """
        {
          // A comment with "quotes", and a comma,
          "name": "Desk",
          "agents": ["writer"], /* more */
          "tasks": [
            {"name": "draft", "description": "See http://x.test/*, ]", "agent": "writer", "output_pydantic": null},
            {"type": "ConditionalTask", "condition": {"python": "rules.never"}, "description": "D", "agent": "writer",
             // "tools": []
            },
          ],
          "inputs": {"topic": "ink"},
        }
    """,
    "agents/writer.jsonc": """
        {"role": "Writer", "llm": {"python": "models.llm"}, "settings": {"max_iter": 4},
         "tools": ["custom:count", "crewai_tools:FileReadTool"]}
    """,
    "tools/count.py": """
        from crewrt.tools import BaseTool
        class Count(BaseTool):
            name: str = "count"
            description: str = "Count letters."
            def _run(self, text: str) -> int:
                return len(text)
    """,
    "rules.py": "def never(output): return False",
    "models.py": MODELS,
}


def test_a_jsonc_folder_runs(write):
    loaded = load(str(write(JSONC)))
    [writer] = loaded.crew.agents
    assert (loaded.inputs, writer.max_iter, writer.tools[0].run(text="abc")) == ({"topic": "ink"}, 4, 3)
    first, second = loaded.crew.kickoff(loaded.inputs).tasks_output
    assert (first.description, first.raw, second.skipped) == ("See http://x.test/*, ]", "the facts", True)


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("crew.jsonc", '["writer"]', '["writter"]', "crew.jsonc: agents: .*Did you mean 'writer'"),
        ("crew.jsonc", '"Desk",', '"Desk"', "crew.jsonc:4: not valid JSON"),
        ("agents/writer.jsonc", "max_iter", "max_itr", "writer.jsonc: .*Did you mean 'max_iter'"),
        ("agents/writer.jsonc", "custom:count", "custom:cuont", "writer.jsonc: tools: .*Did you mean 'count'"),
        ("tools/count.py", "class", "1 / 0; klass = 1\n        class", "count.py:2: ZeroDivisionError"),
    ],
)
def test_a_jsonc_mistake_names_its_own_file(write, file, old, new, expected):
    write(JSONC | {file: JSONC[file].replace(old, new, 1)})
    with pytest.raises(DefinitionError, match=expected):
        load(".")


def test_two_projects_with_like_module_names_do_not_mix(write):
    for name in "ab":
        agent = {"role": "R", "llm": {"python": "models.name"}}
        crew = {"agents": {"r": agent}, "tasks": [{"description": "D", "agent": "r"}]}
        write({f"{name}/crew.json": json.dumps(crew), f"{name}/models.py": f"name = 'openai/{name}'"})
    assert [load(name).crew.agents[0].llm for name in "aba"] == ["openai/a", "openai/b", "openai/a"]


def test_the_example_loads():
    loaded = load(str(Path(__file__).parents[2] / "examples" / "project"))
    assert loaded.crew.fetch_inputs() == set(loaded.inputs)
