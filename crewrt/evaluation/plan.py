"""Everything that comes before an evaluation's first run, so that a mistake costs nothing."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from crewrt.concurrency import in_thread
from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.options import Budget
from crewrt.definitions.runnable import Runnable
from crewrt.documents.files import File
from crewrt.errors import DefinitionError, InputError
from crewrt.evaluation.cases import Case, Checks, Source, as_limit, read_cases, tool_names
from crewrt.evaluation.checks import FunctionCheck
from crewrt.evaluation.code import Ownership
from crewrt.evaluation.options import EvaluationOptions
from crewrt.evaluation.own_code import own_code_in
from crewrt.evaluation.safety import Screen
from crewrt.evaluation.versions import Fingerprint, surroundings
from crewrt.flow.classes.base import Flow
from crewrt.flow.classes.runnable import ClassFlow
from crewrt.flow.functions import FunctionFlow
from crewrt.flow.step_call import Step
from crewrt.flow.target import as_flow_target
from crewrt.hooks import process_hooks
from crewrt.journal.places import digest
from crewrt.llm import BaseLLM, resolve_llm
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.store import Store, open_store
from crewrt.tools import BaseTool
from crewrt.validation import as_list


@dataclass(slots=True)
class Plan:
    target: Runnable
    options: EvaluationOptions
    store: Store
    cases: list[Case]
    functions: list[FunctionCheck]
    screen: Screen
    fingerprint: Fingerprint
    """Of the target, with its stand-ins and deps."""
    notes: list[str]
    models: list[tuple[BaseLLM | None, Fingerprint]] = field(default_factory=list)
    judge: tuple[BaseLLM, Fingerprint] | None = None
    scores_tasks: bool = False
    served: list[BaseTool] = field(default_factory=list)
    """The tools of its MCP servers."""

    def key_for(self, model: BaseLLM | None, fingerprint: Fingerprint) -> str:
        """A digest of all that a run is known to depend on, but for its inputs and the files that it reads."""
        target = [self.target.identity, self.fingerprint.digest, [tool.spec for tool in self.served]]
        settings = [self.options.get("memory_scope"), self.screen.writes_files]
        return digest(target, fingerprint.digest, settings, surroundings(has_model=model is not None))

    def attached_files(self) -> Iterator[str]:
        for case in self.cases:
            if not all(type(value) is str for value in case.inputs.values()):
                files: list[File] = [file for _, file in PlainInputs(case.inputs).files]
                yield from (os.path.abspath(file.source) for file in files if not isinstance(file.source, bytes))

    def settle(self) -> None:
        """Once the runs are over. This blocks."""
        self.fingerprint.settle()
        for _, fingerprint in (*self.models, *filter(None, [self.judge])):
            fingerprint.settle()


async def make_plan(given: object, source: Source | None, options: EvaluationOptions) -> Plan:
    """With no `source`, there is one case, whose tasks the judge scores."""
    plan = await in_thread(_draft, given, source, options)
    reach = plan.fingerprint.reach
    plan.served = await _served_tools(reach.all_of(AgentDefinition))
    stand_ins = {id(given) for given in (options.get("stand_ins") or {}).values()}
    tools = [tool for tool in (*reach.all_of(BaseTool), *plan.served) if id(tool) not in stand_ins]
    named = dict.fromkeys(name for case in plan.cases for name in (*case.checks.must_call, *case.checks.must_not_call))
    await in_thread(plan.screen.check, tools, reach.all_of(Step), own_code_in(reach), named)
    await in_thread(_choose_judge, plan)
    await in_thread(_check_models, plan)
    return plan


def _draft(given: object, source: Source | None, options: EvaluationOptions) -> Plan:
    target = _as_runnable(given)
    _check_values(options)
    functions = [FunctionCheck(function) for function in as_list(options.get("checks"))]
    shared, notes = options.get("inputs") or {}, list[str]()
    if source is None:
        cases = [Case(target.identity, 1, dict(shared), {}, Checks(), digest(PlainInputs(shared).data))]
    else:
        encoding, common = options.get("encoding"), _common_checks(options)
        cases = read_cases(
            target, source, shared, common, notes.append, encoding=encoding, has_functions=bool(functions)
        )
    ownership = Ownership(_module_of(target))
    allow, stand_ins = options.get("allow") or False, options.get("stand_ins") or {}
    stand_ins = {name: result for key, result in stand_ins.items() for name in tool_names([key])}
    screen = Screen(allow if isinstance(allow, bool) else tool_names(allow), stand_ins, ownership)
    setting = options.get("model")
    models: list[BaseLLM | None] = [
        resolve_llm(m) for m in (setting if isinstance(setting, list | tuple) else [setting]) if m is not None
    ]
    root = (target, dict(sorted(stand_ins.items())), options.get("deps"), process_hooks)
    fingerprint = Fingerprint(root, ownership, skip_models=bool(models))
    store = open_store(options.get("store") or target.store_setting())
    plan = Plan(target, options, store, cases, functions, screen, fingerprint, notes, scores_tasks=source is None)
    plan.models = [(model, Fingerprint(model, ownership)) for model in models or [None]]
    return plan


def _as_runnable(given: object) -> Runnable:
    if isinstance(given, CrewDefinition):
        return given
    if isinstance(given, type) and issubclass(given, Flow):
        given = given()
    if flow := as_flow_target(given):
        return flow
    raise InputError(f"Only a Crew, a @flow function or a Flow can be evaluated, not a {type(given).__name__}.")


def _module_of(target: Runnable) -> str:
    if isinstance(target, FunctionFlow):
        return str(getattr(target.function, "__module__", ""))
    if isinstance(target, ClassFlow):
        return type(target.flow).__module__
    assert isinstance(target, CrewDefinition)
    return target.site.module


def _check_values(options: EvaluationOptions) -> None:
    for name in ("repeat", "max_concurrency"):
        number = options.get(name, 1)
        if not isinstance(number, int) or number < 1:
            raise InputError(f"{name} must be a whole number, 1 or more, not {number!r}.")
    if not isinstance(options.get("budget"), Budget | None):
        raise InputError("An evaluation's budget is a Budget, such as Budget(usd=5).")


def _common_checks(options: EvaluationOptions) -> Checks:
    checks = Checks(criteria=[str(text).strip() for text in as_list(options.get("criteria"))])
    if not all(checks.criteria):
        raise InputError("A criterion is empty. Say what the judge must find true of the answer.")
    checks.must_call = tool_names(options.get("must_call"))
    checks.must_not_call = tool_names(options.get("must_not_call"))
    for name in ("max_cost", "max_seconds"):
        if (limit := options.get(name)) is not None:
            setattr(checks, name, as_limit(limit, name))
    return checks


async def _served_tools(agents: Sequence[AgentDefinition]) -> list[BaseTool]:
    """A server's tools are known only once it has been asked."""
    tools: list[BaseTool] = []
    asked: list[Any] = []
    for agent in agents:
        if agent.mcps and agent.mcps not in asked:
            from crewrt.tools.mcp import connect

            asked.append(agent.mcps)
            async with connect(agent.mcps) as served:
                tools += served
    return tools


