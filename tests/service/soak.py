"""Turn a collection's items and evidence over at a steady size, and watch memory and disk.

python -m tests.service.soak --minutes 30
"""

import tempfile
import time
from pathlib import Path

import click
import numpy as np

from refiner import limits
from tests.service.workload import Model, Workload
from tests.support.processes import RedisServer, Serve, until

SAMPLE_SECONDS = 5
FLAT = 1.1  # the most that the last third's peak may be of the middle third's


def measure(serve, collection, server):
    return {
        "worker memory": serve.owner_of(collection).memory_info().rss,
        "Redis memory": server.redis.info("memory")["used_memory"],
        "snapshots": bytes_in(serve.data_dir),
        "Redis's files": bytes_in(server.folder),
    }


def fill_window(collection):
    """The window of event ids grows until it is full, which at this rate would outlast the run."""
    with collection.redis.pipeline(transaction=False) as pipeline:
        for number in range(limits.EVENT_ID_WINDOW):
            pipeline.xadd(collection.keys.events, {"json": f'{{"type":"delete","event_id":"filler{number}"}}'})
        collection.wait(pipeline.execute()[-1].decode(), settled=True)


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@click.command()
@click.option("--minutes", default=30.0)
@click.option("--items", default=5000)
@click.option("--rate", default=20, help="Events a second.")
def main(minutes, items, rate):
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(Path(scratch, "redis")) as server,
        Serve(server.url, Path(scratch, "data"), snapshot_seconds=minutes * 2) as serve,
    ):
        collection, workload = serve.client.collection("soak"), Workload(0, items)
        model, samples = Model(opening := workload.opening()), []
        collection.send_all(opening)
        fill_window(collection)
        started = time.monotonic()
        for sent, event in enumerate(workload, 1):
            collection.send(event)
            model.apply(event)
            if (elapsed := time.monotonic() - started) > SAMPLE_SECONDS * len(samples):
                samples.append(until(lambda: measure(serve, collection, server)))
            if elapsed > 60 * minutes:
                break
            time.sleep(max(0, sent / rate - elapsed))
        collection.wait(collection.end(), settled=True)
        model.check(collection)
        click.echo(f"{sent} events, {collection.metrics().counters}; peak MiB in each third of the run:")
    peaks = {name: [part.max() for part in np.array_split([s[name] for s in samples], 3)] for name in samples[0]}
    for name, thirds in peaks.items():
        click.echo(f"{name:15}" + "".join(f"{peak / 2**20:9.1f}" for peak in thirds))
    assert all(last <= FLAT * middle for _, middle, last in peaks.values()), "something grows"


if __name__ == "__main__":
    main()
