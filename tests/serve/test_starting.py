"""POST /runs, and what it refuses."""

import json
import re
from pathlib import Path

import pytest

from crewrt import Runner
from crewrt.errors import DefinitionError
from crewrt.project import Loaded
from crewrt.serve import Server
from tests.kit import Hold, Stage
from tests.serve import shop
from tests.serve.kit import at, refusal, serving


async def test_a_run_has_the_fields_that_the_command_line_gives(shared_store, command):
    async with serving(shop.billing) as api:
        reply = await api.post("runs", json={"inputs": {"order": 7}, "metadata": {"team": "a"}, "memory_scope": "ann"})
        run = await api.until(reply.json()["run_id"], "completed")
        assert (await api.read(reply.headers["location"])) == run
        assert (await api.read(at(run["run_id"], "/report")))["run"]["record"]["id"] == run["run_id"]
    printed = json.loads(
        (await command("run", f"{shop.__file__}:billing", "-i", "order=7", "--json").said("{.*}\n"))[0]
    )
    assert printed.keys() <= run.keys() and printed["raw"] == run["raw"]
    assert (run["metadata"], run["memory_scope"], run["inputs"]) == ({"team": "a"}, "ann", {"order": 7})


async def test_crews_flows_and_agents_are_served_together():
    async with serving(shop.billing, shop.ship, shop.Counter(), shop.clerk) as api:
        targets = {each["title"]: each for each in (await api.read("targets"))["targets"]}
        assert [each["kind"] for each in targets.values()] == ["crew", "flow", "flow", "agent"]
        assert [each["inputs"]["required"] for each in targets.values()] == [["order"], ["to"], ["label"], ["messages"]]
        count = targets["Counter"]["inputs"]["properties"]["count"]
        assert (count["type"], count["minimum"], count["default"]) == ("integer", 0, 1)
        shipped = await api.start({"to": {"city": "Oslo"}, "on": "2030-01-02"}, target="ship")
        assert (await api.until(shipped, "completed"))["json_dict"] == {"city": "Oslo", "count": 1, "year": 2030}
        counted = await api.start({"label": "eggs", "count": 3}, target="Counter")
        assert (await api.until(counted, "completed"))["raw"] == "eggs 6"
        for name, messages in [("Clerk", "Hello"), (targets["Clerk"]["name"], [{"role": "user", "content": "Hello"}])]:
            asked = await api.start({"messages": messages}, target=name)
            assert "Hello" in (await api.until(asked, "completed"))["raw"]


async def test_a_projects_default_inputs_apply():
    async with serving(Loaded(shop.billing, {"order": 3}, "shop")) as api:
        schema = (await api.read("targets"))["targets"][0]["inputs"]
        assert (schema["required"], schema["properties"]["order"]["default"]) == ([], 3)
        assert "order 3" in (await api.until(await api.accepted("runs"), "completed"))["raw"]


BAD = [
    ({"inputs": {"order": 1}}, "target", "billing, ship"),
    ({"target": "biling"}, "target", "Did you mean 'billing'?"),
    ({"target": "os:system"}, "target", "There is no target"),
    ({"target": "billing"}, "inputs.order", "missing"),
    ({"target": "billing", "inputs": {"ordre": 1}}, "inputs.ordre", "Did you mean 'order'?"),
    ({"target": "billing", "inputs": {"order": None}}, "inputs.order", "null"),
    ({"target": "billing", "input": {"order": 1}}, "input", "Did you mean 'inputs'?"),
    ({"target": "billing", "inputs": [1]}, "inputs", "dictionary"),
    ({"target": "billing", "inputs": {"order": json.loads("[" * 150 + "]" * 150)}}, "inputs", "deep"),
    ({"target": "ship", "inputs": {"to": {"city": "Oslo", "floor": "top"}}}, "inputs.to.floor", "integer"),
    ({"target": "Counter", "inputs": {"label": "a", "count": -1}}, "inputs.count", "greater than or equal"),
    ({"target": "Counter", "inputs": {"label": "a", "cuont": 2}}, "inputs.cuont", "Did you mean 'count'?"),
    ({"target": "Clerk", "inputs": {"messages": " "}}, "inputs.messages", "text"),
    ({"target": "Clerk", "inputs": {"messages": [{"role": "user"}]}}, "inputs.messages", "content"),
    ({"target": "billing", "run_id": 7}, "run_id", "string"),
    ({"target": "billing", "run_id": "a\nb"}, "run_id", "printable"),
    ({"target": "billing", "run_id": ".."}, "run_id", "No URL"),
    ({"target": "billing", "memory_scope": ""}, "memory_scope", "at least 1"),
    ({"target": "billing", "metadata": {"cli": {"target": "other.py"}}}, "metadata.cli", "crewrt's own"),
    ([], None, "JSON object"),
]


