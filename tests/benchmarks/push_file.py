"""`refiner push` of a million-row score file, against `pandas.read_csv` of the same file.

Start-up is what a push of three rows takes. The script is a new Python that imports pandas and reads the file.
"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import pandas as pd

from refiner import Client
from refiner.store import intake
from tests.support.processes import RedisServer, Serve, refiner

ROWS = 1_000_000
REPEATS = 7


def tables():
    random = np.random.default_rng(0)
    ids = np.array([f"photos/{row:07}.jpg" for row in range(ROWS)])
    labels = [f"label{column}" for column in range(10)]
    wide = pd.DataFrame(random.random((ROWS, 10), np.float32), columns=labels).assign(id=ids)[["id", *labels]]
    yield "10 labels", wide
    yield "1 label", wide[["id", labels[0]]]
    yield (
        "long",
        pd.DataFrame({"id": ids[: ROWS // 10].repeat(10), "label": labels * (ROWS // 10), "score": wide.label0}),
    )


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def push_seconds(client, url, path):
    """Also the time that Redis alone takes to store the same entries."""
    collection = client.collection(uuid.uuid4().hex)
    start = time.perf_counter()
    done = refiner("push", collection.name, "--scores", path, "--no-wait", "--redis-url", url)
    taken = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    storing = np.nan
    if client.workers():
        collection.wait(collection.end(), settled=True, timeout=600)
    else:
        entries = [fields for _, fields in client.redis.xrange(collection.keys.events)]
        storing = sum(seconds(intake.append, client.redis, collection.keys, fields) for fields in entries)
    collection.drop()
    return taken, storing


def compare(url, files):
    print(f"{'file':<10} {'pandas':>8} {'push':>8} {'start-up':>9} {'ratio':>6} {'Redis alone':>12} script")
    with Client(url) as client:
        for name, (large, small) in files.items():
            script = [sys.executable, "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", large]
            rounds = [
                (
                    seconds(pd.read_csv, large),
                    *push_seconds(client, url, large),
                    push_seconds(client, url, small)[0],
                    seconds(subprocess.check_call, script),
                )
                for _ in range(REPEATS)
            ]
            pandas, push, storing, start_up, whole = np.median(rounds, axis=0)
            ratio = (push - start_up) / pandas
            print(f"{name:<10} {pandas:7.3f}s {push:7.2f}s {start_up:8.2f}s {ratio:6.1f} {storing:11.3f}s {whole:.2f}s")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), {}
        for name, table in tables():
            files[name] = large, small = folder / f"{name}.csv", folder / f"{name}-small.csv"
            table.to_csv(large, index=False)
            table[:3].to_csv(small, index=False)
        os.sync()  # or Redis's first fsync would wait for these files
        with RedisServer(folder / "redis") as server:
            print("with no worker on this machine")
            compare(server.url, files)
            with Serve(server.url, folder / "data"):
                print("with the service on the same cores")
                compare(server.url, files)


if __name__ == "__main__":
    main()
