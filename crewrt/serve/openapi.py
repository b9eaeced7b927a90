"""The API's description, with each target's inputs in it; and a page of it that loads nothing from outside."""

import json
import re
from html import escape
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from crewrt.serve.inputs import FILE, Json
from crewrt.serve.plain_page import plain_page
from crewrt.serve.services import Services
from crewrt.serve.shapes import FullAnswer, NewRun, Resumption

_SCHEMAS = "#/components/schemas/"


def describe(api: FastAPI, services: Services, *, has_token: bool) -> Json:
    """The bodies are added here, since FastAPI would read one that it knew of before the sign-in and the limit."""
    spec = get_openapi(title=api.title, version=api.version, routes=api.routes, separate_input_output_schemas=False)
    schemas, paths = spec["components"]["schemas"], spec["paths"]
    _, bodies = models_json_schema(
        [(FullAnswer, "validation"), (Resumption, "validation")], ref_template=_SCHEMAS + "{model}"
    )
    schemas |= bodies["$defs"]
    answer = {"anyOf": [{"type": "boolean"}, {"type": "string"}, {"$ref": _SCHEMAS + "FullAnswer"}]}
    answers = {"type": "object", "additionalProperties": answer, "minProperties": 1, "examples": [{"QUESTION": True}]}
    paths["/runs/{run_id}/answers"]["post"]["requestBody"] = _body(answers)
    paths["/runs/{run_id}/resume"]["post"]["requestBody"] = _body({"$ref": _SCHEMAS + "Resumption"}, required=False)
    if services.by_name:
        paths["/runs"]["post"]["requestBody"] = _new_run(services, schemas)
    for operation in (operation for methods in paths.values() for operation in methods.values()):
        for parameter in operation.get("parameters", ()):  # a URL has no null
            choices = [each for each in parameter["schema"].pop("anyOf", ()) if each != {"type": "null"}]
            parameter["schema"] |= choices[0] if choices else {}
    if has_token:
        spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"token": []}]
    return spec


def _body(schema: Json, *, required: bool = True) -> Json:
    return {"required": required, "content": {"application/json": {"schema": schema}}}


def _new_run(services: Services, schemas: Json) -> Json:
    as_json, as_form, base = [], [], NewRun.model_json_schema()
    for number, service in enumerate(services.by_name.values(), 1):
        prefix = f"{re.sub('[^A-Za-z0-9_]', '_', service.title)}_{number}."
        inputs = service.inputs.schema(_SCHEMAS + prefix, with_files=False)
        schemas |= {prefix + name: schema for name, schema in inputs.pop("$defs", {}).items()}
        schemas[prefix + "inputs"] = inputs
        name = services.shown(service.name)
        own = {"target": {"type": "string", "const": name}, "inputs": {"$ref": f"{_SCHEMAS}{prefix}inputs"}}
        required = ["target"] * (len(services.by_name) > 1) + ["inputs"] * bool(inputs["required"])
        body: Json = base | {"title": service.title, "properties": base["properties"] | own, "required": required}
        whole = service.inputs.schema()
        files = {name: each for name, each in whole["properties"].items() if name not in inputs["properties"]}
        needed = [name for name in whole["required"] if name in files]
        if not service.served.flow:
            files["files"] = {"type": "array", "items": FILE}
        if not needed:
            as_json.append(body)
        form = {"properties": body["properties"] | files, "required": required + needed}
        as_form.append(body | form | {"additionalProperties": FILE})
    encoding = {name: {"contentType": "application/json"} for name in ("inputs", "metadata")}
    content = {"application/json": {"schema": _one_of(as_json)}} if as_json else {}
    return {
        "required": True,
        "content": content | {"multipart/form-data": {"schema": _one_of(as_form), "encoding": encoding}},
    }


def _one_of(schemas: list[Json]) -> Json:
    return schemas[0] if len(schemas) == 1 else {"oneOf": schemas}


def docs_html(spec: Json) -> str:
    parts = ['<p>The same as OpenAPI: <a href="openapi.json">openapi.json</a>. Every error is an ErrorReply.</p>']
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            parts.append(f"<h2>{method.upper()} {escape(path)}</h2><p>{escape(operation.get('description', ''))}</p>")
            rows = [
                f"<tr><th><code>{escape(each['name'])}</code><td>{each['in']}<td>{escape(each.get('description', ''))}"
                for each in operation.get("parameters", ())
            ]
            parts.append(f"<table>{''.join(rows)}</table>" * bool(rows))
            for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
                parts.append(_folded(f"Body: {media_type}", body["schema"]))
            for status, reply in operation["responses"].items():
                if status.startswith("2"):
                    parts.append(_folded(f"Reply: {status}", reply.get("content", reply)))
    parts.append("<h2>Schemas</h2>")
    parts += [_folded(name, schema) for name, schema in sorted(spec["components"]["schemas"].items())]
    return plain_page("The crewrt API", "".join(parts))


def _folded(title: str, data: Any) -> str:
    text = json.dumps(data, indent=2, ensure_ascii=False)
    return f"<details><summary>{escape(title)}</summary><pre>{escape(text)}</pre></details>"
