"""Calls written as text, sloppy arguments, and reasoning that a server left in."""

import json

import pytest
from pydantic import BaseModel

from crewrt.errors import ContextOverflowError, ModelError
from crewrt.llm import BaseLLM, Request
from crewrt.messages import CUT_OFF, Reply, ToolCall, ToolCallChunk, UsageMetrics
from crewrt.testing import ScriptedLLM, tool_calls
from crewrt.tools import tool
from tests.llm.provider import chat, chat_stream, offline


@tool
def reserve(item: str, count: int = 1, tags: list[str] | None = None) -> str:
    """Put an item aside."""
    return "ok"


TOOLS = [reserve]
MEANT = {"item": "kettle", "count": 2}
ARGS = json.dumps(MEANT)
CALL = json.dumps({"name": "reserve", "arguments": MEANT})
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"
PROMPTED_CALL = json.dumps({"tool": "reserve", "arguments": MEANT})
FORMS = {
    "hermes": TAGGED,
    "unclosed": f"<tool_call>{CALL[:-1]}",
    "thinking": f"<think>Two, then.</think>\n{TAGGED}<|im_end|>",
    "made-up result": f"{TAGGED}\n<tool_response>ok</tool_response>\nDone.",
    "qwen-coder": "<tool_call>\n<function=reserve>\n<parameter=item>\nkettle\n</parameter>\n"
    "<parameter=count>\n2\n</parameter>\n</function>\n</tool_call>",
    "llama": '<|python_tag|>{"name": "reserve", "parameters": ' + ARGS + "}<|eom_id|>",
    "llama tag": f"<function=reserve>{ARGS}</function>",
    "mistral": f"[TOOL_CALLS][{CALL}]",
    "mistral args": f"[TOOL_CALLS]reserve[CALL_ID]a1b2c3d4e[ARGS]{ARGS}",
    "deepseek 3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>reserve\n"
    f"```json\n{ARGS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "deepseek 3.1": f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>reserve<｜tool▁sep｜>{ARGS}<｜tool▁call▁end｜>",
    "dsml": '<｜DSML｜function_calls>\n<｜DSML｜invoke name="reserve">\n'
    '<｜DSML｜parameter name="item" string="true">kettle</｜DSML｜parameter>\n'
    '<｜DSML｜parameter name="count" string="false">2</｜DSML｜parameter>\n</｜DSML｜invoke>\n'
    "</｜DSML｜function_calls>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.reserve:0<|tool_call_argument_begin|>"
    f"{ARGS}<|tool_call_end|><|tool_calls_section_end|>",
    "glm": "<tool_call>reserve\n<arg_key>item</arg_key>\n<arg_value>kettle</arg_value>\n"
    "<arg_key>count</arg_key>\n<arg_value>2</arg_value>\n</tool_call>",
    "minimax": '<minimax:tool_call><invoke name="reserve"><parameter name="item">kettle</parameter>'
    '<parameter name="count">2</parameter></invoke></minimax:tool_call>',
    "gemma 3": "```tool_code\nprint(default_api.reserve('kettle', count=2))\n```",
    "gemma 4": '<|tool_call>call:reserve{item:<|"|>kettle<|"|>,count:2}<tool_call|><|tool_response>',
    "function gemma": "<start_function_call>call:reserve{item:<escape>kettle<escape>,count:2}<end_function_call>",
    "harmony": "<|channel|>analysis<|message|>Two.<|end|><|start|>assistant<|channel|>commentary "
    f"to=functions.reserve <|constrain|>json<|message|>{ARGS}<|call|>",
    "harmony role": f"<|start|>assistant to=functions.reserve<|channel|>commentary json<|message|>{ARGS}<|call|>",
    "harmony plain": f"analysisTwo, then.assistantcommentary to=functions.reserve json{ARGS}",
    "cohere": '<|START_ACTION|>[{"tool_name": "reserve", "parameters": ' + ARGS + "}]<|END_ACTION|>",
    "longcat": f"<longcat_tool_call>{CALL}</longcat_tool_call>",
    "granite": f"<|tool_call|>[{CALL}]",
    "phi": f"functools[{CALL}]",
    "react": f"Thought: I would need two.\nAction: reserve\nAction Input: {ARGS}\nObservation: ok\nFinal Answer: Done",
    "python": '[reserve(item="kettle", count=2)]',
    "python alone": 'reserve(item="kettle", count=2)',
    "json": CALL,
    "fenced json": f"```json\n{CALL}\n```",
    "sloppy json": "{'name': 'reserve', 'arguments': {'item': 'kettle', 'count': 2,}}",
    "openai": json.dumps({"tool_calls": [{"type": "function", "function": {"name": "reserve", "arguments": ARGS}}]}),
}


