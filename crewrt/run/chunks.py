"""Sending chunks to a run's stream, and to those of the runs above it."""

from collections.abc import Sequence

from crewrt.messages import Delta, Reply, ToolCallChunk
from crewrt.outputs import StreamChunk, StreamChunkType
from crewrt.run.run import Origin, Run, Sink


def sinks_of(run: Run) -> list[Sink]:
    """Where the run's chunks go. A child's stop at a step whose own text is being held back."""
    sinks = [run.sink] if run.sink else []
    if run.caller and run.caller.streams and not run.isolated:
        sinks += sinks_of(run.caller.run)
    return sinks


async def send(
    run: Run, origin: Origin, attempt: int, call_id: str, deltas: Sequence[Delta], child_id: str | None = None
) -> None:
    if not deltas or not (sinks := sinks_of(run)):
        return
    task = (-1, "", "") if origin.task_index is None else (origin.task_index, origin.task_id, origin.task_name)
    index, task_id, name = task
    role, child_id, text = origin.agent_role or "", child_id or run.child_id, StreamChunkType.TEXT
    run_id, task_id, name = run.id, task_id or "", name or ""
    chunks = []
    for delta in deltas:  # thousands for each reply, so the arguments are spelt out
        if isinstance(delta, str):
            chunk = StreamChunk(delta, text, None, run_id, index, task_id, name, role, attempt, call_id, child_id)
        else:
            kind = StreamChunkType.RESET if delta is None else StreamChunkType.TOOL_CALL
            chunk = StreamChunk("", kind, delta, run_id, index, task_id, name, role, attempt, call_id, child_id)
        chunks.append(chunk)
    for sink in sinks:
        await sink(chunks)


async def retract(run: Run, origin: Origin, attempt: int, call_ids: Sequence[str]) -> None:
    """Tell the reader to drop a draft."""
    for call_id in call_ids:
        await send(run, origin, attempt, call_id, [None])


def deltas_of(reply: Reply) -> list[Delta]:
    """A whole reply, for a reader who did not see it arrive."""
    deltas: list[Delta] = [reply.text] if reply.text else []
    deltas += [ToolCallChunk(index, call.id, call.name, call.raw) for index, call in enumerate(reply.tool_calls)]
    return deltas
