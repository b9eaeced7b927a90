"""Requests, results and reports as JSON data, by a fixed choice of fields, so that a new field changes nothing."""

import asyncio
import json

from crewrt.report import read_run
from crewrt.store import open_store

COUNTS = (
    "total_tokens",
    "prompt_tokens",
    "cached_prompt_tokens",
    "completion_tokens",
    "reasoning_tokens",
    "cache_creation_tokens",
    "successful_requests",
)


def of_requests(play):
    return _as_json([_request(key, request) for key, request in play.requests])


def of_results(results):
    """Of a result, or of a list of them."""
    return _as_json([_result(result) for result in (results if isinstance(results, list) else [results])])


def of_run(run_id):
    """The run's report, from the store in CREWRT_STORE."""
    report = asyncio.run(read_run(None, run_id))
    view = {
        **_fields(report, "status inputs files metadata replay_of result"),
        **_fields(report.record, "crew scope"),
        "error": report.error and _fields(report.error, "type message"),
        "questions": [_question(question) for question in report.questions],
        "planning": [_call(call) for call in report.planning],
        "tasks": [_task(task) for task in report.tasks],
        "usage": _usage(report.spend.usage),
    }
    return _as_json(view)


def run_ids():
    """Every run in that store, from the oldest."""
    return [record.id for record in reversed(asyncio.run(open_store().runs(limit=999)))]


def _as_json(value):
    return json.loads(json.dumps(value))


def _fields(value, names):
    return {name: getattr(value, name) for name in names.split()}


def _usage(usage):
    return usage and {name: getattr(usage, name) for name in COUNTS if getattr(usage, name)}


def _request(key, request):
    tools = [spec.name for spec in request.tools]
    return {"key": key, "messages": request.messages, "tools": tools, "tools_off": request.tools_off}


def _value(output):
    typed = output.pydantic and [type(output.pydantic).__name__, output.pydantic.model_dump(mode="json")]
    return {**_fields(output, "raw json_dict"), "pydantic": typed, "usage": _usage(output.token_usage)}


def _result(result):
    names = "task_id agent description skipped truncated messages"
    return {**_value(result), "tasks": [_value(output) | _fields(output, names) for output in result.tasks_output]}


def _question(question):
    return _fields(question, "id kind run_id task_id agent_role output tool_name arguments")


def _task(task):
    return {
        **_fields(task, "id status agent description prompt files output truncated"),
        "sources": list(task.sources),
        "attempts": [_attempt(attempt) for attempt in task.attempts],
        "aids": [_call(call) for call in task.aids],
        "waits": [{"question": _question(wait.question), **_fields(wait, "answer is_open")} for wait in task.waits],
    }


def _attempt(attempt):
    return {
        **_fields(attempt, "number superseded messages"),
        "calls": [_call(call) for call in attempt.calls],
        "judges": [_call(call) for call in attempt.judges],
        "verdict": attempt.verdict and _fields(attempt.verdict, "accepted by reason"),
    }


def _call(call):
    said = _fields(call, "purpose agent provider model text finish_reason")
    return {**said, "usage": _usage(call.usage), "tools": [_tool_use(use) for use in call.tools]}


def _tool_use(use):
    view = _fields(use, "name arguments status result")
    if use.delegation:
        view["delegation"] = _fields(use.delegation, "agent prompt")
        view["delegation"]["calls"] = [_call(call) for call in use.delegation.calls]
    return view
