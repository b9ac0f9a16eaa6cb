"""How long publishing stops after each kind of kill, at 10,000 images and default settings.

python -m tests.service.resume
"""

import signal
import tempfile
import time
from itertools import islice
from pathlib import Path

import click

from tests.service.workload import Workload
from tests.support.processes import RedisServer, Serve, until

GOAL_SECONDS = 15


@click.command()
@click.option("--items", default=10_000)
@click.option("--repeats", default=3)
def main(items, repeats):
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(Path(scratch, "redis")) as server,
        Serve(server.url, Path(scratch, "data"), workers=2) as serve,
    ):
        collection, workload = serve.client.collection("resume"), Workload(0, items, dimension=128)
        collection.send_all(workload.opening())
        faults = {
            "the owner killed": lambda: serve.owner_of(collection).kill(),
            "the supervisor killed and started again": lambda: restart_supervisor(serve, collection),
            "the whole group killed and started again": lambda: (serve.kill(), serve.launch()),
            "Redis killed and started again": lambda: (server.kill(), server.launch()),
            "the owner paused": lambda: serve.owner_of(collection).send_signal(signal.SIGSTOP),
        }
        longest = dict.fromkeys(faults, 0)
        for name in [*faults] * repeats:
            until(serve.ready, 120)
            collection.wait(collection.send_all(islice(workload, 100)), settled=True)
            started, owner = time.monotonic(), serve.owner_of(collection)
            faults[name]()
            collection.wait(collection.configure())
            longest[name] = max(longest[name], time.monotonic() - started)
            if "paused" in name:
                owner.kill()
    for name, seconds in longest.items():
        click.echo(f"{name:42}{seconds:5.1f} s")
    assert max(longest.values()) <= GOAL_SECONDS


def restart_supervisor(serve, collection):
    before = collection.status().owner
    serve.process.kill()
    serve.launch()
    until(lambda: collection.status().owner != before)


if __name__ == "__main__":
    main()