def _own_models(plan: Plan) -> list[Any]:
    """As the crews and agents that can be found name them. None is the environment's."""
    reach = Fingerprint(plan.target, plan.fingerprint.reach.ownership).reach
    crews = reach.all_of(CrewDefinition)
    settings = [crew.llm if agent.llm is None else agent.llm for crew in crews for agent in crew.members]
    return settings or [agent.llm for agent in reach.all_of(AgentDefinition)] or reach.all_of(BaseLLM)


def _choose_judge(plan: Plan) -> None:
    """It does not follow `model`, so that the models that are compared meet one judge."""
    if not (plan.scores_tasks or any(case.checks.criteria for case in plan.cases)):
        return
    try:
        llm = resolve_llm(plan.options.get("judge") or next(iter(_own_models(plan)), None))
        llm.check()
    except DefinitionError as error:
        raise DefinitionError(f"The judge cannot be called. Name its model with --judge, or judge=. {error}") from None
    plan.judge = llm, Fingerprint(llm, plan.fingerprint.reach.ownership)


def _check_models(plan: Plan) -> None:
    models = [model for model, _ in plan.models if model]
    for model in models[1:]:  # the first one's runs would say so themselves, and need no key if they are recorded
        model.check()
    if any(case.checks.max_cost is not None for case in plan.cases):
        if not models and isinstance(plan.target, CrewDefinition):
            models = [resolve_llm(plan.target.llm if a.llm is None else a.llm) for a in plan.target.members]
        for model in models:
            if not model.priced():
                raise InputError(f"The price of {model.model} is not known, so max_cost cannot be checked. Remove it.")
