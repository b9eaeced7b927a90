"""The `crewrt run --batch` command behind the results files."""

import json
import shutil
from pathlib import Path

ROWS = "topic,words\ntides,100\nwaves,200\nÆrø,007\n"
OUT = Path("results.jsonl")
ARGUMENTS = ["run", "team.py", "--batch", "rows.csv", "--out", str(OUT)]


def set_up():
    """Put the project and its rows in the working folder."""
    shutil.copy(Path(__file__).with_name("team.py"), "team.py")
    Path("rows.csv").write_text(ROWS, "utf-8")


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
