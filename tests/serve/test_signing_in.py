"""The token, the browser's session, other origins, and a host app's own sign-in."""

from typing import Annotated

import pytest
from fastapi import Depends, FastAPI, Header, HTTPException

from crewrt import Runner
from crewrt.serve import Server, User
from tests.serve import shop
from tests.serve.kit import TOKEN, Client, at, hosting, refusal, serving

READS = ["", "docs", "openapi.json", "targets", "runs", "questions", "runs/r", "runs/r/report", "runs/r/events"]
WRITES = ["runs", "runs/r/answers", "runs/r/cancel", "runs/r/resume"]
REQUESTS = [("GET", path) for path in READS] + [("POST", path) for path in WRITES]


async def test_every_request_needs_the_token():
    async with serving(shop.refund) as api, Client(api.base_url, None) as stranger:
        for method, path in [*REQUESTS, ("POST", "session"), ("GET", "nothing"), ("OPTIONS", "runs")]:
            for given in (b"", b"Bearer wrong", b"Bearer \xff", b"Basic " + TOKEN.encode()):
                reply = await stranger.request(method, path, params={"token": TOKEN}, headers={"Authorization": given})
                assert refusal(reply, 401) and reply.headers["www-authenticate"] == "Bearer"
        assert (await api.read("runs"))["runs"] == []


async def test_replies_are_not_to_be_framed_sniffed_or_kept():
    async with serving() as api:
        for reply in (await api.get(""), await api.get("nothing"), await api.get("", headers={"Authorization": ""})):
            assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
            names = ("x-content-type-options", "cache-control", "referrer-policy")
            assert [reply.headers[name] for name in names] == ["nosniff", "no-store", "no-referrer"]


async def test_a_session_holds_only_beneath_its_own_path(monkeypatch):
    async with serving() as api, Client(api.base_url, None) as browser:
        reply = await browser.post("session", headers={"Authorization": f"Bearer {TOKEN}"}, follow_redirects=True)
        home, cookie = reply.url.join("."), reply.headers["set-cookie"]
        assert "HttpOnly" in cookie and "path" not in cookie.lower() and TOKEN not in f"{cookie}{home}"
        assert (await browser.get(home.join("runs"))).status_code == 200
        pair = cookie.partition(";")[0]
        refusal(await browser.get("runs", headers={"Cookie": pair}), 401)
        refusal(await browser.get(f"s/{'0' * 32}/runs", headers={"Cookie": pair}), 401)
        for forged in ("", pair.replace("=", "=9", 1), "crewrt_session=1.x"):
            refusal(await browser.get(home.join("runs"), headers={"Cookie": forged}), 401)
        monkeypatch.setattr("crewrt.serve.signin.SESSION_SECONDS", -1)
        reply = await api.post(home.join("session"))
        old = reply.headers["set-cookie"].partition(";")[0]
        refusal(await browser.get(home.join("runs"), headers={"Cookie": old}), 401)


