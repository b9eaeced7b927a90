"""Every code sample in the manual, and every example, runs."""

import re
import subprocess
import sys

import pytest

from tests.kit import ROOT, run_python
from tests.system.faulty import serve

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)

RUNNER = """
    import ast, asyncio
    for number, sample in enumerate(sys.argv[1:], 1):
        started = eval(compile(sample, f"sample {number}", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))
        if started is not None:
            asyncio.run(started)
"""


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SAMPLE.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_samples_run_in_order(page, monkeypatch):
    with serve(say="A short answer.") as server:
        for name, value in [("MODEL", "gpt-4o-mini"), ("OPENAI_BASE_URL", server.url), ("OPENAI_API_KEY", "test")]:
            monkeypatch.setenv(name, value)
        done = run_python(RUNNER, *SAMPLE.findall(page.read_text("utf-8")))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name)
def test_an_example_runs(example, monkeypatch):
    monkeypatch.setenv("CREWRT_STORE", "runs.db")  # the default would be in this repository
    done = subprocess.run([sys.executable, "-W", "error", example], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout, done.stderr


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("docs/reference/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor
