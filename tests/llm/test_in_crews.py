"""Whole tool loops, against servers that reject what the real providers reject."""

from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from crewrt import Agent, Crew, File, Task
from crewrt.errors import ModelError
from tests.llm.provider import Provider, error
from tests.llm.strict import ANSWER, MODELS, Strict

apis = pytest.mark.parametrize("api", MODELS)
PNG = b"\x89PNG\r\n\x1a\n" + bytes(64)


class Place(BaseModel):
    city: str


def weather() -> str:
    return "Rain"


def tides() -> str:
    return ""


def model(server, strict, *script, **options):
    return server.llm(*script or [strict], api=strict.api, model=MODELS[strict.api], max_retries=0, **options)


def crew_of(llm, tools=(weather, tides), task=None, **options):
    agent = Agent(role="Guide", goal="Help", backstory="Local.", llm=llm, tools=list(tools), **options)
    task = Task(description="Where?", expected_output="A city", agent=agent, **task or {})
    return Crew(agents=[agent], tasks=[task])


def always_more(counts):
    return counts[0] == 0 and counts == sorted(set(counts))


async def stopped_in_mid_loop(server, strict):
    with pytest.raises(ModelError) as raised:
        await crew_of(model(server, strict, strict, error(500))).akickoff()
    return raised.value.run_id


@apis
@pytest.mark.parametrize("stream", [False, True])
async def test_reasoning_goes_back_through_tool_calls_and_a_guardrails_retry(server, api, stream):
    strict, verdicts = Strict(api), iter([False, True])
    task = {"guardrail": lambda output: (next(verdicts), output.raw), "output_pydantic": Place, "stream_drafts": True}
    crew = crew_of(model(server, strict), task=task)
    if stream:
        async with crew.astream() as chunks:
            assert ANSWER in "".join([chunk.content async for chunk in chunks])
    result = chunks.result if stream else await crew.akickoff()
    assert (result.pydantic, strict.rejections, len(strict.signed)) == (Place(city="Oslo"), [], 4)
    assert always_more(strict.signed)


@apis
async def test_the_last_call_has_no_tools_to_use(server, api):
    strict = Strict(api, rounds=9)
    result = await crew_of(model(server, strict), task={"output_pydantic": Place}, max_iter=2).akickoff()
    assert (result.raw, strict.rejections, len(strict.signed)) == (ANSWER, [], 3)
    assert always_more(strict.signed)


@apis
async def test_a_resumed_run_sends_what_it_would_have_sent_and_stores_no_key(server, api):
    strict = Strict(api)
    run_id = await stopped_in_mid_loop(server, strict)
    assert (await crew_of(model(server, strict)).akickoff(from_checkpoint=run_id)).raw == ANSWER
    assert server.requests[1].body == server.requests[2].body
    assert (strict.rejections, always_more(strict.signed)) == ([], True)
    stored = b"".join(file.read_bytes() for file in Path(".crewrt").iterdir() if file.is_file())
    assert b"SIG" in stored
    assert b"sk-test" not in stored


@pytest.mark.parametrize("api", ["anthropic", "responses", "gemini"])
async def test_reasoning_that_a_new_key_or_tool_made_invalid_is_left_out_once_and_for_all(server, api):
    strict = Strict(api, rounds=5)
    run_id = await stopped_in_mid_loop(server, strict)
    crew = crew_of(model(server, strict, api_key="another-account"), tools=[weather])
    assert (await crew.akickoff(from_checkpoint=run_id)).raw == ANSWER
    assert len(strict.rejections) == 1
    assert always_more(strict.signed[1:])


@apis
async def test_a_loop_goes_on_after_its_tool_results_are_summarised(server, api):
    def archive() -> str:
        return "word " * 1200

    strict = Strict(api, rounds=3, window=15_000)
    assert (await crew_of(model(server, strict), tools=[archive]).akickoff()).raw == ANSWER
    assert strict.rejections[0] == "prompt is too long"
    assert "[Summary]" in str(server.body)


@apis
async def test_text_that_a_hook_replaced_is_never_sent_again(server, api):
    crew = crew_of(model(server, Strict(api)))

    @crew.on("post_model_call")
    def redact(context):
        context.response = context.response.replace("Looking", "Redacted")

    assert (await crew.akickoff()).raw == ANSWER
    assert str(server.body).count("Redacted") == 2
    assert not [it for it in server.requests if "Looking" in str(it.body)]


@pytest.mark.parametrize(("api", "other_api"), list(permutations(MODELS, 2)))
async def test_a_fallback_takes_one_turn_in_mid_loop_and_hands_back(server, api, other_api):
    first, second = Strict(api, rounds=3), Strict(other_api, rounds=3)
    with Provider() as other:
        spare = model(other, second, api_key="the-other-key")
        llm = model(server, first, first, error(503), first, fallbacks=[spare])
        assert (await crew_of(llm).akickoff()).raw == ANSWER
    assert (first.rejections, second.rejections, second.signed) == ([], [], [0])
    assert always_more(first.signed)
    assert "sk-test" not in str(other.requests[0].headers)


async def test_a_fallback_that_cannot_see_an_attached_image_is_passed_over(server):
    with Provider() as blind, Provider() as seeing:
        spares = [model(blind, Strict("chat")), model(seeing, Strict("gemini"))]
        crew = crew_of(model(server, Strict("anthropic"), error(503), fallbacks=spares))
        assert (await crew.akickoff(input_files={"map": File(PNG)})).raw == ANSWER
        crew.agents[0].llm.fallbacks = spares[:1]
        with pytest.raises(ModelError, match="status 503") as raised:
            await crew.akickoff(input_files={"map": File(PNG)})
    assert blind.requests == []
    assert "image/png" in str(seeing.body)
    assert "does not read image/png" in raised.value.__notes__[0]


@pytest.mark.parametrize("own", [None, {"type": "ephemeral", "ttl": "1h"}])
async def test_anthropic_caches_each_turn_unless_the_user_has_arranged_it(server, own):
    assert (await crew_of(model(server, Strict("anthropic"), cache_control=own)).akickoff()).raw == ANSWER
    assert [str(it.body).count("cache_control") for it in server.requests] == [1 if own else 2] * 3


@apis
async def test_tuples_and_unions_of_arguments_are_offered_in_a_form_that_is_accepted(server, api):
    def locate(point: tuple[float, float] = (0, 0)) -> str:
        return "Here"

    either = {"anyOf": [{"properties": {"id": {"type": "array"}}}, {"properties": {"name": {"type": "string"}}}]}
    find = SimpleNamespace(name="find", description="Find", args_schema=either, func=lambda **_: "Found")
    assert (await crew_of(model(server, Strict(api)), tools=[locate, find]).akickoff()).raw == ANSWER
