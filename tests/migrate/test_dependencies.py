import json
import tomllib

import pytest

from crewrt.migrate import migrate

URL = "git+https://example.test/crewrt@abc"
CREWRT = f"crewrt @ {URL}"


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    """crewrt as pip records it after an install from a git URL."""
    site = tmp_path_factory.mktemp("site")
    (info := site / "crewrt-0.1.0.dist-info").mkdir()
    record = {"url": "https://example.test/crewrt", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    (info / "direct_url.json").write_text(json.dumps(record))
    monkeypatch.syspath_prepend(site)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "requirements.txt",
            "# crewai\r\nCrewAI[tools]>=1.0,<2  # why\r\ncrewai-mine\r\ncrewai_tools\r\nflask\r\n",
            f"# crewai\r\n{CREWRT}  # why\r\ncrewai-mine\r\nflask\r\n",
        ),
        ("requirements/base.in", "crewai", CREWRT),
        ("environment.yml", "- pip:\n  - crewai==1.2\n  - crewai-tools\n", f"- pip:\n  - {CREWRT}\n"),
        (
            "pyproject.toml",
            '[project]\nname = "crewai"\nkeywords = ["crewai"]\ndependencies = ["a", "crewai>1", \'crewai-tools\']\n',
            f'[project]\nname = "crewai"\nkeywords = ["crewai"]\ndependencies = ["a", "{CREWRT}"]\n',
        ),
        (
            "pyproject.toml",
            '[project.optional-dependencies]\nx = [\n  "crewai",  # "crewai"\n  "crewai-tools",\n]\ny = ["crewai"]\n',
            f'[project.optional-dependencies]\nx = [\n  "{CREWRT}",  # "crewai"\n]\ny = ["{CREWRT}"]\n',
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\npython = ">=3.10,<3.14"\ncrewai = {extras = ["tools"], version = "^1"}\n',
            '[tool.poetry.dependencies]\npython = ">=3.10,<3.14"\n'
            'crewrt = {git = "https://example.test/crewrt", rev = "abc", python = ">=3.11"}\n',
        ),
        (
            "Pipfile",
            '[packages]\ncrewai = "*"\ncrewai-tools = "*"\n',
            '[packages]\ncrewrt = {git = "https://example.test/crewrt", ref = "abc"}\n',
        ),
        (
            "setup.py",
            "setup(keywords=['crewai'], install_requires=['crewai>=1'])",
            f"setup(keywords=['crewai'], install_requires=[\"{CREWRT}\"])",
        ),
        (
            "setup.cfg",
            "[metadata]\nkeywords =\n  crewai\n[options]\ninstall_requires =\n  crewai\n",
            f"[metadata]\nkeywords =\n  crewai\n[options]\ninstall_requires =\n  {CREWRT}\n",
        ),
    ],
)
def test_crewrt_takes_crewais_place_by_its_address(write, installed, name, before, after):
    root = write({name: before.encode()})
    report = migrate(root, write=True)
    assert ((root / name).read_bytes().decode(), report.findings) == (after, [])
    assert CREWRT in report.notes[0] and "not on PyPI" in report.notes[0]
    assert migrate(root, write=True).changed == []


def test_a_scaffolds_pyproject_can_still_be_built_and_locked(write, installed):
    root = write({"pyproject.toml": """
        [project]
        requires-python = ">=3.10,<3.14"
        dependencies = [
            "crewai[tools]==1.15.44"
        ]
        [build-system]
        build-backend = "hatchling.build"
    """})  # fmt: skip
    migrate(root, write=True)
    after = tomllib.loads((root / "pyproject.toml").read_text())
    assert after["project"]["dependencies"] == [f"{CREWRT} ; python_version >= '3.11'"]
    assert after["tool"]["hatch"]["metadata"] == {"allow-direct-references": True}


def test_only_lists_of_requirements_change_however_the_toml_is_written(write, installed):
    before = (
        'project = { dependencies = ["CrewAI_Tools", "a"], description = "dependencies = [\'crewai\']" }\r\n'
        "[tool.hatch.build]  # first\r\n"
        "[dependency-groups]\r\n"
        'dev = [{ include-group = "x" }, """crewai"""]\r\n'
        "[tool.poetry.group.ai.dependencies.crewai]\r\n"
        'version = "1"\r\n'
        "[tool.deptry]\r\n"
        'ignore_dependencies = ["crewai"]\r\n'
        "[build-system]\r\n"
        'build-backend = "hatchling.build"\r\n'
    )
    root = write({"pyproject.toml": before.encode()})
    assert migrate(root, write=True).findings == []
    text = (root / "pyproject.toml").read_bytes().decode()
    after = tomllib.loads(text)
    assert after["project"] == {"dependencies": [CREWRT, "a"], "description": "dependencies = ['crewai']"}
    assert after["dependency-groups"]["dev"] == [{"include-group": "x"}, CREWRT]
    assert list(after["tool"]["poetry"]["group"]["ai"]["dependencies"]) == ["crewrt"]
    assert after["tool"]["deptry"] == {"ignore_dependencies": ["crewai"]}
    assert after["tool"]["hatch"] == {"build": {}, "metadata": {"allow-direct-references": True}}
    assert "# first" in text and text.count("\n") == text.count("\r\n")


