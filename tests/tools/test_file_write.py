"""FileWriterTool and DirectoryReadTool, in a project that each test lays out."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from crewrt.errors import ToolError
from crewrt.testing import tool_call
from crewrt.tools import DirectoryReadTool, FileReadTool, FileWriterTool
from tests.kit import Stage

SOURCE = ["main.py", "pyproject.toml", "shop/__init__.py", "shop/prompt.txt", "src/a/config/agents.yaml", "web/app.js"]


def lay(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("mine")


def write(filename, content="new", tool=None, **arguments):
    return (tool or FileWriterTool()).run(filename=filename, content=content, **arguments)


def call_in_scope(scope, tool, **arguments):
    stage = Stage(A=[tool_call(tool.spec.name, **arguments), "done"])
    stage.crew(stage.task("A", tools=[tool])).kickoff(memory_scope=scope)
    return stage.results("A")[0]


def test_a_file_is_written_with_its_folders_and_replaced_only_when_asked():
    assert write("q1/a.md", "é\r\n", directory="out") == f"Wrote 3 characters to {os.path.join('out', 'q1/a.md')}."
    with pytest.raises(ToolError, match="overwrite=true"):
        write("out/q1/a.md", overwrite="False")
    assert Path("out/q1/a.md").read_bytes() == "é\r\n".encode()
    write("out/q1/a.md", overwrite="True")
    assert (os.listdir("out/q1"), Path("out/q1/a.md").read_text()) == (["a.md"], "new")


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    lay("a.md")
    with pytest.raises(ToolError, match="Cannot write"):
        write("a.md", "é", FileWriterTool(encoding="ascii"), overwrite=True)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space"):
        write("a.md", overwrite=True)
    assert (os.listdir(), Path("a.md").read_text()) == (["a.md"], "mine")


@pytest.mark.parametrize(
    "name", ["../a.md", "out/a.md", ".env", "a/.git/config", "prod.env", "id_rsa", "runs.db", "a-wal", "a\0", "a/", "."]
)
def test_private_and_outside_paths_are_never_written(name, tmp_path):
    Path("base").mkdir()
    Path("base/out").symlink_to(tmp_path)
    with pytest.raises(ToolError):
        write(name, tool=FileWriterTool(base_dir="base", allow_source=True), overwrite=True)
    assert (os.listdir(), os.listdir("base")) == (["base"], ["out"])


def test_a_store_of_any_name_is_not_replaced():
    with closing(sqlite3.connect("runs")) as database:
        database.execute("CREATE TABLE t (a)")
    with pytest.raises(ToolError, match="database"):
        write("runs", overwrite=True)


@pytest.mark.parametrize(
    "name", [*SOURCE, "json.py", "json/__init__.py", "shop/new.py", "src/b.py", "crew.yaml", "requirements.txt"]
)
def test_the_projects_source_is_written_only_if_that_is_allowed(name):
    lay(*SOURCE)
    with pytest.raises(ToolError, match="allow_source"):
        write(name, overwrite=True)
    write(name, tool=FileWriterTool(allow_source=True), overwrite=True)
    assert Path(name).read_text() == "new"


def test_a_model_may_rewrite_its_own_code_until_a_person_edits_it():
    lay(*SOURCE)
    for name in ("output/game.py", "output/game/__init__.py", "index.html", "src/a/report.md"):
        write(name)
        write(name, "better", overwrite=True)
        lay(name)
        with pytest.raises(ToolError, match="allow_source"):
            write(name, overwrite=True)


def test_what_one_scope_writes_another_cannot_read_list_or_replace():
    assert "Wrote" in call_in_scope("ann", FileWriterTool(), filename="ann.md", content="hers")
    assert call_in_scope("ann", FileReadTool(), file_path="ann.md") == "hers"
    assert "ann.md" in call_in_scope("ann", DirectoryReadTool())
    assert "memory_scope" in call_in_scope("bob", FileReadTool(), file_path="ann.md")
    assert "ann.md" not in call_in_scope("bob", DirectoryReadTool())
    assert "memory_scope" in call_in_scope("bob", FileWriterTool(), filename="ann.md", content="x", overwrite=True)


def test_a_listing_gives_paths_that_can_be_read_and_leaves_out_private_files():
    lay("d/a.md", "d/sub/b.md", "d/.env", "d/id_rsa", "d/env/pyvenv.cfg", "d/node_modules/x.js", "outside.md")
    Path("d/out.md").symlink_to("../outside.md")
    Path("d/loop").symlink_to(".")
    assert DirectoryReadTool("./d/").run() == "File paths:\n- d/a.md\n- d/sub/b.md"
    assert DirectoryReadTool().run(directory="d/sub") == "File paths:\n- d/sub/b.md"
    for asked in ("sub", "d/sub"):
        assert DirectoryReadTool("d").run(directory=asked) == "File paths:\n- d/sub/b.md"
    assert "- d/a.md\n[Only 1 files" in DirectoryReadTool("d", max_files=1).run()


@pytest.mark.parametrize(("asked", "said"), [("..", "outside"), ("d/.git", "hidden"), ("d/no", "no folder")])
def test_a_listing_stays_in_the_owners_folder(asked, said):
    lay("d/.git/a")
    with pytest.raises(ToolError, match=said):
        DirectoryReadTool("d").run(directory=asked)


@pytest.mark.parametrize(("name", "says"), [("a.PDF", "not open"), ("a.docx", "not open"), ("~/a.txt", "outside")])
def test_a_file_that_would_not_be_what_its_name_says_is_refused(name, says):
    with pytest.raises(ToolError, match=says):
        FileWriterTool().run(filename=name, content="Sales rose.")
    assert not Path(name).exists()


def test_a_name_may_have_any_kind_of_space():
    FileWriterTool().run(filename="報告\u3000一.md", content="a")
    assert Path("報告\u3000一.md").read_text() == "a"
