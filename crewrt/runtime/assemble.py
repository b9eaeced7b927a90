"""Building the result, and letting the after-kickoff callbacks and OUTPUT hooks edit it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from crewrt.errors import DefinitionError, NoOutputError
from crewrt.hooks import InterceptionPoint
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.runtime.history import Record
from crewrt.runtime.intercept import hooked, intercept
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Run
from crewrt.runtime.shaping import dump_output, load_output
from crewrt.text import is_blank


async def assemble(run: Run) -> CrewOutput:
    outputs = [job.output for job in run.jobs if job.output]
    last = next((output for output in reversed(outputs) if not is_blank(output.raw)), None)
    if last is None:
        raise NoOutputError("No task produced any output: each was skipped or left empty by a tool or guardrail.")
    record = Record(run.replies)
    result = CrewOutput(
        raw=last.raw,
        pydantic=last.pydantic,
        json_dict=last.json_dict,
        tasks_output=outputs,
        token_usage=record.usage(),
        run_id=run.id,
        record=record,
    )
    editors = [partial(_call_back, run, callback) for callback in run.crew.after_kickoff_callbacks]
    if hooked(run, InterceptionPoint.OUTPUT):
        editors.append(partial(intercept, run, InterceptionPoint.OUTPUT))
    done, edits = 0, run.journal.get("/result")
    if edits and edits["tasks"] == len(outputs):  # else tasks were added since, and it is a new result
        done, result = edits["done"], _as_edited(run, result, edits, last.task_id)
    for step, edit in enumerate([] if run.journal.completed else editors[done:], done + 1):
        result = await edit(result)
        result.run_id = run.id
        # Each edit is recorded, or asking for this run's result again would bring back what a hook removed.
        for index, output in enumerate(result.tasks_output):
            run.journal.put(f"/result/{index}", {"kind": "result", "task": output.task_id, **dump_output(output)})
        counts = {"done": step, "tasks": len(outputs), "outputs": len(result.tasks_output)}
        run.journal.put("/result", {"kind": "result", **counts, **dump_output(result)})
    return result


async def _call_back(run: Run, callback: Callable[..., Any], result: CrewOutput) -> Any:
    returned = await run.call(callback, result)
    if not isinstance(returned, CrewOutput | None):
        raise DefinitionError(
            f"An after_kickoff callback returned {type(returned).__name__}. Return the result, or None to keep it."
        )
    return returned or result


def _as_edited(run: Run, result: CrewOutput, edits: Data, last: str) -> CrewOutput:
    jobs = {job.id: job for job in run.jobs}

    def value(entry: Data, task_id: str) -> Data:
        job = jobs.get(task_id)
        model = job and job.task.output_pydantic
        same_class = model and str(entry.get("class")).endswith(f":{model.__qualname__}")
        return {"pydantic": None, "json_dict": None, **load_output(entry, job.task if job and same_class else None)}

    outputs = []
    for index in range(edits["outputs"]):
        entry = run.journal.entries[f"/result/{index}"]
        accepted = jobs[entry["task"]].output if entry["task"] in jobs else None
        outputs.append((accepted or TaskOutput()).model_copy(update=value(entry, entry["task"])))
    whole = value(edits, last)
    whole.pop("output_format", None)
    return result.model_copy(update={**whole, "tasks_output": outputs})
