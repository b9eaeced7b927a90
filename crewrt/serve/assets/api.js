// Requests to the server. Every address is relative, so the page works wherever the server is mounted.

/** "open", "lost" or "signed out", by the last request. */
let connection = "open";

const UNREACHABLE = [502, 504];

class Refusal extends Error {
  constructor(status, { message, problems }) {
    super(message);
    Object.assign(this, { status, problems: problems?.length ? problems : [{ field: null, message }] });
  }
}

/** A whole number that is too large for JavaScript keeps its digits, so that nobody approves another. */
function keepDigits(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context ? JSON.rawJSON(context.source) : value;
}

const parseExactly = (text) => JSON.parse(text, keepDigits);

function setConnection(state) {
  if (connection === state) return;
  connection = state;
  redraw();
}

/** The reply's data. Throws a Refusal, whose status is 0 if the server was not reached. */
async function request(path, options = {}, parse = parseExactly) {
  let response, text;
  try {
    response = await fetch(path, { cache: "no-store", ...options });
    text = await response.text();
  } catch {
    response = null;
  }
  if (!response || UNREACHABLE.includes(response.status)) {
    setConnection("lost");
    throw new Refusal(0, { message: "The server could not be reached." });
  }
  const isJson = response.headers.get("content-type")?.includes("json");
  // An app that the server is mounted in may lead to its own sign-in page.
  const isSignedOut = response.status === 401 || (response.redirected && !isJson);
  setConnection(isSignedOut ? "signed out" : "open");
  if (response.ok && isJson) return parse(text);
  const error = isJson && JSON.parse(text).error;
  throw new Refusal(
    response.status,
    error?.message ? error : { message: `The server answered with status ${response.status}.` },
  );
}

function post(path, body = {}) {
  if (body instanceof FormData) return request(path, { method: "POST", body });
  return request(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
}

const runPath = (id) => `runs/${encodeURIComponent(id)}`;

/**
 * Keeps the result of `load` fresh, as { value, error }, while the page is in sight. `period(value)` is in seconds.
 * One load is under way at a time, and slow ones are spaced out, so that watching cannot swamp the server.
 */
function watch(load, period) {
  let timer, isLoading, isStale, isClosed;
  let restUntil = 0;
  async function refresh() {
    clearTimeout(timer);
    isStale = true;
    if (isLoading || isClosed || document.hidden) return;
    [isLoading, isStale] = [true, false];
    const began = performance.now();
    try {
      Object.assign(watched, { value: await load(watched.value), error: null });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      watched.error = error;
    } finally {
      isLoading = false;
    }
    if (isClosed) return;
    redraw();
    const rest = Math.min(Math.max(3 * (performance.now() - began), 250), 5000);
    restUntil = performance.now() + rest;
    const wait = watched.error ? 2000 : period(watched.value) * 1000;
    timer = setTimeout(refresh, isStale ? rest : Math.max(wait, rest));
  }
  const watched = {
    value: null,
    error: null,
    refresh,
    /** Something has changed: load again once the server has had its rest. */
    nudge() {
      if (isStale) return;
      isStale = true;
      if (isLoading) return;
      clearTimeout(timer);
      timer = setTimeout(refresh, restUntil - performance.now());
    },
    close() {
      isClosed = true;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", refresh);
    },
  };
  document.addEventListener("visibilitychange", refresh);
  queueMicrotask(refresh);
  return watched;
}
