"""A real service at default settings on a durable Redis, driven through the Redis contract alone."""

import json
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from refiner.store.positions import order
from tests.benchmarks.fashion import LABELS
from tests.support.processes import REFINER, Group, RedisServer, Serve, free_port

CHUNK = 10_000  # images in one event of a bulk load


class DefaultServe(Serve):
    def __init__(self, url, data_dir, env):
        super().__init__(url, data_dir, port=free_port())
        flags = ["--redis-url", url, "--data-dir", data_dir, "--port", self.port]
        Group.__init__(self, [*REFINER, "serve", *flags], self.log, env)


class Producer:
    def __init__(self, redis, name):
        self.redis, self.name = redis, name
        self._seen = "0-0"

    def send(self, *messages):
        """Each message is an event and its binary fields. They go in one round trip."""
        pipeline = self.redis.pipeline(transaction=False)
        for event, arrays in messages:
            fields = {name: array.astype("<f4", copy=False).tobytes() for name, array in arrays.items()}
            pipeline.xadd(f"refiner:{self.name}:events", {"json": json.dumps(event), **fields})
        return pipeline.execute()[-1].decode()

    def create(self, **settings):
        self.redis.sadd("refiner:collections", self.name)
        return self.send(({"type": "configure", **settings}, {}))

    def add(self, data, start, stop, labels=LABELS):
        for first in range(start, stop, CHUNK):
            rows = slice(first, min(first + CHUNK, stop))
            scores = {"type": "scores", "source": "model", "ids": data.ids[rows], "labels": labels}
            last = self.send(
                ({"type": "items", "ids": data.ids[rows]}, {"vectors:pixels": data.vectors[rows]}),
                (scores, {"scores": data.scores[rows]}),
            )
        return last

    def wait(self, position, mark="position"):
        while order((self.redis.hget(f"refiner:{self.name}:status", mark) or b"0-0").decode()) < order(position):
            for _, entries in self.redis.xread({f"refiner:{self.name}:updates": self._seen}, block=1000) or []:
                self._seen, fields = entries[-1]
                if order(fields[mark.encode()].decode()) >= order(position):
                    return


@contextmanager
def service(**env):
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder) / "redis") as server:  # noqa: SIM117
        with DefaultServe(server.url, Path(folder) / "data", env) as serve:
            quiet(serve)
            yield server.redis, serve


def processes(serve):
    return psutil.Process(serve.process.pid).children(recursive=True)


def quiet(serve):
    """Wait until start-up or upkeep no longer uses the cores."""

    def used():
        return sum(sum(process.cpu_times()[:2]) for process in processes(serve))

    before = -1
    while (now := used()) - before > 0.02:
        before = now
        time.sleep(0.5)


def peak_memory(process):
    """In bytes, since the process began (Linux)."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started
