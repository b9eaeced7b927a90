"""Keys that change: from the user's function, or from a cloud's own library, which is loaded on use."""

import json
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC
from functools import cache
from importlib.util import find_spec
from inspect import iscoroutinefunction
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from crewrt.concurrency import call, in_thread
from crewrt.errors import DefinitionError

KeyFunction = Callable[[], str | Awaitable[str]]

EXTRAS = {
    "azure": "`azure` extra: pip install azure-identity",
    "bedrock": "`bedrock` extra: pip install aws-bedrock-token-generator",
    "vertex_ai": "`vertex` extra: pip install google-auth requests",
}

_LIBRARIES = {
    "azure": ["azure.identity"],
    "bedrock": ["aws_bedrock_token_generator"],
    "vertex_ai": ["google.auth", "requests"],
}
_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_MARGIN = 120.0  # seconds before its end at which a token is renewed
_SHORT_LIFE = 300.0
_MAX_SIGN_INS = 256


class Token(NamedTuple):
    value: str
    expires: float = 0.0
    project: str = ""
    quota_project: str = ""


TokenSource = Callable[[], Awaitable[Token]]


def from_function(function: KeyFunction) -> TokenSource:
    async def ask() -> Token:
        key = await call(function)
        if hasattr(key, "get_secret_value"):
            key = key.get_secret_value()
        if not isinstance(key, str) or not key.strip():
            raise DefinitionError(f"The api_key function must return text that is not empty, not {type(key).__name__}.")
        return Token(key.strip())

    return ask


@cache
def is_installed(cloud: str) -> bool:
    try:
        return all(map(find_spec, _LIBRARIES[cloud]))
    except ModuleNotFoundError:  # the package above it
        return False


def default_credentials(cloud: str) -> tuple[Any, str]:
    """Whatever the cloud's library finds on this machine, and the project that goes with it. This blocks."""
    if cloud == "azure":
        from azure.identity import DefaultAzureCredential

        return DefaultAzureCredential(), ""
    if cloud == "bedrock":
        from botocore.session import Session

        return Session(), ""
    import google.auth

    credentials, project = google.auth.default(scopes=_GOOGLE_SCOPES)
    return credentials, project or ""


class SignIn:
    """Gives a cloud's token, and renews it shortly before it ends. Runs on any thread or loop share one."""

    def __init__(self, cloud: str, given: Any, region: str) -> None:
        self._cloud, self._region = cloud, region
        self._given = given
        self._credentials: Any = None
        self._project = ""
        self._token = Token("")
        self._renewing = threading.Lock()

    async def __call__(self) -> Token:
        if self._is_fresh():
            return self._token
        if iscoroutinefunction(getattr(self._given, "get_token", None)):  # azure.identity.aio
            access = await self._given.get_token(_AZURE_SCOPE)
            self._token = Token(access.token, access.expires_on)
            return self._token
        return await in_thread(self._renew)

    def _is_fresh(self) -> bool:
        return self._token.expires - _MARGIN > time.time()

    def _renew(self) -> Token:
        with self._renewing:
            if self._is_fresh():
                return self._token
            if self._credentials is None:
                self._credentials, self._project = self._load()
            if self._cloud == "azure":
                access = self._credentials.get_token(_AZURE_SCOPE)
                self._token = Token(access.token, access.expires_on)
            elif self._cloud == "bedrock":
                self._token = _bedrock_token(self._credentials, self._region)
            else:
                self._token = _google_token(self._credentials, self._project)
            return self._token

    def _load(self) -> tuple[Any, str]:
        if self._given is None:
            return default_credentials(self._cloud)
        if self._cloud == "vertex_ai":
            credentials = _google_credentials(self._given)
            return credentials, getattr(credentials, "project_id", None) or ""
        if self._cloud == "bedrock" and isinstance(self._given, Mapping):
            return _aws_session(self._given), ""
        return self._given, ""


_sign_ins: dict[tuple[str, int, str], SignIn] = {}


def sign_in(cloud: str, credentials: Any, region: str) -> SignIn:
    """The one sign-in for these credentials, or for the machine's own if they are None."""
    key = (cloud, id(credentials), region)  # it holds on to them, so the id stays theirs
    if (found := _sign_ins.get(key)) is None:
        if len(_sign_ins) >= _MAX_SIGN_INS:
            _sign_ins.clear()
        found = _sign_ins.setdefault(key, SignIn(cloud, credentials, region))
    return found


def _aws_session(given: Mapping[str, str]) -> Any:
    from botocore.session import Session

    session = Session(profile=given.get("aws_profile_name"))
    if given.keys() - {"aws_profile_name"}:
        session.set_credentials(
            given["aws_access_key_id"], given["aws_secret_access_key"], given.get("aws_session_token")
        )
    return session


def _bedrock_token(session: Any, region: str) -> Token:
    from aws_bedrock_token_generator import provide_token

    credentials = session.get_credentials() if hasattr(session, "get_credentials") else session
    if credentials is None:
        raise LookupError("no AWS credentials were found")
    # A token ends with the credentials that signed it, which botocore renews ten minutes ahead at the latest.
    value = provide_token(region, SimpleNamespace(load=credentials.get_frozen_credentials))
    return Token(value, time.time() + _SHORT_LIFE)


def _google_credentials(given: Any) -> Any:
    """`given` is credentials, or a service account's key as a dict, as JSON or as the path of its file."""
    from google.auth.credentials import with_scopes_if_required
    from google.oauth2.service_account import Credentials

    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = json.loads(given)
    elif isinstance(given, str | Path):
        given = json.loads(Path(given).expanduser().read_bytes())
    if isinstance(given, Mapping):
        given = Credentials.from_service_account_info(given)
    return with_scopes_if_required(given, _GOOGLE_SCOPES)


def _google_token(credentials: Any, project: str) -> Token:
    if not credentials.valid:
        import requests
        from google.auth.transport.requests import Request

        with requests.Session() as session:
            credentials.refresh(Request(session))
    expires = time.time() + _SHORT_LIFE
    if credentials.expiry:
        expires = credentials.expiry.replace(tzinfo=UTC).timestamp()
    return Token(credentials.token, expires, project, credentials.quota_project_id or "")
