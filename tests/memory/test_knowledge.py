import asyncio
import io
import re
from pathlib import Path

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from crewrt import (
    Agent,
    Crew,
    CSVKnowledgeSource,
    JSONKnowledgeSource,
    PDFKnowledgeSource,
    StringKnowledgeSource,
    Task,
    TextFileKnowledgeSource,
)
from crewrt.errors import DefinitionError, InputError, ModelError
from crewrt.testing import ScriptedLLM
from tests.memory.crews import make, prompt_for
from tests.memory.meaning import Meaning

KINDS = {".csv": CSVKnowledgeSource, ".json": JSONKnowledgeSource, ".pdf": PDFKnowledgeSource}
FILLER = "".join(f"Clause {n} concerns nothing of note.\n\n" for n in range(200))


def source(name, content=None, **settings):
    if content is not None:
        Path("knowledge").mkdir(exist_ok=True)
        Path("knowledge", name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return KINDS.get(Path(name).suffix, TextFileKnowledgeSource)(file_paths=[name], **settings)


def long(fact):
    return f"{FILLER}{fact}\n\n{FILLER}"


def pdf(text):
    def names(**pairs):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in pairs.items()})

    writer, content, out = PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(300, 300)
    font = names(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    content.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(out)
    return out.getvalue()


async def test_knowledge_that_fits_goes_in_whole_with_its_names_and_is_not_indexed():
    sources = [
        StringKnowledgeSource(content="Ada is {the} boss."),
        source("policy.md", "\ufeff# Policy\r\nRefunds take 5 days.\r\n"),
        source("manual.pdf", pdf("Press the red button.")),
        source("staff.json", '{"firm": "Zürich AG", "staff": [{"name": "Bo", "pay": 4.50, "tags": ["a", "b"]}]}'),
        source("log.json", '{"n": 1}\n{"n": 2}\n'),
    ]
    prompt = await prompt_for("Something unrelated", knowledge_sources=sources, embedder=(meaning := Meaning()))
    assert "[Source: provided text]\nAda is {the} boss." in prompt
    assert "[Source: policy.md]\n# Policy\nRefunds take 5 days." in prompt
    assert "[Source: manual.pdf]\nPress the red button." in prompt
    assert "[Source: staff.json]\nfirm: Zürich AG\nstaff.1 > name: Bo; pay: 4.50; tags: a, b" in prompt
    assert "[Source: log.json]\n1 > n: 1\n2 > n: 2" in prompt
    assert meaning.texts == []
    assert not Path(".crewrt/runs.memory.db").exists()


@pytest.mark.parametrize(
    "text",
    [
        'item,price\nTea,"1,50"\nCafé,2\n',
        "\ufeffitem;price\r\nTea;1,50\r\n;\r\nCafé;2",
        "sep=;\nitem;price\nTea;1,50\nCafé;2\n",
        "item\tprice\rTea\t1,50\t\rCafé\t2\t\r",
        'Price list,\n\nitem, price\nTea, "1,50"\nitem, price\nCafé, 2\n',
    ],
)
async def test_a_table_reads_the_same_however_it_was_saved(text):
    prompt = await prompt_for("x", knowledge_sources=[source("prices.csv", text)])
    assert "\nitem: Tea; price: 1,50\nitem: Café; price: 2" in prompt


async def test_large_knowledge_gives_its_relevant_passages_within_the_limit():
    rows = "sku,price\n" + "".join(f"K{n},{n}.99\n" for n in range(3000))
    sources = [source("terms.txt", long("The vault code is 7741.")), source("prices.csv", rows)]
    prompt = await prompt_for("What is the vault code, and what does K2718 cost?", knowledge_sources=sources)
    assert re.search(r"\[Source: terms.txt\][^\[]*The vault code is 7741", prompt)
    assert re.search(r"\[Source: prices.csv\][^\[]*sku: K2718; price: 2718.99", prompt)
    assert len(await prompt_for("Every clause and price", knowledge_sources=sources)) < 8500


async def test_a_source_is_indexed_once_and_again_only_when_it_changes():
    meaning = Meaning()
    sources = [source("a.txt", long("The automobile is blue.")), source("b.txt", long("The puppy sleeps."))]
    settings = {"knowledge_sources": sources, "embedder": meaning}
    prompts = await asyncio.gather(*(prompt_for("car", **settings) for _ in range(8)))
    assert all("is blue" in prompt for prompt in prompts)
    counts = meaning.count("blue"), meaning.count("puppy")
    assert 1 <= min(counts) <= max(counts) <= 2  # passages overlap
    source("b.txt", long("The puppy sleeps."))  # saved again, the same
    source("a.txt", long("The automobile is gold."))
    prompt = await prompt_for("car", **settings)
    assert "is gold" in prompt
    assert "is blue" not in prompt
    assert (meaning.count("blue"), meaning.count("puppy")) == counts


async def test_a_crew_built_per_request_sees_only_the_sources_it_was_given():
    async def ask(user):
        own = StringKnowledgeSource(content=long(f"The vault code is secret-{user}."))
        return set(re.findall(r"secret-(\w+)", await prompt_for("vault code", knowledge_sources=[own])))

    assert await asyncio.gather(*map(ask, "abcd")) == [{"a"}, {"b"}, {"c"}, {"d"}]


async def test_an_agents_knowledge_is_its_own_and_the_crews_is_everyones():
    own = [StringKnowledgeSource(content="Only for the clerk.")]
    clerk, guard = Agent(role="C", llm=ScriptedLLM(), knowledge_sources=own), Agent(role="G", llm=ScriptedLLM())
    tasks = [Task(description="Work", agent=agent) for agent in (clerk, guard)]
    await Crew(tasks=tasks, knowledge_sources=[StringKnowledgeSource(content="For all.")]).akickoff()
    assert ["Only for" in agent.llm.prompts[0] for agent in (clerk, guard)] == [True, False]
    assert all("For all." in agent.llm.prompts[0] for agent in (clerk, guard))


async def test_knowledge_that_is_reset_during_a_run_is_indexed_again():
    async def resetting(request):
        await crew.areset_memories("knowledge")
        return "ok"

    crew, llm = make(resetting, "One", "The vault code?", knowledge_sources=[source("a.txt", long("Vault: 7741."))])
    await crew.akickoff()
    assert "7741" in llm.prompts[1]


async def test_forgetting_a_scope_removes_the_knowledge_that_it_brought(on_disk):
    crew, _ = make("ok", "Her music?", knowledge_sources=[StringKnowledgeSource(content=long("Music: xylophon."))])
    await crew.akickoff(memory_scope="ada")
    assert b"xylophon" in on_disk()
    await crew.aforget("ada")
    assert b"ylophon" not in on_disk()


async def test_a_path_may_be_absolute_or_outside_the_knowledge_folder(tmp_path):
    Path("here.txt").write_text("Found.")
    for path in "here.txt", tmp_path / "here.txt":
        prompt = await prompt_for("x", knowledge_sources=[TextFileKnowledgeSource(file_path=path)])
        assert "[Source: here.txt]\nFound." in prompt


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("absent.txt", None, "does not exist"),
        ("blank.txt", " \n", "has no text"),
        ("blank.csv", ",,\n", "has no text"),
        ("blank.json", "{}", "has no text"),
        ("scan.pdf", pdf(""), "has no text"),
        ("fake.pdf", "not a PDF", "cannot be read"),
        ("latin.txt", "café".encode("latin-1"), "UTF-8"),
        ("wide.txt", "text".encode("utf-16-le"), "UTF-8"),
        ("cut.json", '{"a": ', "not valid JSON"),
        ("deep.json", "[" * 100_000, "cannot be read"),
        ("../knowledge", None, "not a file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
async def test_a_file_that_cannot_be_used_is_named_before_any_model_call(name, content, says):
    sources = [source("good.txt", long("Fine.")), source(name, content)]
    crew, llm = make("x", "Work", knowledge_sources=sources, planning=True)
    with pytest.raises(InputError, match=says) as caught:
        await crew.akickoff()
    assert Path(name).name in str(caught.value)
    assert llm.requests == []


async def test_an_embedder_that_cannot_index_stops_the_run_before_any_model_call():
    crew, llm = make("x", "Work", knowledge_sources=[source("a.txt", long("Fine."))], embedder=Meaning(fail_on=""))
    with pytest.raises(ModelError, match="the model is down"):
        await crew.akickoff()
    assert llm.requests == []


async def test_what_is_not_a_source_is_refused():
    with pytest.raises(DefinitionError, match="StringKnowledgeSource"):
        await prompt_for("x", knowledge_sources=[7])
    with pytest.raises(DefinitionError, match="content"):
        StringKnowledgeSource(content=" ")


@pytest.mark.parametrize(("terminal", "delay", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)])
async def test_long_indexing_shows_a_bar_on_a_terminal(monkeypatch, terminal, delay, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("crewrt.memory.progress.DELAY_SECONDS", delay)
    await prompt_for("x", knowledge_sources=[source("a.txt", long("Fine."))], embedder=Meaning())
    assert ["Indexing knowledge" in screen.getvalue(), "Embedding" in screen.getvalue()] == [shown, shown]
