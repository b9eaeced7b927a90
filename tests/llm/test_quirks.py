"""Settings that a model rejects, turns that it pauses, and what else it charges for."""

import socket

import pytest

from crewrt import Agent, Crew, Task
from crewrt.errors import IncompleteReplyError, ModelError
from tests.llm.provider import PLAIN, anthropic, chat, chat_stream, error, gemini, response, said, streamed

SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "bees"}}


def run(llm):
    agent = Agent(role="Worker", goal="Help", llm=llm)
    return Crew(tasks=[Task(description="Do", expected_output="Text", agent=agent)], store="memory").kickoff()


@pytest.mark.parametrize(
    ("api", "refusal", "field"),
    [
        ("chat", error(400, "Unsupported value: 'temperature' does not support 0.2 with this model."), "temperature"),
        ("chat", error(400, "invalid temperature: only 1 is allowed for this model"), "temperature"),
        ("chat", error(400, "This is not supported.", param="top_p"), "top_p"),
        ("chat", error(400, "Model x does not support parameter presencePenalty."), "presence_penalty"),
        ("chat", (422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "seed"]}]}, {}), "seed"),
        ("responses", error(400, "Unsupported parameter: 'reasoning.effort'"), "effort"),
        ("anthropic", error(400, "`temperature` is deprecated for this model."), "temperature"),
        ("anthropic", error(400, "`temperature` and `top_p` cannot both be specified for this model."), "top_p"),
        ("gemini", error(400, "Penalty is not enabled for this model"), "presencePenalty"),
        ("gemini", error(400, "Thinking level is not supported for this model."), "thinkingLevel"),
    ],
)
def test_a_rejected_setting_is_left_out_and_said_once(server, caplog, api, refusal, field):
    options = {"temperature": 0.2, "top_p": 0.9, "seed": 1, "presence_penalty": 0.7, "reasoning_effort": "low"}
    llm = server.llm(lambda it: refusal if field in str(it.body) else PLAIN[api], api=api, max_retries=0, **options)
    assert (llm.call("?"), llm.call("?"), len(server.requests), len(caplog.messages)) == ("Hi", "Hi", 3, 1)
    first, last = (str(server.requests[index].body) for index in (0, -1))
    assert sum(value in first and value not in last for value in ("0.2", "0.9", "seed", "0.7", "low", "LOW")) == 1


async def test_a_replys_settings_are_those_that_took_effect(server):
    refusals = [error(400, f"Unsupported parameter: '{name}'") for name in ("temperature", "stop")]
    llm = server.llm(*refusals, chat(), temperature=0.2, stop="END", seed=1, top_p=0.9, additional_drop_params="seed")
    settings = (await llm.acomplete("?")).settings
    assert settings.keys() - {"api"} == {"stop", "top_p"}


async def test_a_value_out_of_range_stays_an_error(server):
    with pytest.raises(ModelError, match="above maximum"):
        await server.llm(error(400, "Invalid 'temperature': decimal above maximum value."), temperature=9).acall("?")
    assert len(server.requests) == 1


async def test_a_setting_rejected_while_reasoning_is_still_sent_without_reasoning(server):
    await server.llm(error(400, "Unsupported parameter: 'temperature'"), chat(), temperature=0.2).acall("?")
    await server.llm(temperature=0.2, reasoning_effort="none").acall("?")
    assert server.body["temperature"] == 0.2


@pytest.mark.parametrize(
    ("pieces", "text"), [(["One E", "N", "D two"], "One "), (["One E", "N"], "One EN"), (["A", "|b END"], "A")]
)
async def test_a_rejected_stop_is_applied_to_the_text_and_the_stream(server, pieces, text):
    llm = server.llm(error(400, "Unsupported parameter: 'stop'"), chat_stream(*pieces), stop=["END", "|"])
    reply, deltas = await streamed(llm)
    assert reply.text == "".join(deltas) == text