async def test_a_bad_request_names_its_field_and_starts_nothing():
    async with serving(shop.billing, shop.ship, shop.Counter(), shop.clerk) as api:
        for body, field, words in BAD:
            found, message = refusal(await api.post("runs", json=body), 422)
            assert found == field and words in message, body
        reply = await api.post("runs", json={"target": "ship", "inputs": {"to": {}, "count": "many"}})
        assert [each["field"] for each in reply.json()["error"]["problems"]] == ["inputs.to.city", "inputs.count"]
        for text in (b"{", b'{"inputs": {"order": NaN}}', b"[" * 100_000, b"\xff", rb'{"run_id": "\ud800"}'):
            refusal(await api.post("runs", content=text, headers={"content-type": "application/json"}), 400)
        assert refusal(await api.post("runs", data={"target": "billing"}), 415)[0] == "Content-Type"
        assert "GET, POST" in refusal(await api.delete("runs"), 405)[1]
        refusal(await api.get("nothing"), 404)
        assert (await api.read("runs"))["runs"] == []


async def test_a_crew_whose_callback_sees_its_inputs_takes_any():
    crew = Stage().crew(Stage().task("A", "{made}"), before_kickoff_callbacks=[lambda given: {"made": given["raw"]}])
    async with serving(crew) as api:
        assert (await api.until(await api.start({"raw": 1}), "completed"))["raw"] == "out-A"


async def test_a_run_id_may_have_any_printable_character(shared_store):
    async with serving(shop.billing) as api:
        for run_id in ["a/b", "a", "a/events", "/x/", "../up", "100%", "a%2Fb", "q?x=1#y", "süß 名前", " a ", "a\\b"]:
            await api.start({"order": run_id}, run_id=run_id)
            assert (await api.until(run_id, "completed"))["inputs"] == {"order": run_id}
            assert (await api.events(run_id))[-1]["run_id"] == run_id
        assert (await api.read("runs/a/b"))["run_id"] == "a/b"  # as a proxy may pass it on
        for path in ("runs/%00", "runs/%FF", "runs/", "runs/" + "x" * 5000, "runs/no/events", "runs/no/report"):
            assert "runs.db" not in refusal(await api.get(path), 404)[1]


async def test_a_run_id_that_is_sent_again_gives_the_same_run_or_a_conflict():
    stage = Stage()
    async with serving(stage.crew(stage.task("A", "{x}"), name="one"), shop.billing) as api:
        body = {"target": "one", "inputs": {"x": 1}, "run_id": "r"}
        await api.until(await api.accepted("runs", body), "completed")
        assert (await api.post("runs", json=body)).json() == {"run_id": "r", "status": "completed"}
        others = [{"inputs": {"x": 2}}, {"memory_scope": "ann"}, {"conversation_id": "c"}]
        for other in [*others, {"target": "billing", "inputs": {"order": 1}}]:
            field, message = refusal(await api.post("runs", json=body | other), 409)
            assert field == "run_id" and "from_checkpoint" not in message
    assert stage.count("A") == 1


async def test_a_conversation_is_shown_its_earlier_turns():
    stage = Stage()
    async with serving(stage.agent()) as api:
        for text in ("<A> first", "<A> second"):
            await api.until(await api.start({"messages": text}, conversation_id="c"), "completed")
        assert len((await api.read("runs"))["runs"]) == 2
    assert "first" in str(stage.asked["A"][-1].messages)


async def test_a_full_queue_says_to_come_back():
    hold = Hold()
    async with serving(Runner(Stage(A=hold).crew("A"), concurrency=1, max_queued=1)) as api:
        taken = [await api.start(), await api.start()]
        reply = await api.post("runs", json={})
        assert "room" in refusal(reply, 429)[1] and reply.headers["retry-after"]
        hold.release.set()
        await api.until(taken[1], "completed")
        assert len((await api.read("runs"))["runs"]) == 2


async def test_a_body_past_the_limit_is_refused_however_it_is_sent():
    async def chunked(data):
        for start in range(0, len(data), 500):
            yield data[start : start + 500]

    async with serving(shop.billing, max_body=2000) as api:
        as_json = api.build_request("POST", "runs", json={"inputs": {"order": "x" * 3000}})
        as_form = api.build_request("POST", "runs", files={"a": ("a.txt", b"x" * 3000)})
        for request in (as_json, as_form):
            data, headers = request.read(), {"content-type": request.headers["content-type"]}
            for content in (data, chunked(data)):
                assert "2,000 bytes" in refusal(await api.post("runs", content=content, headers=headers), 413)[1]
        await api.start({"order": "x" * 1900})


async def test_a_crew_is_shown_uploaded_files_whatever_their_names():
    Path("secret.txt").write_text("the server's own")
    files = [("order", ("secret.txt", b"seven eggs")), ("files", ("../../secret.txt", b"by Friday"))]
    files.append(("files", ("C:\\x\\<b>.txt", b"no rush")))
    async with serving(shop.billing) as api:
        run = await api.until(await api.accepted("runs", files=files, data={"metadata": '{"a": 1}'}), "completed")
        assert (await api.read(at(run["run_id"], "/report")))["run"]["files"] == ["order", "secret.txt", "<b>.txt"]
    assert "seven eggs" in run["raw"] and "by Friday" in run["raw"] and "own" not in run["raw"]


