"""Starting, answering, cancelling and resuming runs. A reply is sent only once the store has what was asked."""

import asyncio
from typing import Any
from weakref import WeakValueDictionary

from crewrt.background.answers import MAX_ANSWER, to_send
from crewrt.background.handles import OPEN, NotSubmittedError
from crewrt.background.holding import HeldRun
from crewrt.concurrency import in_thread
from crewrt.definitions.options import Budget
from crewrt.errors import CrewChangedError, InputError, RunNotFoundError
from crewrt.journal import places
from crewrt.journal.entries import Asked, State
from crewrt.project.loading import LAUNCH
from crewrt.report.hooked import WITHHELD
from crewrt.run.answers import Answer, Given, as_answer, is_late
from crewrt.run.masking import MARKER
from crewrt.runs.describing import state_of
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.serve.bodies import Uploads, checked
from crewrt.serve.reading import scope_for
from crewrt.serve.refusals import Refusal
from crewrt.serve.services import Found, Service, Services
from crewrt.serve.shapes import Accepted, Action, FullAnswer, NewRun, Resumption, User
from crewrt.store import Store
from crewrt.store.base import AFTER_ALL

_answering: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()


def check_may(user: User, action: Action) -> None:
    if action not in user.may:
        raise Refusal(403, None, f"You may not {action} runs.")


async def start(services: Services, new: NewRun, uploads: Uploads, user: User) -> Accepted:
    service, scope = services.choose(new.target), scope_for(user, new.memory_scope)
    if LAUNCH in (new.metadata or {}):  # `crewrt resume` loads the code that it names
        raise Refusal(422, f"metadata.{LAUNCH}", f"The metadata key {LAUNCH!r} is crewrt's own. Use another.")
    if new.run_id in (".", ".."):
        raise Refusal(422, "run_id", f"No URL can name a run called {new.run_id!r}. Use another run_id.")
    for field, data in (("inputs", new.inputs), ("metadata", new.metadata)):
        try:
            await in_thread(PlainInputs, data, field)
        except InputError as error:
            raise Refusal(422, field, str(error)) from None
    inputs, files = await in_thread(service.inputs.take, new.inputs or {}, uploads)
    if new.run_id is None:
        await services.check_stores()
    elif located := await services.locate(new.run_id):
        store, record = located
        if store is not service.queue.store or record.scope != scope:
            raise Refusal(409, "run_id", f"The run_id {new.run_id!r} is taken. Use another.")
        if record.status in ("failed", "cancelled") and "resume" not in user.may:
            raise Refusal(403, "run_id", f"That run has ended ({record.status}), and you may not resume runs.")
    try:
        run = await service.queue.asubmit(
            inputs,
            files,
            run_id=new.run_id,
            memory_scope=scope,
            conversation_id=new.conversation_id,
            metadata={**(new.metadata or {}), **user.metadata},
        )
    except (InputError, CrewChangedError) as error:
        if new.run_id and await services.locate(new.run_id):
            cause = str(error).rpartition(". Use ")[0] or str(error).rstrip(".")  # its advice is for Python
            raise Refusal(409, "run_id", f"{cause}. Use another run_id.") from None
        raise Refusal(422, "inputs", str(error)) from None
    return await _accepted(service.queue.store, run.run_id)


async def answer(services: Services, run_id: str, body: dict[str, Any], user: User) -> Accepted:
    if not body:
        raise Refusal(422, None, 'Give answers by the id of their question: {"QUESTION": true}.')
    # Temporal and the store are told one after the other, and must agree on which answer came first.
    async with _answering.setdefault((asyncio.get_running_loop(), run_id), asyncio.Lock()):
        found = await services.find(run_id, user)
        service, asked = _service_of(found), found.tree.questions()
        answers = {name: _checked_answer(found, name, asked.get(name), value, user) for name, value in body.items()}
        if found.record.status not in OPEN and to_send(run_id, found.tree, answers):
            raise Refusal(409, "run_id", f"The run has ended ({found.record.status}). Resume it, and then answer.")
        try:
            await _send(service, found, answers)
        except RunNotFoundError:
            raise
        except InputError as error:
            raise Refusal(409, next((name for name in body if name in str(error)), "run_id"), str(error)) from None
    return await _accepted(found.store, run_id)


