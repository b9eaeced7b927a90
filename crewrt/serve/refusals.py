"""Errors as replies, all of one shape."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match

from crewrt import log
from crewrt.errors import CrewError, QueueFullError, RunBusyError, RunNotFoundError, StoreError, describe
from crewrt.report.names import with_plain_names
from crewrt.serve.shapes import Error, ErrorReply, Problem
from crewrt.text import as_text
from crewrt.validation import nearest

CODES = {
    400: "unreadable",
    401: "not_signed_in",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    409: "conflict",
    413: "too_large",
    415: "wrong_type",
    422: "invalid",
    429: "queue_full",
    500: "internal",
    503: "unavailable",
}
MAX_PROBLEMS = 20
STORE_IS_DOWN = "The store of runs cannot be read or written. The server's log says why. Try again later."

_MAX_FIELD = 200
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "5"}}


class Refusal(Exception):
    """A request that is not carried out."""

    def __init__(self, status: int, field: str | None, message: str, *more: Problem) -> None:
        super().__init__(message)
        self.status, self.problems = status, [problem(field, message), *more][:MAX_PROBLEMS]

    def reply(self, headers: Mapping[str, str] | None = None) -> Response:
        first, code = self.problems[0], CODES.get(self.status, "refused")
        body = ErrorReply(error=Error(code=code, field=first.field, message=first.message, problems=self.problems))
        return Response(body.model_dump_json(), self.status, headers or _HEADERS.get(self.status), "application/json")


def problem(field: str | None, message: str) -> Problem:
    return Problem(field=field and as_text(field)[:_MAX_FIELD], message=with_plain_names(as_text(message)))


def invalid(problems: list[Problem]) -> Refusal:
    return Refusal(422, problems[0].field, problems[0].message, *problems[1:])


def no_such(kind: str, name: str, known: Collection[str]) -> str:
    meant = nearest(name[:_MAX_FIELD], known, 0.7)
    hint = f"Did you mean {meant!r}?" if meant else f"The {kind}s are: {', '.join(sorted(known)) or 'none'}."
    return f"There is no {kind} {name!r:.80}. {hint}"


def problems_in(errors: Iterable[Any], within: Iterable[str] = (), known: Collection[str] = ()) -> list[Problem]:
    """From pydantic's errors, without the values, which may be secrets. `known` are the outermost fields."""
    found = []
    for error, _ in zip(errors, range(MAX_PROBLEMS), strict=False):
        field = ".".join(map(str, [*within, *error["loc"]]))
        message = f"{field or 'The body':.80}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."
        if error["type"] == "extra_forbidden" and known and len(error["loc"]) == 1:
            message = no_such("field", str(error["loc"][0]), known)
        found.append(problem(field or None, message))
    return found


async def reply_to(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.reply()
    if isinstance(error, HTTPException) and error.status_code == 405:  # the router knows only its first match's methods
        routes = [route for route in request.app.routes if route.matches(request.scope)[0] is Match.PARTIAL]
        allowed = ", ".join(sorted({method for route in routes for method in route.methods}))
        return Refusal(405, None, f"This path takes {allowed}.").reply({"Allow": allowed})
    if isinstance(error, HTTPException):  # the router's, or that of the host's sign-in
        return Refusal(error.status_code, None, str(error.detail)).reply(error.headers)
    if isinstance(error, RequestValidationError):
        return invalid(problems_in({**each, "loc": each["loc"][1:]} for each in error.errors())).reply()
    if isinstance(error, RunNotFoundError):  # its own message names the store
        return Refusal(404, "run_id", "The run has been erased.").reply()
    if isinstance(error, QueueFullError):
        return Refusal(429, None, str(error)).reply()
    if isinstance(error, RunBusyError):
        return Refusal(409, "run_id", "The run is in progress. Try again when it has stopped.").reply()
    if isinstance(error, CrewError):
        log.logger().error("A request failed", error=describe(error))
        if isinstance(error, StoreError):
            return Refusal(503, None, STORE_IS_DOWN).reply()
        if type(error).__name__ == "TemporalError":  # which cannot be imported without its extra
            return Refusal(503, None, describe(error)).reply()
    return Refusal(500, None, "The server has met a fault. Its log has the details.").reply()
