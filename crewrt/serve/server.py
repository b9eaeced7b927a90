"""`Server`: the ASGI app."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from contextvars import Context
from typing import Any

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from crewrt.background.served import StoreSetting
from crewrt.errors import CrewError, DefinitionError
from crewrt.runner import Runner
from crewrt.serve.bodies import MAX_BODY
from crewrt.serve.guarding import check_origin, is_origin, own_path, with_headers, without_blanks
from crewrt.serve.refusals import Refusal, reply_to
from crewrt.serve.routes import build_api
from crewrt.serve.services import Service, Services, as_service
from crewrt.serve.signin import TokenSignIn
from crewrt.store import Store, open_store

TOKEN = "CREWRT_TOKEN"


class Server:
    """An HTTP API and a page for the runs of these targets. Run it with any ASGI server, or mount it in your own app.

    server = Server(crew, user=current_user)
    app = FastAPI(lifespan=server.lifespan)
    app.mount("/crews", server)
    """

    def __init__(
        self,
        *targets: object,
        user: Callable[..., Any] | None = None,
        token: str | None = None,
        store: StoreSetting = None,
        temporal: bool = False,
        max_body: int = MAX_BODY,
        origins: Collection[str] = (),
    ) -> None:
        """Nothing starts until its lifespan does, or else its first request.

        Args:
            targets: Crews, flows, agents or loaded projects; or for other settings, a `Runner` or a `Remote` of one.
                A store is only read. With none of these, it reads `store`.
            user: Your own sign-in: a FastAPI dependency that gives a `User`, or None to refuse the request.
            token: Without `user`, the bearer token that every request needs. The default is CREWRT_TOKEN.
            store: Where runs are recorded, in place of each target's store.
            temporal: Hand the runs to Temporal's workers, and work on none here.
            max_body: The most bytes in a request's body.
            origins: Other origins whose pages may call the API, such as "https://app.example.com".
        """
        if user is not None and (token is not None or not callable(user)):
            raise DefinitionError("A Server's user is a function that gives a User, and takes the place of its token.")
        if not isinstance(max_body, int) or max_body < 1:
            raise DefinitionError(f"A Server's max_body is a number of bytes, 1 or more, not {max_body!r}.")
        if not all(map(is_origin, origins)):
            raise DefinitionError(
                f"A Server's origins are a list such as ['https://app.example.com'], not {origins!r}."
            )
        self._sign_in = None if user else TokenSignIn(_token(token))
        self._origins = frozenset(origins)
        services = [as_service(target, store, temporal) for target in targets if not isinstance(target, Store)]
        others = [target for target in targets if isinstance(target, Store)]
        self._services = Services(services, [*others, open_store(store)] if store else others)
        self._api = build_api(self._services, user, max_body)
        self._working: asyncio.Task[None] | None = None
        self._opened: asyncio.Future[None] | None = None
        self._is_closed = False

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Take up the store's waiting runs at once, and at the end give calls in flight their grace.

        A mounted app's own lifespan is not run, so give this one to your app, or enter it in yours.
        """
        self._is_closed = False
        try:
            await self._open()
            yield
        finally:
            self._is_closed = True
            if working := self._working:
                working.cancel()
                await asyncio.wait([working])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._run_lifespan(receive, send)
        elif scope["type"] == "http":
            await self._serve(scope, receive, with_headers(send))
        else:
            await send({"type": "websocket.close"})

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        admitted: str | Response = own_path(scope)
        try:
            check_origin(scope, self._origins)
            if self._sign_in:
                admitted = self._sign_in.admit(request, own_path(scope))
            if isinstance(admitted, str) and not self._is_closed:
                await self._open()
        except (Refusal, CrewError) as error:
            admitted = await reply_to(request, error)
        if isinstance(admitted, Response):
            return await admitted(scope, receive, send)
        own = {"path": scope.get("root_path", "") + admitted, "query_string": without_blanks(scope["query_string"])}
        await self._api({**scope, **own}, receive, send)

    async def _open(self) -> None:
        if self._working is None or self._working.done():
            self._opened = asyncio.get_running_loop().create_future()
            self._working = asyncio.create_task(self._work(self._opened), context=Context())
        assert self._opened is not None
        if not self._opened.done():
            await asyncio.shield(self._opened)

    async def _work(self, opened: asyncio.Future[None]) -> None:
        """Hold the Runners open until cancelled, at the latest by the end of the event loop."""
        entered: list[Any] = []
        try:
            for store in self._services.stores:
                await store.runs(limit=1)
            for service in filter(_needs_opening, self._services.by_name.values()):
                queue: Any = service.queue
                entered.append(await queue.__aenter__())
            opened.set_result(None)
            await anyio.sleep_forever()
        except Exception as error:
            opened.set_exception(error)
        finally:
            opened.cancel()
            # Together, so that their graces do not add up.
            await asyncio.gather(*(queue.__aexit__() for queue in entered))

    async def _run_lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            async with self.lifespan():
                await send({"type": "lifespan.startup.complete"})
                await receive()
        except CrewError as error:
            return await send({"type": "lifespan.startup.failed", "message": str(error)})
        await send({"type": "lifespan.shutdown.complete"})


def _needs_opening(service: Service) -> bool:
    return not (isinstance(service.queue, Runner) and service.queue.is_open)


def _token(given: str | None) -> str:
    if given is not None:
        return given
    if token := os.environ.get(TOKEN, "").strip():
        return token
    raise DefinitionError(
        f"A Server needs a sign-in, since an app's dependencies do not guard what is mounted in it. Set {TOKEN}, or "
        "pass user=, a FastAPI dependency that gives a crewrt.serve.User."
    )
