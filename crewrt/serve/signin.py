"""Signing in with the server's token: programs send it each time, and a browser trades it for a cookie.

A browser sends a host's cookies to all of its ports. So this one is limited to a path that cannot be guessed, beneath
which the page and the API are served a second time. Neither the path nor the cookie is of use without the other.
"""

import hmac
import re
import time

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from crewrt.errors import DefinitionError
from crewrt.serve.plain_page import plain_page
from crewrt.serve.refusals import Refusal

SESSION_SECONDS = 30 * 86400

_COOKIE = "crewrt_session"
_HOME = re.compile(r"/s/([0-9a-f]{32})(/.*)")
_FORM = """
<form hidden>
<p>Open the link that <code>crewrt serve</code> printed, or enter the value of <code>CREWRT_TOKEN</code>.</p>
<label>Token <input type="password" required autocomplete="current-password"></label> <button>Sign in</button>
<p role="alert"></p>
</form>
<noscript>Signing in needs JavaScript.</noscript>
"""
_SCRIPT = r"""
const form = document.querySelector("form"), field = form.querySelector("input");
const root = location.pathname.replace(/s\/[0-9a-f]{32}\/$/, ""), key = "crewrt home " + root;
const storage = (use) => { try { return use(localStorage); } catch { return null; } };

function go(home) {
  const isThere = home === location.pathname;
  location.replace(home + location.hash);
  if (isThere && location.hash) location.reload();
}

function ask(trouble) {
  form.hidden = false;
  form.querySelector("[role=alert]").textContent = trouble;
  field.focus();
}

async function signIn(token) {
  const request = {method: "POST", headers: {Authorization: "Bearer " + token.trim()}};
  const reply = await fetch(root + "session", request).catch(() => null);
  if (!reply?.ok) return ask(reply?.status === 401 ? "That is not this server's token." : "Signing in failed.");
  const home = new URL("./", reply.url).pathname;
  storage((kept) => kept.setItem(key, home));
  go(home);
}

function begin() {
  const linked = location.hash.match(/^#token=(.+)/), home = storage((kept) => kept.getItem(key));
  if (linked) {
    history.replaceState(null, "", location.pathname);
    signIn(decodeURIComponent(linked[1]));
  } else if (home && location.pathname === root) {
    go(home);
  } else {
    ask("");
  }
}

form.addEventListener("submit", (event) => { event.preventDefault(); signIn(field.value); });
addEventListener("hashchange", begin);
begin();
"""


class TokenSignIn:
    def __init__(self, token: str) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise DefinitionError("The token, in CREWRT_TOKEN or token=, must be ASCII with no spaces, and not empty.")
        self._token = token.encode()
        self._home = self._signed("home")[:32]

    def admit(self, request: Request, path: str) -> str | Response:
        """The path to serve for a request that is signed in, or else the reply to give."""
        at_home = False
        if found := _HOME.fullmatch(path):
            at_home, path = hmac.compare_digest(found[1], self._home), found[2]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), self._token):
            if (request.method, path) == ("POST", "/session"):
                return self._begin_session(request, at_home)
            return path
        if at_home and self._is_session(request.cookies.get(_COOKIE, "")):
            return path
        if (request.method, path) == ("GET", "/") and "text/html" in request.headers.get("accept", ""):
            return HTMLResponse(plain_page("Sign in to crewrt", _FORM, _SCRIPT), 401, {"WWW-Authenticate": "Bearer"})
        return Refusal(
            401, "Authorization", "Send the server's token in the header Authorization: Bearer TOKEN."
        ).reply()

    def _begin_session(self, request: Request, at_home: bool) -> Response:
        """A cookie with no Path gets that of its URL as the browser has it, which holds behind any proxy."""
        if not at_home:
            return RedirectResponse(f"s/{self._home}/session", 307)
        until, reply = str(int(time.time()) + SESSION_SECONDS), Response(status_code=204)
        is_secure = request.scope["scheme"] == "https"
        value = f"{until}.{self._signed(until)}"
        reply.set_cookie(_COOKIE, value, SESSION_SECONDS, path=None, secure=is_secure, httponly=True, samesite="lax")
        return reply

    def _is_session(self, cookie: str) -> bool:
        until, _, signature = cookie.partition(".")
        if not re.fullmatch(r"[0-9]{1,12}", until):
            return False
        return hmac.compare_digest(signature.encode(), self._signed(until).encode()) and int(until) > time.time()

    def _signed(self, text: str) -> str:
        return hmac.new(self._token, text.encode(), "sha256").hexdigest()
