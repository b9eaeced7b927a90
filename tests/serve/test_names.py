"""A crew that is filed under its file's full path does not show that path to users."""

import asyncio
import json
import runpy

import pytest

from crewrt import RunPaused
from crewrt.serve import Server, User
from tests.serve.kit import at, hosting, refusal

SOURCE = """
from crewrt import Agent, Crew, Task, ask
from crewrt.project import CrewBase, crew
from crewrt.testing import ScriptedLLM

@CrewBase
class Shop:
    @crew
    def inner(self):
        return Crew(tasks=[Task(description="Check it.", agent=Agent(role="Checker", llm=ScriptedLLM("Fine.")))])

    @crew
    def crew(self):
        inner = self.inner()

        async def review(output):
            await inner.akickoff()
            await ask("Go on?")

        clerk = Agent(role="Clerk", llm=ScriptedLLM("Billed."))
        return Crew(tasks=[Task(description="Bill {order}.", agent=clerk)], after_kickoff_callbacks=[review])
"""
NAME = "shop.py:Shop.crew"


async def shop_in(folder):
    return await asyncio.to_thread(load_shop, folder)


def load_shop(folder):
    folder.mkdir()
    (folder / "shop.py").write_text(SOURCE)
    made = runpy.run_path(str(folder / "shop.py"))["Shop"]().crew()
    assert made.identity == f"{folder.as_posix()}/{NAME}"
    return made


def as_ann(*targets):
    return hosting(Server(*targets, user=lambda: User("ann", memory_scope="ann")))


async def test_no_reply_has_the_path_and_stored_runs_go_on(tmp_path):
    shop = await shop_in(tmp_path / "private's folder")
    with pytest.raises(RunPaused):
        await shop.akickoff({"order": 1}, run_id="r", memory_scope="ann")
    async with as_ann(shop) as api:
        paths = ("targets", "openapi.json", "runs", "questions", at("r"), at("r", "/report"))
        said = [await api.read(path) for path in paths]
        (target,) = said[0]["targets"]
        assert target["name"] == target["title"] == said[2]["runs"][0]["target"] == NAME
        assert [run["run_id"] for run in (await api.read("runs", target=NAME))["runs"]] == ["r"]
        async with api.following("r") as events:
            while said[-1].get("status") != "paused":
                said.append(await events.next())
            await api.accepted(at("r", "/answers"), {await api.question("r"): True})
            said += await events.rest()
        assert said[-1]["output"]["raw"] == "Billed."
        said.append(refusal(await api.post("runs", json={"target": "other"}), 422))
        await api.start({"order": 2}, target=NAME, run_id="new")
    assert "private" not in json.dumps(said)
    assert {record.crew for record in await shop.run_store.runs()} == {shop.identity}


async def test_two_files_of_one_name_are_told_apart(tmp_path):
    shops = [await shop_in(tmp_path / "private-a"), await shop_in(tmp_path / "private-b")]
    async with as_ann(*shops) as api:
        names = [target["name"] for target in (await api.read("targets"))["targets"]]
        assert len(set(names)) == 2 and all(name.startswith(NAME) for name in names)
        for name, shop in zip(names, shops, strict=True):
            run_id = await api.start({"order": 1}, target=name)
            assert (await api.read(at(run_id)))["target"] == name
            assert (await shop.run_store.read(run_id))[0].crew == shop.identity
        body = {"target": names[0], "inputs": {"order": 1}, "run_id": run_id}
        assert "private" not in refusal(await api.post("runs", json=body), 409)[1]


async def test_a_run_that_is_only_read_has_a_plain_name_to_filter_by(tmp_path):
    shop = await shop_in(tmp_path / "private")
    with pytest.raises(RunPaused):
        await shop.akickoff({"order": 1}, run_id="r", memory_scope="ann")
    async with as_ann() as api:
        assert [run["target"] for run in (await api.read("runs", target=NAME))["runs"]] == [NAME]
        assert NAME in (message := refusal(await api.post(at("r", "/cancel")), 403)[1]) and "private" not in message
