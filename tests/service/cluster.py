"""A Redis and some worker hosts that tests may break, and the ways to break them."""

import os
import resource
import signal
from contextlib import ExitStack
from pathlib import Path

from refiner import Client
from refiner.store import leases
from refiner.store.snapshots import Shelf
from tests.support.processes import RedisServer, Workers, until


class Cluster(ExitStack):
    """Each host is one `refiner worker` with one worker process. All share a folder of snapshots."""

    def __init__(self, folder, hosts=2, sabotage="", **flags):
        super().__init__()
        self.folder, self.snapshots = Path(folder), str(Path(folder, "snapshots"))
        self.server = RedisServer(self.folder / "redis")
        self.client = Client(self.server.url, timeout=120)
        self._tripwires = self.folder / "tripwires"
        self._tripwires.mkdir()
        path = os.pathsep.join(filter(None, [str(Path(__file__).with_name("tripwires")), os.environ.get("PYTHONPATH")]))
        env = {"PYTHONPATH": path, "TRIPWIRES": str(self._tripwires), "SABOTAGE": sabotage}
        self.hosts = [
            Workers(self.server.url, self.folder / f"host{number}", snapshots=self.snapshots, env=env, **flags)
            for number in range(hosts)
        ]

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.server)
            for host in self.hosts:
                stack.callback(host.launch().kill)
            self.heal()
            self.push(stack.pop_all())
        return self

    def heal(self):
        until(lambda: all(host.ready() for host in self.hosts), 240, "every host has a worker")

    def owner(self, collection):
        """The host and the process that own the collection."""

        def find():
            worker = collection.status().owner
            return next(((host, found) for host in self.hosts if (found := host.workers().get(worker))), None)

        return until(find, what="an owner")

    def shelf(self, collection):
        return Shelf(self.snapshots, collection.name, leases.record(collection.redis, collection.keys).uid)

    def files(self, collection):
        """Its snapshots, newest first."""
        shelf = self.shelf(collection)
        return [Path(shelf.folder, stored.file) for stored in shelf.newest_first()]

    def arm(self, point):
        (self._tripwires / point).touch()

    def trip(self, point):
        """Arm a point in tripwires/sitecustomize.py, and wait until a worker has met it."""
        self.arm(point)
        until(lambda: not (self._tripwires / point).exists(), what=point)

    def kill_worker(self, collection):
        self.owner(collection)[1].kill()

    def kill_supervisor(self, collection):
        host, worker = self.owner(collection)
        host.process.kill()
        host.process.wait()
        host.launch()  # as systemd or a container engine would
        until(lambda: not worker.is_running() or worker.status() == "zombie", what="the orphan stops")

    def kill_host(self, collection):
        host, _ = self.owner(collection)
        host.kill()
        host.launch()

    def kill_redis(self, _=None):
        self.server.kill()
        self.server.start()

    def pause_past_lease(self, collection):
        """The whole host sleeps until another worker has published for it."""
        host, _ = self.owner(collection)
        before = collection.status().owner
        host.signal(signal.SIGSTOP)
        try:
            until(lambda: collection.status().owner not in (None, before), what="a takeover")
            collection.wait(collection.configure())
            collection.wait(collection.configure())
        finally:
            host.signal(signal.SIGCONT)

    def corrupt_snapshot(self, collection):
        self._damage_newest(collection, flip_a_bit)

    def delete_snapshot(self, collection):
        self._damage_newest(collection, Path.unlink)

    def fill_disk(self, collection):
        """The kernel refuses every worker's writes to files, until a snapshot has failed."""
        before, limited = counter(collection, "snapshot_failures"), {}

        def refused():
            for worker in (worker for host in self.hosts for worker in host.children("worker")):
                limited.setdefault(worker, worker.rlimit(resource.RLIMIT_FSIZE))
                worker.rlimit(resource.RLIMIT_FSIZE, (1000, limited[worker][1]))
            return counter(collection, "snapshot_failures") > before

        until(refused, what="a failed snapshot")
        for worker, limit in limited.items():
            if worker.is_running():
                worker.rlimit(resource.RLIMIT_FSIZE, limit)

    def fill_redis(self, collection):
        self.server.redis.config_set("maxmemory", 1)
        until(lambda: not collection.status().accepting, what="back-pressure")
        self.server.redis.config_set("maxmemory", 0)

    def _damage_newest(self, collection, damage):
        saved = counter(collection, "snapshots")  # losing both snapshots is beyond the promise
        until(lambda: counter(collection, "snapshots") >= saved + 2, what="two sound snapshots")
        damage(self.files(collection)[0])
        self.kill_worker(collection)


def counter(collection, name):
    return collection.metrics().counters.get(name, 0)


def flip_a_bit(path):
    with path.open("r+b") as file:
        file.seek(middle := path.stat().st_size // 2)
        byte = file.read(1) or b"\0"
        file.seek(middle)
        file.write(bytes([byte[0] ^ 1]))
