import json
from pathlib import Path

import pytest

OUT = Path("results.jsonl")


@pytest.fixture
def batch(crewrt, project):
    project.write('crew = Crew(name="one", tasks=[task("a", "{topic} for {age_group}")])')

    def run(rows, *more, name="rows.csv"):
        Path(name).write_bytes(rows if isinstance(rows, bytes) else rows.encode())
        return crewrt("run", project.file, "--batch", name, "--out", OUT, *more)

    return run


def results():
    return sorted((json.loads(line) for line in OUT.read_text("utf-8").splitlines()), key=lambda row: row["line"])


def raws():
    return [row["raw"] for row in results()]


@pytest.mark.parametrize(
    "rows",
    [
        'topic,age_group\n"a, b",007\nNO,1.10\n',
        "\ufefftopic;age_group\r\na, b;007\r\nNO;1.10",
        "Topics for May, 2025\n\nTopic\tAge Group\n\na, b\t007\n\t\nNO\t1.10\n",
        'Topic,,\n,,\nTOPIC,age-group,\n"a, b",007,\nNO,1.10,\n',
        'topic, age_group\n"a, b", "007"\ntopic, age_group\nNO, 1.10\n',
        "topic\tage_group\r\na, b\t007\r\nNO\t1.10\r\n".encode("utf-16"),
        'topic,age_group\n,(years)\n"a, b",007\nNO,1.10\n',
        "sep=;\rid;age_group;topic\r1;007;a, b\r2;1.10;NO\r",
        '{"topic": "a, b", "Age group": "007"}\n\n{"topic": "NO", "age_group": 1.10}\n',
        '[\n {"topic": "a, b",\n  "age_group": "007"},\n {"topic": "NO", "age_group": 1.10}\n]',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_results(batch, rows):
    assert batch(rows).code == 0
    assert raws() == ["A, B FOR 007", "NO FOR 1.10"]


def test_a_folder_gives_a_run_for_each_document_and_again_only_for_changed_ones(crewrt, project):
    project.write('crew = Crew(name="one", tasks=[task("a", "read {doc}", lambda r: str(r.messages[1])[-60:])])')
    Path("in").mkdir()
    command = ("run", project.file, "--batch", "in", "--out", OUT)
    assert "has no documents" in crewrt(*command).err
    for name in ("a.txt", "b.txt", ".DS_Store", "~$a.docx", "results.jsonl"):
        Path("in", name).write_text(f"text of {name}")
    assert crewrt(*command).code == 0
    assert [Path(row["inputs"]["doc"]) for row in results()] == [Path("in/a.txt"), Path("in/b.txt")]
    Path("in/b.txt").write_text("edited")
    assert "(1 from before)" in crewrt(*command).err
    assert all(text in raw for text, raw in zip(("text of a", "text of b", "edited"), raws(), strict=True))


def test_one_column_keeps_its_commas_and_shares_an_input(batch):
    batch('topic\nrain, snow; hail\n"a, b"\n', "-i", "age_group=kids")
    assert raws() == ["RAIN, SNOW; HAIL FOR KIDS", "A, B FOR KIDS"]


def test_columns_that_only_a_callback_knows_are_found(batch, project):
    project.write('crew = Crew(tasks=[task("a", "{x}")], before_kickoff_callbacks=[lambda i: {"x": i["A"] + i["B"]}])')
    batch("A title\nA;B\n1,5;2\n3;4\n")
    assert raws() == ["1,52", "34"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("topic,age\na,1\n", "needs {age_group}"),
        ("topic,Topic,age_group\na,b,1\n", "'topic' comes twice"),
        ("topic,age_group\na,1\nb, c,2\n", "Line 3 of rows.csv has more values"),
        ("topic,age_group\na,1\nb\n", "Line 3 of rows.csv ends before"),
        ('topic,age_group\n"a,1\nb,2\n', "Line 2 of rows.csv has a quote"),
        ("id,topic,age_group\n1,a,1\nTotal,,1\n", "row of totals"),
        ("id,topic,age_group\n1,,\n", "no value for any input"),
        ("topic,age_group\n", "no rows"),
        ('""', "needs {age_group}"),
        ("topic,age_group\né,1\n".encode("cp1252"), "UTF-8"),
        ("topic,age_group\na,1\n".encode("utf-16-le"), "--encoding"),
        ('{"topic": "a", "age_group": 1}\n{"topic": \n', "Line 2 of rows.csv is not valid JSON"),
        ('{"topic": "a", "age_group": 1}\n{"topic": "b"}\n', "line 2 of rows.csv does not give"),
    ],
)
def test_a_faulty_file_is_refused_whole_with_the_cause(batch, project, rows, message):
    done = batch(rows)
    assert (done.code, project.asked, OUT.exists()) == (2, [], False)
    assert message in done.err


def test_running_again_does_only_the_missing_rows(batch, project):
    project.break_on("bad")
    failed = batch("topic,age_group\na,1\nbad,2\nc,3\n", "--json")
    assert (failed.code, failed.json["completed"], failed.json["failed"]) == (1, 2, 1)
    assert "line 3 failed" in failed.err
    assert failed.err.endswith("--batch rows.csv --out results.jsonl --json\n")
    project.mend()
    assert batch("topic,age_group\nc,3\nnew,4\nbad,2\na,1\n").code == 0
    assert sorted(project.asked) == ["a for 1", "bad for 2", "c for 3", "new for 4"]
    assert len(results()) == 4


def test_finished_rows_are_kept_after_the_store_is_pruned(batch, crewrt, project):
    batch("topic,age_group\na,1\n")
    crewrt("prune", "--all")
    assert "1 from before" in batch("topic,age_group\na,1\n").err
    assert project.asked == ["a for 1"]


def test_identical_rows_each_get_a_result(batch, project):
    batch("topic,age_group\na,1\n")
    batch("topic,age_group\na,1\na,1\n")
    assert [row["line"] for row in results()] == [2, 3]
    assert len(project.asked) == 2


def test_a_row_is_resumed_though_no_result_was_written(batch, project):
    project.write('crew = Crew(tasks=[task("a", "first {topic}"), task("b", "second")])')
    project.break_on("second")
    batch("topic\nx\n")
    project.mend()
    batch("topic\nx\n")
    assert project.asked == ["first x", "second"]


def test_a_result_is_written_before_the_next_row_starts(batch, project):
    project.write("""
        count = lambda _: str(Path("results.jsonl").read_text().count("\\n"))
        crew = Crew(tasks=[task("a", "{topic}", count)])
    """)
    batch("topic\na\nb\nc\n", "--concurrency", 1)
    assert raws() == ["0", "1", "2"]


@pytest.mark.parametrize("lost", [1, 30])
def test_a_line_that_a_crash_cut_short_is_mended(batch, project, lost):
    batch("topic,age_group\na,1\nb,2\n")
    OUT.write_bytes(OUT.read_bytes()[:-lost])
    batch("topic,age_group\na,1\nb,2\nc,3\n")
    assert raws() == ["A FOR 1", "B FOR 2", "C FOR 3"]
    assert len(project.asked) == 3


def test_deleting_the_results_starts_afresh(batch, project):
    batch("topic,age_group\na,1\n")
    OUT.unlink()
    project.write('crew = Crew(name="one", tasks=[task("a", "edited {topic}")])')
    batch("topic,age_group\na,1\n")
    assert raws() == ["EDITED A"]


@pytest.mark.parametrize("content", ["notes\n", "notes", '{"topic": "a"}', '{"line":1}'])
def test_another_kind_of_file_is_left_untouched(batch, content):
    OUT.write_text(content)
    assert batch("topic,age_group\na,1\n").code == 2
    assert OUT.read_text() == content


def test_another_crews_results_are_not_taken_as_done(batch, project):
    batch("topic,age_group\na,1\n")
    project.write('crew = Crew(name="two", tasks=[task("a", "{topic}")])')
    assert "results of the crew 'one'" in batch("topic,age_group\na,1\n").err


def test_a_missing_key_stops_the_batch_at_once(batch, crewrt):
    done = batch("topic,age_group\n" + "".join(f"{n},1\n" for n in range(200)), "--model", "openai/gpt-4.1-mini")
    assert (done.code, done.err.count("OPENAI_API_KEY")) == (2, 1)
    assert len(crewrt("runs", "--json", "-n", 200).json) < 20


def test_a_paused_row_is_collected_once_it_is_answered(batch, crewrt, project):
    project.write('crew = Crew(tasks=[task("a", "{topic}", human_input=True)])')
    assert batch("topic\nx\n").code == 3
    run = crewrt("show", "--json").json
    crewrt("resume", run["run_id"], "--answer", f"{run['questions'][0]['id']}=yes")
    assert (batch("topic\nx\n").code, raws(), project.asked) == (0, ["X"], ["x"])


def test_a_callbacks_columns_are_read_when_the_last_has_no_name(crewrt, project):
    project.write("""
        def name_topic(inputs):
            return {"topic": f"{inputs['name']} of {inputs['city']}"}
        crew = Crew(tasks=[task("facts", "on {topic}")], before_kickoff_callbacks=[name_topic])
    """)
    Path("rows.csv").write_text("name,city,\nAnn,Hull,new\nBob,York,old\n")
    assert crewrt("run", project.file, "--batch", "rows.csv", "--out", "out.jsonl").code == 0
    assert sorted(project.asked) == ["on Ann of Hull", "on Bob of York"]
