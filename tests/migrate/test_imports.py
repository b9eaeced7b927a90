import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from crewrt.errors import InputError
from crewrt.migrate import migrate

REWRITES = [
    ("from crewai import Agent,Crew  as C  # crewai\n", "from crewrt import Agent,Crew  as C  # crewai\n"),
    ("from crewai.project import tool, crew", "from crewrt.project import tool, crew"),
    ("from crewai.tools.base_tool import tool\n", "from crewrt.tools import tool\n"),
    ("from crewai.tasks.task_output import TaskOutput\n", "from crewrt import TaskOutput\n"),
    ("from crewai.agents.agent_builder.base_agent import BaseAgent\n", "from crewrt import Agent as BaseAgent\n"),
    ("from crewai.utilities.events import crewai_event_bus as b\n", "from crewrt.events import event_bus as b\n"),
    ("from crewai_files import ImageFile\n", "from crewrt import ImageFile\n"),
    ("from crewai import *\n", "from crewrt import *\n"),
    ("é = 'é'; from crewai import Agent\r\n", "é = 'é'; from crewrt import Agent\r\n"),
    (
        "def f():\r\n\tfrom crewai import Agent, CrewBase\r\n",
        "def f():\r\n\tfrom crewrt.project import CrewBase\r\n\tfrom crewrt import Agent\r\n",
    ),
    ("if x: from crewai import Agent, Skill\n", "if x: from crewrt import Agent; from crewai import Skill\n"),
    (
        "from crewai_tools import RagTool\nfrom embedchain.models.data_type import DataType\n",
        "from crewrt.tools import RagTool\nfrom crewrt.tools import DataType\n",
    ),
    ("from crewai_tools.rag.data_types import DataType\n", "from crewrt.tools import DataType\n"),
    ("from crewai.knowledge.knowledge import Knowledge\n", "from crewrt import Knowledge\n"),
    ("from crewai import Flow\n", "from crewrt import Flow\n"),
    ("from crewai.flow.flow import Flow, FlowState, or_\n", "from crewrt.flow import Flow, FlowState, or_\n"),
    ("from crewai.flow.flow import *\nclass MyFlow(Flow): ...", "from crewrt.flow import *\nclass MyFlow(Flow): ..."),
    ("from crewai.flow.persistence import persist\n", "from crewrt.flow import persist\n"),
    ("from crewai.flow.human_feedback import human_feedback\n", "from crewrt.flow import human_feedback\n"),
    ("from crewai.events.types.flow_events import FlowStartedEvent", "from crewrt.events import FlowStartedEvent"),
    (
        "import crewai.flow.flow\ncrewai.flow.flow.start, crewai.flow.human_feedback.human_feedback",
        "import crewrt.flow\ncrewrt.flow.start, crewrt.flow.human_feedback",
    ),
    (
        "from crewai_tools import (\n    SerperDevTool,\n    ArxivPaperTool,  # rag\n    FileReadTool\n)\n"
        "ArxivPaperTool",
        "from crewrt.tools import SerperDevTool, FileReadTool\n"
        "from crewai_tools import (\n    ArxivPaperTool,  # rag\n)\nArxivPaperTool",
    ),
    ("import os, crewai\ncrewai.Agent(role='crewai')\n", "import os, crewrt\ncrewrt.Agent(role='crewai')\n"),
    ("import crewai_tools as t\nt.SerperDevTool()\n", "import crewrt.tools as t\nt.SerperDevTool()\n"),
    (
        "import crewai\ncrewai.tools.base_tool.BaseTool, crewai.process.Process.sequential\n",
        "import crewrt, crewrt.tools\ncrewrt.tools.BaseTool, crewrt.Process.sequential\n",
    ),
]