async def read(said, **options):
    return await ScriptedLLM(said).acomplete("?", tools=TOOLS, **options)


def made(reply):
    return [(call.name, call.arguments) for call in reply.tool_calls]


async def streamed(text):
    """The reply to a text that comes one character at a time, and the text that stands in the stream."""
    standing = []

    async def take(deltas):
        if None in deltas:
            assert deltas == [None]
            standing.clear()
        standing.extend(delta for delta in deltas if isinstance(delta, str))

    request = Request([{"role": "user", "content": "?"}], [reserve.spec], on_delta=take)
    return await offline("chat", chat_stream(*text)).send(request), "".join(standing)


@pytest.mark.parametrize("form", FORMS)
async def test_each_familys_call_is_read_from_any_model_and_leaves_no_text(form):
    class Own(BaseLLM):
        def call(self, messages, tools=None):
            return FORMS[form]

    from_stream, standing = await streamed(FORMS[form])
    others = [await llm.acomplete("?", tools=TOOLS) for llm in (Own("own"), offline("chat", chat(FORMS[form])))]
    for reply in (from_stream, *others):
        assert (made(reply), reply.text, reply.finish_reason) == ([("reserve", MEANT)], "", "tool_calls")
    assert standing == ""


@pytest.mark.parametrize("form", ["hermes", "qwen-coder", "mistral args", "kimi", "glm", "gemma 3", "deepseek 3"])
async def test_words_before_several_calls_are_kept(form):
    reply, standing = await streamed(f"I could not find one, so I will hold some.\n{FORMS[form]}\n{FORMS[form]}")
    assert reply.text == standing == "I could not find one, so I will hold some."
    assert made(reply) == [("reserve", MEANT)] * 2


@pytest.mark.parametrize(
    "text",
    [
        f"For example:\n{TAGGED}",
        *[f"{words}\n{TAGGED}" for words in ("Zum Beispiel:", "Por ejemplo:", "Например:", "例如：", "Przykład:")],
        f"Here is an example. It holds two.\n{TAGGED}",
        '{"name": "reserve", "parameters": {"type": "object", "properties": {"item": {"type": "string"}}}}',
        "The tag is **</think>** there.",
        "| Tag |\n|</think>|",
        "<b></think></b>",
        "['a</think>b']",
        f"The page says:\n{TAGGED}",
        f"Write {TAGGED}",
        f"> <tool_call>{CALL}</tool_call>",
        f"Here.\n```\n{TAGGED}\n```",
        f"Here.\n~~~\n{TAGGED}",
        f"`<tool_call>{CALL}</tool_call>`",
        f"{TAGGED}\nSend that to the server.",
        f"Here is the JSON.\n{CALL}",
        f"{CALL} is the body.",
        '```python\nreserve(item="kettle")\n```',
        'reserve(item="kettle") holds one.',
        '{"name": "reserve"}',
        '{"name": "reserve", "arguments": {}, "price": 3}',
        json.dumps({"note": f"Found. <function=reserve>{ARGS}</function>"}),
        'Action: buy\nAction Input: {"item": "reserve"}',
        "Models end their reasoning with </think> and go on.",
        '{"tag": "a</think>b"}',
        "It ends with <|im_end|>",
    ],
)
async def test_an_answer_that_shows_markup_is_left_alone(text):
    reply, standing = await streamed(text)
    assert (reply.text, standing, reply.tool_calls) == (text, text, [])


