"""Tools on models that take none."""

import json

import httpx
import jsonschema
import pytest
from pydantic import BaseModel

from crewrt import LLM, Agent, BaseLLM, Crew, Task
from crewrt.errors import ModelError
from crewrt.messages import Reply, ToolSpec
from crewrt.tools import tool
from tests.llm.provider import chat, chat_stream, error, streamed

REFUSAL = "registry.ollama.ai/library/small:latest does not support tools"
SPEC = ToolSpec("book", "Book a room for a day.", {"type": "object", "properties": {"room": {"type": "string"}}})


def call(name="book", **arguments):
    return json.dumps({"tool": name, "arguments": arguments or {"room": "Oak"}})


def answer(value="Done"):
    return json.dumps({"answer": value})


class Plain(BaseLLM):
    """Says what it is told to, a character at a time. The last reply repeats."""

    def __init__(self, *script):
        super().__init__("plain", tool_calling="prompt", max_retries=0)
        self.script, self.requests = script, []

    async def generate(self, request):
        self.requests.append(request)
        said = self.script[min(len(self.requests), len(self.script)) - 1]
        if isinstance(said, Exception):
            raise said
        reply = said if isinstance(said, Reply) else Reply(said)
        for character in reply.text if request.on_delta else ():
            await request.on_delta([character])
        return reply


@pytest.fixture
def booked():
    return []


@pytest.fixture
def book(booked):
    def book(room: str, nights: int = 1) -> str:
        """Book a room."""
        booked.append(room)
        return f"Booking {len(booked)}"

    return book


def crew_of(llm, *tools, agent=None, **task):
    worker = Agent(role="Clerk", goal="Help", backstory="Careful.", llm=llm, tools=list(tools), **agent or {})
    return Crew(agents=[worker], tasks=[Task(description="Book.", expected_output="Text", agent=worker, **task)])


def allows(request, text):
    return jsonschema.Draft202012Validator(request.schema.model_json_schema()).is_valid(json.loads(text))


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, REFUSAL),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        (400, "[{'type': 'extra_forbidden', 'loc': ('body', 'tools'), 'msg': 'Extra inputs are not permitted'}]"),
        (404, "No endpoints found that support tool use. Try disabling it."),
        (500, "tools param requires --jinja flag"),
        (400, "`tool calling` is not supported with this model"),
        (400, "Function calling is not enabled for models/gemma-3-27b-it"),
        (400, "This model doesn't support tool use."),
        (400, "Unsupported parameter: 'tools' is not supported with this model."),
        (422, "Unrecognized request argument supplied: tools"),
    ],
)
async def test_a_refusal_moves_the_tools_into_the_prompt(server, book, booked, status, message):
    llm = server.llm(error(status, message), chat(call()), chat(answer()), model="openai/small", max_retries=0)
    assert (await crew_of(llm, book).akickoff()).raw == "Done"
    assert booked == ["Oak"]
    assert ["tools" in request.body for request in server.requests] == [True, False, False]
    assert [message["role"] for message in server.body["messages"]] == ["system", "user", "assistant", "user"]
    assert "Book a room." in server.body["messages"][0]["content"]
    assert "Booking 1" in server.body["messages"][-1]["content"]
    assert len(server.body["response_format"]["json_schema"]["schema"]["anyOf"]) == 2


@pytest.mark.parametrize(
    "message",
    [
        "Invalid schema for function 'book': 'format' is not supported.",
        "Unknown parameter: 'tools[0].function.extra'.",
        "Function calling is not supported with a response mime type of application/json",
        "This model doesn't support tool use in streaming mode.",
        "tool_choice is not supported with thinking enabled",
    ],
)
async def test_a_fault_in_one_request_is_not_taken_for_a_refusal(server, message):
    with pytest.raises(ModelError):
        await server.llm(error(400, message)).acomplete("Book.", tools=[SPEC])
    assert all("tools" in request.body for request in server.requests)


async def test_a_refusal_is_remembered_for_that_model_alone(server):
    await server.llm(error(400, REFUSAL), chat(answer()), model="openai/small").acomplete("Book.", tools=[SPEC])
    for name in ("openai/small", "openai/gpt-4o"):
        await server.llm(chat(), model=name).acomplete("Book.", tools=[SPEC])
    assert ["tools" in request.body for request in server.requests] == [True, False, False, True]


