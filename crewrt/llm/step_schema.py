"""The JSON schema of one step by a model whose tools are in its prompt: a call, or else the answer."""

import json
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, create_model

from crewrt.llm.codecs import schemas
from crewrt.llm.codecs.schemas import Schema
from crewrt.messages import ToolSpec


def step_model(tools: Sequence[ToolSpec], answer: type[BaseModel] | None) -> type[BaseModel]:
    """A model that stands for that schema, since a request's schema is a pydantic class."""
    definitions: Schema = {}
    choices = []
    for number, tool in enumerate(tools):
        parameters = {"type": "object", "properties": {}, **tool.parameters}
        arguments = _nested(parameters, f"tool{number}", definitions)
        choices.append(_object(tool={"type": "string", "enum": [tool.name]}, arguments=arguments))
    if answer:
        choices.append(_object(answer=_nested(schemas.plain(answer), "answer", definitions)))
    else:
        choices.append(_object(answer={"type": "string"}))
    schema: Schema = {"type": "object", "anyOf": choices} if tools else choices[0]
    if definitions:
        schema["$defs"] = definitions
    return _model_of(json.dumps(schema))


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _nested(schema: Schema, prefix: str, definitions: Schema) -> Schema:
    """`schema` as a part of another. Its definitions move to `definitions`, under names that cannot clash."""
    text = json.dumps(schema).replace('"#/definitions/', '"#/$defs/').replace('"#/$defs/', f'"#/$defs/{prefix}_')
    moved = json.loads(text.replace('"$ref": "#"', f'"$ref": "#/$defs/{prefix}"'))
    for name, part in {**moved.pop("definitions", {}), **moved.pop("$defs", {})}.items():
        definitions[f"{prefix}_{name}"] = schemas.for_grammar(part)
    nested = schemas.for_grammar(moved)
    if '"$ref": "#"' in text:
        definitions[prefix] = nested
    return nested


@lru_cache(maxsize=256)
def _model_of(schema: str) -> type[BaseModel]:
    class Step(BaseModel, extra="allow"):
        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> Schema:
            described: Schema = json.loads(schema)
            return described

    # A server's rejection of a schema is remembered by name, and must not count against other sets of tools.
    return create_model(f"Step_{sha256(schema.encode()).hexdigest()[:8]}", __base__=Step)
