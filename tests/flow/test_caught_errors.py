import asyncio
import json
import subprocess
from contextlib import suppress
from urllib.error import HTTPError

import httpx
import pytest
from pydantic import BaseModel, ValidationError, field_validator

from crewrt import Budget
from crewrt.errors import BatchError, BudgetExceededError, ModelError, RunPaused
from crewrt.flow import ask, flow, step
from crewrt.testing import ScriptedLLM
from tests.flow.kit import Boom, cancel_at, resumed
from tests.kit import Hold


class Declined(Exception):
    def __init__(self, code, *, reason):
        super().__init__(f"{code}: {reason}")
        self.code = code


class Order(BaseModel):
    count: int
    name: str

    @field_validator("name")
    @classmethod
    def _known(cls, name):
        raise ValueError(f"{name} is unknown")


def raised_by(function):
    try:
        function()
    except Exception as error:
        return error


ERRORS = [
    KeyError("a"),
    Declined(402, reason="no funds"),
    FileNotFoundError(2, "No such file", "a.txt"),
    subprocess.CalledProcessError(1, ["ls"], b"out"),
    ModelError("down", status=503),
    RuntimeError(Declined(1, reason="inner")),
    ExceptionGroup("both", [KeyError("a"), Declined(1, reason="b")]),
    HTTPError("https://example.com", 404, "Not Found", None, None),
    httpx.HTTPStatusError("404", request=httpx.Request("GET", "https://example.com"), response=httpx.Response(404)),
    raised_by(lambda: json.loads("{")),
    raised_by(lambda: Order.model_validate_json("[]")),
    raised_by(lambda: b"\xff".decode()),
    raised_by(lambda: Order(count="x", name="b")),
    raised_by(lambda: Order.model_validate_json("{")),
]


@pytest.mark.parametrize("error", ERRORS, ids=lambda error: type(error).__name__)
def test_an_error_that_the_flow_went_on_from_is_raised_again_as_it_was(error, ran):
    @step
    def risky() -> str:
        ran.fail_once("risky", error)
        return "other branch"

    report = step(lambda text, caught: ran.append("report") or text)

    @flow
    def main():
        try:
            return risky()
        except type(error) as caught:
            text = report(f"{caught} {getattr(caught, 'code', '')}", caught)
        ran.fail_once()
        return text

    assert resumed(main) == f"{error} {getattr(error, 'code', '')}" and ran == ["risky", "report", "end", "end"]


def test_errors_can_be_among_the_results():
    @step
    async def parse(text: str) -> Order:
        return Order(count=text, name="a")

    @flow
    async def main():
        return await asyncio.gather(parse("x"), return_exceptions=True)

    for _ in range(2):
        (error,) = main.kickoff(run_id="r")
        assert isinstance(error, ValidationError) and error.error_count() == 2


@pytest.mark.parametrize("kind", ["crew", "model", "flow", "batch"])
def test_a_childs_error_that_the_flow_went_on_from_is_raised_again(stage, ran, kind):
    stage.script["A"] = [ModelError("down", status=400), "up"]
    crew = stage.crew("A")
    work = {
        "crew": crew.kickoff,
        "model": lambda: stage.llm.call("Do <A>."),
        "flow": flow(lambda: crew.kickoff(), name="inner"),
        "batch": lambda: crew.kickoff_for_each([{}]),
    }[kind]
    fall_back = step(lambda status: status)

    @flow
    def main():
        try:
            return work()
        except ModelError as error:
            status = fall_back(error.status)
        except BatchError as error:
            status = fall_back(error.errors[0].status)
        ran.fail_once()
        return status

    assert resumed(main) == 400 and stage.count("A") == 1


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_error_that_ended_the_run_is_retried_even_after_cleanup(ran, wrapped):
    ship = step(lambda: ran.fail_once("ship", Boom() if not wrapped else KeyError()) or "shipped", name="ship")
    apologise = step(lambda: ran.append("apologise"), name="apologise")

    @flow
    def main():
        try:
            return ship()
        except Exception as error:
            apologise()
            if wrapped:
                raise Boom from error
            raise

    assert resumed(main) == "shipped" and ran == ["ship", "apologise", "ship"]