async def test_either_way_can_be_forced(server):
    with pytest.raises(ModelError, match="does not support tools"):
        await server.llm(error(400, REFUSAL), tool_calling="native").acomplete("Book.", tools=[SPEC])
    reply = await server.llm(chat(call()), tool_calling="prompt").acomplete("Book.", tools=[SPEC])
    assert [(it.name, it.arguments) for it in reply.tool_calls] == [("book", {"room": "Oak"})]
    assert "tools" not in server.body


async def test_plain_text_is_used_where_no_schema_is_taken(server, book, booked):
    refusals = error(400, REFUSAL), error(400, "response_format is unavailable")
    llm = server.llm(*refusals, chat(f"I will book it.\n```json\n{call()}\n```"), chat("It is booked."))
    assert (await crew_of(llm, book).akickoff()).raw == "It is booked."
    assert booked == ["Oak"]
    assert "response_format" not in server.body


@pytest.mark.parametrize("supported", [False, True])
async def test_llama_cpp_is_asked_once_whether_its_template_has_tools(supported):
    requests = []

    def serve(request):
        requests.append(request)
        props = {"chat_template_caps": {"supports_tools": supported}}
        return httpx.Response(200, json=props if request.url.path == "/props" else chat())

    client = httpx.AsyncClient(transport=httpx.MockTransport(serve))
    for _ in range(2):
        await LLM("small", base_url="http://127.0.0.1/v1", client=client).acomplete("Book.", tools=[SPEC])
    assert [request.method for request in requests] == ["GET", "POST", "POST"]
    assert ["tools" in json.loads(request.content) for request in requests[1:]] == [supported, supported]


async def test_a_guess_made_without_the_tools_is_thrown_away_and_counted(server):
    llm = server.llm(chat_stream("A ", "guess"), chat(call(), usage={"prompt_tokens": 90}), model="openai/small")
    reply, deltas = await streamed(llm, tools=[SPEC])
    assert (reply.text, reply.tool_calls[0].name, reply.usage.total_tokens) == ("", "book", 100)
    assert [delta.tool_name for delta in deltas[deltas.index(None) + 1 :]] == ["book"]


async def test_a_count_that_never_changes_is_not_believed(server):
    llm = server.llm(chat("First"), chat("Second"), chat("Third"), model="openai/small")
    assert [(await llm.acomplete("Hello", tools=[SPEC])).text for _ in range(2)] == ["First", "Third"]
    assert ["tools" in request.body for request in server.requests] == [True, False, True]


@pytest.mark.parametrize("tokens", [0, 120])
async def test_an_answer_stands_if_the_count_does_not_show_that_tools_were_dropped(server, tokens):
    llm = server.llm(chat("No need", usage={"prompt_tokens": tokens}), model="openai/small")
    assert (await llm.acomplete("Hello", tools=[SPEC])).text == "No need"
    assert len(server.requests) == 1


@pytest.mark.parametrize("again", [call(), call(nights=1, room="Oak"), f"<tool_call>{call()}</tool_call>"])
async def test_an_unsafe_call_that_repeats_the_last_is_not_made(book, booked, again):
    llm = Plain(call(), again, again, answer())
    assert (await crew_of(llm, book).akickoff()).raw == "Done"
    assert booked == ["Oak"]
    assert "Booking 1" in llm.requests[-1].messages[-1]["content"]
    assert [allows(request, call()) for request in llm.requests] == [True, True, False, False]


async def test_calls_repeated_in_one_reply_or_as_a_whole_turn_are_made_once(book, booked):
    turn = f"[{call()}, {call()}, {call(room='Elm')}]"
    await crew_of(Plain(turn, turn, answer()), book).akickoff()
    assert sorted(booked) == ["Elm", "Oak"]


async def test_a_safe_call_and_one_that_follows_another_are_made_again(book, booked):
    await crew_of(Plain(call(), call(), answer()), tool(book, idempotent=True)).akickoff()
    await crew_of(Plain(call(), call(room="Elm"), call(), answer()), book).akickoff()
    assert booked == ["Oak", "Oak", "Oak", "Elm", "Oak"]


async def test_a_guardrails_retry_does_not_repeat_the_call(book, booked):
    llm = Plain(call(), answer("Bad"), call(), answer("Good"))
    result = await crew_of(llm, book, guardrail=lambda output: (output.raw == "Good", output.raw)).akickoff()
    assert (result.raw, booked) == ("Good", ["Oak"])


