"""Random flows, interrupted, against their uninterrupted runs. CREWRT_FLOW_SEEDS=2000 runs the full test."""

import asyncio
import os
import random
from functools import partial

import pytest

from crewrt import RunPaused
from tests.flow.kit import Boom
from tests.flow.random_flows import Program, World, class_flow, function_flow


def reply(world, question):
    """A person looks whether an interrupted step took effect."""
    return not world.effects[question.arguments["key"]] if question.kind == "repeat" else f"on {question.message}"


async def play(build, seed, harms):
    """The result and the world. Each harm comes so many moments into a kickoff. With any, questions pause the run."""
    world, answers = World(seed), {}
    make = build(random.Random(seed), Program(world))
    if not harms:
        answers = None
    for _ in range(100):
        main = make()
        main.human_handler = partial(reply, world) if answers is None else lambda question: None
        task = asyncio.ensure_future(main.akickoff({"value": "0"}, run_id="r", store=world, answers=answers))
        world.is_down, world.cancel = False, partial(asyncio.get_running_loop().call_soon_threadsafe, task.cancel)
        if harms and world.fatal is None:
            world.harm, delay = harms.pop()
            world.fatal = world.moments + delay
        try:
            result = await task
            if not world.is_down:
                return result, world
        except* RunPaused as paused:
            if not world.is_down:
                answers = {question.id: reply(world, question) for question in paused.exceptions[0].questions}
        except* (Boom, asyncio.CancelledError):
            pass
    raise AssertionError("the run makes no headway")


@pytest.mark.parametrize("seed", range(int(os.environ.get("CREWRT_FLOW_SEEDS", 20))))
@pytest.mark.parametrize("build", [function_flow, class_flow])
async def test_an_interrupted_flow_ends_as_an_uninterrupted_one_does(build, seed):
    expected, calm = await play(build, seed, [])
    chance = random.Random(-seed)
    kinds = chance.choices(("crash", "crash", "cancellation", "failure"), k=chance.randint(1, 4))
    result, world = await play(
        build, seed, [(kind, chance.randrange(calm.moments // len(kinds) + 1)) for kind in kinds]
    )
    assert result == expected
    assert world.effects == calm.effects and set(world.effects.values()) <= {1}
    assert world.repeated == []
