"""A batch's results file, and running the command again."""

import csv
import json
from datetime import date, timedelta
from pathlib import Path

import openpyxl
import pytest

from crewrt.tools import FileReadTool, ToolError

FORMATS = ["results.jsonl", "results.json", "results.csv", "results.tsv", "results.xlsx"]
ONE_TASK = 'crew = Crew(name="one", tasks=[task("a", "{topic}")])'


@pytest.fixture
def batch(crewrt, project):
    project.write(ONE_TASK)

    def run(topics, out, *more, **columns):
        with Path("rows.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["topic", *columns], *([topic, *columns.values()] for topic in topics)])
        return crewrt("run", project.file, "--batch", "rows.csv", "--out", out, *more)

    return run


def read(name):
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        if name.endswith("sv"):
            return list(csv.DictReader(file, delimiter="\t" if name.endswith(".tsv") else ","))
        return json.load(file) if name.endswith(".json") else [json.loads(line) for line in file]


def raws(name):
    return [row["raw"] for row in read(name)]


@pytest.mark.parametrize("out", FORMATS[1:])
def test_results_are_in_the_order_of_the_source(batch, project, out):
    project.break_on("b")
    assert (batch("abc", out).code, raws(out)) == (1, ["A", "C"])
    project.mend()
    assert (batch("cba", out).code, raws(out)) == (0, ["C", "B", "A"])
    assert sorted(project.asked) == list("abc") and not list(Path().glob("*.before-*"))


@pytest.mark.parametrize("out", ["results.csv", "results.xlsx"])
def test_inputs_and_typed_fields_are_columns(batch, project, out):
    project.write("""
        from pydantic import BaseModel
        class Note(BaseModel):
            topic: str
            score: int
            tags: list[str]
        answer = '{"topic": "sea", "score": -3, "tags": ["x"]}'
        crew = Crew(tasks=[task("a", "{topic}", answer, output_pydantic=Note)])
    """)
    batch("a", out, raw="mine")
    [row] = read(out)
    assert [str(row[name]) for name in list(row)[:6]] == ["2", "a", "mine", "sea", "-3", '["x"]']
    assert list(row)[:7] == ["line", "topic", "input.raw", "output.topic", "score", "tags", "raw"]


def test_no_text_is_a_formula(batch):
    texts = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "x;=SUM(A1)", "#N/A"]
    for out in ("results.csv", "results.xlsx"):
        batch(texts, out, **{"=name": "=1"})
    table = read("results.csv")
    assert [row["topic"] for row in table] == [*(f"'{text}" for text in texts[:5]), "x;'=SUM(A1)", "#N/A"]
    assert (table[0]["raw"], table[0]["'=name"]) == ("'=1+1", "'=1")
    assert {cell.data_type for row in openpyxl.load_workbook("results.xlsx").active for cell in row} == {"s", "n"}
    assert [row["topic"] for row in read("results.xlsx")] == texts


@pytest.mark.parametrize("letter", ["x", "😀"])
def test_a_workbook_holds_all_of_a_long_text(batch, project, letter):
    project.write(f'crew = Crew(tasks=[task("a", "{{topic}}", "\\x1b" + "{letter}" * 40_000)])')
    batch("a", "results.xlsx")
    pieces = [text for name, text in read("results.xlsx")[0].items() if name.startswith("raw")]
    assert "".join(pieces) == "\\x1b" + letter * 40_000
    assert max(len(piece.encode("utf-16-le")) // 2 for piece in pieces) <= 32_767


TOUCHES = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut early": lambda path: path.write_bytes(path.read_bytes()[:7]),
    "cut late": lambda path: path.write_bytes(path.read_bytes()[:-60]),
}