async def test_a_retry_is_rebuilt_in_the_words_that_were_sent():
    llm = Plain("First", "Second")
    result = await crew_of(llm, guardrail=lambda output: (output.raw == "Second", output.raw)).akickoff()
    sent = llm.requests[-1].messages[-1]
    assert sent["content"].startswith("That was not accepted.") and sent in result.tasks_output[0].messages


async def test_a_resumed_run_does_not_repeat_the_call(book, booked):
    with pytest.raises(ModelError):
        await crew_of(Plain(call(), ModelError("Down")), book).akickoff(run_id="r")
    llm = Plain(call(), answer())
    assert (await crew_of(llm, book).akickoff(run_id="r")).raw == "Done"
    assert booked == ["Oak"]
    assert llm.requests[0].messages[-2] == {"role": "assistant", "content": call()}


async def test_a_coworker_is_given_the_work_once(book, booked):
    hand_over = call("delegate_work_to_coworker", task="Book Oak", coworker="Clerk")
    boss = Agent(role="Boss", goal="", backstory="", llm=Plain(hand_over, hand_over, answer()), allow_delegation=True)
    clerk = Agent(role="Clerk", goal="", backstory="", llm=Plain(call(), answer("Have Oak"), call()), tools=[book])
    crew = Crew(agents=[boss, clerk], tasks=[Task(description="Book.", expected_output="Text", agent=boss)])
    assert (await crew.akickoff()).raw == "Done"
    assert booked == ["Oak"]
    assert "Have Oak" in boss.llm.requests[-1].messages[-1]["content"]


class Room(BaseModel):
    name: str


class Stay(BaseModel):
    rooms: list[Room]


class Quiz(BaseModel):
    answer: str


async def test_typed_output_and_nested_arguments_share_one_schema():
    def plan(stay: Stay) -> str:
        return stay.rooms[0].name

    stay = {"rooms": [{"name": "Oak"}]}
    llm = Plain(call("plan", stay=stay), answer(stay))
    assert (await crew_of(llm, plan, output_pydantic=Stay).akickoff()).pydantic == Stay(**stay)
    request, wrong = llm.requests[0], {"rooms": [{"name": 1}]}
    assert allows(request, call("plan", stay=stay)) and allows(request, answer(stay))
    assert not any(allows(request, text) for text in (call("plan", stay=wrong), answer(wrong), answer(), call()))


@pytest.mark.parametrize("said", [answer("42"), answer({"answer": "42"})])
async def test_an_output_may_have_a_field_called_answer(book, said):
    assert (await crew_of(Plain(said), book, output_pydantic=Quiz).akickoff()).pydantic == Quiz(answer="42")


async def test_an_output_that_is_shaped_like_a_call_is_not_run(book, booked):
    class Step(BaseModel):
        name: str
        arguments: dict

    llm = Plain(call(), '{"name": "book", "arguments": {"room": "Elm"}}')
    assert (await crew_of(llm, book, output_pydantic=Step).akickoff()).pydantic.arguments == {"room": "Elm"}
    assert booked == ["Oak"]


TEXT = 'A "bee"\n\\ é 🐝 {"answer": 1}'


@pytest.mark.parametrize(
    "said", [answer(TEXT), f"```json\n{answer(TEXT)}\n```", f"<think>Hm</think>{answer(TEXT)}", TEXT]
)
async def test_a_stream_has_the_answer_and_not_its_wrapper(said):
    reply, deltas = await streamed(Plain(said), tools=[SPEC])
    assert reply.text == TEXT
    assert deltas == list(TEXT)


@pytest.mark.parametrize(
    "text", [call(), "book(room='Oak')", f"You could write:\n{call()}", f"<tool_call>{call()}</tool_call>"]
)
async def test_a_call_inside_the_answer_is_only_text(text):
    reply = await Plain(answer(text)).acomplete("Show a call.", tools=[SPEC])
    assert (reply.text, reply.tool_calls) == (text, [])


async def test_half_of_a_character_in_an_answer_is_replaced():
    reply, deltas = await streamed(Plain(answer("a\ud83db")), tools=[SPEC])
    assert "".join(deltas) == reply.text
    assert reply.text.encode().startswith(b"a") and reply.text.endswith("b")


