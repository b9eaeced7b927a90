"""Finding the run in its store, or starting its record. After this a resumed run is like a new one."""

import time

from crewrt.runtime.given import check_names, compare, record_given
from crewrt.runtime.inputs import revive
from crewrt.runtime.journal import Journal
from crewrt.runtime.layout import lay_out
from crewrt.runtime.run import Run
from crewrt.store import RunRecord, open_store


async def restore(run: Run) -> None:
    check_names(run.id, run.scope)
    store, now = open_store(run.store), time.time()
    run.location, run.identity = store.location, run.crew.identity
    run.journal = journal = Journal(store, RunRecord(run.id, run.identity, run.scope, "running", now, now))
    run.jobs = lay_out(run.crew, run.tasks)
    if run.replaying:
        from crewrt.runtime.replay import reuse_earlier_outputs

        await reuse_earlier_outputs(run, *run.replaying)
    run.files = await record_given(journal, run.crew, run.inputs, run.input_files, named=run.named)
    asked, noted = journal.record, journal.entries
    if run.named and await journal.open(create=not run.must_exist):
        run.resumed = True
        for place, entry in compare(journal, run.crew, asked, noted, omissions=run.must_exist).items():
            journal.put(place, entry)
        _take_up(run)
    if run.answers:
        from crewrt.runtime.people import record_answers

        record_answers(run, run.answers)


def _take_up(run: Run) -> None:
    """Go on with the recorded scope and inputs, and count what the run has used already."""
    journal = run.journal
    run.scope, run.identity = journal.record.scope, journal.record.crew
    if run.inputs is None:
        run.inputs = revive(journal.entries["/run"]["inputs"], journal)
    by_id = {job.id: job for job in run.jobs}
    for entry in journal.entries.values():
        if entry["kind"] == "reply":
            run.replies.append(entry)
            if job := by_id.get(entry["task"]):
                job.replies.append(entry)
        elif entry["kind"] == "tool" and entry.get("ran"):
            run.tool_uses[entry["tool"]] = run.tool_uses.get(entry["tool"], 0) + 1
            if "cache_key" in entry:
                run.tool_cache[entry["cache_key"]] = entry["text"]
