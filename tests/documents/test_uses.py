"""Documents as knowledge, as input files and through FileReadTool."""

from pathlib import Path

import pytest

from crewrt import CrewDoclingSource, ExcelKnowledgeSource, File, StringKnowledgeSource, TextFileKnowledgeSource
from crewrt.errors import CrewChangedError, DefinitionError, ModelError, ToolError
from crewrt.tools import FileReadTool
from tests.documents.samples import pdf, saved, word, workbook
from tests.memory.crews import make


@pytest.fixture(autouse=True)
def files(isolated):
    Path("policy.docx").write_bytes(word("Returns are free."))
    Path("shop.xlsx").write_bytes(workbook(Stock=[["item", "price"], ["mug", 6]], Staff=[["name"], ["Bo"]]))
    Path("menu.txt").write_bytes("Crème".encode("cp1252"))
    Path("hours.txt").write_text("Open at nine.")


def test_paths_and_crewais_classes_are_knowledge():
    menu = TextFileKnowledgeSource(file_paths=["menu.txt"], encoding="cp1252")
    classes = [CrewDoclingSource(file_paths=["policy.docx"]), ExcelKnowledgeSource(file_path="shop.xlsx")]
    for sources in (["policy.docx", Path("shop.xlsx")], classes):
        crew, llm = make("ok", "Work", knowledge_sources=[*sources, menu])
        crew.kickoff()
        for text in (
            "[Source: policy.docx]\nReturns are free.",
            "Stock > item: mug; price: 6\nStaff > name: Bo",
            "Crème",
        ):
            assert text in llm.prompts[0]


def test_a_web_address_is_refused_as_a_source():
    with pytest.raises(DefinitionError, match="web address"):
        CrewDoclingSource(file_paths=["https://example.com/a"])


def test_input_files_reach_the_prompt_as_text_and_are_replayed():
    crew, llm = make("ok", "Work", task={"name": "work"})
    given = {"a": "policy.docx", "b": Path("shop.xlsx").read_bytes(), "c": File("menu.txt", encoding="cp1252")}
    crew.kickoff(input_files=given, run_id="r")
    crew.replay("work", run_id="r")
    assert len(llm.requests) == 2
    for request in llm.requests:
        assert all(text in str(request.messages) for text in ("Returns are free.", "item: mug", "Crème"))


def test_file_read_tool_reads_documents_and_marked_text():
    Path("a.pdf").write_bytes(saved(pdf("One", "Two").write))
    Path("wide.txt").write_text("Crème", "utf-16")
    read = FileReadTool().run
    assert [read(file_path=name) for name in ("policy.docx", "a.pdf", "wide.txt")] == [
        "Returns are free.",
        "One\n\nTwo",
        "Crème",
    ]
    assert read(file_path="shop.xlsx", start_line=2) == "Staff > name: Bo"


def test_file_read_tool_refuses_credentials_in_a_document():
    Path("notes.docx").write_bytes(word("aws_secret_access_key = " + "x" * 40))
    with pytest.raises(ToolError, match="credentials"):
        FileReadTool().run(file_path="notes.docx")


@pytest.mark.parametrize("holder", ["crew", "agent"])
def test_a_named_run_does_not_return_a_result_from_other_knowledge(holder):
    def kickoff(*sources, **options):
        settings = {"knowledge_sources": list(sources)}
        crew, llm = make("ok", "Work", **(settings if holder == "crew" else {"agent": settings}))
        crew.kickoff(run_id="r", **options)
        return len(llm.requests)

    assert kickoff("hours.txt") == 1
    Path("copy.txt").write_text("Open at nine.")
    assert kickoff(TextFileKnowledgeSource(file_paths=["copy.txt"], chunk_size=500)) == 0
    Path("hours.txt").write_text("Open at ten, now.")
    for sources in (["hours.txt"], [], ["copy.txt", StringKnowledgeSource(content="Shut on Sundays.")]):
        with pytest.raises(CrewChangedError, match="knowledge changed"):
            kickoff(*sources)
    assert kickoff("hours.txt", keep_outputs=True) == 0
    assert kickoff("not on this machine.txt") == 0


def test_an_unfinished_task_starts_again_with_the_new_knowledge():
    crew, llm = make([ModelError("down"), "ok"], "Work", knowledge_sources=["hours.txt"])
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r")
    Path("hours.txt").write_text("Open at ten, now.")
    crew.kickoff(run_id="r")
    assert "Open at ten" in llm.prompts[-1]


def test_knowledge_that_the_run_itself_writes_is_no_change():
    crew, llm = make("Open at six.", "Work", knowledge_sources=["hours.txt"], task={"output_file": "hours.txt"})
    assert crew.kickoff(run_id="r").raw == crew.kickoff(run_id="r").raw == "Open at six."
    assert len(llm.requests) == 1