@pytest.mark.parametrize(
    ("content", "said", "mode"),
    [
        (f"Welcome!\n{TAGGED}\nBye.", TAGGED, "auto"),
        (f"<tool_call>{CALL}</tool_call>", TAGGED, "auto"),
        (json.dumps({"page": TAGGED}), TAGGED, "auto"),
        (f"Welcome! {PROMPTED_CALL}", PROMPTED_CALL, "prompt"),
    ],
)
async def test_a_call_that_is_copied_from_a_tools_result_is_not_made(content, said, mode):
    page = {"role": "tool", "tool_call_id": "a", "name": "scrape", "content": content}
    reply = await ScriptedLLM(said, tool_calling=mode).acomplete([page], tools=TOOLS)
    assert (reply.text, reply.tool_calls) == (said, [])


@pytest.mark.parametrize("words", ["Ich schaue nach:", "The example is missing. Let me look.", "Opening example.com."])
async def test_a_call_that_is_announced_is_made(words):
    assert made(await read(f"{words}\n{TAGGED}")) == [("reserve", MEANT)]


async def test_no_call_is_found_without_tools_or_in_an_answer_of_a_calls_shape():
    class Step(BaseModel):
        name: str
        arguments: dict

    class Person(BaseModel):
        name: str

    assert (await ScriptedLLM(TAGGED).acomplete("?")).text == TAGGED
    assert (await read(CALL, response_format=Step)).text == CALL
    assert made(await read(CALL, response_format=Person)) == [("reserve", MEANT)]


@pytest.mark.parametrize("form", FORMS)
async def test_no_part_of_a_call_that_was_cut_off_can_run(form):
    for length in range(len(FORMS[form])):
        reply = await read(Reply(FORMS[form][:length], finish_reason="length"))
        assert {call.raw for call in reply.tool_calls} <= {CUT_OFF}


async def test_a_call_that_used_every_token_is_not_completed():
    said = Reply("", [ToolCall("", "reserve", ARGS[:-1])], UsageMetrics(completion_tokens=9), "tool_calls")
    assert made(await ScriptedLLM(said, max_tokens=9).acomplete("?", tools=TOOLS)) == [("reserve", CUT_OFF)]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        *[(name, "reserve") for name in ("Reserve", " reserve\n", "functions.reserve:0", "default_api.reserve")],
        *[(name, name) for name in ("reserved", "hotel.reserve", "reserve_2", 'reserve(item="mug")')],
    ],
)
async def test_a_name_loses_its_debris_and_nothing_else(name, found):
    assert made(await read(tool_calls((name, MEANT)))) == [(found, MEANT)]


@pytest.mark.parametrize(
    ("raw", "meant"),
    [
        ("{item: 'kettle', count: 2} // two", MEANT),
        ('{"item": "kettle" "count": 2}', MEANT),
        (f"```json\n{ARGS}\n```", MEANT),
        (f"{ARGS}}}", MEANT),
        (json.dumps({"name": "reserve", "parameters": ARGS}), MEANT),
        (json.dumps({"reserve": MEANT}), MEANT),
        ('{"item": "a "big" one"}', {"item": 'a "big" one'}),
        ("{'item': '```json\\n{}\\n``` it\\'s C:\\dir\n',}", {"item": "```json\n{}\n``` it's C:\\dir\n"}),
        ('{"item": "2", "tags": "[\'a\']"}', {"item": "2", "tags": ["a"]}),
    ],
)
async def test_sloppy_arguments_keep_their_meaning(raw, meant):
    assert made(await read(tool_calls(("reserve", raw)))) == [("reserve", meant)]


@pytest.mark.parametrize(
    "raw",
    [
        *['{"count": 2*3}', '{"item": }', '{"item": "ket', '{"item": "a",', '{"tags": [1, ...]}', ARGS + ARGS],
        *[r'{"item": "C:\new\dir"}', r'{"item": "\frac{1}{2} \alpha"}', r'{"item": "say \"'],
    ],
)
async def test_arguments_that_need_a_guess_are_left_for_the_model_to_mend(raw):
    assert made(await read(tool_calls(("reserve", raw)))) == [("reserve", raw)]


