"""The API reference is up to date, describes every public name, and covers what the manual imports."""

import ast
import re
import subprocess
import sys
from dataclasses import dataclass

import pytest

from tests.kit import ROOT
from tests.test_manual import PAGES, SAMPLE

REFERENCE = ROOT / "docs/reference"


@dataclass
class Made:
    pages: dict[str, str]
    undescribed: list[str]

    def entry(self, page, heading):
        return self.pages[page].partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def pages_in(folder):
    return {page.name: page.read_text("utf-8") for page in folder.glob("*.md")}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    done = subprocess.run([sys.executable, REFERENCE / "make.py", folder], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return Made(pages_in(folder), re.findall(r"^No description: (.*)", done.stdout, re.MULTILINE))


def test_the_pages_are_up_to_date(made):
    kept = pages_in(REFERENCE)
    stale = [name for name in sorted(kept | made.pages) if kept.get(name) != made.pages.get(name)]
    assert not stale, "The reference is out of date. Refresh it with: python docs/reference/make.py"


def test_every_public_name_is_described(made):
    advice = "Give each of these a docstring, or a Field(description=...):\n"
    assert not made.undescribed, advice + "\n".join(made.undescribed)


def imports_in(page):
    for sample in SAMPLE.findall(page.read_text("utf-8")):
        for node in ast.walk(ast.parse(sample)):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "crewrt":
                yield from ((node.module, alias.name) for alias in node.names)


def test_whatever_the_manual_imports_is_on_that_modules_page(made):
    imports = {pair for page in PAGES for pair in imports_in(page)}
    assert ("crewrt", "Crew") in imports
    missing = []
    for module, name in sorted(imports):
        is_listed = re.search(rf"^(\|| *-) \[`{name}`\]", made.pages.get(f"{module}.md", ""), re.MULTILINE)
        if not is_listed and f"{module}.{name}.md" not in made.pages:
            missing.append(f"{module}.{name}")
    assert not missing, "Add these to their module's __all__, or to WITHOUT_ALL in docs/reference/exports.py."


def test_each_heading_has_an_anchor_of_its_own(made):
    for name, text in made.pages.items():
        headings = re.findall(r"^##+ (.*)", text, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
        assert len(set(anchors)) == len(anchors), name


def test_a_name_that_several_modules_export_has_one_entry(made):
    assert [name for name in made.pages if made.entry(name, "class RunCancelledError")] == ["crewrt.errors.md"]
    assert "(crewrt.errors.md#class-runcancellederror)" in made.pages["crewrt.runner.md"]


def test_a_class_shows_what_it_inherits_but_not_pydantics_machinery(made):
    crew = made.entry("crewrt.md", "class Crew")
    assert "| `stream` | `bool` | `False` | Whether" in crew
    assert "    **options: Unpack[RunOptions],\n) -> CrewOutput\n" in crew
    assert "[`RunOptions`](types.md#class-runoptions): `run_id`" in crew
    assert "```python\nresult = await Crew(" in crew
    assert not re.search(r"model_(config|dump|fields|post_init)|Annotated", crew)
    assert "| `max_retries` | `NonNegativeInt` | `4` |" in made.entry("crewrt.llm.md", "class LLM")


def test_no_page_depends_on_the_machine(made):
    for name, text in made.pages.items():
        assert not re.search(r" at 0x|site-packages|<(class|function) ", text), name
        assert f"{ROOT}/crewrt" not in text, name
