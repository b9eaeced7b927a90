"""Everything that happens before the first task, and so before any model call but the planner's."""

import time
from collections.abc import Mapping

from crewrt.concurrency import in_thread
from crewrt.definitions.fields import ToolSetting
from crewrt.definitions.placeholders import PLACEHOLDER, fill_all
from crewrt.definitions.task import Task, Unset
from crewrt.documents.files import File
from crewrt.errors import DefinitionError
from crewrt.events import CrewKickoffStartedEvent
from crewrt.isolation import current_isolation, screened
from crewrt.journal import places
from crewrt.journal.entries import Prepared, TaskList
from crewrt.llm import BaseLLM, resolve_llm
from crewrt.log import logger
from crewrt.run.budget import check_prices
from crewrt.run.hooks import has_filters
from crewrt.run.listening import emit
from crewrt.run.run import Origin
from crewrt.run.user_code import call_at
from crewrt.runtime.agent import history
from crewrt.runtime.crew.arguments import Arguments, Inputs, input_hook_points, pass_input_hooks
from crewrt.runtime.crew.edits import check_edits
from crewrt.runtime.crew.inputs import PlainInputs, shown
from crewrt.runtime.crew.staffing import assign_agents
from crewrt.runtime.crew.task_inputs import take_task_inputs
from crewrt.runtime.crew.task_knowledge import note_knowledge
from crewrt.runtime.state import AgentState, CrewState, TaskState
from crewrt.text import as_text


async def prepare(crew: CrewState, arguments: Arguments) -> None:
    run, definition, journal = crew.run, crew.definition, crew.run.journal
    inputs = arguments.inputs if arguments.check_only else await _edit_inputs(crew, arguments.inputs)
    resumed = places.PREPARED in journal.tree
    prepared = journal.tree[places.PREPARED] if resumed else await _settle_inputs(crew, arguments, inputs)
    crew.texts = history.input_texts(journal.tree[places.RUN], prepared)
    crew.files, crew.started = prepared.files, prepared.at
    assign_agents(crew)
    await _fill_tasks(crew)
    await note_knowledge(crew)
    if run.resumed or arguments.replay_from is not None:
        await check_edits(crew)
    if arguments.check_only:
        return
    if crew.texts is None and not (resumed or definition._making.is_alone):  # a lone agent takes no inputs
        _warn_of_placeholders(crew)
    agents, ids = crew.agents, [task.id for task in crew.tasks]
    if not run.finished:
        await _check_resources(crew, arguments, agents)
        # Only now is the run bound to its inputs: one that failed over them can be started again with better ones.
        if not resumed:
            journal.put(places.PREPARED, prepared)
        journal.put(places.TASKS, TaskList(ids=ids))
    run.begun = True
    if definition.verbose or definition.output_log_file or any(agent.definition.verbose for agent in agents):
        from crewrt.runtime.crew.progress import attach_progress

        await attach_progress(run, definition.output_log_file)
    await emit(run, CrewKickoffStartedEvent, crew_name=run.name, inputs=inputs, task_ids=ids, resumed=resumed)
    if run.conversation_id:
        from crewrt.runtime.crew.turns import recall_for_crew

        await recall_for_crew(crew)
    if definition.planning and not run.finished:
        from crewrt.runtime.task.planning import plan_crew

        await plan_crew(crew)


async def _edit_inputs(crew: CrewState, given: Inputs) -> Inputs:
    """The inputs after the callbacks and hooks."""
    callbacks = () if crew.run.finished else crew.definition.before_kickoff_callbacks
    if not (callbacks or input_hook_points(crew.run)):
        return given
    inputs = dict(given or {})
    for number, callback in enumerate(map(screened, callbacks)):
        returned = await call_at(crew.run, places.kickoff_callback("before", number), Origin(), callback, inputs)
        if not isinstance(returned, Mapping | None):
            raise DefinitionError(
                f"A before_kickoff callback returned {type(returned).__name__}. "
                "Return the inputs, or None to keep them."
            )
        if returned is not None:
            inputs = dict(returned)
    inputs, crew.redacted_inputs = await pass_input_hooks(crew.run, inputs)
    return None if given is None and not inputs else inputs