@pytest.mark.parametrize("touch", TOUCHES)
@pytest.mark.parametrize("out", FORMATS)
def test_a_file_that_has_lost_rows_gets_them_back_with_no_repeats(batch, project, out, touch):
    batch("ab", out)
    for file in Path(".crewrt").glob("runs.db*"):
        file.rename(f"away-{file.name}")
    TOUCHES[touch](Path(out))
    assert batch("abc", out).code == 0
    assert (sorted(raws(out)), sorted(project.asked)) == (list("ABC"), list("abc"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("out", FORMATS[:-1])
def test_a_file_that_was_saved_again_and_moved_goes_on(batch, project, out, encoding):
    batch("ab", out)
    Path(f"my-{out}").write_text(Path(out).read_text("utf-8-sig"), encoding, newline="\r\n")
    assert batch("abc", f"my-{out}").code == 0
    assert (sorted(raws(f"my-{out}")), sorted(project.asked)) == (list("ABC"), list("abc"))


@pytest.mark.parametrize("out", FORMATS)
def test_the_file_alone_is_enough_to_go_on_from(batch, crewrt, project, out):
    batch("ab", out, exported="09:00")
    crewrt("prune", "--all")
    Path(out).rename(f"my-{out}")
    assert batch("abc", f"my-{out}", exported="09:30").code == 0
    assert (sorted(raws(f"my-{out}")), sorted(project.asked)) == (list("ABC"), list("abc"))


@pytest.mark.parametrize("out", FORMATS)
def test_pruning_a_batch_takes_its_ledger_and_leaves_its_results(batch, crewrt, project, out):
    batch("ab", out)
    crewrt("prune", "--all", "--dry-run")
    assert Path(f".{out}.batch").exists()
    crewrt("prune", "--all")
    assert (Path(f".{out}.batch").exists(), sorted(raws(out))) == (False, ["A", "B"])
    assert batch("abc", out).code == 0
    assert (sorted(raws(out)), sorted(project.asked)) == (list("ABC"), list("abc"))


@pytest.mark.parametrize("out", FORMATS)
def test_pruning_a_row_takes_it_out_of_the_ledger_and_does_not_repeat_it(batch, crewrt, project, out):
    batch(["kestrel", "wren"], out)
    crewrt("prune", *[row["run_id"] for row in read(out) if row["raw"] == "KESTREL"])
    ledger = Path(f".{out}.batch").read_text("utf-8").lower()
    assert "wren" in ledger and "kestrel" not in ledger
    assert batch(["kestrel", "wren", "owl"], out).code == 0
    assert (sorted(raws(out)), sorted(project.asked)) == (["KESTREL", "OWL", "WREN"], ["kestrel", "owl", "wren"])


def test_a_ledger_is_pruned_from_another_folder(batch, crewrt, monkeypatch):
    batch("a", "results.csv")
    ledger, store = Path(".results.csv.batch").resolve(), Path(".crewrt/runs.db").resolve()
    monkeypatch.chdir(ledger.parent.parent)
    assert crewrt("prune", "--all", "--store", str(store)).code == 0
    assert not ledger.exists()


def test_a_persons_edits_are_never_lost(batch):
    batch("a", "results.xlsx")
    book = openpyxl.load_workbook("results.xlsx")
    book.active["J1"], book.active["J2"] = "review", "good"
    book.save("results.xlsx")
    batch("a", "results.xlsx")
    assert read("results.xlsx")[0]["review"] == "good"
    assert "results.before-1.xlsx" in batch("ab", "results.xlsx").err
    assert (raws("results.xlsx"), read("results.before-1.xlsx")[0]["review"]) == (["A", "B"], "good")


@pytest.mark.parametrize("out", ["results.csv", "results.xlsx", "results.json"])
def test_json_lines_under_another_name_become_that_format(batch, crewrt, project, out):
    batch("ab", "old.jsonl")
    crewrt("prune", "--all")
    Path("old.jsonl").rename(out)
    batch("abc", out)
    assert (raws(out), sorted(project.asked)) == (list("ABC"), list("abc"))


@pytest.mark.parametrize("out", ["rows.csv", "notes.csv", "results.xls"])
def test_a_file_that_cannot_take_results_is_refused(batch, project, out):
    Path("notes.csv").write_text("line,note\n1,mine\n")
    assert (batch("a", out).code, project.asked) == (2, [])
    assert Path("notes.csv").read_text() == "line,note\n1,mine\n"


@pytest.mark.parametrize("pruned", [False, True])
def test_an_edited_crew_stops_the_batch_until_the_user_chooses(batch, crewrt, project, pruned):
    batch("a", "results.csv")
    if pruned:
        crewrt("prune", "--all")
    project.write(ONE_TASK.replace("{topic}", "new {topic}"))
    stopped = batch("ab", "results.csv")
    assert (stopped.code, project.asked) == (2, ["a"]) and "--fresh" in stopped.err
    batch("ab", "results.csv", "--keep-outputs")
    assert raws("results.csv") == ["A", "NEW B"]
    assert pruned or batch("ab", "results.csv").code == 0  # the rows' runs remember the choice
    batch("ab", "results.csv", "--fresh")
    latest_copy = max(Path().glob("results.before-*.csv")).name
    assert (raws("results.csv"), raws(latest_copy)) == (["NEW A", "NEW B"], ["A", "NEW B"])


def with_default(project, value):
    project.write(f"""
        crew = Crew(name="one", tasks=[task("a", "{{topic}} {{when}}"), task("b", "then {{topic}} {{when}}")])
        def run():
            crew.kickoff({{"when": "{value}"}})
    """)


def test_a_row_keeps_the_day_on_which_it_began(batch, project):
    today, tomorrow = date.today(), date.today() + timedelta(days=1)
    with_default(project, today)
    project.break_on("then b")
    batch("ab", "results.csv")
    project.mend()
    with_default(project, tomorrow)
    assert batch("abc", "results.csv").code == 0
    assert raws("results.csv") == [f"THEN A {today}", f"THEN B {today}", f"THEN C {tomorrow}"]
    assert len(project.asked) == 6


def test_another_change_of_a_default_stops_the_batch(batch, project):
    with_default(project, "soon")
    batch("a", "results.csv")
    with_default(project, "never")
    assert "default input 'when' has changed" in batch("a", "results.csv").err
    assert batch("a", "results.csv", "-i", "when=soon").code == 0 and len(project.asked) == 2


def test_a_budget_holds_the_whole_batch_over_its_tries(batch, project):
    for limit, code in (2, 1), (2, 1), (3, 1), (5, 0):
        done = batch("abcde", "results.csv", "--budget-requests", limit)
        assert (done.code, len(project.asked), done.err.count("total budget")) == (code, limit, code)
    assert batch("a", "results.csv", "--budget-usd", 0).code == 2


def test_a_budget_holds_one_run(crewrt, project):
    stopped = crewrt("run", project.file, "-i", "topic=x", "--run-id", "r", "--budget-requests", 1)
    assert (stopped.code, len(project.asked)) == (1, 1)
    assert (crewrt("resume", "r", "--budget-requests", 2).code, len(project.asked)) == (0, 2)


def test_totals_include_paused_rows(batch, crewrt, project):
    project.write('crew = Crew(tasks=[task("a", "{topic}", human_input=True)])')
    totals = batch("a", "results.csv", "--json").json
    assert totals["paused"] == 1
    assert totals["total_tokens"] == crewrt("show", "--json").json["token_usage"]["total_tokens"] > 0


@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.parametrize("edit", ["guardrail", "file"])
def test_an_edited_guardrail_or_input_file_stops_the_batch(batch, crewrt, project, edit, pruned):
    source = """
        check = lambda output: (len(output.raw) < 99, output.raw)
        crew = Crew(name="one", tasks=[task("a", "{topic}", guardrail=check, input_files={"terms": "terms.txt"})])
    """
    project.write(source)
    Path("terms.txt").write_text("No refunds.")
    batch("a", "results.csv")
    if pruned:
        crewrt("prune", "--all")
    assert batch("a", "results.csv").code == 0
    if edit == "file":
        Path("terms.txt").write_text("Refunds.")
    else:
        project.write(source.replace("99", "5"))
    assert "The crew has changed" in batch("ab", "results.csv").err
    assert len(project.asked) == 1


@pytest.mark.parametrize("out", ["results.jsonl", "results.json", "results.csv", "results.tsv"])
def test_a_model_cannot_read_the_results_or_a_copy_unless_the_tool_names_them(batch, out):
    assert batch(["bees"], out).code == 0
    Path("copy.txt").write_bytes(Path(out).read_bytes())
    Path("ledger.txt").write_bytes(Path(f".{out}.batch").read_bytes())
    assert "BEES" in FileReadTool(out).run()
    Path(out).write_text("Edited: BEES")
    for name in (out, "copy.txt", "ledger.txt"):
        with pytest.raises(ToolError, match="a batch's results"):
            FileReadTool().run(file_path=name)
    assert "bees" in FileReadTool().run(file_path="rows.csv")