@pytest.mark.parametrize(("before", "after"), REWRITES)
def test_imports_are_rewritten_once_and_nothing_else_is(tmp_path, before, after):
    (file := tmp_path / "a.py").write_bytes(before.encode())
    assert migrate(tmp_path, write=True).changed == [Path("a.py")]
    assert file.read_bytes() == after.encode()
    assert migrate(tmp_path, write=True).changed == []


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("from crewai.flow import ConsoleProvider\nConsoleProvider()", 1, "the terminal is asked"),
        ("from crewai.flow import flow\nflow.Flow", 1, "crewrt: crewai.flow.flow."),
        ("from crewrt import Flow\nclass F(Flow[S]):\n  def a(self): self.recall('x')", 3, "Flow.recall"),
        ("from crewrt import Flow\nclass F(Flow):\n  conversational = True", 3, "conversational"),
        ("@human_feedback('OK?', learn=True)\ndef a(self): ...", 1, "learn=True"),
        ("from crewai_tools import (\n  ArxivPaperTool)\nArxivPaperTool()", 2, "crewrt: crewai_tools.ArxivPaperTool."),
        ("if x:\n  from crewai_tools import ArxivPaperTool", 2, "the import can go"),
        ("from crewai_tools import *\nArxivPaperTool()", 1, "one by one"),
        ("from crewai import agent\nagent.x", 1, "crewrt: crewai.agent."),
        ("import crewai\ncrewai.Agent, crewai.Skill", 1, "one by one"),
        ("import crewai.llms.cache as c\nc.mark_cache_breakpoint = str", 1, "cache_breakpoint"),
        ("import sys\nDesk().crew().train(n_iterations=2)\nmodel.train()", 2, "train()"),
        ("from crewrt import Crew\nteam = Crew()\nteam.kickoff(), team.fingerprint", 3, "Crew.fingerprint"),
        ("from crewrt import Agent\nclass A(Agent):\n  def execute_task(self): ...", 3, "override"),
        ("from crewrt import Task\nTask(description=d, output_json=3)", 2, "output_json is not valid"),
        ("import crewrt\ncrewrt.Crew(process='consensual')", 2, "process is not valid"),
        ("from crewrt import Agent\nAgent(llm='watsonx/granite')", 2, "no provider"),
        ("from crewrt import Crew\nCrew(embedder={'provider': 'cohere', 'config': {'model': m}})", 2, "'cohere'"),
        ("from crewrt.flow import router\nrouter(a, ways=['b'])", 2, "no argument 'ways'"),
        ("patch('crewai.Crew.kickoff'); get('crewai.com')", 1, "in a string"),
        ("from crewrt import Agent\nAgent(\nskills=[s], apps=None)", 3, "skills"),
        ("from crewrt import Agent\nAgent(max_iters='many')", 2, "Did you mean 'max_iter'"),
        ("from crewrt import LLM, Agent\nAgent(apps=[])\nLLM(max_token=9)", 3, "Did you mean 'max_tokens'"),
        ("from crewrt.tools import FileReadTool\nFileReadTool(filepath='a')", 2, "Did you mean 'file_path'"),
        ("from crewai import Agent\nprint 'old'", 2, "could not be parsed"),
    ],
)
def test_what_has_no_equivalent_is_listed_and_left_alone(write, text, line, said):
    report = migrate(write({"a.py": text}), write=True)
    [finding] = report.findings
    assert (finding.file, finding.line, report.changed) == (Path("a.py"), line, [])
    assert said in finding.message


def test_a_findings_line_is_that_of_the_rewritten_file(write):
    [finding] = migrate(write({"a.py": "from crewai import Agent, Skill\nSkill()"}), write=True).findings
    assert str(finding).startswith("a.py:2: No equivalent in crewrt: crewai.Skill")


def test_yaml_and_jsonc_are_looked_through(write):
    root = write({
        "config/agents.yaml": "a:\n  role: R\n  goal: G\n  skills: [a]\n  tool: [mine]\n",
        "agents/a.jsonc": '{"role": "R", "goal": "G",\n// "OddTool"\n"tools": ["SerperDevTool", "OddTool"]}',
    })  # fmt: skip
    found = [(finding.file.name, finding.line) for finding in migrate(root, write=False).findings]
    assert found == [("a.jsonc", 3), ("agents.yaml", 4)]


def test_other_peoples_files_and_like_names_are_untouched(write):
    old = "from crewai import Agent\n"
    root = write({
        "a.py": "import crewai_mine\nfrom .crewai import x\nfrom crewai_tools import tool\n'import crewai'\n",
        "crewai_tools/__init__.py": "",
        "env/pyvenv.cfg": "",
        "env/lib/b.py": old,
        ".hidden/c.py": old,
        "README.md": old,
    })  # fmt: skip
    report = migrate(root, write=True)
    assert (report.changed, report.findings) == ([], [])


