"""Working one task: attempt after attempt, until an answer is accepted."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import Any

from crewrt.errors import GuardrailError, OutputFormatError
from crewrt.llm.turn import Allowance
from crewrt.outputs import TaskOutput
from crewrt.runtime import history, prompts
from crewrt.runtime.agent_loop import Answer, converse, with_tools
from crewrt.runtime.briefing import brief_task
from crewrt.runtime.chunks import retract
from crewrt.runtime.clock import time_limit
from crewrt.runtime.context import context_of
from crewrt.runtime.guardrails import review
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Job, Run
from crewrt.runtime.shaping import dump_output, load_output, new_output, output_model
from crewrt.runtime.talk import Talk

DEFAULT_RETRIES = 3


async def work(run: Run, job: Job) -> tuple[TaskOutput, Answer]:
    """The output that passed every check, and the answer that it was made from."""
    task = job.task
    job.hidden = job.checks > 0 and not task.stream_drafts
    tools = list(job.tools)
    if job.coworkers:
        from crewrt.runtime.delegation import delegation_tools

        tools += delegation_tools(job)
    with time_limit(job, job.worker):
        return await with_tools(run, job.worker, tools, partial(_attempt_until_accepted, run, job))


async def _attempt_until_accepted(run: Run, job: Job, tools: Sequence[Any]) -> tuple[TaskOutput, Answer]:
    task, journal = job.task, run.journal
    brief = await brief_task(run, job, tools)
    talk = Talk(run, job, job.worker, job.place, schema=output_model(task))
    await talk.open(brief, context_of(run, job), tools)
    talk.messages += history.carried(journal.entries, job.place, brief["first_attempt"])
    limits = (task.guardrail_max_retries, job.worker.agent.guardrail_max_retries, DEFAULT_RETRIES)
    retries = Allowance(next(limit for limit in limits if limit is not None))
    reasons: list[str] = []
    for attempt in count(brief["first_attempt"]):
        talk.begin(f"{job.place}/{attempt}", attempt)
        answer = await converse(talk)
        recorded = journal.get(f"{talk.place}/verdict")
        output, verdict = await _judge(talk, answer, recorded)
        if "reason" not in verdict:
            return output, answer
        await retract(run, job, attempt, answer.call_ids)
        if verdict["by"] != "person" or verdict["reason"] == prompts.NO_REASON:  # feedback may ask for any number
            reasons.append(verdict["reason"])
            if retries.runs_out(verdict is recorded):
                break
        talk.messages.append(prompts.user(prompts.REJECTED.format(verdict["reason"])))
    kind = OutputFormatError if verdict["by"] == "format" else GuardrailError
    listed = "".join(f"\n{number}. {reason}" for number, reason in enumerate(reasons, 1))
    raise kind(
        f"Task {task.label} was rejected on every attempt. Resume the run for more, after editing the task if need be."
        f"{listed}",
        job.id,
        reasons,
        output,
    )


async def _judge(talk: Talk, answer: Answer, verdict: Data | None) -> tuple[TaskOutput, Data]:
    """The answer as an output, and the verdict on it, which has a `reason` if it is rejected."""
    run, job, place = talk.run, talk.task, f"{talk.place}/verdict"
    if verdict is None or verdict.get("checks", job.checks) < job.checks:
        output, verdict = await review(talk, answer)
        if "reason" in verdict or job.task.human_input:
            run.journal.put(
                place, verdict if "reason" in verdict else {**verdict, "checks": job.checks, **dump_output(output)}
            )
    else:
        # What a person is asked to approve must be what is accepted, so guardrails do not run on it again.
        value = {"raw": answer.text} if "reason" in verdict else load_output(verdict, job.task)
        output = new_output(run, job, truncated=answer.truncated, **value)
    if job.task.human_input and "reason" not in verdict:
        from crewrt.runtime.people import ask_about_output

        if feedback := await ask_about_output(talk, output.raw):
            verdict = run.journal.put(place, {"kind": "verdict", "by": "person", "reason": feedback})
    return output, verdict