async def test_another_origins_page_is_refused_even_with_credentials():
    async with hosting(Server(shop.refund, user=lambda: User(), origins=["https://app.example"])) as api:
        own = str(api.base_url).rstrip("/")
        for headers in (
            {"Origin": "https://other.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec-Fetch-Site": "same-site"},
            {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        ):
            for method, path in REQUESTS:
                assert refusal(await api.request(method, path, headers=headers), 403)[0] == "Origin"
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        refusal(await api.post("runs", headers=link), 403)
        assert (await api.get("", headers=link)).status_code == 200
        assert (await api.read("runs"))["runs"] == []
        await api.accepted("runs", headers={"Origin": own})
        await api.accepted("runs", headers={"Origin": "https://app.example", "Sec-Fetch-Site": "cross-site"})


def account(x_account: Annotated[str | None, Header()] = None):
    if x_account == "expired":
        raise HTTPException(303, "Sign in again.", {"Location": "/login"})
    return x_account


def current_user(name: Annotated[str | None, Depends(account)]):
    if name == "auditor":
        return User(name, may=set())
    return name and User(name, memory_scope=None if name == "boss" else name, metadata={"user": name})


def mounted(*targets, with_lifespan=True):
    server = Server(*targets, user=current_user)
    app = FastAPI(lifespan=server.lifespan if with_lifespan else None)
    app.mount("/team/crews", server)
    return hosting(app, "/team/crews", None)


async def test_a_host_apps_sign_in_guards_every_route():
    async with mounted(shop.refund) as api:
        for method, path in REQUESTS:
            refusal(await api.request(method, path), 401)
        assert (await api.get("", headers={"X-Account": "expired"})).headers["location"] == "/login"
        api.headers["X-Account"] = "boss"
        assert (await api.read("openapi.json"))["servers"] == [{"url": "/team/crews"}]
        assert (await api.get(str(api.base_url).rstrip("/"), follow_redirects=True)).url == api.base_url


async def test_a_sign_in_that_gives_something_else_lets_nobody_in(caplog):
    async with hosting(Server(user=lambda: False)) as api:
        refusal(await api.get("runs"), 500)
    assert "crewrt.serve.User" in caplog.text


async def test_users_with_a_scope_have_only_their_own_runs():
    async with mounted(shop.refund) as api:
        api.headers["X-Account"] = "ann"
        question = await api.question(await api.start(run_id="r", metadata={"user": "boss", "a": 1}))
        run = await api.read("runs/r")
        assert (run["memory_scope"], run["metadata"]) == ("ann", {"user": "ann", "a": 1})
        api.headers["X-Account"] = "bob"
        for method, path in [request for request in REQUESTS if request[1].startswith("runs/r")]:
            body = {question: True} if path.endswith("answers") else None
            assert refusal(await api.request(method, path, json=body), 404)[1] == "There is no run 'r'."
        assert (await api.read("runs"))["runs"] == (await api.read("questions"))["questions"] == []
        refusal(await api.get("runs", params={"memory_scope": "ann"}), 403)
        refusal(await api.post("runs", json={"memory_scope": "ann"}), 403)
        assert "ann" not in refusal(await api.post("runs", json={"run_id": "r"}), 409)[1]
        api.headers["X-Account"] = "boss"
        assert [each["id"] for each in (await api.read("questions"))["questions"]] == [question]


@pytest.mark.parametrize(
    ("answer", "approved", "text"),
    [(True, True, ""), ("Too much", False, "Too much"), ({"approved": True, "by": "the king"}, True, "")],
)
async def test_an_answer_is_recorded_as_the_signed_in_users(answer, approved, text):
    async with mounted(shop.refund) as api:
        api.headers["X-Account"] = "ann"
        await api.accepted(at("a/b", "/answers"), {await api.question(await api.start(run_id="a/b")): answer})
        assert (await api.until("a/b", "completed"))["json_dict"] == {"approved": approved, "text": text, "by": "ann"}


async def test_a_user_may_be_limited_to_reading():
    async with mounted(shop.refund) as api:
        api.headers["X-Account"] = "ann"
        await api.question(await api.start(run_id="r"))
        assert (await api.read("runs/r"))["actions"] == ["answer", "cancel"]
        api.headers["X-Account"] = "auditor"
        for path in WRITES:
            refusal(await api.post(path), 403)
        run = await api.read("runs/r")
        assert (run["actions"], run["questions"][0]["can_answer"]) == ([], False)
        assert (await api.read("targets"))["targets"] == []


async def test_a_mounted_server_works_without_its_lifespan():
    await Runner(shop.billing).asubmit({"order": 1}, run_id="waiting")
    server = Server(shop.billing, token=TOKEN)
    app = FastAPI()
    app.mount("/crews", server)
    async with hosting(app, "/crews") as api:
        await api.until(await api.start({"order": 2}), "completed")
        await api.until("waiting", "completed")


async def test_with_its_lifespan_waiting_runs_go_on_before_any_request():
    runner = Runner(shop.billing)
    run = await runner.asubmit({"order": 1})
    async with mounted(runner):
        assert "order 1" in (await run.aresult()).raw
    assert not runner.is_open


async def test_a_runner_that_the_host_has_opened_is_left_open():
    async with Runner(shop.billing) as runner:
        async with serving(runner) as api:
            await api.until(await api.start({"order": 1}), "completed")
        assert runner.is_open


async def test_a_user_who_may_not_resume_cannot_do_so_by_starting_the_run_again():
    async with hosting(Server(shop.refund, user=lambda: User("ann", may={"start", "cancel"}))) as api:
        await api.question(await api.start(run_id="r"))
        assert await api.start(run_id="r") == "r"
        await api.accepted("runs/r/cancel")
        await api.until("r", "cancelled")
        assert "may not resume" in refusal(await api.post("runs", json={"run_id": "r"}), 403)[1]
        assert (await api.read("runs/r"))["status"] == "cancelled"