async def test_a_result_that_the_model_makes_up_is_dropped(book, booked):
    llm = Plain(f"{call()}\nResult: Booking 99\n{answer('99')}", answer())
    assert (await crew_of(llm, book).akickoff()).raw == "Done"
    assert booked == ["Oak"]
    assert "99" not in str(llm.requests[-1].messages)


async def test_the_model_is_told_of_a_tool_that_does_not_exist(book):
    llm = Plain(call("fly"), answer())
    assert (await crew_of(llm, book).akickoff()).raw == "Done"
    assert "There is no tool 'fly'" in llm.requests[-1].messages[-1]["content"]


@pytest.mark.parametrize("kept", [14, -3])
async def test_a_call_that_was_cut_off_is_not_made(book, booked, kept):
    llm = Plain(Reply(call()[:kept], finish_reason="length"), answer())
    assert (await crew_of(llm, book).akickoff()).raw == "Done"
    assert booked == []


async def test_an_answer_that_was_cut_off_is_continued(book):
    llm = Plain(Reply('{"answer": "One\\ntw', finish_reason="length"), "o")
    assert (await crew_of(llm, book).akickoff()).raw == "One\ntwo"
    assert llm.requests[-1].schema is None


async def test_only_the_answer_is_allowed_after_max_iter(book):
    llm = Plain(call(), answer())
    assert (await crew_of(llm, book, agent={"max_iter": 1}).akickoff()).raw == "Done"
    assert allows(llm.requests[-1], answer()) and not allows(llm.requests[-1], call())


async def test_an_agent_without_a_system_message_is_not_given_one(book):
    llm = Plain(answer())
    await crew_of(llm, book, agent={"use_system_prompt": False}).akickoff()
    [message] = llm.requests[0].messages
    assert message["role"] == "user" and "Book a room." in message["content"]


def by_text(messages):
    prompt = str(messages)
    if "Booking 1" in prompt:
        return "Done"
    return call() if "Book a room." in prompt else "A guess"


class TakesNone(BaseLLM):
    def call(self, messages):
        return by_text(messages)


class IgnoresThem(BaseLLM):
    async def acall(self, messages, tools=None, callbacks=None, **more):
        return by_text(messages)


class SaysSo(BaseLLM):
    def call(self, messages, tools=None):
        assert not tools
        return by_text(messages)

    def supports_function_calling(self):
        return False


class Refuses(BaseLLM):
    async def generate(self, request):
        if request.tools:
            raise ModelError("Tools are not supported")
        return Reply(by_text(request.messages))


class ReadsOnlyMessages(BaseLLM):
    async def generate(self, request):
        return Reply(by_text(request.messages))


async def test_a_generate_that_hands_on_its_request_is_sent_the_tools():
    def names(request):
        return request.tools[0].name

    class HandsOn(BaseLLM):
        async def generate(self, request):
            return Reply(f"{len(request.messages)} {names(request)}")

    assert (await HandsOn("own").acomplete("Book.", tools=[SPEC])).text == "1 book"


async def test_the_server_is_asked_about_tools_with_a_key_from_a_function():
    keys = []

    def serve(request):
        keys.append((request.method, request.headers.get("authorization")))
        return httpx.Response(200, json=chat())

    client = httpx.AsyncClient(transport=httpx.MockTransport(serve))
    llm = LLM("small", base_url="http://127.0.0.1/v1", api_key=lambda: "stand-in", client=client)
    await llm.acomplete("Book.", tools=[SPEC])
    assert keys[0] == ("GET", "Bearer stand-in")


@pytest.mark.parametrize("kind", [ReadsOnlyMessages, TakesNone, IgnoresThem, SaysSo, Refuses])
async def test_a_model_of_your_own_gets_tools_unasked(book, booked, kind):
    assert (await crew_of(kind("own"), book).akickoff()).raw == "Done"
    assert booked == ["Oak"]


async def test_a_fallback_takes_tools_in_its_own_way(server, book, booked):
    native = chat(None, tool_calls=[{"id": "a", "function": {"name": "book", "arguments": '{"room":"Oak"}'}}])
    llm = server.llm(native, error(500), max_retries=0, fallbacks=[Plain(call(), answer())])
    assert (await crew_of(llm, book).akickoff()).raw == "Done"
    assert booked == ["Oak"]
    assert all("tools" in request.body for request in server.requests)
