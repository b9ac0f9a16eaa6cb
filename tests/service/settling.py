"""How far `settled` falls behind while events never pause.

python -m tests.service.settling --items 10000
"""

import tempfile
import time
from pathlib import Path

import click

from refiner.store.positions import milliseconds
from tests.service.workload import Workload
from tests.support.processes import RedisServer, Serve


@click.command()
@click.option("--items", default=10_000)
@click.option("--rate", default=100, help="Events a second.")
@click.option("--seconds", default=40)
def main(items, rate, seconds):
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(Path(scratch, "redis")) as server,
        Serve(server.url, Path(scratch, "data")) as serve,
    ):
        collection, workload = serve.client.collection("settling"), Workload(0, items, dimension=128)
        collection.wait(collection.send_all(workload.opening()), settled=True)
        collection.wait(collection.send(next(stream := iter(workload))), settled=True)
        started, longest = time.monotonic(), 0
        for sent in range(rate * seconds):
            position = collection.send(next(stream))
            settled = server.redis.hget(collection.keys.status, "settled").decode()
            longest = max(longest, milliseconds(position) - milliseconds(settled))
            time.sleep(max(0, started + sent / rate - time.monotonic()))
    click.echo(f"`settled` was at most {longest / 1000:.1f} s behind the newest event")


if __name__ == "__main__":
    main()
