"""Working one task: attempt after attempt, until a draft is accepted."""

from collections.abc import Sequence
from functools import partial
from itertools import count

from crewrt.definitions.fields import ToolSetting
from crewrt.errors import GuardrailError, OutputFormatError
from crewrt.journal.entries import Verdict
from crewrt.journal.places import digest
from crewrt.llm.turn import Allowance
from crewrt.outputs import Question, TaskOutput
from crewrt.run import questions
from crewrt.run.chunks import retract
from crewrt.run.step import step
from crewrt.runtime.agent import history, prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.prompts import Brief
from crewrt.runtime.agent.turn_loop import Draft, converse, with_tools, within_time
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.briefing import start_task
from crewrt.runtime.task.context import context_of
from crewrt.runtime.task.fingerprints import has_new
from crewrt.runtime.task.guardrails import review
from crewrt.runtime.task.outputs import new_output
from crewrt.runtime.task.redacting import erase_draft, erase_elsewhere
from crewrt.runtime.task.typed_output import Parsed, holding, output_model, value_of

DEFAULT_RETRIES = 3


async def work_on(crew: CrewState, task: TaskState) -> tuple[TaskOutput, Draft]:
    """The output that passed every check, and the draft that it was made from."""
    task.origin.streams = task.checks == 0 or task.definition.stream_drafts
    tools = list(task.tools)
    if task.coworkers:
        from crewrt.runtime.agent.delegation import delegation_tools

        tools += delegation_tools(task)
    with within_time(task, task.agent):
        return await with_tools(crew, task.agent, tools, partial(_attempt_until_accepted, crew, task))


async def _attempt_until_accepted(
    crew: CrewState, task: TaskState, tools: Sequence[ToolSetting]
) -> tuple[TaskOutput, Draft]:
    agent, start = task.agent, await start_task(crew, task, tools)
    brief = Brief(
        role=agent.role,
        goal=agent.goal,
        backstory=agent.backstory,
        description=task.description,
        expected_output=task.expected_output,
        notes=start.notes,
        system=start.system,
        templates=start.templates,
    )
    first = task.place.attempt(start.first_attempt)
    conversation = Conversation(crew, task, agent, first, "work", output_model(task.definition))
    conversation.open(history.with_earlier(crew.run.journal.tree, brief), context_of(crew, task), tools)
    if start.first_attempt:
        conversation.messages += history.carried(crew.run.journal.tree, task.place, start.first_attempt)
    retries = Allowance(_retry_limit(task))
    reasons: list[str] = []
    for attempt in count(start.first_attempt):
        conversation.begin(task.place.attempt(attempt), attempt)
        draft = await converse(conversation)
        output, verdict, recorded = await _check(conversation, task, draft)
        if verdict.reason is None:
            try:
                verdict, recorded = await _approval(conversation, task, output) or verdict, False
            except BaseException:  # after a pause, nothing would know what had been removed
                erase_elsewhere(crew.run, task, output.raw)
                raise
        if verdict.reason is None:
            return output, draft
        await retract(crew.run, task.origin, attempt, draft.call_ids)
        is_feedback = verdict.by == "person" and verdict.reason != prompts.NO_REASON  # it may ask for any number
        if not is_feedback:
            reasons.append(verdict.reason)
            if retries.runs_out(recorded):
                break
        conversation.messages.append(history.retry_message(verdict))
    erase_elsewhere(crew.run, task, output.raw)
    kind = OutputFormatError if verdict.by == "format" else GuardrailError
    listed = "".join(f"\n{number}. {reason}" for number, reason in enumerate(reasons, 1))
    advice = "Resume the run for more, after editing the task if need be."
    raise kind(
        f"Task {task.definition.label} was rejected on every attempt. {advice}{listed}", task.id, reasons, output
    )


def _retry_limit(task: TaskState) -> int:
    for limit in (task.definition.guardrail_max_retries, task.agent.definition.guardrail_max_retries):
        if limit is not None:
            return limit
    return DEFAULT_RETRIES


async def _check(conversation: Conversation, task: TaskState, draft: Draft) -> tuple[TaskOutput, Verdict, bool]:
    """The draft as an output, the verdict of its guardrails, and whether that had been recorded before."""
    crew, run = conversation.crew, conversation.run
    if not (task.checks or conversation.schema or run.resumed):  # nothing could reject it, so no verdict is recorded
        return *await review(conversation, task, draft), False
    reviewed: list[TaskOutput] = []

    async def work() -> Verdict:
        output, verdict = await review(conversation, task, draft)
        reviewed.append(output)
        if verdict.reason is not None:
            verdict.wording = prompts.REJECTED_WORDING
        erase_draft(run, task, conversation.place, draft.text, output.raw)
        if verdict.reason is None and (task.definition.human_input or output.raw != draft.text):
            verdict.guardrails = task.fingerprints
            return holding(verdict, output)
        return verdict

    def is_current(verdict: Verdict) -> bool:
        """Guardrails do not edit a text twice, nor run again on what a person is asked to approve."""
        if verdict.reason is not None:
            return True
        has_passed_all = verdict.checks >= task.checks and not has_new(task.fingerprints, verdict.guardrails)
        return bool(verdict.text) and has_passed_all

    verdict, recorded = await step(run, conversation.place.verdict, work, is_current=is_current)
    if not recorded:
        return reviewed[0], verdict, False
    value = Parsed(draft.text) if verdict.reason else value_of(verdict, task.definition)
    return new_output(crew, task, value, truncated=draft.truncated), verdict, True


async def _approval(conversation: Conversation, task: TaskState, output: TaskOutput) -> Verdict | None:
    """A person's rejection, which takes the place of the guardrails' verdict. None if they approve, or have no say."""
    run, place = conversation.run, conversation.place
    if task.definition.human_input:
        question_id, timeout = digest(run.own_id, place, output.raw, size=6), task.definition.answer_timeout
        question = Question(question_id, "output", run.id, task.id, task.agent.role, output.raw)
        handler = task.agent.definition.human_handler
        answer: questions.Answer | None = await questions.ask(run, place, question, handler, timeout)
    else:
        answer = questions.earlier_answer(run, place)
    if answer is None or answer.approved:
        return None
    verdict = Verdict(by="person", reason=answer.text or prompts.NO_REASON, wording=prompts.REJECTED_WORDING)
    return run.journal.put(place.verdict, verdict)
