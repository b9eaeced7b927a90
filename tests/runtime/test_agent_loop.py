import asyncio
import datetime
import threading
from functools import partial

import pytest

from crewrt import Reply
from crewrt.errors import HookAborted, IncompleteReplyError, RefusalError, TaskTimeoutError
from crewrt.runtime.agent.tool_results import MAX_RESULT
from crewrt.testing import tool_call, tool_calls
from crewrt.tools import tool
from tests.kit import Hold


def counted(**options):
    made = []

    @tool("Look Up", **options)
    def look(key: str) -> dict:
        """Look a key up."""
        made.append(key)
        if key == "bad":
            raise KeyError("no such key")
        return {"key": key}

    return made, look


def test_calls_in_one_reply_overlap_and_their_results_keep_call_order(stage):
    both = threading.Barrier(2, timeout=20)

    def slow(n: int) -> int:
        """Wait for the other call."""
        both.wait()
        return n

    stage.script["A"] = [tool_calls(("slow", {"n": 1}), ("slow", {"n": 2})), "done"]
    stage.crew(stage.task("A", tools=[slow])).kickoff()
    assert stage.results("A") == ["1", "2"]


def test_what_the_model_can_mend_goes_back_to_it(stage):
    made, look = counted()
    wrong = [("look_up", '{"key":'), ("look_up", {}), ("other", {}), ("look_up", {"key": "bad"})]
    stage.script["A"] = [tool_calls(*wrong, ("look_up", {"key": "é"})), "done"]
    stage.crew(stage.task("A", tools=[look])).kickoff()
    *failures, unknown, raised, fine = stage.results("A")
    assert all(text.startswith("Error") for text in failures) and "look_up" in unknown and "no such key" in raised
    assert (fine, sorted(made)) == ('{"key":"é"}', ["bad", "é"])


@pytest.mark.parametrize("wrap", [lambda error: error, lambda error: ExceptionGroup("many", [KeyError(), error])])
def test_the_runtimes_own_errors_pass_through_a_tool(stage, wrap):
    def stop() -> str:
        """Stop."""
        raise wrap(HookAborted("policy"))

    stage.script["A"] = [tool_call("stop"), "done"]
    with pytest.raises(HookAborted, match="policy"):
        stage.crew(stage.task("A", tools=[stop])).kickoff()


def test_max_iter_ends_in_one_call_without_tools_and_prompts_only_grow(stage):
    made, look = counted()
    stage.script["A"] = lambda request: "gave up" if request.tools_off else tool_call("look_up", key="k")
    agent = stage.agent(max_iter=2, tools=[look])
    result = stage.crew(stage.task("A", agent=agent)).kickoff()
    assert (result.raw, len(made), stage.count("A")) == ("gave up", 2, 3)
    first, second, third = (request.messages for request in stage.asked["A"])
    assert third[: len(second)] == second and second[: len(first)] == first
    assert result.tasks_output[0].messages[:-1] == third


def test_a_model_that_calls_tools_after_the_last_call_runs_none(stage):
    made, look = counted()
    stage.script["A"] = tool_call("look_up", key="k")
    with pytest.raises(IncompleteReplyError):
        stage.crew(stage.task("A", agent=stage.agent(max_iter=1), tools=[look])).kickoff()
    assert made == ["k"]


async def test_max_execution_time_cancels_the_work(stage):
    stage.script["A"] = Hold()
    with pytest.raises(TaskTimeoutError, match="max_execution_time") as caught:
        await stage.crew(stage.task("A", agent=stage.agent(max_execution_time=0.05))).akickoff()
    assert isinstance(caught.value, TimeoutError)


async def test_a_timeout_does_not_wait_for_a_sync_tool(stage):
    release = threading.Event()

    def stuck() -> str:
        """Never return."""
        return release.wait(60)

    stage.script["A"] = tool_call("stuck")
    with pytest.raises(TaskTimeoutError):
        crew = stage.crew(stage.task("A", tools=[stuck], agent=stage.agent(max_execution_time=0.3)))
        await asyncio.wait_for(crew.akickoff(), 30)
    release.set()


def test_result_as_answer_ends_the_task_only_on_success(stage):
    _, look = counted(result_as_answer=True)
    stage.script["A"] = [tool_call("look_up", key="bad"), tool_call("look_up", key="k"), "unused"]
    assert (stage.crew(stage.task("A", tools=[look])).kickoff().raw, stage.count("A")) == ('{"key":"k"}', 2)