@pytest.mark.parametrize(("first", "encoding"), [("# é\r\n", "utf-8-sig"), ("# coding: latin-1 é\n", "latin-1")])
def test_a_files_encoding_and_mode_are_kept(write, first, encoding):
    first = first.replace(" é\n", "\n# é\n")
    file = write({"a.py": f"{first}from crewai import Agent".encode(encoding)}) / "a.py"
    file.chmod(0o750)
    mode = file.stat().st_mode
    migrate(file.parent, write=True)
    assert (file.read_bytes(), file.stat().st_mode) == (f"{first}from crewrt import Agent".encode(encoding), mode)


def test_a_preview_writes_nothing(write):
    root = write({"a.py": "from crewai import Agent\n"})
    diff = migrate(root, write=False).diff
    assert diff == "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-from crewai import Agent\n+from crewrt import Agent\n"
    assert (root / "a.py").read_text() == "from crewai import Agent\n"


def test_a_notebooks_code_cells_are_rewritten_in_place(write):
    def notebook(*code):
        cells = [("markdown", ["from crewai import Task"]), ("code", ["%pip install crewai\n", *code])]
        return json.dumps({"cells": [{"cell_type": kind, "source": lines} for kind, lines in cells]}, indent=1)

    root = write({"a.ipynb": notebook("from crewai import Agent, Skill\n", "Skill()")})
    report = migrate(root, write=True)
    after = notebook("from crewrt import Agent\n", "from crewai import Skill\n", "Skill()")
    assert (root / "a.ipynb").read_text() == after
    listed = [after.splitlines()[finding.line - 1].strip() for finding in report.findings]
    assert listed == ['"%pip install crewai\\n",', '"from crewai import Skill\\n",']


@pytest.mark.parametrize(
    ("files", "listed"),
    [
        ({".env": "", "main.py": "import team"}, ["main.py"]),
        ({".env.example": ""}, ["team.py"]),
        ({"main.py": "import team"}, []),
        (
            {".env": "", "keys.py": "os.getenv('K')", "team.py": "import keys\nfrom crewai.project import CrewBase"},
            ["team.py"],
        ),
        ({".env": "", "team.py": "from crewai.tools import BaseTool"}, []),
        ({".env": "", "main.py": "import dotenv\ndotenv.load_dotenv()\nimport team"}, []),
        ({".env": "", "team.py": "from crewai.project import CrewBase\n@CrewBase\nclass A: ..."}, []),
    ],
)
def test_a_script_that_relied_on_crewai_to_load_env_loads_it_itself(write, files, listed):
    root = write({"team.py": "from crewai import Crew\nCrew()"} | files)
    assert migrate(root, write=True).findings == []
    assert [file.name for file in root.glob("*.py") if file.read_text().startswith("from dotenv")] == listed
    assert migrate(root, write=True).changed == []


def test_env_is_loaded_before_anything_reads_it_and_findings_keep_their_lines(write):
    root = write({".env": "WHO=Ada", "main.py": """
        'About.'
        from __future__ import annotations
        import os
        print(os.environ["WHO"], __doc__)
        from crewai import Crew
        def train(): Crew().train(n_iterations=1)
    """})  # fmt: skip
    [finding] = migrate(root, write=True).findings
    assert "def train" in (root / "main.py").read_text().splitlines()[finding.line - 1]
    assert subprocess.check_output([sys.executable, "main.py"], text=True) == "Ada About.\n"


def test_a_missing_name_that_nothing_uses_is_taken_out(write):
    root = write({
        "a.py": "from crewai_tools import ATool, SerperDevTool, BTool\nfrom crewai_tools import CTool\nBTool()\n",
        "shared.py": "from crewai_tools import ATool\n",
        "b.py": "from shared import ATool\n",
    })  # fmt: skip
    migrate(root, write=True)
    assert (root / "a.py").read_text().splitlines() == [
        "from crewrt.tools import SerperDevTool",
        "from crewai_tools import BTool",
        "BTool()",
    ]
    assert (root / "shared.py").read_text() == "from crewai_tools import ATool\n"


