import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from crewrt.errors import ToolError
from crewrt.tools import FileReadTool


@pytest.fixture(autouse=True)
def folder(isolated, tmp_path, monkeypatch):
    for name in ("app/.env", "app/prod.env", "app/.git/config", "outside.txt", "app-other/a.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("secret")
    (tmp_path / "app/notes.txt").write_text("one\ntwo\nthree")
    monkeypatch.chdir(tmp_path / "app")


def read(path, **arguments):
    return FileReadTool().run(file_path=str(path), **arguments)


def test_a_file_is_read_whole_or_by_lines():
    assert read("notes.txt") == read(Path("notes.txt").absolute()) == "one\ntwo\nthree"
    assert read("notes.txt", start_line=2, line_count=1) == "two\n"
    assert read("notes.txt", start_line=None, line_count=None) == "one\ntwo\nthree"
    with pytest.raises(ToolError, match="ends before line 4"):
        read("notes.txt", start_line=4)


def test_a_file_saved_on_windows_reads_the_same():
    Path("w.txt").write_bytes("\ufeffcafé\r\ntwo".encode())
    assert read("w.txt") == "café\ntwo"


@pytest.mark.parametrize("encoding", ["utf-16-le", "cp1252"])
def test_another_encoding_is_named_and_never_misread(encoding):
    Path("w.txt").write_text("café", encoding=encoding)
    with pytest.raises(ToolError, match="encoding"):
        read("w.txt")
    assert FileReadTool("w.txt", encoding=encoding).run() == "café"


@pytest.mark.parametrize("path", ["../outside.txt", "../app-other/a.txt", "../missing", "x/../../outside.txt"])
def test_paths_outside_the_folder_are_refused(path):
    for form in (path, os.path.abspath(path)):
        with pytest.raises(ToolError, match="outside the folder"):
            read(form)


@pytest.mark.parametrize("path", [".env", "./.env", "prod.env", ".git/config", "x/../.env"])
def test_hidden_files_are_refused(path):
    with pytest.raises(ToolError, match="hidden"):
        read(path)


def test_links_are_judged_by_where_they_lead():
    for name, target in {"out": "../outside.txt", "up": "..", "keys": ".env", "fine": "notes.txt"}.items():
        os.symlink(target, name)
    for path in ("out", "up/outside.txt", "keys"):
        with pytest.raises(ToolError, match=r"outside|hidden"):
            read(path)
    assert read("fine").startswith("one")


def test_the_file_that_the_user_named_is_read_and_opens_no_others():
    assert FileReadTool(".env").run() == "secret"
    named = FileReadTool(file_path="../outside.txt")
    assert named.run() == named.run(file_path="../outside.txt") == "secret"
    with pytest.raises(ToolError, match="outside"):
        named.run(file_path="../app-other/a.txt")


def test_base_dir_is_the_folder_and_may_be_a_link_or_hidden():
    os.symlink(".git", "link")
    assert FileReadTool(base_dir="link").run(file_path="config") == "secret"
    with pytest.raises(ToolError, match="outside"):
        FileReadTool(base_dir="link").run(file_path="../notes.txt")


def test_a_named_file_is_relative_to_the_working_folder_or_base_dir():
    assert FileReadTool("a.txt", base_dir="../app-other").run() == "secret"


def test_the_root_of_the_disk_is_never_the_folder_by_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.anchor)
    with pytest.raises(ToolError, match="base_dir"):
        read(tmp_path / "outside.txt")


def test_a_database_is_refused_and_keeps_its_locks():
    with closing(sqlite3.connect("journal.txt", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); BEGIN IMMEDIATE")
        for end in ("", "-wal", "-shm"):
            with pytest.raises(ToolError, match="database"):
                read(f"journal.txt{end}")
        code = "import sqlite3; sqlite3.connect('journal.txt', timeout=0).execute('BEGIN IMMEDIATE')"
        assert b"locked" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr
    with pytest.raises(ToolError, match="not utf-8 text"):
        read("journal.txt")


@pytest.mark.parametrize(
    "path", ["missing.txt", ".", "a\0b", "x" * 5000, "loop", "pipe"], ids=lambda path: ascii(path[:9])
)
def test_what_is_no_file_is_a_tool_error(path):
    os.symlink("loop", "loop")
    if hasattr(os, "mkfifo"):
        os.mkfifo("pipe")
    with pytest.raises(ToolError):
        read(path)


def test_a_long_file_says_where_to_go_on():
    Path("long.txt").write_text("aaaa\nbbbb\n" + "c" * 50 + "\nlast")
    tool = FileReadTool("long.txt", max_chars=10)
    assert tool.run() == "aaaa\nbbbb\n[The file goes on. Read more with start_line=3.]"
    assert tool.run(start_line=3) == "c" * 10 + "\n[Line 3 is cut here. The next is start_line=4.]"
    assert tool.run(start_line=4) == "last"


KEY = "-----BEGIN EC PRIVATE KEY-----\nAAAABBBBCCCC\n-----END EC PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("id_ed25519", "x"),
        ("Server.KEY", "x"),
        ("gcp-credentials.json", "{}"),
        ("bundle.pem", "a certificate\n" * 100_000 + KEY),
        ("app.json", '{"signing": "' + KEY.replace("\n", "\\n") + '"}'),
        ("shop-1234.json", '{"type": "service_account"}'),
        ("aws.txt", "[default]\naws_secret_access_key = aaaabbbbccccdddd"),
    ],
    ids=lambda value: value[:12],
)
def test_keys_and_credentials_are_refused_by_name_or_content(name, text):
    Path(name).write_text(text)
    os.symlink(name, "link.txt")
    for path in (name, "link.txt"):
        with pytest.raises(ToolError, match="private key or credentials"):
            read(path, start_line=2)


@pytest.mark.parametrize("name", ["id_rsa.pub", "keys.md", "secrets.py", "cert.pem"])
def test_files_that_only_speak_of_keys_are_read(name):
    Path(name).write_text("A key starts with `-----BEGIN PRIVATE KEY-----`.")
    assert read(name).startswith("A key")


@pytest.mark.parametrize("name", ["env.production", "shop.env.local"])
def test_an_env_file_for_one_stage_is_refused(name):
    Path(name).write_text("TOKEN=abc")
    with pytest.raises(ToolError, match="credentials"):
        FileReadTool().run(file_path=name)