def test_max_usage_count_holds_across_a_runs_tasks_and_not_across_runs(stage):
    made, look = counted(max_usage_count=2)
    ask = tool_calls(*[("look_up", {"key": "k"})] * 3)
    stage.script["A"] = stage.script["B"] = lambda request: ask if len(request.messages) == 2 else "done"
    crew = stage.crew(stage.task("A", tools=[look]), stage.task("B", tools=[look]))
    crew.kickoff()
    assert len(made) == 2 and all("usage limit" in text for text in stage.results("B"))
    crew.kickoff()
    assert len(made) == 4


@pytest.mark.parametrize(("cache", "ran"), [(False, "aabbxx"), (True, "abbxx")])
def test_the_cache_is_opt_in_and_keeps_only_what_the_tool_allows(stage, cache, ran):
    made, look = counted(cache_function=lambda arguments, result: arguments["key"] != "b")
    stage.script["A"] = [*(tool_call("look_up", key=key) for key in ["a", "a", "b", "b", "bad", "bad"]), "done"]
    stage.crew(stage.task("A", tools=[look]), cache=cache).kickoff()
    assert "".join(made).replace("bad", "x") == ran and stage.results("A")[1] == '{"key":"a"}'


def test_namesakes_with_different_state_do_not_share_the_cache(stage):
    def balance(user: str) -> str:
        """The user's balance."""
        return user

    agent = stage.agent()
    stage.script["A"] = stage.script["B"] = [tool_call("balance"), "done"]
    stage.crew(*(stage.task(n, agent=agent, tools=[partial(balance, user=n)]) for n in "AB"), cache=True).kickoff()
    assert stage.results("A") + stage.results("B") == ["A", "B"]


def test_a_long_result_is_cut_with_a_marker(stage):
    _, look = counted()
    stage.script["A"] = [tool_call("look_up", key="x" * (MAX_RESULT + 90)), "done"]
    stage.crew(stage.task("A", tools=[look])).kickoff()
    assert stage.results("A")[0][MAX_RESULT:] == "\n[Cut: 100 more characters are not shown.]"


def test_a_tasks_tools_replace_its_agents_and_namesakes_stay_apart(stage):
    (first_made, first), (second_made, second) = counted(), counted()
    stage.script["A"] = [tool_call("look_up_2", key="k"), "done"]
    stage.crew(stage.task("A", agent=stage.agent(tools=[tool("Own")(first.run)]), tools=[first, second])).kickoff()
    assert [spec.name for spec in stage.asked["A"][0].tools] == ["look_up", "look_up_2"]
    assert (first_made, second_made) == ([], ["k"])


def test_steps_and_tasks_are_reported_to_their_callbacks(stage):
    steps, done, (_, look) = [], [], counted()
    stage.script["A"] = [tool_call("look_up", key="k"), "done"]
    task = stage.task("A", tools=[look], callback=lambda output: done.append("task"))
    stage.crew(task, step_callback=steps.append, task_callback=lambda output: done.append(output.raw)).kickoff()
    assert (steps[0].tool, steps[0].result, steps[1].output, done) == (
        "look_up",
        '{"key":"k"}',
        "done",
        ["task", "done"],
    )


def test_an_empty_reply_is_asked_for_again_a_few_times(stage):
    stage.script.update(A=["", " \n", "at last"], B="")
    assert stage.crew("A").kickoff().raw == "at last"
    with pytest.raises(IncompleteReplyError, match="empty"):
        stage.crew("B").kickoff()


def test_a_cut_off_answer_is_continued_unless_the_user_set_the_limit(stage):
    cut = Reply("half ", finish_reason="length")
    stage.script.update(A=[cut, "whole"], B=cut, C=cut)
    output = stage.crew("A").kickoff().tasks_output[0]
    assert (output.raw, output.truncated) == ("half whole", False)
    with pytest.raises(IncompleteReplyError, match="cut off"):
        stage.crew("B").kickoff()
    output = stage.crew(stage.task("C", agent=stage.agent(max_tokens=5))).kickoff().tasks_output[0]
    assert (output.raw, output.truncated) == ("half ", True)


def test_a_refusal_is_an_error_and_is_asked_again_on_resume(stage):
    stage.script["A"] = [Reply("I will not", finish_reason="refusal"), "fine"]
    with pytest.raises(RefusalError, match="I will not"):
        stage.crew("A").kickoff(run_id="r")
    assert stage.crew("A").kickoff(run_id="r").raw == "fine"


def test_prompt_options(stage):
    agent = stage.agent(inject_date=True, date_format="%Y", use_system_prompt=False)
    stage.crew(stage.task("A", agent=agent, markdown=True)).kickoff()
    assert [message["role"] for message in stage.asked["A"][0].messages] == ["user"]
    assert all(part in stage.prompt("A") for part in ("Careful", "Markdown", str(datetime.date.today().year)))