def test_toml_that_is_broken_or_still_needs_crewai_is_listed_by_line(write, installed):
    root = write({
        "a/pyproject.toml": '[project]\ndependencies = ["crewai"\nname = "a"\n',
        "b/pyproject.toml": '[project]\nname = "crewai-b"\ndependencies = [\n  "crewai[tools]",\n]\n',
        "b/main.py": "from crewai_tools import ArxivPaperTool\nArxivPaperTool()",
    })  # fmt: skip
    report = migrate(root, write=True)
    assert [(found.file.as_posix(), found.line) for found in report.findings if found.file.suffix == ".toml"] == [
        ("a/pyproject.toml", 3),
        ("b/pyproject.toml", 5),
    ]
    assert tomllib.loads((root / "b/pyproject.toml").read_text())["project"]["dependencies"][0] == CREWRT


def test_each_project_gets_the_extras_and_packages_that_its_code_needs(write, installed):
    root = write({
        "a/requirements.txt": "crewai\nNumPy\n".encode("utf-16"),
        "a/main.py": "import numpy, requests\nfrom crewai_tools import ScrapeWebsiteTool as S\nS(), A(mcps=[])",
        "b/requirements.txt": "crewai\n",
        "b/main.py": "import crewai  # ScrapeWebsiteTool\ncrewai.Agent",
    })  # fmt: skip
    migrate(root, write=True)
    assert (root / "a/requirements.txt").read_text("utf-16") == f"crewrt[mcp,scrape] @ {URL}\nrequests\nNumPy\n"
    assert (root / "b/requirements.txt").read_text() == f"{CREWRT}\n"


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("from crewai_tools import PDFSearchTool, DOCXSearchTool\nPDFSearchTool(), DOCXSearchTool()", "[office,pdf]"),
        ("from crewai_tools import FileReadTool\nFileReadTool(file_path='cv.PDF')", "[pdf]"),
        ("from crewai_tools import WebsiteSearchTool\nWebsiteSearchTool()", "[scrape]"),
        ("from crewai import Agent\nAgent(allow_code_execution=True)", "[sandbox]"),
        ("from crewai import Agent\nAgent(allow_code_execution=False), open('out.pdf')", ""),
    ],
)
def test_tools_and_documents_bring_their_extras(write, installed, code, name):
    root = write({"requirements.txt": "crewai[tools]\n", "a.py": code})
    assert migrate(root, write=True).findings == []
    assert (root / "requirements.txt").read_text() == f"crewrt{name} @ {URL}\n"


def test_an_extra_that_crewai_would_block_is_listed(write, installed):
    root = write({"requirements.txt": "crewai\n", "a.py": "from crewai_tools import OddTool\nA(OddTool, mcps=[s])"})
    assert "crewrt[mcp] cannot be installed" in migrate(root, write=True).findings[-1].message


def test_crewai_stays_required_until_nothing_imports_it(write, installed):
    root = write({"requirements.txt": "crewai[tools]\n", "a.py": "from crewai_tools import ArxivPaperTool as A\nA()"})
    report = migrate(root, write=True)
    assert (root / "requirements.txt").read_text() == f"{CREWRT}\ncrewai[tools]\n"
    assert str(report.findings[-1]).startswith("requirements.txt:2: CrewAI is still required")
    assert migrate(root, write=True).changed == []
    write({"a.py": "try:\n    from crewai_tools import ArxivPaperTool\nexcept ImportError:\n    pass"})
    migrate(root, write=True)
    assert (root / "requirements.txt").read_text() == f"{CREWRT}\n"


def test_no_bare_requirement_is_written_when_the_address_is_unknown(write, monkeypatch):
    monkeypatch.setattr("crewrt.migrate.requirement.distributions", lambda name: [])
    root = write({"requirements.txt": "crewai\n"})
    report = migrate(root, write=True)
    assert report.changed == []
    assert "crewrt @ URL" in report.findings[0].message


def test_a_git_repository_on_this_machine_is_named_with_a_host(tmp_path, tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    (info := site / "crewrt-0.1.0.dist-info").mkdir()
    record = {"url": "file:///src/crewrt", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    (info / "direct_url.json").write_text(json.dumps(record))
    monkeypatch.syspath_prepend(site)
    (tmp_path / "requirements.txt").write_text("crewai\n")
    migrate(tmp_path, write=True)
    assert (tmp_path / "requirements.txt").read_text() == "crewrt @ git+file://localhost/src/crewrt@abc\n"
