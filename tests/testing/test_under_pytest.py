"""Tapes in a user's own pytest project, where a block may be in a fixture and tests may name the same file."""

import os
import subprocess
import sys
from pathlib import Path

FIXTURE = """
import os, pytest
from crewrt.errors import ModelError
from crewrt.testing import ScriptedLLM, recorded

@pytest.fixture(autouse=True)
def tape(request):
    with recorded(f"tapes/{request.node.name}.json"):
        yield

def test_outage():
    ScriptedLLM(ModelError("down")).call("Hi")

def test_passes():
    ScriptedLLM().call("Hi")

def test_wrong():
    assert ScriptedLLM("no").call("Hi") == "yes"

def test_skipped():
    pytest.skip("no key")

def test_interrupted():
    ScriptedLLM().call("Hi")
    raise KeyboardInterrupt
"""

SHARED = """
import pytest
from crewrt.testing import ScriptedLLM, recorded

@pytest.mark.parametrize("word", ["tides", "tides", "waves"])
def test_word(word):
    with recorded("tape.json"):
        ScriptedLLM().call(word)
"""


def run_pytest(source, **variables):
    Path("test_mine.py").write_text(source)
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
    return subprocess.run([sys.executable, "-m", "pytest", "-q"], env=env, capture_output=True, text=True).stdout


def test_a_fixture_writes_a_tape_only_for_a_test_that_passed():
    assert "2 failed, 1 passed, 1 skipped" in run_pytest(FIXTURE)
    assert os.listdir("tapes") == ["test_passes.json"]


def test_recording_again_does_not_let_one_test_wipe_out_anothers_calls():
    said = run_pytest(SHARED, CREWRT_RECORD="1")
    assert "1 failed, 2 passed" in said
    assert "test_word[tides0] has just recorded it" in said
    assert "tides" in Path("tape.json").read_text()
