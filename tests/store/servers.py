"""PostgreSQL and Temporal on free loopback ports. As a program, it runs a command with both, then stops them.

python -m tests.store.servers FOLDER_OF_PROGRAMS COMMAND...
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PASSWORD = "s3cret-hunter2"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(ready, what, seconds=60):
    """Poll, for things in other processes that send no event. Gives what `ready` gave."""
    deadline = time.monotonic() + seconds
    while not (found := ready()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)
    return found


class Server:
    """A child process with a folder of its own. As root it runs as nobody, which PostgreSQL insists on."""

    stop_signal = signal.SIGINT

    def __init__(self, programs):
        self.programs, self.port, self.process = Path(programs), free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="crewrt-server-", dir="/tmp"))
        self.user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        if self.user:
            os.chown(self.folder, 65534, 65534)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def spawn(self, program, *arguments):
        with open(self.folder / "log", "ab") as log:
            environment = {"HOME": str(self.folder), "PATH": os.defpath}
            options = {"cwd": self.folder, "env": environment, "stdin": subprocess.DEVNULL, **self.user}
            return subprocess.Popen([self.programs / program, *map(str, arguments)], stdout=log, stderr=log, **options)

    def launch(self, command, probe):
        def ready():
            if self.process.poll() is not None:
                raise RuntimeError(f"{command[0]} did not start:\n{(self.folder / 'log').read_text()}")
            return self.spawn(*probe).wait() == 0

        self.process = self.spawn(*command)
        wait_until(ready, f"{command[0]} to start")

    def stop(self, how=None):
        if self.process:
            self.process.send_signal(how or self.stop_signal)
            try:
                self.process.wait(20)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()


class Postgres(Server):
    @property
    def url(self):
        return f"postgresql://crewrt:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def start(self):
        if not (self.folder / "data").exists():
            (self.folder / "password").write_text(PASSWORD)
            (self.folder / "password").chmod(0o644)
            options = ["-U", "crewrt", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
            self.spawn("initdb", "-D", "data", "--no-sync", *options).wait()
        address = ["-h", "127.0.0.1", "-p", self.port]
        self.launch(["postgres", "-D", "data", "-k", "", *address], ["pg_isready", *address])

    def crash(self):
        """Stop with no checkpoint, so that the next start has to recover."""
        self.stop(signal.SIGQUIT)


class Temporal(Server):
    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def start(self):
        command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", self.port]
        probe = ["temporal", "operator", "namespace", "describe", "--namespace", "default", "--address", self.address]
        self.launch([*command, "--log-level", "error"], probe)


@contextmanager
def _child(command, environment):
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)  # if it is still there, so that it too cleans up


def main(programs, *command):
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    with ExitStack() as stack:
        postgres, temporal = stack.enter_context(Postgres(programs)), stack.enter_context(Temporal(programs))
        found = {"POSTGRES": postgres.url, "TEMPORAL": temporal.address, "PROGRAMS": programs}
        environment = os.environ | {f"CREWRT_TEST_{name}": value for name, value in found.items()}
        return stack.enter_context(_child(command, environment)).wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
