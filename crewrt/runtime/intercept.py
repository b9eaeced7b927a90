"""Running the hooks at an interception point."""

from collections.abc import Iterable
from typing import Any

from crewrt.concurrency import call
from crewrt.errors import Halt, HookAborted, HookError
from crewrt.hooks import PAYLOADS, Hook, HookContext, InterceptionPoint, process_hooks
from crewrt.runtime.run import Job, Run, Worker
from crewrt.text import loose


def hooked(run: Run, point: InterceptionPoint) -> bool:
    if not (process_hooks or run.crew.hooks):
        return False
    return any(hook.point is point for hook in (*process_hooks, *run.crew.hooks))


async def intercept(
    run: Run,
    point: InterceptionPoint,
    payload: Any,
    job: Job | None = None,
    worker: Worker | None = None,
    **fields: Any,
) -> Any:
    """The payload as the hooks leave it. Whatever goes wrong in one stops the run."""
    fields[PAYLOADS[point]] = payload
    if worker:
        fields.update(agent=worker.agent, agent_role=worker.role)
    context = HookContext(point=point, run_id=run.id, crew=run.crew, task=job and job.task, **fields)
    roles = (worker.role, worker.agent.role) if worker else ()
    tools = [context.tool_name] if context.tool_name else []
    if context.tool:
        tools += [context.tool.name, context.tool.spec.name]
    hooks = [hook for hook in (*process_hooks, *run.crew.hooks) if hook.point is point]
    errors = []
    await (run.flush_if_able() if point is InterceptionPoint.EXECUTION_END else run.journal.flush())
    for hook in hooks:
        try:
            if _covers(hook.agents, roles) and _covers(hook.tools, tools):
                await _apply(hook, context)
        except Halt as error:
            errors.append(error)
            if point is not InterceptionPoint.EXECUTION_END:  # every one of those must fire
                break
    if errors:
        raise errors[0]
    return context.payload


async def _apply(hook: Hook, context: HookContext) -> None:
    name = f"The {hook.point.name} hook {getattr(hook.function, '__name__', type(hook.function).__name__)}"
    kind = type(context.payload)
    try:
        returned = await call(hook.function, context)
    except Halt:
        raise
    except Exception as error:
        raise HookError(f"{name} raised {type(error).__name__}: {error}") from error
    if hook.point is InterceptionPoint.EXECUTION_END:
        return  # too late to edit anything
    if returned is False:
        raise HookAborted(f"{name} returned False.")
    if not (returned is None or returned is True or returned is context):
        context.payload = returned
    if not isinstance(context.payload, kind):
        got = type(context.payload).__name__
        raise HookError(f"{name} made {PAYLOADS[hook.point]} a {got}. It must stay a {kind.__name__}.")


def _covers(wanted: Iterable[str] | None, names: Iterable[str] | None) -> bool:
    return wanted is None or not names or not set(map(loose, wanted)).isdisjoint(map(loose, names))
