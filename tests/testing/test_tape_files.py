import asyncio
import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewrt import Agent, Crew, Reply, Task, ToolCall
from crewrt.errors import ModelError
from crewrt.testing import ScriptedLLM, TapeError, recorded, tool_call
from tests.llm.provider import chat, error

TAPE = Path("tape.json")


def look(what: str) -> str:
    """Look something up."""
    return f"found {what}\n" + "and more " * 20


def test_text_is_kept_as_readable_lines(twice):
    text = "Grüße\n\n  indented\r\n\u2028last\n"
    assert twice(lambda: ScriptedLLM(text).call("One\ntwo \ud800")) == (text, text)
    [[call]] = json.loads(TAPE.read_bytes())["conversations"]
    assert call["reply"]["text"][:3] == ["Grüße", "", "  indented\r"]
    assert "Grüße" in TAPE.read_text("utf-8")


def test_the_same_calls_give_the_same_bytes_whatever_their_ids_and_order():
    def answer(request):
        if request.messages[-1]["role"] == "tool":
            return request.messages[1]["content"].upper()
        return Reply(tool_calls=[ToolCall(os.urandom(4).hex(), "look", '{"what": "up"}')], state={"n": os.getpid()})

    agent = Agent(role="A", llm=ScriptedLLM(answer), tools=[look], inject_date=True)
    for name, rows in [("a.json", "wxyz"), ("b.json", "zxwy")]:
        with recorded(name):
            Crew(tasks=[Task(description="On {n}", agent=agent)]).kickoff_for_each([{"n": n} for n in rows])
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()


def test_a_tape_grows_in_step_with_the_turns():
    def size(turns):
        llm = ScriptedLLM([*(tool_call("look", what=str(n)) for n in range(turns)), "Done."])
        with recorded(f"{turns}.json"):
            Agent(role="A", llm=llm, tools=[look], max_iter=200).kickoff("Go")
        return os.path.getsize(f"{turns}.json")

    assert size(100) < 10.5 * size(10)


WORDS = st.sampled_from(["a", "b", ""])
MESSAGES = st.lists(st.tuples(st.sampled_from(["user", "assistant"]), WORDS), min_size=1, max_size=4)


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture], database=None)
@given(st.lists(st.tuples(MESSAGES, st.sampled_from(["x", "y"]), WORDS | st.none()), max_size=12))
def test_any_calls_come_back_as_they_were(calls):
    async def ask(messages, model, said):
        llm = ScriptedLLM(ModelError("down") if said is None else said, model=model)
        try:
            return (await llm.acomplete([{"role": role, "content": text} for role, text in messages])).text
        except ModelError:
            return None

    TAPE.unlink(missing_ok=True)
    for is_recording in (True, False):
        with recorded(TAPE):
            got = [
                asyncio.run(ask(messages, model, said if is_recording else "real")) for messages, model, said in calls
            ]
        assert got == [said for _, _, said in calls]


def test_no_key_is_on_a_tape_and_it_plays_without_them(server, monkeypatch):
    keys = key, header, query, password, setting, service = [f"s3cret-{n}-0123456789" for n in range(6)]
    monkeypatch.setenv("SERVICE_TOKEN", service)
    url = server.url.replace("//", f"//me:{password}@") + f"/v1?key={query}"
    options = {"api_key": key, "headers": {"X-Api-Key": header}, "base_url": url, "meta": {"api_key": setting}}
    llm = server.llm(chat(f"Keys: {' '.join(keys)}"), error(401, f"Bad: {' '.join(keys)}"), **options)

    def work(llm):
        said = llm.call(f"Use {os.environ.get('SERVICE_TOKEN')} now.")
        with pytest.raises(ModelError, match="Bad"):
            llm.call(said)

    with recorded(TAPE):
        work(llm)
        monkeypatch.delenv("SERVICE_TOKEN")
    assert "s3cret" not in TAPE.read_text()
    with recorded(TAPE):
        work(server.llm(api_key=None, base_url=None, meta={}))
    assert len(server.requests) == 2


