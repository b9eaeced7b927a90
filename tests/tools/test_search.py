"""RagTool and its other names, on files that each test writes."""

import asyncio
import copy
import json
import shutil
from pathlib import Path

import docx
import pytest
from pypdf import PdfWriter

from crewrt import StringKnowledgeSource, tools
from crewrt.errors import DefinitionError, InputError, ToolError
from crewrt.evaluation import evaluate
from crewrt.project import load_crew
from crewrt.testing import recorded, tool_call
from crewrt.tools import DataType, DirectorySearchTool, FileReadTool, PDFSearchTool, RagTool, TXTSearchTool
from tests.kit import Stage, run_python
from tests.pdf import make_pdf


def lay(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")
    return name


def call(tool, scope=None, **arguments):
    stage = Stage(A=[tool_call(tool.spec.name, **arguments), "done"])
    stage.crew(stage.task("A", tools=[tool])).kickoff(memory_scope=scope)
    return stage.results("A")[0]


def test_a_pdfs_passage_cites_its_page():
    writer = PdfWriter()
    for text in ("Descale the kettle every month with vinegar.", "The warranty lasts two years from purchase."):
        Path("page.pdf").write_bytes(make_pdf(text))
        writer.append("page.pdf")
    writer.write("manual.pdf")
    found = call(PDFSearchTool(pdf="manual.pdf"), query="How long is the warranty?")
    assert found == "[Source: manual.pdf, page 2]\nThe warranty lasts two years from purchase."


def test_a_word_documents_passage_cites_its_heading():
    document = docx.Document()
    document.add_heading("Returns")
    document.add_paragraph("Refunds take a week.")
    document.save("a.docx")
    assert tools.DOCXSearchTool(docx="a.docx").run("refund").startswith("[Source: a.docx, heading Returns]")


@pytest.mark.parametrize(
    ("kind", "word", "name", "text", "found"),
    [
        ("CSV", "csv", "a.dat", "item,price\nkettle,30\nmug,6\n", "a.dat, row 3]\nitem: mug; price: 6"),
        ("JSON", "json_path", "a.json", '[{"item": "kettle"}, {"item": "mug"}]', "a.json]\n2 > item: mug"),
        ("TXT", "txt", "a.txt", "A mug.", "a.txt, line 1]\nA mug."),
        ("MDX", "mdx", "a.mdx", "# Pots\nNone.\n# Cups\nA mug.", "a.mdx, heading Cups, line 3]\n# Cups\nA mug."),
        ("XML", "xml", "a.xml", '<item name="mug"/>', 'a.xml, line 1]\n<item name="mug"/>'),
    ],
)
def test_the_owner_or_else_the_model_names_the_file(kind, word, name, text, found):
    lay(name, text)
    kind = getattr(tools, f"{kind}SearchTool")
    assert call(kind(**{word: name}), search_query="mugs") == f"[Source: {found}"
    assert call(kind(), search_query="mugs", **{word: name}) == f"[Source: {found}"
    assert list(kind(name).spec.parameters["properties"]) == ["search_query", "limit"]
    assert name in kind(name).description


def test_add_takes_texts_files_and_folders_in_crewais_forms():
    tool = RagTool(config={"llm": {"provider": "x"}, "vectordb": {"provider": "chromadb"}}, summarize=True, limit=9)
    tool.add("Otters hold hands.", {"content": "Otters float.", "metadata": {"title": "Facts"}})
    tool.add(data_type="file", path=lay("a.txt", "Otters dive."))
    tool.add(Path(lay("b.txt", "Otters eat.")), data_type=DataType.TEXT_FILE)
    lay("d/c.txt", "Otters sleep.")
    tool.add(directory_path="d")
    cited = {line for line in tool.run(query="otter").splitlines() if line.startswith("[")}
    names = ["provided text", "Facts", "a.txt, line 1", "b.txt, line 1", "d/c.txt, line 1"]
    assert cited == {f"[Source: {name}]" for name in names}
    assert tool.run(query="otter", limit=2, similarity_threshold=0.5).count("[Source") == 2
    assert tool.run(query="zebra").startswith("Nothing matches")


@pytest.mark.parametrize(
    ("source", "options", "error", "said"),
    [
        ("missing.pdf", {}, InputError, "no file or folder 'missing.pdf'"),
        ("a", {"data_type": "pdf_fil"}, DefinitionError, "Did you mean 'pdf_file'"),
        ("a", {"data_type": DataType.YOUTUBE_VIDEO}, DefinitionError, "transcript"),
        (None, {}, DefinitionError, "takes paths"),
    ],
)
def test_a_source_that_cannot_be_used_fails_when_it_is_added(source, options, error, said):
    with pytest.raises(error, match=said):
        RagTool().add(source, **options)


def test_a_folder_is_searched_as_it_is_now_and_says_what_it_could_not_read():
    lay("d/a.txt", "The price is ten.")
    lay("d/b.txt", "No price yet.")
    tool = DirectorySearchTool("d")
    assert "ten" in tool.run("price")
    lay("d/a.txt", "The price is twelve.")
    Path("d/b.txt").unlink()
    lay("d/logo.png", "\0\0")
    lay("d/c.json", "{")
    found, gap = tool.run("price").split("\n\n")
    assert found == "[Source: d/a.txt, line 1]\nThe price is twelve."
    assert gap.startswith("[Not searched: The file 'd/c.json' is not valid JSON")


def test_an_upload_that_is_deleted_once_added_is_still_searched():
    tool = TXTSearchTool(lay("upload.txt", "Otters dive."))
    Path("upload.txt").unlink()
    assert "Otters dive." in tool.run("otter")


PRIVATE = {
    ".env": "word",
    "id_rsa": "word",
    "login.json": json.dumps({"type": "service_account", "note": "word"}),
    "log.txt": '{"time":"1","event":"done","run_id":"word"}',
    "out.csv": "line,raw,total_tokens,cost,crew,run_id\n1,word,1,1,c,r",
    "runs-wal": "word",
}


@pytest.mark.parametrize("name", [*PRIVATE, "../outside.txt"])
def test_a_model_cannot_search_what_it_may_not_read(name):
    lay(f"d/{name}", PRIVATE.get(name, "word"))
    lay("d/open.txt", "word")
    with pytest.raises(ToolError, match=r"may (not )?read|database"):
        TXTSearchTool(base_dir="d").run(search_query="word", txt=name)
    assert DirectorySearchTool("d").run("word") == "[Source: d/open.txt, line 1]\nword"


def test_a_runs_report_is_read_only_if_the_owner_names_it():
    Stage().crew("A").kickoff(run_id="r")
    code = "from crewrt.cli import main; main()"
    assert run_python(code, "show", "r", "--html", "page.html").returncode == 0
    lay("run.json", run_python(code, "show", "r", "--json").stdout)
    for name in ("page.html", "run.json"):
        assert "report of another run" in call(FileReadTool(), file_path=name)
        assert "report of another run" in call(TXTSearchTool(), search_query="out", txt=name)
        assert "out-A" in FileReadTool(name).run()


def test_nor_are_tapes_and_evaluations_which_hold_prompts_and_answers_too():
    crew = Stage().crew("A")
    crew.kickoff(run_id="r")
    assert run_python("from crewrt.cli import main; main()", "show", "r", "--tape", "shown.json").returncode == 0
    with recorded("tape.json"):
        crew.kickoff()
    evaluation = evaluate(crew, [{"expected": "out-A"}])
    evaluation.save_html("evaluation.html")
    lay("evaluation.json", json.dumps(evaluation.to_dict(), indent=2))
    for name in ("shown.json", "tape.json", "evaluation.html", "evaluation.json"):
        assert "of other runs" in call(FileReadTool(), file_path=name)
        assert "out-A" in FileReadTool(name).run()


def test_another_scopes_output_is_not_found_though_the_tool_has_indexed_it():
    lay("out/open.txt", "Otters dive.")
    tool = DirectorySearchTool("out")
    call(tools.FileWriterTool(), "ann", filename="out/ann.txt", content="Ann has an otter.")
    assert "Ann has" in call(tool, "ann", search_query="otter")
    assert call(tool, "bob", search_query="otter") == "[Source: out/open.txt, line 1]\nOtters dive."


def test_searches_at_once_each_see_only_the_file_that_they_named():
    tool, names = TXTSearchTool(), [lay(f"{n}.txt", f"Otter {n}") for n in range(40)]

    async def search_all():
        return await asyncio.gather(*(tool.arun(search_query="otter", txt=name) for name in names * 2))

    for _ in range(2):
        assert asyncio.run(search_all()) == [f"[Source: {n}.txt, line 1]\nOtter {n}" for n in range(40)] * 2


def test_what_is_added_to_a_copy_is_not_found_in_the_original():
    tool = RagTool("Otters dive.")
    twin = copy.deepcopy(tool)
    twin.add("Otters float.")
    assert (twin.run("otter").count("Otters"), tool.run("otter").count("Otters")) == (2, 1)


def test_a_subclass_can_wrap_the_search():
    class Loud(RagTool):
        def _run(self, question: str) -> str:
            return super()._run(question).upper()

    assert "OTTERS DIVE" in call(Loud("Otters dive."), question="otter")


def test_an_embedder_finds_a_paraphrase_and_one_that_fails_leaves_search_by_words(caplog):
    def embed(texts):
        return [[float("car" in text or "automobile" in text), float("tea" in text), 0.1] for text in texts]

    texts = ["An automobile.", "Some tea."]
    assert RagTool(sources=texts, config={"embedder": embed}).run("car").endswith("An automobile.")
    assert RagTool(sources=texts, config={"embedding_model": {"provider": "nobody"}}).run("tea").endswith("Some tea.")
    assert "by words alone" in caplog.text


def test_an_embedders_requests_count_in_the_runs_usage():
    def usage(**options):
        stage = Stage(A=[tool_call("knowledge_base", query="tea"), "done"])
        crew = stage.crew(stage.task("A", tools=[RagTool("Some tea.", **options)]))
        return crew.kickoff().token_usage.prompt_tokens

    assert usage(embedder=lambda texts: [[1.0, 0.0]] * len(texts)) > usage()


def test_an_agent_can_search_knowledge_that_is_too_long_for_its_prompt():
    long = StringKnowledgeSource(content="Kettles boil water. " * 600 + "\n\nThe safe's code is 4711.", name="notes")
    stage = Stage(A=[tool_call("search_knowledge", query="code of the safe"), "done"])
    short = stage.agent(knowledge_sources=[StringKnowledgeSource(content="Brief.")])
    stage.crew(stage.task("A", agent=stage.agent(knowledge_sources=[long])), stage.task("B", agent=short)).kickoff()
    assert "4711" not in stage.prompt("A", 0)
    assert "[Source: notes]" in stage.results("A")[0] and "4711" in stage.results("A")[0]
    assert not stage.asked["B"][0].tools


def test_a_crew_file_names_a_search_tool_and_its_source():
    lay("a.txt", "Otters dive.")
    tools = "[{TXTSearchTool: {txt: a.txt}}, {RagTool: {sources: [a.txt]}}]"
    task = "{description: D, expected_output: E, agent: a}"
    lay("crew.yaml", f"agents:\n  a: {{role: R, tools: {tools}}}\ntasks:\n  t: {task}")
    for tool in load_crew("crew.yaml")[0].agents[0].tools:
        assert "Otters dive." in tool.run(query="otter")


def test_an_agent_loads_no_tool_that_it_was_not_given():
    code = """
        import crewrt
        crewrt.Agent(role="R")
        print([name for name in sys.modules if name.startswith(("crewrt.tools.builtin", "crewrt.tools.search"))])
    """
    assert run_python(code).stdout == "[]\n"


def test_another_scopes_unreadable_file_is_not_named():
    lay("out/shop.txt", "A mug.")
    call(tools.FileWriterTool(), "ann", filename="out/divorce.json", content="{cut short")
    search = DirectorySearchTool(directory="out")
    assert "divorce" in call(search, "ann", search_query="mug")
    assert "divorce" not in call(search, "bob", search_query="mug")


def test_a_scopes_file_stays_its_own_once_its_folder_is_deleted():
    call(tools.FileWriterTool(), "ann", filename="out/pay.txt", content="Her salary is 9.")
    search = TXTSearchTool(txt="out/pay.txt")
    shutil.rmtree("out")
    assert "another memory_scope" in call(search, "bob", search_query="salary")
    assert "Her salary" in call(search, "ann", search_query="salary")


@pytest.mark.parametrize("path", ["notes.rst", "docs/manuals/", "./papers", "data\\2031"])
def test_a_mistyped_path_is_not_taken_for_a_text(path):
    with pytest.raises(InputError, match="no file or folder"):
        RagTool().add(path)
