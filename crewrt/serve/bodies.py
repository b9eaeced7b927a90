"""Reading a request's body, as JSON or as a form with files. None is read before its sender has signed in."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from crewrt.documents.files import File
from crewrt.serve.refusals import Refusal, invalid, problems_in
from crewrt.serve.shapes import NewRun
from crewrt.text import as_text, printable

M = TypeVar("M", bound=BaseModel)

MAX_BODY = 32 * 2**20
MAX_FILES = 100

Uploads = dict[str, list[File]]
"""By the name of their part of the form."""

_JSON_FIELDS = ("inputs", "metadata")
_MAX_FILE_NAME = 200


async def read_json(request: Request, limit: int) -> dict[str, Any]:
    data = await _body(_limited(request, limit))
    if not data:
        return {}
    if _media_type(request) != "application/json":
        raise Refusal(415, "Content-Type", "Send the body as JSON, with the header Content-Type: application/json.")
    parsed = _parse(data, None)
    if not isinstance(parsed, dict):
        raise Refusal(422, None, "The body must be a JSON object.")
    return parsed


async def read_new_run(request: Request, limit: int) -> tuple[NewRun, Uploads]:
    if _media_type(request) != "multipart/form-data":
        return checked(NewRun, await read_json(request, limit)), {}
    fields: dict[str, Any] = {}
    uploads: Uploads = {}
    request = _limited(request, limit)
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    if not boundary or b"--%b--" % boundary not in await _body(request):  # the parser would drop the last part
        raise Refusal(400, None, "The form is cut short, or its Content-Type does not name its boundary.")
    try:
        async with request.form(max_files=MAX_FILES, max_part_size=limit) as form:
            for name, value in form.multi_items():
                if isinstance(value, UploadFile):
                    if value.filename or value.size:  # a browser sends a part for a chooser that was left empty
                        uploads.setdefault(name, []).append(File(await value.read(), _label(value.filename)))
                elif name in fields:
                    raise Refusal(422, name, f"The form has {name!r:.80} twice. Keep one.")
                elif value:
                    fields[name] = _parse(as_text(value), name) if name in _JSON_FIELDS else value
    except (ValueError, LookupError) as error:
        raise Refusal(400, None, f"The form cannot be read: {error!s:.200}") from None
    return checked(NewRun, fields), uploads


def checked(model: type[M], data: object, *within: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise invalid(problems_in(error.errors(), within, model.model_fields)) from None


def _parse(data: str | bytes, field: str | None) -> Any:
    try:
        return from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise Refusal(400, field, f"{field or 'The body'} is not JSON: {error}.") from None


def _label(file_name: str | None) -> str:
    """Only ever shown. Yet a tool may be handed it, so it keeps no folder."""
    last = as_text(file_name or "").replace("\\", "/").rpartition("/")[2]
    return " ".join(printable(last).split()).lstrip(".~")[-_MAX_FILE_NAME:] or "file"


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _body(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect:
        raise Refusal(400, None, "The connection was closed before the whole body had come.") from None


def _limited(request: Request, limit: int) -> Request:
    """A chunked body states no length, so the bytes are counted as well."""
    too_large = Refusal(413, None, f"The body is over this server's limit of {limit:,} bytes.")
    stated, left = request.headers.get("content-length", ""), limit
    if stated.isdecimal() and float(stated) > limit:
        raise too_large

    async def receive() -> Message:
        nonlocal left
        message = await request.receive()
        left -= len(message.get("body", b""))
        if left < 0:
            raise too_large
        return message

    return Request(request.scope, receive)
