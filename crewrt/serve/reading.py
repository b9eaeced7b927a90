"""One run, pages of runs, and pages of open questions."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from crewrt.background.answers import answers_in, still_open
from crewrt.background.following import recorded
from crewrt.background.handles import OPEN
from crewrt.concurrency import in_thread
from crewrt.errors import CrewError, InputError, RunNotFoundError, StoreError
from crewrt.journal import places
from crewrt.journal.spending import total_cost, total_usage
from crewrt.outputs import Question
from crewrt.project.loading import LAUNCH
from crewrt.report import read_run
from crewrt.report.hooked import hooked_points, inputs_as_left
from crewrt.report.masking import Masking
from crewrt.report.names import could_be_shortened, plainly_named, with_plain_names
from crewrt.runs.ages import read_moment
from crewrt.runs.describing import result_data, state_of
from crewrt.runs.filters import Filters, RunQuery, as_cursor, as_query
from crewrt.runs.finding import search
from crewrt.serve.masked import masked_fields, masked_output
from crewrt.serve.refusals import Refusal
from crewrt.serve.services import Found, Services
from crewrt.serve.shapes import (
    MAX_PAGE,
    ListedRun,
    OpenQuestion,
    QuestionFilters,
    QuestionPage,
    RunDetail,
    RunFilters,
    RunPage,
    User,
)
from crewrt.store import RunRecord, Store, catalog
from crewrt.store.catalog import Position, position_of


async def detail(services: Services, run_id: str, user: User) -> RunDetail:
    store, _ = await services.visible(run_id, user)
    sent = await store.signals.of(run_id)  # first, since an answer is recorded before its signal is dropped
    found = await services.read(store, run_id)
    record, tree = found.record, found.tree
    state = await state_of(store, record)
    if state == "died" and sent and found.service and not found.service.is_remote:
        state = "queued"  # this server's Runner will take it up
    questions: list[Question] = []
    if record.status in OPEN and tree.questions():
        asked = (await read_run(store, run_id)).questions
        questions = still_open(asked, sent)
        if state == "paused" and any(question.id in answers_in(sent) for question in asked):
            state = "queued"  # an answer is on its way, so it waits for a worker and not for a person
    charges = [charge for _, charge in tree.charges()]
    target = services.target_of(record, user)
    fields = _facts(record, target, state, tree[places.RUN].metadata or {})
    masking, inputs = await found.masking(), tree[places.RUN].inputs
    if inputs:
        inputs = masking.inputs(inputs_as_left(tree, hooked_points(tree), record.status == "completed"))
    fields |= {"inputs": inputs, "token_usage": total_usage(charges)}
    fields |= {"cost": await in_thread(total_cost, charges), "tokens": fields["token_usage"].total_tokens}
    if record.status == "completed":
        fields |= masked_output(masking, await in_thread(_result, found), is_result=True)
    elif record.status not in OPEN and (last := tree.last_kickoff()):
        fields |= {"error": masking.text(with_plain_names(last.error)), "error_type": last.error_type}
    fields["questions"] = [_question(question, found, target, user, masking) for question in questions]
    return RunDetail(actions=found.actions(user, state, has_questions=bool(questions)), **fields)


async def list_runs(services: Services, filters: RunFilters, user: User) -> RunPage:
    more = Filters(min_cost=filters.min_cost, max_cost=filters.max_cost, metadata=_pairs(filters.metadata))
    more["since"], more["until"] = _moment("since", filters.since), _moment("until", filters.until)
    more["status"] = filters.status
    runs: list[ListedRun] = []
    query = await _query(services, filters, user, more, filters.after)
    async for store, (record, metadata, bill) in _matching(services, query, filters.limit + 1, with_bills=True):
        assert bill is not None
        with suppress(RunNotFoundError):  # it was erased meanwhile
            state = await state_of(store, record)
            if len(runs) == filters.limit:
                return RunPage(runs=runs, next=as_cursor(Position(runs[-1].created, runs[-1].run_id)))
            facts = _facts(record, services.target_of(record, user), state, metadata)
            runs.append(ListedRun(cost=bill.cost, tokens=bill.tokens, **facts))
    return RunPage(runs=runs, next=None)


async def list_questions(services: Services, filters: QuestionFilters, user: User) -> QuestionPage:
    """A page may end inside a run, so its cursor is the run's and then the id of the last question."""
    run_cursor, _, last = (filters.after or "").partition(".")
    query = await _query(services, filters, user, Filters(status="paused"), run_cursor or None)
    begun = query.after
    if begun:  # the least position that is above that run's
        query = replace(query, after=Position(begun.created, begun.id + "\x01"))
    questions: list[OpenQuestion] = []
    cursor = None
    async for store, (record, _, _) in _matching(services, query, filters.limit + 2, with_bills=False):
        for question in await _questions_of(services, store, record.id, user):
            if position_of(record) == begun and question.id <= last:
                continue
            if len(questions) == filters.limit:
                return QuestionPage(questions=questions, next=cursor)
            questions.append(question)
            cursor = f"{as_cursor(position_of(record))}.{question.id}"
    return QuestionPage(questions=questions, next=None)


