"""The eval command: a crew or a flow, checked against a file of cases."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from crewrt.cli.attending import silence
from crewrt.cli.exits import Exit, report
from crewrt.cli.options import AsJson, Inputs, Pairs, Quiet, StoreAt, parse_pairs
from crewrt.cli.run import budget_of
from crewrt.cli.shell import Shell
from crewrt.cli.streams import is_live, reserved_stdout, say, write_json, write_text
from crewrt.cli.target import file_of, gather_inputs, inside_project
from crewrt.concurrency import run_sync
from crewrt.errors import BudgetExceededError, InputError
from crewrt.evaluation import Evaluation, EvaluationOptions, Progress
from crewrt.evaluation.evaluating import run_evaluation
from crewrt.evaluation.summary import percent
from crewrt.figures import counted, dollars, duration
from crewrt.journal.spending import add_costs
from crewrt.project.env import load_env
from crewrt.project.importing import import_file, locate_module, member
from crewrt.project.loading import LAUNCH
from crewrt.project.mistakes import at, running_project_code

_FUNCTION = re.compile(r"(.+\.py|[^\W\d][\w.]*):([^\W\d][\w.]*)")
_REPORT_SECONDS = 5


def _many(help: str, metavar: str, *names: str) -> Parameter:
    return Parameter(name=names or None, help=help, metavar=metavar, json_list=False)


def eval(
    target: Annotated[str, Parameter(help="A YAML file, a project's folder, file.py or module:name.")] = ".",
    /,
    *,
    cases: Annotated[Path, Parameter(help="A CSV, Excel or JSON Lines file with inputs and checks in each row.")],
    repeat: Annotated[int, Parameter(help="How often each case is run.")] = 1,
    models: Annotated[
        list[str] | None, _many("A model in place of the target's own. Give two to compare.", "MODEL", "--model", "-m")
    ] = None,
    baseline: Annotated[
        str | None, Parameter(help="An evaluation to compare with: its id, a file that --json wrote, or 'last'.")
    ] = None,
    min_pass: Annotated[str | None, Parameter(help="Exit with 1 below this pass rate, such as 0.9.")] = None,
    html: Annotated[Path | None, Parameter(help="Write a page in which each case leads to its runs.")] = None,
    check: Annotated[list[str] | None, _many("A function that checks each output.", "FILE.py:NAME")] = None,
    criteria: Annotated[list[str] | None, _many("What a judge must find true of each answer.", "TEXT")] = None,
    judge: Annotated[str | None, Parameter(help="The judge's model. The default is the target's own.")] = None,
    must_call: Annotated[list[str] | None, _many("A tool that each run must call.", "TOOL")] = None,
    must_not_call: Annotated[list[str] | None, _many("A tool that no run may call.", "TOOL")] = None,
    max_cost: Annotated[float | None, Parameter(help="US dollars above which a run counts as a failure.")] = None,
    max_seconds: Annotated[float | None, Parameter(help="Seconds above which a run counts as a failure.")] = None,
    allow: Annotated[list[str] | None, _many("A tool, step or callback to call, though it acts.", "TOOL")] = None,
    allow_all: Annotated[bool, Parameter(help="Call every tool, step and callback for real.")] = False,
    stand_in: Annotated[
        Pairs, Parameter(metavar="TOOL=RESULT", help="A result, or FILE.py:NAME, in place of a tool or step.")
    ] = None,
    inputs: Inputs = None,
    encoding: Annotated[str | None, Parameter(help="That of --cases, if it is not UTF-8 and has no BOM.")] = None,
    concurrency: Annotated[int, Parameter(help="How many runs are at work at once.")] = 8,
    fresh: Annotated[bool, Parameter(help="Make every run again, though nothing has changed.")] = False,
    budget_tokens: Annotated[int | None, Parameter(help="The most tokens that this command may use.")] = None,
    budget_requests: Annotated[int | None, Parameter(help="The most model calls that it may make.")] = None,
    budget_usd: Annotated[float | None, Parameter(help="The most US dollars that it may spend.")] = None,
    store: StoreAt = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> Exit:
    least, shell, here = _as_rate(min_pass), Shell(store), Path.cwd()
    _check_options(repeat, concurrency, models, html, cases)
    options: EvaluationOptions = {"repeat": repeat, "max_concurrency": concurrency, "fresh": fresh, "model": models}
    options["budget"] = budget_of(tokens=budget_tokens, requests=budget_requests, usd=budget_usd)
    options |= {"criteria": criteria or [], "judge": judge, "max_cost": max_cost, "max_seconds": max_seconds}
    options |= {"must_call": must_call or [], "must_not_call": must_not_call or [], "encoding": encoding}
    options["allow"] = [*(allow or ()), *["*"] * allow_all]
    options["baseline"] = here / baseline if baseline and os.path.exists(baseline) else baseline
    typed, stand_ins = parse_pairs(inputs), parse_pairs(stand_in, "--stand-in")
    if models:
        _offer_model(target, models[0])
    with reserved_stdout() as stdout, inside_project(target, None, store) as loaded:
        silence(loaded.crew)
        del loaded.crew.metadata[LAUNCH]  # or `crewrt resume` would go on with a case's run, with the real tools
        options["inputs"] = gather_inputs(loaded, typed, {}, whole=False)
        options["checks"] = [_load_function(name, here) for name in check or ()]
        options["stand_ins"] = {name: _as_stand_in(text, here) for name, text in stand_ins.items()}
        tally = _Tally(quiet)
        options["on_progress"] = tally.note
        source = cases if Path.cwd() == here else here / cases
        try:
            with tally.shown():
                evaluation = run_sync(partial(run_evaluation, loaded.crew, source, options, owns_process=True))
        except (KeyboardInterrupt, BudgetExceededError) as error:
            code = report(error)
            if loaded.crew.run_store.location != "memory":
                say(f"Finished runs are kept. To go on:\n  {shell.again(without='--fresh')}")
            return code
        except SystemExit as error:  # with 0, it would pass for a rate that meets --min-pass
            say(f"A run or a check called sys.exit({error.code!r}), so there is no pass rate. Raise an error instead.")
            return Exit.FAILED
        if as_json:
            write_json(evaluation.to_dict(), stdout)
        else:
            write_text(str(evaluation), stdout)
        if html:
            _save_page(evaluation, here, html, quiet)
    return _judge_rate(evaluation, least)


def _as_rate(typed: str | None) -> float:
    if typed is None:
        return 0
    try:
        rate = float(typed[:-1]) / 100 if typed.endswith("%") else float(typed)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise InputError(f"--min-pass is a rate from 0 to 1, such as 0.9 or 90%, not {typed!r}.")
    return rate


def _check_options(repeat: int, concurrency: int, models: list[str] | None, html: Path | None, cases: Path) -> None:
    for name, number in (("--repeat", repeat), ("--concurrency", concurrency)):
        if number < 1:
            raise InputError(f"{name} must be 1 or more, not {number}.")
    if not all(map(str.strip, models or ())):
        raise InputError("--model is empty. Name a model as provider/name, or leave the option out.")
    if models and len(set(models)) < len(models):
        raise InputError("--model names one model twice. To see how much its answers vary, use --repeat.")
    if html and (html.is_dir() or html.resolve() == cases.resolve()):
        raise InputError(f"--html needs a file of its own, such as report.html, not {html}.")


def _offer_model(target: str, model: str) -> None:
    """For a project that reads MODEL as it is loaded. Its own value stays, since the judge may go by that."""
    path = Path(file_of(target)).expanduser().absolute()
    load_env(path if path.is_dir() else path.parent)
    os.environ.setdefault("MODEL", model)


def _load_function(typed: str, here: Path) -> Any:
    found = _FUNCTION.fullmatch(typed)
    if not found:
        raise InputError(f"--check takes FILE.py:NAME or module:name, not {typed!r}. For a judge's, use --criteria.")
    place, name = found.groups()
    if place.endswith(".py"):
        file = here / os.path.expanduser(place)
        if not file.is_file():
            raise InputError(f"There is no file {place}, which {typed!r} names.")
    else:
        file = locate_module(place, [here, Path.cwd(), Path.cwd() / "src"])
    with running_project_code(file):
        module = import_file(Path(os.path.abspath(file)))
        with at(file):
            return member(module, name)


def _as_stand_in(text: str, here: Path) -> Any:
    """A result may hold a colon too, so only a Python file is taken for a function's place."""
    found = _FUNCTION.fullmatch(text)
    return _load_function(text, here) if found and found[1].endswith(".py") else text


