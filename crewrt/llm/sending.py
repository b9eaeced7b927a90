"""Getting one reply: within a model's limits, with its retries, and then from its fallbacks."""

from __future__ import annotations

import time
from asyncio import sleep
from dataclasses import replace
from itertools import filterfalse
from typing import TYPE_CHECKING

from crewrt.errors import ContextOverflowError, ModelError, RefusalError
from crewrt.llm.attempt import attempt
from crewrt.llm.failures import FIRST_WAIT, LONGEST_RETRY_AFTER, Resend, StaleState, retry_wait
from crewrt.llm.history import media_types, since_fresh_start, without_state
from crewrt.llm.relay import Relay
from crewrt.llm.request import Delay, Request, guess_tokens
from crewrt.llm.tool_support import ToolsDropped, settle
from crewrt.messages import Reply

if TYPE_CHECKING:
    from crewrt.llm.base import BaseLLM

_GUESSED_REPLY_TOKENS = 500
_NOTICEABLE_WAIT = 0.02  # seconds; a shorter one may be only another thread's turn


async def send_in_turn(first: BaseLLM, request: Request) -> Reply:
    """Ask `first`, and then each of its fallbacks, until one answers."""
    relay = None
    if request.on_delta:
        relay = Relay(request.on_delta)
        request = replace(request, on_delta=relay)
    failures: list[ModelError] = []
    for llm in first._chain():
        # Some servers drop a file that their model cannot read, and answer without it.
        if failures and (unread := next(filterfalse(llm.accepts, media_types(request.messages)), None)):
            failures[-1].add_note(f"The fallback {llm.model} does not read {unread}: see its media_types.")
            continue
        outcome = await _persist(llm, request, relay)
        if isinstance(outcome, Reply):
            if relay:
                await relay.finish(outcome)
            return outcome
        failures.append(outcome)
        if isinstance(outcome, ContextOverflowError | RefusalError):
            break  # the trouble is with the prompt
    for earlier in failures[:-1]:
        failures[-1].add_note(f"Before that: {earlier}")
    raise failures[-1]


async def _persist(llm: BaseLLM, request: Request, relay: Relay | None) -> Reply | ModelError:
    """Try this one model until it answers or its retries are used up."""
    gate = llm._gate()
    max_tokens = request.max_tokens or llm.max_tokens
    max_retries = llm.max_retries if request.max_retries is None else request.max_retries
    tokens = guess_tokens(request) + (max_tokens or _GUESSED_REPLY_TOKENS) if llm.max_tpm else 0
    request = since_fresh_start(request)
    retries, afresh, shortfalls = 0, False, llm._shortfalls()
    guess: Reply | None = None
    while True:
        fitted = shortfalls.fit(request, llm.accepts)
        if relay:
            await relay.reset()
        queued = time.time()
        estimate = await gate.enter(request.limits, tokens, request.shared_counts, llm._account)
        sent, used = time.time(), None
        try:
            if request.on_delay and sent - queued > _NOTICEABLE_WAIT:
                await request.on_delay(Delay(llm.model, queued, sent))
            if request.check:
                request.check()
            outcome: Reply | Exception = await attempt(llm, fitted, max_tokens)
            used = outcome.usage.total_tokens if isinstance(outcome, Reply) and outcome.usage else None
        except Exception as error:
            outcome = error
        finally:
            gate.leave(estimate, used)
        if relay and relay.failure:
            raise relay.failure
        if isinstance(outcome, Reply):
            outcome = shortfalls.check_read(fitted, outcome) or outcome
        if isinstance(outcome, Reply):
            if afresh:  # recorded with the reply, so that later turns leave out what this one did
                outcome.state = {**(outcome.state or {}), "afresh": True}
            if guess:
                outcome = settle(guess, outcome, llm._tool_support())
            outcome.settings = llm._settings(request, outcome.unsent)
            return outcome
        if not isinstance(outcome, ModelError):
            raise outcome
        if isinstance(outcome, ToolsDropped):
            guess = outcome.guess
        if isinstance(outcome, StaleState):
            request, afresh = without_state(request), True
        wait: float | None = 0.0
        if not (isinstance(outcome, Resend | StaleState) or shortfalls.learn(outcome, request, fitted)):
            asked = FIRST_WAIT if outcome.retry_after is None and outcome.status == 429 else outcome.retry_after
            if outcome.retryable and asked and asked <= LONGEST_RETRY_AFTER:
                gate.pause(asked)
            wait = retry_wait(outcome, retries, max_retries)
            retries += 1
        if request.on_delay:
            await request.on_delay(Delay(llm.model, sent, time.time(), outcome, wait))
        if wait is None:
            return outcome
        await sleep(wait)