async def test_a_flow_gets_uploads_as_its_file_inputs():
    files = [("document", ("a.txt", b"A")), ("more", ("/etc/b.txt", b"B")), ("more", ("c.txt", b"C"))]
    async with serving(shop.reader) as api:
        properties = (await api.read("targets"))["targets"][0]["inputs"]["properties"]
        assert (list(properties), properties["more"]["items"]["format"]) == (["document", "more"], "binary")
        run = (await api.events(await api.accepted("runs", files=files)))[-1]
    assert run.get("result") == [["document", "A"], ["b.txt", "B"], ["c.txt", "C"]], run


async def test_no_request_names_a_file_or_code_of_the_servers():
    Path("secret.txt").write_text("the server's own")
    given = dict.fromkeys(("document", "path", "either", "untyped"), "secret.txt")
    given |= {"more": ["secret.txt"], "export": {"sources": ["secret.txt"]}, "plugin": {"code": "this"}}
    async with serving(shop.reader) as api:
        for name, value in given.items():
            assert refusal(await api.post("runs", json={"inputs": {name: value}}), 422)[0] == f"inputs.{name}"
        assert refusal(await api.post("runs", json={"files": {"document": "secret.txt"}}), 422)[0] == "files"
        assert (await api.read("runs"))["runs"] == []


async def test_a_path_in_a_flows_state_is_not_given_by_its_name_or_its_alias():
    async with serving(shop.Archiver()) as api:
        for name in ("folder", "dir"):
            assert refusal(await api.post("runs", json={"inputs": {name: "other"}}), 422)[0] == f"inputs.{name}"
        assert (await api.until(await api.start({"anything": 1}), "completed"))["raw"] == "own"


async def test_the_description_has_each_targets_inputs_and_its_page_loads_nothing():
    async with serving(shop.billing, shop.ship, shop.reader) as api:
        spec, page = await api.read("openapi.json"), (await api.get("docs")).text
    schemas = spec["components"]["schemas"]
    assert set(re.findall(r'"\$ref": "(.*?)"', json.dumps(spec))) <= {
        f"#/components/schemas/{name}" for name in schemas
    }
    bodies = spec["paths"]["/runs"]["post"]["requestBody"]["content"]["application/json"]["schema"]["oneOf"]
    inputs = [schemas[body["properties"]["inputs"]["$ref"].rpartition("/")[2]] for body in bodies]
    assert [each["required"] for each in inputs] == [["order"], ["to"], []]
    assert "POST /runs/{run_id}/answers" in page and not re.search(r"https?://|<script|<link", page)


async def test_a_bad_form_names_its_part():
    text = ("a.txt", b"A")
    async with serving(shop.reader) as api:
        for files, field, words in [
            ([("documnet", text)], "files.documnet", "Did you mean 'document'?"),
            ([("path", text)], "files.path", "takes no file"),
            ([("document", text), ("document", text)], "files.document", "Two files"),
            ([("more", ("a.bin", b"\x00\xfe\x01\xff" * 9))], "files.more", "a.bin"),
            ([("run_id", (None, "a")), ("run_id", (None, "b"))], "run_id", "twice"),
            ([("document", (None, "secret.txt"))], "document", "no field"),
        ]:
            found, message = refusal(await api.post("runs", files=files), 422)
            assert found == field and words in message
        assert refusal(await api.post("runs", files={"inputs": (None, "{")}), 400)[0] == "inputs"
        for content_type in ("multipart/form-data", "multipart/form-data; boundary=x"):
            refusal(await api.post("runs", content=b"nonsense", headers={"content-type": content_type}), 400)
        cut = b'--x\r\nContent-Disposition: form-data; name="document"; filename="a"\r\n\r\nhalf'
        refusal(await api.post("runs", content=cut, headers={"content-type": content_type}), 400)
        assert (await api.read("runs"))["runs"] == []


@pytest.mark.parametrize(
    ("targets", "options", "words"),
    [
        ([shop.billing], {"token": None}, "needs a sign-in"),
        ([shop.billing], {"token": ""}, "not empty"),
        ([shop.billing], {"user": "ann", "token": None}, "a function"),
        ([shop.billing], {"origins": "https://a.example"}, "a list"),
        ([shop.billing], {"origins": ["*"]}, "a list"),
        ([shop.billing], {"max_body": 0}, "max_body"),
        ([shop.billing, shop.billing], {}, "Two targets"),
        (["crew.yaml"], {}, "submitted to a crew"),
    ],
)
def test_a_server_that_cannot_work_is_refused(targets, options, words):
    with pytest.raises(DefinitionError, match=words):
        Server(*targets, **{"token": "t", **options})


async def test_an_error_lists_targets_by_their_titles():
    async with serving(shop.clerk, shop.billing) as api:
        assert refusal(await api.post("runs", json={}), 422)[1] == "Say which target to run: Clerk, billing."
        assert "Did you mean 'Clerk'?" in refusal(await api.post("runs", json={"target": "Clerc"}), 422)[1]
