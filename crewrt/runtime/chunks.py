"""Deciding what a stream's reader sees, and sending it."""

from collections.abc import Sequence

from crewrt.messages import Delta
from crewrt.outputs import StreamChunk, StreamChunkType
from crewrt.runtime.run import Job, Run, Worker
from crewrt.runtime.talk import Talk


def is_shown(talk: Talk) -> bool:
    """Whether this conversation's replies go to a reader as they come."""
    return talk.run.sink is not None and talk.brief is not None and not talk.task.hidden


async def send(run: Run, job: Job, worker: Worker, attempt: int, call_id: str, deltas: Sequence[Delta]) -> None:
    if run.sink is None or not deltas:
        return
    text, call, reset = StreamChunkType.TEXT, StreamChunkType.TOOL_CALL, StreamChunkType.RESET
    source = (run.id, job.index, job.id, job.name, worker.role, attempt, call_id)
    await run.sink(
        [
            StreamChunk(delta, text, None, *source)
            if isinstance(delta, str)
            else StreamChunk("", call if delta else reset, delta, *source)
            for delta in deltas
        ]
    )


async def show(talk: Talk, call_id: str, deltas: Sequence[Delta]) -> None:
    await send(talk.run, talk.task, talk.worker, talk.attempt, call_id, deltas)


async def retract(run: Run, job: Job, attempt: int, call_ids: Sequence[str]) -> None:
    """Tell the reader to drop a draft."""
    for call_id in call_ids:
        await send(run, job, job.worker, attempt, call_id, [None])