def _save_page(evaluation: Evaluation, here: Path, html: Path, quiet: bool) -> None:
    try:
        evaluation.save_html(here / html)
    except OSError as error:
        raise InputError(f"{html} cannot be written: {error.strerror}.") from None
    if not quiet:
        say(f"The page is {html}.")


def _judge_rate(evaluation: Evaluation, least: float) -> Exit:
    below = [each for each in (*evaluation.others, evaluation) if each.pass_rate < least - 1e-12]
    for each in below:
        rate = f"{each.passed:,} of {each.total:,} ({percent(each.pass_rate)})"
        say(f"{each.model or each.target} passed {rate}, which is below --min-pass {least:g}.")
    return Exit.FAILED if below else Exit.OK


class _Tally:
    def __init__(self, quiet: bool) -> None:
        self.is_live, self.is_logged = is_live() and not quiet, not (is_live() or quiet)
        self.done = self.total = self.failed = self.made = self.tokens = 0
        self.cost: float | None = 0.0
        self._began = self._reported = time.monotonic()

    async def note(self, progress: Progress) -> None:
        self.done, self.total, run = progress
        self.failed += not run.passed
        if not run.reused:
            self.made += 1
            self.tokens += run.tokens
            self.cost = add_costs([self.cost, run.cost])
        if self.is_logged and time.monotonic() > self._reported + _REPORT_SECONDS:
            self._reported = time.monotonic()
            say(self._facts())

    def _facts(self) -> str:
        elapsed = time.monotonic() - self._began
        if not self.done:
            return f"Starting, {duration(elapsed)}"
        facts = f"{self.done:,}/{self.total:,} runs, {self.failed:,} failed"
        if self.made and self.done < self.total:
            facts += f", about {duration(elapsed / self.made * (self.total - self.done))} to go"
        return f"{facts} · {duration(elapsed)}, {counted(self.tokens, 'token')}, {dollars(self.cost)}"

    @contextmanager
    def shown(self) -> Iterator[None]:
        """A progress bar, on a terminal."""
        if not self.is_live:
            yield
            return
        from rich.console import Group
        from rich.progress_bar import ProgressBar

        from crewrt.cli.footer import Footer, plain

        with Footer(lambda _: Group(ProgressBar(self.total or 1, self.done), plain(f"\n{self._facts()}", "dim"))):
            yield
