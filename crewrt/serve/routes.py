"""The API's routes. Each names its caller and its run, and leaves the work to `reading`, `acting` or `feeds`."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import Depends, FastAPI, Header, Path, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, JSONResponse, Response

from crewrt import __version__
from crewrt.concurrency import in_thread
from crewrt.errors import CrewError
from crewrt.report import read_run
from crewrt.report.page import report_data
from crewrt.serve import acting, page, reading, shapes
from crewrt.serve.bodies import checked, read_json, read_new_run
from crewrt.serve.feeds import Feeds, cursor_in, has_had_all
from crewrt.serve.openapi import describe, docs_html
from crewrt.serve.refusals import CODES, Refusal, reply_to
from crewrt.serve.services import Services
from crewrt.serve.shapes import User

KEEP_ALIVE_SECONDS = 15
STALLED_SECONDS = 60

_RUN = "/runs/{run_id:path}"
_EVENTS: dict[int | str, dict[str, Any]] = {
    200: {"description": "The events", "content": {"text/event-stream": {"schema": {"type": "string"}}}},
    204: {"description": "The event that was named is the final one"},
}


async def _run_id(run_id: Annotated[str, Path(description="The run's id, percent-encoded.")]) -> str:
    return unquote(run_id)


RunId = Annotated[str, Depends(_run_id)]


def build_api(services: Services, sign_in: Callable[..., Any] | None, max_body: int) -> FastAPI:
    """With no `sign_in`, whoever gets this far has shown the token."""

    async def caller(user: Annotated[object, Depends(sign_in or _anyone)]) -> User:
        if user is None:
            raise Refusal(401, None, "Sign in first.")
        if not isinstance(user, User):
            raise TypeError(f"A Server's `user` must give a crewrt.serve.User or None, not {type(user).__name__}.")
        return user

    api = FastAPI(
        title="crewrt",
        version=__version__,
        openapi_url=None,
        redirect_slashes=False,
        dependencies=[Depends(caller)],
        responses={status: {"model": shapes.ErrorReply, "description": code} for status, code in CODES.items()},
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in (Refusal, HTTPException, RequestValidationError, CrewError, Exception):
        api.add_exception_handler(kind, reply_to)
    _add_pages(api, services, has_token=sign_in is None)
    _add_actions(api, services, Depends(caller), max_body)
    _add_reads(api, services, Depends(caller), max_body)
    return api


async def _anyone() -> User:
    return User()


def _add_pages(api: FastAPI, services: Services, *, has_token: bool) -> None:
    spec, html = cache(lambda: describe(api, services, has_token=has_token)), cache(page.app_html)

    @api.get("/", include_in_schema=False)
    def home() -> Response:
        return HTMLResponse(html())

    @api.get("/openapi.json", include_in_schema=False)
    def openapi(request: Request) -> Response:
        return JSONResponse(spec() | {"servers": [{"url": request.scope.get("root_path") or "/"}]})

    @api.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return HTMLResponse(docs_html(spec()))


def _add_actions(api: FastAPI, services: Services, caller: Any, max_body: int) -> None:
    @api.post("/runs", status_code=202)
    async def start_run(request: Request, response: Response, user: User = caller) -> shapes.Accepted:
        """Queue a run. The same run_id again gives that run, and continues it if it had failed or been cancelled."""
        acting.check_may(user, "start")
        accepted = await acting.start(services, *await read_new_run(request, max_body), user)
        response.headers["Location"] = f"runs/{quote(accepted.run_id, safe='')}"
        return accepted

    @api.post(f"{_RUN}/answers", status_code=202)
    async def answer_run(request: Request, run_id: RunId, user: User = caller) -> shapes.Accepted:
        """Answer questions by their ids. The first answer to each stands."""
        acting.check_may(user, "answer")
        return await acting.answer(services, run_id, await read_json(request, max_body), user)

    @api.post(f"{_RUN}/cancel", status_code=202)
    async def cancel_run(run_id: RunId, user: User = caller) -> shapes.Accepted:
        """Stop a run, and keep its finished work. One that has ended is left so."""
        acting.check_may(user, "cancel")
        return await acting.cancel(services, run_id, user)

    @api.post(f"{_RUN}/resume", status_code=202)
    async def resume_run(request: Request, run_id: RunId, user: User = caller) -> shapes.Accepted:
        """Continue a run that failed, was cancelled or died."""
        acting.check_may(user, "resume")
        body = checked(shapes.Resumption, await read_json(request, max_body))
        return await acting.resume(services, run_id, body, user)


def _add_reads(api: FastAPI, services: Services, caller: Any, max_body: int) -> None:
    feeds = Feeds(services)

    @api.get("/targets")
    def list_targets(user: User = caller) -> shapes.Targets:
        """The crews, flows and agents that can be started, each with the schema of its inputs."""
        targets = [
            shapes.ListedTarget(
                name=services.shown(each.name), title=each.title, kind=each.kind, inputs=each.inputs.schema()
            )
            for each in services.by_name.values()
            if "start" in user.may
        ]
        who = shapes.Caller(name=user.name, memory_scope=user.memory_scope)
        return shapes.Targets(targets=targets, user=who, max_body=max_body)

    @api.get("/runs")
    async def list_runs(filters: Annotated[shapes.RunFilters, Query()], user: User = caller) -> shapes.RunPage:
        """The runs that match every filter, from the newest."""
        return await reading.list_runs(services, filters, user)

    @api.get("/questions")
    async def list_questions(
        filters: Annotated[shapes.QuestionFilters, Query()], user: User = caller
    ) -> shapes.QuestionPage:
        """The open questions of paused runs, from the newest run."""
        return await reading.list_questions(services, filters, user)

    @api.get(f"{_RUN}/events", response_class=Response, responses=_EVENTS)
    async def follow_run(
        run_id: RunId,
        last_event_id: Annotated[str | None, Header(description="Go on after the event with this id.")] = None,
        after: Annotated[str | None, Query(description="The same, for a client that cannot set a header.")] = None,
        user: User = caller,
    ) -> Response:
        """The run's events from its start, as server-sent events. The last has "final": true."""
        store, record = await services.visible(run_id, user)
        cursor = cursor_in(last_event_id or after, "Last-Event-ID" if last_event_id else "after")
        if await has_had_all(last_event_id or after, store, record):
            return Response(status_code=204)  # which stops an EventSource from connecting again
        events = feeds.read(store, record, cursor)
        return EventSourceResponse(events, ping=KEEP_ALIVE_SECONDS, sep="\n", send_timeout=STALLED_SECONDS)

    @api.get(f"{_RUN}/report", response_model=dict[str, Any])
    async def get_report(run_id: RunId, user: User = caller) -> Response:
        """What the page draws a run from. Its shape may change with any release."""
        store, _ = await services.visible(run_id, user)
        report = await read_run(store, run_id)
        with_paths = user.memory_scope is None
        data = await in_thread(lambda: to_json(report_data(report, with_paths=with_paths), inf_nan_mode="null"))
        return Response(data, media_type="application/json")

    @api.get(_RUN)
    async def get_run(run_id: RunId, user: User = caller) -> shapes.RunDetail:
        """A run's status and open questions, and once it has completed, its result."""
        return await reading.detail(services, run_id, user)
