"""Shorthand for flows that fail, pause and resume. Every run is called "r"."""

import asyncio

import pytest

from crewrt.errors import RunPaused


class Boom(Exception):
    pass


class Ran(list):
    """The names of what has run, in order."""

    def fail_once(self, name="end", error=None):
        self.append(name)
        if self.count(name) == 1:
            raise error or Boom(name)


def resumed(make, inputs=None, **options):
    """The result of a flow, or of a Flow class, that fails with Boom at its first kickoff."""
    with pytest.raises(Boom):
        _flow(make).kickoff(inputs, run_id="r")
    return _flow(make).kickoff(inputs, run_id="r", **options)


def pause(make, inputs=None, **options):
    with pytest.raises(RunPaused) as paused:
        _flow(make).kickoff(inputs, run_id="r", **options)
    return paused.value.questions


async def cancel_at(reached, kickoff):
    task = asyncio.ensure_future(kickoff)
    await reached.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


def _flow(make):
    return make() if isinstance(make, type) else make
