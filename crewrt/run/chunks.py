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
    source = (run.id, index, task_id or "", name or "", origin.agent_role or "", attempt, call_id)
    child_id = child_id or run.child_id
    chunks = []
    for delta in deltas:
        if isinstance(delta, str):
            chunks.append(StreamChunk(delta, StreamChunkType.TEXT, None, *source, child_id))
        elif delta is None:
            chunks.append(StreamChunk("", StreamChunkType.RESET, None, *source, child_id))
        else:
            chunks.append(StreamChunk("", StreamChunkType.TOOL_CALL, delta, *source, child_id))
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
