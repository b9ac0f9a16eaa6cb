"""Real Redis servers and real `refiner` processes, started and ended by the tests."""

import contextlib
import functools
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import redis

from refiner import Client
from refiner.errors import Unavailable
from refiner.settings import Settings
from refiner.store.connection import connect

REFINER = [sys.executable, "-m", "refiner"]


def until(holds, seconds=60, what=None):
    """Wait for a condition, and give its value. It counts as false while Redis or a port is not there."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError, redis.ConnectionError, redis.TimeoutError, Unavailable):
            if value := holds():
                return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what or 'the condition'}: not within {seconds} s")
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**more):
    """The developer's own settings must not lead a test to their Redis."""
    return {name: value for name, value in os.environ.items() if not name.startswith("REFINER_")} | more


def refiner(*arguments, env=None):
    """Run a command to its end."""
    command = [*REFINER, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment(**env or {}), timeout=120)


class Group:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = list(map(str, command)), Path(log), environment(**env or {})
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.process = None
        self._groups = []

    def launch(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env, start_new_session=True
            )
        self._groups.append(self.process.pid)
        return self

    def start(self):
        self.launch()
        until(self._started, 240, f"{self.log} starts")  # a first run compiles the kernels
        return self

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        """Also ends what an earlier launch left behind."""
        while self._groups:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._groups.pop(), signal.SIGKILL)
        if self.process:
            self.process.wait()

    def ready(self):
        raise NotImplementedError

    def _started(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.ready()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()


class RedisServer(Group):
    """Durable and on loopback, unless `options` say otherwise."""

    def __init__(self, folder, *options, url=None, program=("redis-server",)):
        self.folder, self.port = Path(folder), free_port()
        self.url = (url or "redis://127.0.0.1:{port}").format(port=self.port)
        options = [str(option).format(port=self.port) for option in options]
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        command = [*program, "--bind", "127.0.0.1", "--port", self.port, "--dir", folder, *durable, *options]
        super().__init__(command, self.folder / "redis.log")
        self.redis = connect(self.url)

    def ready(self):
        return self.redis.ping()


class Workers(Group):
    """`refiner worker`. Keyword arguments become its flags, and `program` stands in for `refiner`."""

    subcommand = "worker"

    def __init__(self, url, data_dir, *, workers=1, env=None, program=REFINER, log=None, **flags):
        self.data_dir, self._workers = Path(data_dir), workers
        flags = {"redis_url": url, "data_dir": data_dir, "workers": workers, "embedders": 0, **flags}
        arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value is not None]
        log = log or self.data_dir.with_name(f"{self.data_dir.name}.log")
        super().__init__([*program, self.subcommand, *arguments], log, env)
        self._url = url

    @property
    def url(self):
        return self._url or Settings(data_dir=str(self.data_dir)).url

    @functools.cached_property
    def client(self):
        return Client(self.url)

    def ready(self):
        return len(self.workers()) >= self._workers

    def lines(self, event=None):
        """The log's lines, or those of one kind."""
        texts = self.log.read_text().splitlines(keepends=True)
        lines = [json.loads(text) for text in texts if text.startswith("{") and text.endswith("}\n")]
        return [line for line in lines if event in (None, line["event"])]

    def children(self, role):
        pids = {line["pid"] for line in self.lines("child started") if line["role"] == role}
        with contextlib.suppress(psutil.NoSuchProcess):
            return [child for child in psutil.Process(self.process.pid).children() if child.pid in pids]
        return []

    def workers(self):
        """The process of each of this supervisor's live workers, by worker id."""
        processes = {child.pid: child for child in self.children("worker")}
        pids = {worker: int(worker.split("-")[-2]) for worker in self.client.workers()} if processes else {}
        return {worker: processes[pid] for worker, pid in pids.items() if pid in processes}

    def owner_of(self, collection):
        return until(lambda: self.workers().get(collection.status().owner), what="an owner")


class Serve(Workers):
    """`refiner serve`, on its private Redis if `url` is None."""

    subcommand = "serve"

    def __init__(self, url, data_dir, **options):
        self.port = options.setdefault("port", free_port())
        self.http = f"http://127.0.0.1:{self.port}"
        super().__init__(url, data_dir, **options)

    def ready(self):
        if not super().ready():
            return False
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True
