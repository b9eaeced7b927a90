"""Reading what `layout` wrote, or what a person has made of it since."""

import json
from base64 import b64decode
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from crewrt.llm.stand_in import Source
from crewrt.messages import FinishReason
from crewrt.run.prompt_digest import without_date
from crewrt.testing.tape import Answer, Call, Failure, Json, Said, Setup, Tape


def _joined(text: Any) -> Any:
    is_lines = isinstance(text, list) and all(isinstance(line, str) for line in text)
    return "\n".join(text) if is_lines else text


def _as_json(arguments: Any) -> Any:
    return json.dumps(arguments, ensure_ascii=False) if isinstance(arguments, dict) else _joined(arguments)


def _checked_vector(vector: str) -> str:
    if not vector or len(b64decode(vector, validate=True)) % 4:
        raise ValueError("it is not a vector")
    return vector


Text = Annotated[str, BeforeValidator(_joined)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _ToolCall(_Part):
    name: str
    arguments: Annotated[str, BeforeValidator(_as_json)] = "{}"


class _Words(_Part):
    text: Text = ""
    tool_calls: list[_ToolCall] = []

    def calls(self) -> tuple[tuple[str, str], ...]:
        return tuple((call.name, call.arguments) for call in self.tool_calls)


class _Message(_Words):
    role: str
    name: str = ""
    files: tuple[str, ...] = ()

    def said(self) -> Said:
        return Said(self.role, without_date(self.text), self.name, self.calls(), self.files)


class _Reply(_Words):
    finish: FinishReason | None = None
    by: str = ""
    usage: dict[str, int] | None = None
    capped: bool = False
    prompted: bool = False
    hooked: bool = False
    unsent: tuple[str, ...] = ()

    def outcome(self) -> Answer:
        provider, _, model = self.by.partition("/")
        finish = self.finish or ("tool_calls" if self.tool_calls else "stop")
        flags = (self.capped, self.prompted, self.hooked)
        return Answer(self.text, self.calls(), finish, provider, model, self.usage, *flags, self.unsent)


class _Error(_Part):
    type: str = "ModelError"
    message: Text = ""
    status: int | None = None
    retryable: bool = False
    seconds: int = 0

    def outcome(self) -> Failure:
        return Failure(self.type, self.message, self.status, self.retryable, self.seconds)


class _Step(_Part):
    model: str | None = None
    settings: Json | None = None
    tools: list[str] | None = None
    shape: str | None = Field(default=None, alias="schema")
    without_last_reply: bool = False
    messages: list[_Message] = []
    digest: str | None = None
    order: int = 0
    reply: _Reply | None = None
    error: _Error | None = None

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        if (self.reply is None) == (self.error is None):
            raise ValueError('a call needs either a "reply" or an "error"')
        return self


class _Tool(_Part):
    name: str
    description: Text = ""
    parameters: Json


class _Recalled(_Part):
    source: Source = Field(alias="from")
    query: Text = Field(alias="for")
    found: list[list[Text]] = Field(min_length=1)


class _Vector(_Part):
    embedder: str
    text: Text
    vector: Annotated[str, AfterValidator(_checked_vector)]


class _File(_Part):
    version: int
    run: str | None = None
    default_model: str | None = None
    conversations: list[list[_Step]]
    tools: dict[str, _Tool] = {}
    schemas: dict[str, Json] = {}
    recalled: list[_Recalled] = []
    histories: dict[str, Annotated[list[list[Json]], Field(min_length=1)]] = {}
    vectors: list[_Vector] = []


def from_data(data: object) -> Tape:
    """Raises pydantic's ValidationError, or another ValueError."""
    file = _File.model_validate(data)
    tape = Tape(file.run, file.default_model)
    numbered: list[tuple[int, Call]] = []
    for steps in file.conversations:
        prompt, setup, reply = tape.root, Setup(None, {}, [], {}), None
        for step in steps:
            if reply and not step.without_last_reply:
                prompt = prompt.plus([reply.said()])
            prompt = prompt.plus(message.said() for message in step.messages)
            setup = _changed(setup, step, file)
            ending = step.reply or step.error
            assert ending is not None
            outcome = ending.outcome()
            reply = outcome if isinstance(outcome, Answer) else None
            numbered.append((step.order, Call(prompt, setup, outcome, step.digest)))
    tape.calls = [call for _, call in sorted(numbered, key=lambda pair: pair[0])]
    tape.recalled = {(each.source, each.query): each.found for each in file.recalled}
    tape.vectors = {(each.embedder, each.text): each.vector for each in file.vectors}
    for name, runs in file.histories.items():
        tape.histories[name] = [[it | {"content": _joined(it.get("content"))} for it in shown] for shown in runs]
    return tape


def _changed(setup: Setup, step: _Step, file: _File) -> Setup:
    """A call gives only what differs from the one before."""
    given = step.model_fields_set
    if "model" in given:
        setup = setup._replace(model=step.model)
    if "settings" in given:
        setup = setup._replace(settings=step.settings)
    try:
        if "tools" in given:
            tools = None if step.tools is None else [file.tools[name].model_dump() for name in step.tools]
            setup = setup._replace(tools=tools)
        if "shape" in given:
            setup = setup._replace(schema=None if step.shape is None else {"": {}, **file.schemas}[step.shape])
    except KeyError as error:
        raise ValueError(f'a call names {error}, which is in neither "tools" nor "schemas"') from None
    return setup