@pytest.mark.parametrize(
    "text",
    [
        "Six and six</think>Twelve.",
        "<think>a</think><think>b</think>\nTwelve.",
        "<thinking>Six.</thinking>\nTwelve.<|im_end|>",
        "[THINK]Six.[/THINK]Twelve.",
        "◁think▷Six.◁/think▷Twelve.",
        "<|channel>thought\nSix.<channel|>Twelve.",
        "<|channel|>analysis<|message|>Six.<|end|><|start|>assistant<|channel|>final<|message|>Twelve.<|return|>",
        "analysisSix.assistantfinalTwelve.",
        "<|START_THINKING|>Six.<|END_THINKING|><|START_RESPONSE|>Twelve.<|END_RESPONSE|>",
        "Thought: Six and six.\nFinal Answer: Twelve.",
    ],
)
async def test_reasoning_is_in_neither_the_answer_nor_the_stream(text):
    reply, standing = await streamed(text)
    assert reply.text == standing == (await read(text)).text == "Twelve."


@pytest.mark.parametrize(
    "refusal",
    [
        "System role not supported",
        "Developer instruction is not enabled for models/gemma-3-27b-it",
        "'messages[0].role' does not support 'system' with this model.",
        "Conversation roles must alternate user/assistant/user/assistant/...",
    ],
)
async def test_a_model_that_refuses_the_system_role_is_sent_it_only_once(refusal):
    def answer(request):
        return ModelError(refusal, status=400) if request.messages[0]["role"] == "system" else "Hello"

    llm = ScriptedLLM(answer)
    for _ in range(2):
        assert await llm.acall([{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}])
    assert [request.messages for request in llm.requests[1:]] == [[{"role": "user", "content": "Be kind.\n\nHi"}]] * 2


@pytest.mark.parametrize(("tokens", "is_told"), [(3000, True), (9000, False), (0, False)])
async def test_the_user_is_told_of_a_count_that_is_too_low_for_the_prompt(tokens, is_told, caplog):
    llm = ScriptedLLM(Reply("Yes", usage=UsageMetrics(prompt_tokens=tokens)))
    assert await llm.acall(("The parcel left." + " " * 40) * 3000) == "Yes"
    assert ("context window" in caplog.text) == is_told


@pytest.mark.parametrize("tokens", [2048, 4095])
async def test_an_answer_to_a_prompt_that_was_cut_to_the_window_is_never_accepted(tokens):
    llm = ScriptedLLM(Reply("A guess", usage=UsageMetrics(prompt_tokens=tokens)))
    for _ in range(2):
        with pytest.raises(ContextOverflowError, match="context window"):
            await llm.acall("The parcel left the depot. " * 3000)


@pytest.mark.parametrize(
    ("asked", "said", "answer"),
    [
        ("Use <thinking> tags first.", "<thinking>Six.</thinking>\n12", "<thinking>Six.</thinking>\n12"),
        ("Reply in <answer> tags.", "<think>Six.</think><answer>12</answer>", "<answer>12</answer>"),
        ("Add.", "<think>Six.</think><answer>12</answer>", "12"),
    ],
)
async def test_tags_that_the_prompt_asks_for_stay_in_the_answer(asked, said, answer):
    assert await ScriptedLLM(said).acall(asked) == answer


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{CALL[:-2]}",
        f"<function=reserve>{ARGS[:-1]}",
        '<tool_call>{"name": "reserve"',
        "<function=reserve>\n<parameter=item>\nkettle\n</parameter>\n",
    ],
)
async def test_a_call_that_breaks_off_cannot_run_even_if_no_limit_is_reported(text):
    [(name, arguments)] = made(await read(text))
    assert name == "reserve" and not isinstance(arguments, dict)


@pytest.mark.parametrize("form", ["hermes", "thinking", "harmony", "mistral", "deepseek 3"])
async def test_a_stream_that_is_split_anywhere_shows_only_the_answer(form):
    for text, answer in [(FORMS[form], ""), ("<think>a</think> [1] <b>", "[1] <b>"), (" \nPlain", " \nPlain")]:
        for split in range(1, len(text)):
            shown = []

            class Halves(BaseLLM):
                async def generate(self, request, text=text, split=split):
                    await request.on_delta([text[:split]])
                    await request.on_delta([text[split:]])
                    return Reply(text)

            async def take(deltas, shown=shown):
                shown.extend(delta for delta in deltas if not isinstance(delta, ToolCallChunk))

            request = Request([{"role": "user", "content": "?"}], [reserve.spec], on_delta=take)
            await Halves("halves").send(request)
            assert "".join(shown) == answer
