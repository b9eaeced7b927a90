"""Reading a provider's account of a failure: what it says, what kind it is, and when to try again."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from random import random
from typing import Any

from pydantic_core import from_json, to_json

from crewrt.errors import ContextOverflowError, ModelError, RefusalError

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 16.0
LONGEST_RETRY_AFTER = 120.0

_MESSAGE_LIMIT = 2000
_OVERFLOW = (
    r"context[_ ](size|window|length)[_ ](has been |is )?exceed|exceed_context_size|request_too_large"
    r"|maximum (context|prompt|model|input) (length|limit)|(prompt|input)[_ ](is )?too[_ ](long|large)"
    r"|exceed\w* (\S+ ){0,4}(context|token limit)|(greater|longer) than the (model's )?context"
    r"|input tokens exceed|number of tokens allowed|too many input tokens|too large for model"
    r"|reduce the length of the messages|range of input length|prompt exceeds max length"
    r"|(content|output|text)': string too long|`inputs` tokens \+ `max_new_tokens`"
)
_FILTERED = r'"(content_filter|content_policy_violation|data_inspection_failed|invalid_prompt)"|Content Exists Risk'
_OUT_OF_CREDIT = (
    r"insufficient_quota|billing_hard_limit|credit_balance_exhausted|(spend|usage)_limit_|exceeded_current_quota"
    r'|"quotaId":"[\w-]*PerDay'  # Gemini names a short wait even when the day's quota is gone
)
_MODEL_SLIPPED = r"tool_use_failed|json_validate_failed|output_parse_failed"  # another sample may well succeed
_CALLERS_FAULT = r"invalid_|authentication|permission|not_found"


class Resend(ModelError):
    """The provider rejected a part of the request that can be left out or changed, as the next one will be."""


class StaleState(ModelError):
    """The provider rejected its own earlier reasoning, since the key or something before it has changed."""


def failure(report: Any, status: int, headers: Mapping[str, str] | None = None) -> ModelError:
    """The error for a parsed error body, or for an error event in a reply whose `status` was 200."""
    whole = to_json(report).decode()[: 4 * _MESSAGE_LIMIT]
    message = (_message(report) or whole)[:_MESSAGE_LIMIT]
    code = status
    if status < 300:
        inner = re.search(r'"(?:status_code|code|status)":"?([45]\d\d)\b', whole)
        guess = 429 if "rate_limit" in whole else 400 if re.search(_CALLERS_FAULT, whole) else 500
        code = int(inner[1]) if inner else guess
    if code == 413 or (code != 429 and re.search(_OVERFLOW, whole, re.IGNORECASE)):
        return ContextOverflowError(message, status=status)
    if re.search(_FILTERED, whole):
        return RefusalError(message, status=status)
    passing = code in (408, 409, 425, 429, 498) or (code >= 500 and code != 501) or re.search(_MODEL_SLIPPED, whole)
    wait = _retry_after(headers or {}, whole)
    if wait is None and code == 429 != status:
        wait = FIRST_WAIT  # marks it as a rate limit, which the status does not
    retryable = bool(passing) and not re.search(_OUT_OF_CREDIT, whole)
    return ModelError(message, status=status, retryable=retryable, retry_after=wait)


def http_failure(body: bytes, status: int, headers: Mapping[str, str]) -> ModelError:
    """The error for a reply with a failing status, whose body may be anything."""
    if 300 <= status < 400:
        target = headers.get("location", "").partition("?")[0]
        return ModelError(f"a redirect to {target}, which is not followed. Correct base_url.", status=status)
    try:
        report = from_json(body.strip().removeprefix(b"data:"))
    except ValueError:
        report = excerpt(body) or "no reason was given"
    return failure(report, status, headers)


def excerpt(body: bytes) -> str:
    """The start of a body that is not JSON, without its markup."""
    text = body[:8000].decode(errors="replace")
    return " ".join(re.sub(r"(?is)<(style|script)\b.*?(</\1>|$)|<[^<>]*>", " ", text).split())[:500]


def _message(report: Any) -> str:
    if isinstance(report, list) and len(report) == 1:
        return _message(report[0])
    if not isinstance(report, dict):
        return report if isinstance(report, str) else ""
    said = next(filter(None, (_message(report.get(key)) for key in ("message", "error", "detail"))), "")
    # A router's own message says little: the cause is in what its upstream said.
    upstream = report["metadata"].get("raw") if isinstance(report.get("metadata"), dict) else None
    if said and isinstance(field := report.get("param"), str) and field not in said:
        said = f"{said} (parameter: {field})"
    return f"{said} ({upstream})" if upstream else said


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    if "retry-after" in headers:
        from email.utils import mktime_tz, parsedate_tz

        with suppress(ValueError, OverflowError):
            if date := parsedate_tz(headers["retry-after"]):
                return max(0.0, mktime_tz(date) - time.time())
    found = re.search(r'"retryDelay":"(\d+(?:\.\d+)?)s"', body)
    return float(found[1]) if found else None


def retry_wait(error: ModelError, retries: int, max_retries: int) -> float | None:
    """Seconds to wait before trying again, after `retries` earlier retries; None to give up."""
    if not error.retryable or retries >= max_retries:
        return None
    if error.retry_after is None:
        if error.status is None and not retries:
            return 0.0  # most likely a kept-alive connection that the server had just closed
        return min(FIRST_WAIT * 2.0 ** min(retries, 10), LONGEST_BACKOFF) * (1 - random() / 2)
    return error.retry_after * (1 + random() / 4) if error.retry_after <= LONGEST_RETRY_AFTER else None
