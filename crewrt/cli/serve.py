"""`crewrt serve`: an HTTP API and a page for crews, flows and agents, or for a store alone."""

import asyncio
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from ipaddress import ip_address
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from crewrt.cli.options import Model, StoreAt, find_store
from crewrt.cli.remote import Queue, deps_function
from crewrt.cli.streams import say
from crewrt.cli.target import inside_project
from crewrt.cli.visited import find_stores
from crewrt.errors import InputError
from crewrt.project.loading import load_agent

if TYPE_CHECKING:  # imported inside the command, so that its --help needs no extra
    from crewrt.serve.services import Service


def serve(
    *targets: Annotated[
        str, Parameter(help="What `run` takes, or file.py:name for an agent. With none, it only reads the store.")
    ],
    port: Annotated[int, Parameter(help="The port to listen on, or 0 for any that is free.")] = 8000,
    host: Annotated[str, Parameter(help="The address to listen on.")] = "127.0.0.1",
    temporal: Annotated[bool, Parameter(help="Hand the runs to Temporal's workers, and work on none here.")] = False,
    concurrency: Annotated[int | None, Parameter(help="How many of each target's runs go at once: 100.")] = None,
    max_queued: Annotated[int | None, Parameter(help="How many of each target's runs may wait: 10,000.")] = None,
    grace: Annotated[float | None, Parameter(help="Seconds that calls in flight get on stopping: 5.")] = None,
    retries: Annotated[int | None, Parameter(help="How many times a run is tried again after an outage: 0.")] = None,
    deps: Annotated[
        str | None, Parameter(metavar="MODULE:NAME", help="A function of the run that makes its deps.")
    ] = None,
    max_body: Annotated[float, Parameter(metavar="MIB", help="The most that a request may send, in MiB.")] = 32,
    queue: Queue = None,
    model: Model = None,
    store: StoreAt = None,
) -> None:
    from crewrt.serve import Server, listening
    from crewrt.serve.server import TOKEN

    settings: dict[str, Any] = {"concurrency": concurrency, "max_queued": max_queued, "grace": grace}
    settings |= {"retries": retries, "deps": deps, "model": model}
    settings = {name: value for name, value in settings.items() if value is not None}
    _check(targets, list(settings), temporal, queue)
    if not 0 < max_body <= 1024:
        raise InputError(f"--max-body is in MiB, above 0 and up to 1024, not {max_body}.")
    with listening.listen(host, port) as listener, ExitStack() as stack:
        make = partial(_remote, queue) if temporal else partial(_runner, settings)
        services = [_load(target, model, store, make, stack if len(targets) == 1 else None) for target in targets]
        stores = [service.queue.store for service in services] or find_stores(store)
        given = os.environ.get(TOKEN, "").strip()  # only now, since a project's .env may have it
        token = given or secrets.token_urlsafe(32)
        server = Server(*services, *stores, token=token, max_body=max(1, int(max_body * 2**20)))
        announce = partial(_announce, services, {each.location for each in stores}, listener, None if given else token)
        with suppress(KeyboardInterrupt):  # Ctrl-C and SIGTERM are how a server is meant to end
            asyncio.run(listening.run(server, listener, announce))
    say("Stopped." + " Unfinished runs go on when it is started again." * bool(targets and not temporal))


def _check(targets: tuple[str, ...], settings: list[str], temporal: bool, queue: str | None) -> None:
    if not targets and (settings or temporal):
        option = settings[0].replace("_", "-") if settings else "temporal"
        raise InputError(f"--{option} needs a target. For the project in this folder: crewrt serve .")
    if temporal and settings:
        raise InputError(
            f"With --temporal, the workers do the runs, so --{settings[0].replace('_', '-')} has no effect."
        )
    if queue is not None and not (temporal and len(targets) == 1):
        raise InputError("--queue goes with --temporal and one target.")


def _runner(settings: dict[str, Any], target: Any, store: Any) -> Any:
    from crewrt.runner import Runner

    options = {name: value for name, value in settings.items() if name != "model"}
    if "deps" in options:
        options["deps"] = deps_function(options["deps"])
    return Runner(target, store=store, **options)


def _remote(queue: str | None, target: Any, store: Any) -> Any:
    from crewrt.temporal import Remote

    return Remote(target, store=store, queue=queue)


def _load(
    target: str, model: str | None, store: str | None, make: Callable[[Any, Any], Any], stay: ExitStack | None
) -> "Service":
    """A process has one working folder, so only a lone target can `stay` in its project's."""
    from crewrt.serve.services import Service

    if model:
        os.environ["MODEL"] = model  # before the project is imported, which may read it
    name, here = target.rpartition(":")[2], os.getcwd()
    if agent := load_agent(target):
        agent.llm = model or agent.llm
        return Service(make(agent, find_store(store)), title=name)
    with ExitStack() as own:
        loaded = (stay or own).enter_context(inside_project(target, model, store))
        if stay is None and os.getcwd() != here:
            say(f"Note: with several targets, the relative paths in {target} start from this folder, not its own.")
        title = os.path.basename(os.path.abspath(name)) if os.getcwd() == here else os.path.basename(os.getcwd())
        return Service(make(loaded.crew, loaded.crew.run_store), loaded.inputs, title)


def _announce(services: "list[Service]", stores: set[str], listener: socket.socket, token: str | None) -> None:
    """A token that was given is not shown, since a service's output goes to its logs."""
    host, port = listener.getsockname()[:2]
    address, where = ip_address(host), ", ".join(sorted(stores))
    if services:
        how = " on Temporal's workers" * services[0].is_remote
        say(f"Serving {', '.join(service.title for service in services)}{how}, with {where}.")
    else:
        say(f"Reading {where}. To start and answer runs too, name a target.")
    if "memory" in stores:
        say("Note: the store is 'memory', so the runs end with this process.")
    if not address.is_loopback:
        say("Note: other machines can connect, and the token travels unencrypted. Put a proxy with TLS in front.")
    shown = "localhost" if address.is_unspecified else host
    url = f"http://[{shown}]:{port}/" if ":" in shown else f"http://{shown}:{port}/"
    if token:
        say(f"This link signs a browser in. Programs send its token as a bearer token:\n  {url}#token={token}")
    else:
        say(f"Sign in with the token in CREWRT_TOKEN:\n  {url}")
