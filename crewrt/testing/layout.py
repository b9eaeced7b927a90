"""A tape as JSON that reads like its conversations: each call has only the messages that it adds to the one before."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from crewrt.testing.tape import Answer, Call, Failure, Json, Prompt, Said, Setup, Tape

VERSION = 1


def as_data(tape: Tape) -> Json:
    """The same for the same calls, in whatever order those that differ were made."""
    numbers = _numbers(tape.calls)
    tools, schemas = _Table(), _Table()
    conversations = [[*_steps(calls, numbers, tools, schemas)] for calls in _conversations(tape, numbers)]
    recalled = [
        {"from": source, "for": _lines(query), "found": [[*map(_lines, sections)] for sections in searches]}
        for (source, query), searches in sorted(tape.recalled.items())
        if any(searches)
    ]
    histories = {
        name: [[message | {"content": _lines(message.get("content"))} for message in shown] for shown in runs]
        for name, runs in tape.histories.items()
    }
    vectors = [
        {"embedder": name, "text": _lines(text), "vector": vector}
        for (name, text), vector in sorted(tape.vectors.items())
    ]
    rest = _given(tools=tools.items, schemas=schemas.items, recalled=recalled, histories=histories, vectors=vectors)
    about = _given(run=tape.run, default_model=tape.default_model)
    return {"version": VERSION, **about, "conversations": conversations, **rest}


class _Table:
    """Tools or schemas, each written once. Those that differ under one name are numbered."""

    def __init__(self) -> None:
        self.items: dict[str, Json] = {}

    def add(self, name: str, item: Json) -> str:
        key, number = name, 1
        while self.items.setdefault(key, item) != item:
            number += 1
            key = f"{name} #{number}"
        return key


def _numbers(calls: list[Call]) -> dict[Call, int]:
    """The order of the calls that asked the same and got different things."""
    alike: defaultdict[object, list[Call]] = defaultdict(list)
    for call in calls:
        alike[call.prompt, call.digest].append(call)
    numbers = {}
    for group in alike.values():
        by_setup: defaultdict[str, list[Call]] = defaultdict(list)
        is_known = all(call.setup.settings is not None for call in group)  # else one may stand for any other
        for call in group if len(group) > 1 else ():
            by_setup[_key(call.setup) if is_known else ""].append(call)
        for equal in by_setup.values():
            if any(call.outcome != equal[0].outcome for call in equal):
                numbers.update({call: number for number, call in enumerate(equal, 1)})
    return numbers


def _key(part: object) -> str:
    return json.dumps(part, sort_keys=True)


def _conversations(tape: Tape, numbers: dict[Call, int]) -> list[list[Call]]:
    """Each call goes after an earlier one whose messages it begins with, if there is one that nothing follows yet."""
    calls_at: defaultdict[Prompt, list[Call]] = defaultdict(list)
    for call in tape.calls:
        calls_at[call.prompt].append(call)
    conversations: list[list[Call]] = []
    waiting: dict[Prompt, list[list[Call]]] = {}
    for prompt in tape.root.walk():
        calls = calls_at.get(prompt, [])
        if len(calls) > 1:
            calls.sort(key=lambda call: (call.digest or "", numbers.get(call, 0), _key(call.setup)))
        begun = []
        for call in calls:
            conversation = _take_earlier(prompt, waiting)
            if not conversation:
                conversations.append(conversation)
            conversation.append(call)
            begun.append(conversation)
        for conversation in begun:
            # It waits where its reply leads. Only a call that got none, or none that was kept, is simply asked again.
            waiting.setdefault(_after(conversation[-1]) or prompt, []).append(conversation)
    return conversations


def _after(call: Call) -> Prompt | None:
    """The call's prompt with its reply, if any request went on from that."""
    return call.prompt.longer.get(call.outcome.said()) if isinstance(call.outcome, Answer) else None


def _take_earlier(prompt: Prompt, waiting: dict[Prompt, list[list[Call]]]) -> list[Call]:
    while prompt.before:
        if waiting.get(prompt):
            return waiting[prompt].pop(0)
        prompt = prompt.before
    return []


def _steps(calls: list[Call], numbers: dict[Call, int], tools: _Table, schemas: _Table) -> Iterator[Json]:
    setup, previous = _setup_data(Setup("", {}, [], {}), tools, schemas), None
    for call in calls:
        before, setup = setup, _setup_data(call.setup, tools, schemas)
        step = {name: value for name, value in setup.items() if value != before[name]}
        start = 0
        if previous:
            after = _after(previous)
            start = (after or previous.prompt).length
            if not after and isinstance(previous.outcome, Answer):
                step["without_last_reply"] = True
        if call.digest:
            step["digest"] = call.digest
        else:
            step["messages"] = [*map(_message_data, call.prompt.messages(start))]
        if call in numbers:
            step["order"] = numbers[call]
        if isinstance(call.outcome, Answer):
            step["reply"] = _answer_data(call.outcome)
        else:
            step["error"] = _failure_data(call.outcome)
        previous = call
        yield step


def _setup_data(setup: Setup, tools: _Table, schemas: _Table) -> Json:
    data: Json = setup._asdict()
    if setup.settings:
        data["settings"] = dict(sorted(setup.settings.items()))
    if setup.tools:
        data["tools"] = [tools.add(it["name"], it | {"description": _lines(it["description"])}) for it in setup.tools]
    if setup.schema is not None:
        data["schema"] = schemas.add(str(setup.schema.get("title", "answer")), setup.schema) if setup.schema else ""
    return data


def _message_data(said: Said) -> Json:
    rest = _given(name=said.name, text=_lines(said.text), tool_calls=_calls_data(said.calls), files=list(said.files))
    return {"role": said.role, **rest}


def _answer_data(answer: Answer) -> Json:
    data = _given(text=_lines(answer.text), tool_calls=_calls_data(answer.calls))
    if answer.finish != ("tool_calls" if answer.calls else "stop"):
        data["finish"] = answer.finish
    data["by"] = f"{answer.provider}/{answer.model}"
    if answer.usage is not None:
        data["usage"] = answer.usage
    flags = _given(capped=answer.capped, prompted=answer.prompted, hooked=answer.hooked, unsent=sorted(answer.unsent))
    return data | flags


def _failure_data(failure: Failure) -> Json:
    return _given(**failure._asdict() | {"message": _lines(failure.message)})


def _calls_data(calls: tuple[tuple[str, str], ...]) -> list[Json]:
    return [{"name": name, "arguments": _lines(arguments)} for name, arguments in calls]


def _lines(text: Any) -> Any:
    return text.split("\n") if isinstance(text, str) and "\n" in text else text


def _given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
