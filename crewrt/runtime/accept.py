"""Accepting an output: the one point at which it reaches later tasks, files, callbacks, memory and the stream."""

import time
from functools import partial
from typing import Any

from crewrt.outputs import TaskOutput
from crewrt.runtime import chunks
from crewrt.runtime.agent_loop import Answer
from crewrt.runtime.briefing import start_entry
from crewrt.runtime.history import Record
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Job, Run
from crewrt.runtime.shaping import dump_output, load_output, new_output, snapshot


async def accept(run: Run, job: Job, output: TaskOutput, answer: Answer) -> TaskOutput:
    entry = {"kind": "output", **dump_output(output), "attempt": answer.attempt, "at": time.time()}
    if output.truncated:
        entry["truncated"] = True
    if len(job.replies) != output.token_usage.successful_requests:  # a judge was paid since it was shaped
        output.token_usage = Record(job.replies).usage()
    run.journal.put(f"{job.place}/output", entry)
    _publish(run, job, output)
    if run.sink and not (answer.call_ids and answer.text == output.raw):
        await run.journal.flush()
        await chunks.retract(run, job, answer.attempt, answer.call_ids)
        await _stream(run, job, entry)
    await _follow_up(run, job, output, entry)
    return output


async def restore_accepted(run: Run, job: Job, entry: Data) -> TaskOutput:
    """Take up an output that was accepted before this kickoff, and finish whatever a crash cut off after it."""
    flags = {"skipped": "skipped" in entry, "truncated": "truncated" in entry}
    output = new_output(run, job, **flags, **load_output(entry, job.task))
    if "reused" in entry:
        was = run.journal.entries[f"{job.place}/start"]["filled"]
        output.description, output.expected_output, output.agent = (
            was["description"],
            was["expected_output"],
            was["role"],
        )
    _publish(run, job, output)
    if not output.skipped:
        await _stream(run, job, entry)
        await _follow_up(run, job, output, entry)
    return output


async def skip(run: Run, job: Job) -> TaskOutput:
    run.journal.put(f"{job.place}/start", start_entry(job))
    entry = run.journal.put(f"{job.place}/output", {"kind": "output", "text": "", "skipped": True, "at": time.time()})
    return await restore_accepted(run, job, entry)


def _publish(run: Run, job: Job, output: TaskOutput) -> None:
    job.output = run.view.values[job.task.tracker] = output
    job.text = output.raw


async def _stream(run: Run, job: Job, entry: Data) -> None:
    await chunks.send(run, job, job.worker, entry["attempt"], f"{job.place}/output", [job.text] if job.text else [])


async def _follow_up(run: Run, job: Job, output: TaskOutput, entry: Data) -> None:
    """Each effect is recorded when it is done, so that a resumed run makes only those that were not."""
    if run.journal.completed or "reused" in entry:
        return
    effects: dict[str, Any] = {}
    if job.output_file:
        from crewrt.runtime.output_file import write

        effects["output_file"] = partial(write, job.output_file)
    if job.task.callback:
        effects["callback"] = job.task.callback
    if run.crew.task_callback and run.crew.task_callback != job.task.callback:
        effects["task_callback"] = run.crew.task_callback
    for name, effect in effects.items():
        if run.journal.get(f"{job.place}/{name}") is None:
            before = snapshot(output)
            await run.call(effect, output)
            if snapshot(output) != before:  # a callback's edit stands, for later tasks and for a resumed run alike
                kept = {key: value for key, value in entry.items() if key not in ("class", "data")}
                job.text = run.journal.put(f"{job.place}/output", kept | dump_output(output))["text"]
            run.journal.put(f"{job.place}/{name}", {"kind": "effect"})
    if run.keeper:  # after the callbacks, which may have removed something
        run.keeper.save(job, output)