def scope_for(user: User, asked: str | None) -> str | None:
    if user.memory_scope is not None and asked not in (None, user.memory_scope):
        raise Refusal(403, "memory_scope", "You may use only your own memory_scope. Leave it out.")
    return user.memory_scope or asked


async def _questions_of(services: Services, store: Store, run_id: str, user: User) -> list[OpenQuestion]:
    sent = await store.signals.of(run_id)
    try:
        found, report = await services.read(store, run_id), await read_run(store, run_id)
    except RunNotFoundError:
        return []
    except StoreError as error:
        if isinstance(error.__cause__, ValueError | LookupError | TypeError | AttributeError):
            return []  # a damaged run must not hide the others
        raise
    questions = sorted(still_open(report.questions, sent), key=lambda question: question.id)
    target, masking = services.target_of(found.record, user), await found.masking()
    return [_question(question, found, target, user, masking) for question in questions]


async def _matching(
    services: Services, query: RunQuery, at_once: int, *, with_bills: bool
) -> AsyncIterator[tuple[Store, catalog.Found]]:
    await services.check_stores()
    while True:
        page, more = await search(services.stores, query, at_once, with_bills=with_bills)
        for each in page:
            yield each
        if more is None:
            return
        query = replace(query, after=position_of(page[-1][1].record))


async def _query(
    services: Services, filters: QuestionFilters, user: User, more: Filters, after: str | None
) -> RunQuery:
    service = services.named(filters.target) if filters.target else None
    more["target"] = service.name if service else filters.target
    more["memory_scope"] = scope_for(user, filters.memory_scope)
    if filters.target and not service and user.memory_scope is not None:
        more["target"] = await _filed_as(services, filters.target, user.memory_scope)
    try:
        return as_query(more, after)
    except InputError as error:
        raise Refusal(422, "after", f"{error!s:.300}") from None


async def _filed_as(services: Services, shown: str, scope: str) -> str:
    """The full name of a target that is not served. Only a user's own runs can tell it."""
    if could_be_shortened(shown):
        own = as_query(Filters(memory_scope=scope), None)
        async for _, (record, _, _) in _matching(services, own, MAX_PAGE, with_bills=False):
            if services.shown(record.crew) == shown:
                return record.crew
    return shown


def _moment(field: str, text: str | None) -> datetime | float | None:
    try:
        return read_moment(field, text)
    except InputError as error:
        if text and text.replace(".", "", 1).isdecimal():
            return float(text)
        raise Refusal(422, field, f"{error!s:.300}") from None


def _pairs(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise Refusal(422, "metadata", "metadata takes KEY=VALUE. Repeat it for each key.")
    return dict(pair.split("=", 1) for pair in pairs)


def _facts(record: RunRecord, target: str, state: str, metadata: Mapping[str, Any]) -> dict[str, Any]:
    facts = {"run_id": record.id, "target": target, "status": state, "memory_scope": record.scope}
    own = {name: value for name, value in metadata.items() if name != LAUNCH}
    return facts | {"created": record.created, "updated": record.updated, "metadata": own}


def _question(question: Question, found: Found, target: str, user: User, masking: Masking) -> OpenQuestion:
    can_answer = found.service is not None and "answer" in user.may
    fields: dict[str, Any] = asdict(question) | {"run_id": found.record.id, "summary": question.summary}
    return OpenQuestion(target=target, can_answer=can_answer, **masked_fields(masking, plainly_named(fields)))


def _result(found: Found) -> dict[str, Any]:
    """A result that no longer fits the target's classes is still given, as data."""
    record = found.record
    if found.service:
        with suppress(CrewError):
            return result_data(recorded(record.id, found.tree, record.crew, found.service.served.target).result())
    return result_data(recorded(record.id, found.tree, record.crew, None).result())