def test_a_password_that_is_a_common_word_is_left_in_replies(twice, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    assert twice(lambda: ScriptedLLM("Use postgres.").call("Which?")) == ("Use postgres.",) * 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_tape_that_was_edited_on_windows_plays(twice, encoding):
    agent = Agent(role="A", llm=ScriptedLLM([tool_call("look", what="up"), "One\ntwo"]), tools=[look])
    twice(lambda: agent.kickoff("Go"))
    TAPE.write_text(TAPE.read_text().replace('"two"', '"two", "three"'), encoding, newline="\r\n")
    assert twice.play(lambda: agent.kickoff("Go").raw) == "One\ntwo\nthree"


def test_a_tape_can_be_written_by_hand(twice):
    call = {"messages": [{"role": "user", "text": "It is [anything]. Hi"}], "reply": {"text": "Hello"}}
    TAPE.write_text(json.dumps({"version": 1, "conversations": [[call]]}))
    assert twice.play(lambda: ScriptedLLM().call("It is 12:04. Hi")) == "Hello"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "not valid JSON at line 1"),
        (b'{"version": 1,\n<<<<<<< HEAD', "not valid JSON at line 2"),
        (b"\x80\xff\x01", "not saved as UTF-8"),
        (b"[]", 'no "version"'),
        (b'{"version": 2}', "Upgrade crewrt"),
        (b'{"version": 1, "conversations": [[{}]]}', 'conversations.0.0, a call needs either a "reply"'),
        (b'{"version": 1, "conversations": [[{"reply": {"txet": ""}}]]}', "conversations.0.0.reply.txet"),
        (b'{"version": 1, "conversations": [[{"reply": {}, "tools": ["look"]}]]}', "names 'look'"),
    ],
)
def test_a_corrupt_tape_is_refused_and_left_as_it_is(content, said):
    TAPE.write_bytes(content)
    with pytest.raises(TapeError, match=f"tape.json.*{said}|{said}"), recorded(TAPE):
        pytest.fail("The block ran.")
    assert TAPE.read_bytes() == content


def test_a_tape_goes_where_it_was_named_though_the_block_changes_folder(tmp_path):
    os.mkdir("other")
    with recorded("tape.json"):
        os.chdir("other")
    assert (tmp_path / "tape.json").exists()


def test_a_folder_is_no_tape():
    TAPE.mkdir()
    with pytest.raises(TapeError, match="cannot be read"), recorded(TAPE):
        pytest.fail("The block ran.")


@pytest.mark.parametrize("name", ["auth", "proxy-auth", "accessToken"])
def test_a_credential_among_the_settings_is_left_out(server, name):
    with recorded(TAPE):
        server.llm(chat("Hello"), extra_body={name: "s3cret-0123456789"}).call("Hi")
    assert "s3cret" not in TAPE.read_text()


@pytest.mark.parametrize("secret", ["tok-0123456789", "correct horse battery"])
def test_rows_that_all_hold_a_secret_get_their_own_replies(twice, monkeypatch, secret):
    monkeypatch.setenv("SHOP_PASSWORD", secret)

    def answer(request):
        if request.messages[-1]["role"] == "tool":
            return request.messages[1]["content"].partition("Row ")[2][0]
        return tool_call("look", what="up")

    task = Task(description="Use {key}. Row {n}", agent=Agent(role="A", llm=ScriptedLLM(answer), tools=[look]))

    def work(key):
        return [row.raw for row in Crew(tasks=[task]).kickoff_for_each([{"key": key, "n": n} for n in "abc"])]

    assert twice(lambda: work(secret)) == (list("abc"), list("abc"))
    assert secret not in TAPE.read_text()
    assert twice.play(lambda: work("dummy")) == list("abc")


def test_a_reply_that_will_play_differently_is_warned_of(monkeypatch, caplog):
    monkeypatch.setenv("SORT_KEY", "created_at")
    with recorded(TAPE):
        ScriptedLLM("Sort by created_at.").call("How?")
    assert "named like a secret" in caplog.text