async def _settle_inputs(crew: CrewState, arguments: Arguments, inputs: Inputs) -> Prepared:
    """The entry that fixes how inputs are written in prompts, however the run is resumed."""
    journal = crew.run.journal
    given, references = journal.tree[places.RUN], arguments.references
    if references is None or inputs is not arguments.inputs:
        references = await PlainInputs(inputs).record_files(journal)
    files = [*references, *(given.files or {}).values()]
    if inputs is None and not arguments.kept_texts:
        return Prepared(texts=None, files=files, at=time.time())
    texts = {name: name for name in given.files or ()}
    for key, value in (inputs or {}).items():
        name = as_text(key)
        texts[name] = name if isinstance(value, File) else as_text(shown(value))  # a file goes by its input's name
    texts.update(arguments.kept_texts or {})
    short: dict[str, str | None] = dict(texts)
    for name, value in (given.inputs or {}).items():
        if str(value) == texts.get(name):
            short[name] = None
    return Prepared(texts=short, files=files, at=time.time())


async def _fill_tasks(crew: CrewState) -> None:
    earlier: dict[Task, TaskState] = {}
    for task in crew.tasks:
        definition = task.definition
        task.description, task.expected_output = _filled(definition, crew.texts)
        task.origin.task_name = definition.name or task.description
        if definition.context is not Unset.UNSET or definition.input_files:
            await take_task_inputs(crew, task, earlier)
        earlier[definition] = task


def _filled(task: Task, texts: Mapping[str, str] | None) -> list[str]:
    return fill_all((task.description, task.expected_output), texts, lambda: f"Task {task.label}")


def _warn_of_placeholders(crew: CrewState) -> None:
    """Without inputs, braces may be plain text, so this is no error."""
    texts = [text for agent in crew.agents for text in (agent.role, agent.goal, agent.backstory)]
    for task in crew.tasks:
        texts += [task.description, task.expected_output, str(task.definition.output_file)]
    if names := list(dict.fromkeys(PLACEHOLDER.findall("\n".join(texts)))):
        listed = ", ".join(f"{{{name}}}" for name in names)
        logger().warning(
            f'No inputs were given, so {listed} stays as it is written. Pass inputs={{"{names[0]}": ...}}.'
        )


async def _check_resources(crew: CrewState, arguments: Arguments, agents: list[AgentState]) -> None:
    """Fail now over anything that would otherwise fail after money had been spent."""
    if has_filters(crew.run):
        from crewrt.runtime.agent.hook_filters import check_filters

        check_filters(crew)
    if isolation := current_isolation():
        isolation.tools(_tools(crew))
    models = _models(crew, agents)
    for llm in models:
        llm.check()
    if crew.run.meters:
        await check_prices(crew.run.meters, models)
    writers = [task for task in crew.tasks if task.definition.output_file]
    if writers and (isolation is None or isolation.writes_files):
        await _place_output_files(crew, arguments, writers)
    members = [agent.definition for agent in agents]
    crew_remembers = crew.definition.memory or crew.definition.knowledge_sources
    if crew_remembers or any(member.memory or member.knowledge_sources for member in members):
        from crewrt.runtime.memory import open_memory

        crew.memory = await open_memory(crew.run, crew.definition, members)


def _tools(crew: CrewState) -> list[ToolSetting]:
    own = [tool for task in crew.tasks for tool in task.tools]
    return own + [tool for task in crew.tasks for coworker in task.coworkers for tool in coworker.definition.tools]


def _models(crew: CrewState, agents: list[AgentState]) -> list[BaseLLM]:
    """The agents', the planner's and the judges', once each."""
    named = [check.llm for task in crew.tasks for check in task.guardrails if not callable(check)]
    if crew.definition.planning:
        named.append(crew.definition.planning_llm)
    models = [agent.llm for agent in agents] + [resolve_llm(llm) for llm in named if llm]
    return list({id(llm): llm for llm in models}.values())


async def _place_output_files(crew: CrewState, arguments: Arguments, tasks: list[TaskState]) -> None:
    from crewrt.runtime.task.output_file import OutputFiles, reserve, resolve

    files = crew.run.state_of(OutputFiles)
    paths = await in_thread(lambda: [files.note(resolve(task.definition, crew.texts)) for task in tasks])
    for task, path in zip(tasks, paths, strict=True):
        task.output_file = path
        if arguments.batch_row:
            row, taken = arguments.batch_row
            reserve(taken, path, row)