def test_a_misspelt_keyword_is_mended_and_noted(write):
    root = write({"a.py": "from crewai import Agent\nAgent(knowledge_source=[k], max_iters=3, goal=g, goals=h)"})
    report = migrate(root, write=True)
    assert (root / "a.py").read_text().endswith("Agent(knowledge_sources=[k], max_iter=3, goal=g, goals=h)")
    assert report.findings == [] and "a.py: max_iters= is now max_iter=" in report.notes[-1]


def test_a_crew_in_a_flows_async_method_is_awaited(write):
    root = write({"main.py": """
        from crewai import Agent
        from crewai.flow import Flow, start
        from crewrt.testing import ScriptedLLM

        poet = Agent(role="Poet", llm=ScriptedLLM(["one", "two"]))

        class Verse(Flow):
            @start()
            async def write(self):
                def elsewhere(): return poet.kickoff("Never")
                first = poet.kickoff("First")
                return first.raw + poet.kickoff("Second").raw

        print(Verse().kickoff())
    """})  # fmt: skip
    migrate(root, write=True)
    assert subprocess.check_output([sys.executable, "main.py"], text=True) == "onetwo\n"


def test_a_migrated_script_runs(write):
    root = write({"main.py": """
        from crewai import Agent, Crew, Process, Task
        from crewai.events import TaskCompletedEvent, crewai_event_bus
        from crewrt.testing import ScriptedLLM

        @crewai_event_bus.on(TaskCompletedEvent)
        def show(source, event):
            print(event.output.raw)

        agent = Agent(role="R", goal="G", backstory="B", llm=ScriptedLLM(["done"]))
        task = Task(description="D", expected_output="E", agent=agent)
        Crew(agents=[agent], tasks=[task], process=Process.sequential).kickoff()
    """})  # fmt: skip
    assert migrate(root, write=True).findings == []
    assert subprocess.check_output([sys.executable, "main.py"], text=True) == "done\n"


def test_a_migrated_flow_project_runs_by_its_scripts(write, monkeypatch):
    root = write({
        "pyproject.toml": '[project.scripts]\nkickoff = "verse.main:kickoff"\n[tool.crewai]\ntype = "flow"\n',
        "src/verse/crews/poets/config/agents.yaml": "poet:\n  role: Poet\n  goal: Rhyme\n  backstory: B\n",
        "src/verse/crews/poets/config/tasks.yaml": "poem:\n  description: On {topic}\n  agent: poet\n",
        "src/verse/crews/poets/poets.py": """
            from crewai import Agent, Crew, Task
            from crewai.project import CrewBase, agent, crew, task
            from crewrt.testing import ScriptedLLM

            @CrewBase
            class Poets:
                @agent
                def poet(self): return Agent(config=self.agents_config["poet"], llm=ScriptedLLM(["A poem"]))
                @task
                def poem(self): return Task(config=self.tasks_config["poem"])
                @crew
                def crew(self): return Crew(agents=self.agents, tasks=self.tasks)
        """,
        "src/verse/main.py": """
            from crewai.flow import Flow, listen, start
            from verse.crews.poets.poets import Poets

            class Verse(Flow):
                @start()
                def write(self): return Poets().crew().kickoff(inputs={"topic": "tides"})
                @listen(write)
                def show(self, poem): print(poem.raw)

            def kickoff(): Verse().kickoff()
            def plot(): Verse().plot("chart")
        """,
    })  # fmt: skip
    assert migrate(root, write=True).findings == []
    monkeypatch.setenv("PYTHONPATH", "src", prepend=os.pathsep)
    script = "from verse.main import kickoff, plot; kickoff(); plot()"
    assert "A poem" in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "show" in (root / "chart.html").read_text()


def test_a_file_that_cannot_be_written_is_reported_and_kept(write, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    root = write({"a.py": "from crewai import Agent\n"})
    monkeypatch.setattr(os, "replace", full)
    report = migrate(root, write=True)
    assert report.changed == [] and "No space left" in report.findings[0].message
    assert {file.name: file.read_text() for file in root.iterdir()} == {"a.py": "from crewai import Agent\n"}


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        migrate(tmp_path / "gone", write=True)