@pytest.mark.parametrize("stop", ["pause", "budget", "cancellation", "failure"])
async def test_an_error_is_not_retried_for_a_stop_that_came_while_it_was_handled(ran, stop):
    pay, hold = step(lambda: ran.fail_once("pay", KeyError()) or "other branch"), Hold("by invoice")
    llm = ScriptedLLM(["sorry", {"cancellation": hold, "failure": Boom()}.get(stop, "by invoice"), "by invoice"])

    @flow
    async def main():
        try:
            return await pay()
        except KeyError:
            await llm.acall("Apologise.")
            if stop == "pause":
                await ask("Send an invoice?")
            return await llm.acall("Write the invoice.")

    if stop == "cancellation":
        await cancel_at(hold.reached, main.akickoff(run_id="r"))
    else:
        with pytest.raises((RunPaused, BudgetExceededError, Boom, ModelError)):
            await main.akickoff(run_id="r", budget=Budget(requests=1 if stop == "budget" else 9))
    main.human_handler = lambda question: True
    assert await main.akickoff(run_id="r", budget=Budget(requests=9)) == "by invoice" and ran == ["pay"]


def test_a_loop_of_tries_goes_on_at_its_last(ran):
    @step
    def flaky() -> int:
        ran.append("flaky")
        if len(ran) < 4:
            raise KeyError
        return len(ran)

    @flow
    def main():
        for _ in range(3):
            with suppress(KeyError):
                return flaky()
        raise Boom

    assert resumed(main) == 4


def test_a_secret_in_a_caught_error_is_not_recorded(tmp_path, monkeypatch):
    secret = "sk-" + "a1B2" * 10
    llm = ScriptedLLM()

    @step
    def risky() -> None:
        raise ExceptionGroup("failed", [Declined(secret, reason="bad key")])

    @flow
    def main():
        with suppress(Exception):
            risky()
        return llm.call("Go on.")

    monkeypatch.setenv("SHOP_API_KEY", secret)
    main.kickoff(store=tmp_path / "runs.db")
    assert not any(secret.encode() in file.read_bytes() for file in tmp_path.glob("runs.db*") if file.is_file())


@pytest.mark.parametrize("ending", ["failure", "cancellation", "handled failure"])
async def test_a_call_that_the_flow_gave_up_on_is_given_up_again(ran, ending):
    hold = Hold()

    @step(idempotent=True)
    async def slow() -> str:
        ran.append("slow")
        return await Hold()() if ran.count("slow") == 1 else "other branch"

    @step(idempotent=True)
    async def then(what: str) -> str:
        if what == "last" and ending == "cancellation":
            await hold()
        elif what == "last":
            ran.fail_once()
        return what

    @flow
    async def main():
        try:
            return await asyncio.wait_for(slow(), 0.2)
        except TimeoutError:
            await then("fallback")
        try:
            return await then("last")
        except Boom:
            if ending == "handled failure":
                await then("cleanup")
            raise

    if ending == "cancellation":
        await cancel_at(hold.reached, main.akickoff(run_id="r"))
        hold.release.set()
    else:
        with pytest.raises(Boom):
            await main.akickoff(run_id="r")
    assert await main.akickoff(run_id="r") == "last" and ran.count("slow") == 1


def test_a_question_that_the_flow_gave_up_on_is_not_asked_again(ran):
    async def person(question):
        ran.append("asked")
        return await Hold()() if ran.count("asked") == 1 else True

    fall_back = step(lambda: "nobody came")

    @flow(human_handler=person)
    async def main():
        try:
            return await asyncio.wait_for(ask("Well?"), 0.2)
        except TimeoutError:
            said = await fall_back()
        ran.fail_once()
        return said

    assert resumed(main) == "nobody came" and ran.count("asked") == 1