async def cancel(services: Services, run_id: str, user: User) -> Accepted:
    found = await services.find(run_id, user)
    service, store = _service_of(found), found.store
    # A Runner's run has a signal for as long as it is at work, and a plain kickoff listens for none.
    is_unsignalled = not (service.is_remote or await store.signals.of(run_id))
    if is_unsignalled and found.record.status == "running" and await store.in_progress(run_id):
        raise Refusal(409, "run_id", "The run was kicked off directly, by another program. Stop it there.")
    try:
        await service.queue.run(run_id).acancel()
    except NotSubmittedError:
        held = await HeldRun.take(store, run_id)
        await (held.cancel() if held.record.status in OPEN else held.put_back())
    return await _accepted(store, run_id)


async def resume(services: Services, run_id: str, body: Resumption, user: User) -> Accepted:
    found = await services.find(run_id, user)
    service, record, budget = _service_of(found), found.record, None
    if body.budget:
        if user.memory_scope is not None:
            raise Refusal(403, "budget", "Only a user who is not limited to a memory_scope may change a budget.")
        own = service.served.target.budget
        earlier = found.tree[places.RUN].budget or (own.model_dump() if own else {})
        budget = Budget.model_validate(earlier | body.budget.model_dump(exclude_none=True))
    if record.status == "completed":
        raise Refusal(409, "run_id", "The run has completed, so there is nothing to resume.")
    if budget or await state_of(found.store, record) != "running":
        try:
            await service.queue.asubmit(run_id=run_id, memory_scope=record.scope, budget=budget)
        except InputError as error:
            raise Refusal(409, "run_id", str(error)) from None
    return await _accepted(found.store, run_id)


async def _send(service: Service, found: Found, answers: dict[str, Given]) -> None:
    run = service.queue.run(found.record.id)
    try:
        await run.aanswer(answers)
    except NotSubmittedError:  # a plain kickoff paused it, so the workers have yet to hear of it
        await service.queue.asubmit(run_id=run.run_id, memory_scope=found.record.scope)
        await run.aanswer(answers)


def _service_of(found: Found) -> Service:
    if found.service is None:
        raise Refusal(
            403, "run_id", f"This server can only read the run, since it does not serve {found.record.crew!r}."
        )
    return found.service


def _checked_answer(found: Found, name: str, asked: Asked | None, value: object, user: User) -> Given:
    """The time of an answer is the server's, so a request cannot slip one in behind a deadline."""
    given: Given
    if isinstance(value, dict):
        full = checked(FullAnswer, value, name)
        given = Answer(full.approved, full.text, full.arguments, full.by)
    elif isinstance(value, bool | str):
        given = value
    else:
        raise Refusal(422, name, 'An answer is true, false, text, or an object such as {"approved": true}.')
    try:
        to_send(found.record.id, found.tree, {name: given})
    except InputError as error:
        is_over = asked is not None and (asked.state is State.DONE or is_late(asked))
        raise Refusal(409 if is_over else 422, name, f"{error!s:.2000}") from None
    assert asked is not None
    if isinstance(given, Answer):
        _check_unmasked(name, asked, given)
    if user.name is None:
        return given
    signed = as_answer(asked, given.strip() if isinstance(given, str) else given)._replace(by=user.name)
    try:
        to_send(found.record.id, found.tree, {name: signed})
    except InputError:
        raise Refusal(422, name, f"An answer, with who gave it, may have {MAX_ANSWER:,} characters.") from None
    return signed


def _check_unmasked(name: str, asked: Asked, answer: Answer) -> None:
    """Whoever edits the arguments that they were shown would give the tool a marker in place of the hidden text."""
    for argument, value in (answer.arguments or {}).items():
        for marker in (MARKER, WITHHELD):
            if marker in str(value) and marker not in str(asked.question().arguments):
                advice = "Write that argument out in full, or leave it out to keep it as it is."
                raise Refusal(422, name, f"{argument!r:.80} has {marker}, which stands for hidden text. {advice}")


async def _accepted(store: Store, run_id: str) -> Accepted:
    await store.sync()
    return Accepted(run_id=run_id, status=(await store.read_after(run_id, AFTER_ALL))[0].status)