async def test_stop_works_on_the_responses_api(server):
    assert await server.llm(response(said("One. Two")), api="responses", stop=".").acall("?") == "One"


@pytest.mark.parametrize(
    ("model", "refusal", "field"),
    [
        ("azure/prod", "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", "max_completion_tokens"),
        ("azure/o3", "Unrecognized request argument supplied: max_completion_tokens", "max_tokens"),
    ],
)
async def test_the_token_limit_moves_to_the_field_that_is_taken(server, model, refusal, field):
    await server.llm(error(400, refusal), chat(), model=model, max_tokens=50).acall("?")
    assert [name for name, value in server.body.items() if value == 50] == [field]


async def test_the_token_limit_is_never_left_out(server):
    with pytest.raises(ModelError):
        await server.llm(error(400, "Unsupported: max_tokens, max_completion_tokens"), max_tokens=50).acall("?")
    assert len(server.requests) == 2


@pytest.mark.parametrize("api", PLAIN)
async def test_settings_that_the_user_drops_are_not_sent(server, api):
    llm = server.llm(api=api, stop="Hi", top_p=0.9, temperature=0.2, additional_drop_params=["stop", "top_p"])
    assert await llm.acall("?") == "Hi"
    assert [value in str(server.body) for value in ("Hi", "0.9", "0.2")] == [False, False, True]


def test_a_paused_turn_is_resumed_from_its_own_reply(server):
    script = anthropic(SEARCH, stop="pause_turn"), anthropic({"type": "text", "text": "Bees"})
    result = run(server.llm(*script, api="anthropic", max_tokens=100))
    assert (result.raw, result.token_usage.successful_requests) == ("Bees", 2)
    assert server.body["messages"][-1] == {"role": "assistant", "content": [SEARCH]}


async def test_a_turn_is_not_resumed_for_ever(server):
    with pytest.raises(IncompleteReplyError, match="10 pauses"):
        await server.llm(anthropic(SEARCH, stop="pause_turn"), api="anthropic").acall("?")


def test_searches_tiers_and_long_cache_writes_are_priced(server):
    def cost(api, model, reply):
        return run(server.llm(reply, api=api, model=model)).cost

    def claude(**usage):
        return cost("anthropic", "claude-sonnet-5-5", anthropic({"type": "text", "text": "Hi"}, **usage))

    def luna(*items, **fields):
        return cost("responses", "gpt-6-luna", response(*items, said("Hi"), **fields))

    assert claude(server_tool_use={"web_search_requests": 3}) - claude() == pytest.approx(0.03)
    written = {"cache_creation_input_tokens": 1000}
    for_an_hour = claude(**written, cache_creation={"ephemeral_1h_input_tokens": 1000})
    assert for_an_hour - claude() == pytest.approx(1.6 * (claude(**written) - claude()))
    actions = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page")]
    assert luna(*actions) - luna() == pytest.approx(0.01)
    assert luna(service_tier="priority") == pytest.approx(2 * luna())
    assert cost("chat", "gpt-6-luna", {**chat(), "service_tier": "flex"}) == pytest.approx(luna() / 2)
    grounded = gemini({"text": "Hi"})
    grounded["candidates"][0]["groundingMetadata"] = {"webSearchQueries": ["a", "b"]}
    assert cost("gemini", None, grounded) - cost("gemini", None, PLAIN["gemini"]) == pytest.approx(0.028)
    unlisted = anthropic({"type": "text", "text": "Hi"}, server_tool_use={"web_search_requests": 1})
    assert cost("anthropic", "bedrock/us.anthropic.claude-sonnet-5-5", unlisted) > 0


async def test_a_silent_connection_is_probed(server, monkeypatch):
    probed = []

    class Watched(socket.socket):
        def connect(self, address):
            probed.append(self.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
            super().connect(address)

    monkeypatch.setattr(socket, "socket", Watched)
    await server.llm().acall("?")
    assert probed and all(probed)
