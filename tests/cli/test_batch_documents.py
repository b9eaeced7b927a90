import datetime
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from crewrt.errors import ToolError
from crewrt.tools import FileReadTool
from tests.documents.samples import saved, word, workbook

ROWS = [["Topic", "Due"], ["tides", datetime.date(2031, 3, 14)], [7]]


@pytest.fixture
def batch(crewrt, project):
    project.write('crew = Crew(name="one", tasks=[task("a", "{topic} by {due}")])')

    def run(data, *more, out="out.jsonl"):
        Path("rows").write_bytes(data)
        return crewrt("run", project.file, "--batch", "rows", "--out", out, *more)

    return run


def results():
    return {
        row["line"]: row["raw"].strip() for row in map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines())
    }


def test_the_sheet_that_names_the_inputs_gives_the_rows(batch):
    done = batch(workbook(About=[["Made by Bo"]], Work=[["Spring"], [], *ROWS], Template=ROWS[:1]))
    assert "sheet 'Work'" in done.err
    assert results() == {4: "TIDES BY 2031-03-14", 5: "7 BY"}


def test_two_sheets_of_rows_are_refused_until_one_is_hidden(batch, project):
    assert "May, June" in batch(workbook(May=ROWS, June=ROWS)).err
    assert project.asked == []
    assert batch(workbook(lambda book, _: book.worksheets()[1].hide(), May=ROWS, June=ROWS)).code == 0


def test_a_formula_with_no_saved_value_is_refused(batch):
    book = openpyxl.Workbook()
    for row in [("topic", "due"), ("tides", "=TODAY()")]:
        book.active.append(row)
    assert "Row 2 of rows has a formula with no saved value" in batch(saved(book.save)).err


def test_encoding_names_that_of_the_rows(batch):
    rows = "topic,due\ncrème,1\n".encode("cp1252")
    assert "--encoding" in batch(rows).err
    assert batch(rows, "--encoding", "cp1252").code == 0
    assert results() == {2: "CRÈME BY 1"}


def test_encoding_applies_to_a_file_and_to_a_folder(crewrt, project):
    project.write('crew = Crew(name="one", tasks=[task("a", "read {doc}", lambda r: str(r.messages[1])[-60:])])')
    Path("in").mkdir()
    Path("in/a.txt").write_bytes("crème".encode("cp1252"))
    Path("in/b.docx").write_bytes(word("Returns"))
    assert "goes with" in crewrt("run", project.file, "-i", "doc=a", "--encoding", "cp1252").err
    assert "crème" in crewrt("run", project.file, "--file", "doc=in/a.txt", "--encoding", "cp1252").out
    crewrt("run", project.file, "--batch", "in", "--out", "out.jsonl", "--encoding", "cp1252")
    assert "crème" in results()[1] and "Returns" in results()[2]


@pytest.mark.parametrize("store", ["first.db", "other.db"])
def test_changed_knowledge_stops_a_batch_until_the_user_chooses(batch, project, store):
    project.write('crew = Crew(name="one", tasks=[task("a", "{topic} by {due}")], knowledge_sources=["hours.txt"])')
    Path("hours.txt").write_text("Open at nine.")
    assert batch(b"topic,due\na,1\n", "--store", "first.db").code == 0
    Path("hours.txt").write_text("Open at ten, now.")
    done = batch(b"topic,due\na,1\nb,2\n", "--store", store)
    assert done.code != 0 and "knowledge" in done.err
    assert "(1 from before)" in batch(b"topic,due\na,1\nb,2\n", "--store", store, "--keep-outputs").err


def test_file_read_tool_refuses_a_workbook_of_results_and_its_copy(batch):
    batch(workbook(Work=ROWS), out="out.xlsx")
    for name in ("out.xlsx", shutil.copy("out.xlsx", "copy.xlsx")):
        with pytest.raises(ToolError, match="batch's results"):
            FileReadTool().run(file_path=name)
