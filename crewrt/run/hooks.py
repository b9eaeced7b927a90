"""Running the hooks at an interception point."""

from collections.abc import Iterable
from typing import Any, TypeVar

from crewrt.concurrency import call
from crewrt.errors import Halt, HookAborted, HookError
from crewrt.hooks import PAYLOADS, Hook, HookContext, InterceptionPoint, process_hooks
from crewrt.run.run import Origin, Run
from crewrt.text import loose

T = TypeVar("T")


def hooked(run: Run, point: InterceptionPoint) -> bool:
    if not (process_hooks or run.hooks):
        return False
    return any(hook.point is point for hook in (*process_hooks, *run.hooks))


def has_filters(run: Run) -> bool:
    if not (process_hooks or run.hooks):
        return False
    return any(hook.agents or hook.tools for hook in (*process_hooks, *run.hooks))


async def intercept(run: Run, point: InterceptionPoint, payload: T, origin: Origin | None = None, **fields: Any) -> T:
    """The payload as the hooks leave it. Whatever goes wrong in one stops the run."""
    fields[PAYLOADS[point]] = payload
    if origin:
        fields.update(task=origin.task, agent=origin.agent, agent_role=origin.agent_role)
    context = HookContext(point=point, run_id=run.id, **{run.source.kind: run.source.event_source}, **fields)
    roles = [context.agent_role, context.agent.role] if context.agent_role else []
    tools = [context.tool_name] if context.tool_name else []
    if context.tool:
        tools += [context.tool.name, context.tool.spec.name]
    is_the_end = point is InterceptionPoint.EXECUTION_END
    await (run.flush_if_able() if is_the_end else run.flush())
    errors = []
    for hook in (*process_hooks, *run.hooks):
        try:
            if hook.point is point and _covers(hook.agents, roles) and _covers(hook.tools, tools):
                await _apply(hook, context)
        except Halt as error:
            errors.append(error)
            if not is_the_end:  # every one of those must fire
                break
    if errors:
        raise errors[0]
    edited: T = context.payload
    return edited


async def _apply(hook: Hook, context: HookContext) -> None:
    name = f"The {hook.point.name} hook {hook.name}"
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
