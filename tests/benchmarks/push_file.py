"""`refiner push` of a million-row score file, against `pandas.read_csv` of the same file.

Start-up is what a push of three rows takes. The script is a new Python that imports pandas and reads the file.
"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from refiner import Client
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
    collection = client.collection(uuid.uuid4().hex)
    start = time.perf_counter()
    done = refiner("push", collection.name, "--scores", path, "--no-wait", "--redis-url", url)
    taken = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    if client.workers():
        collection.wait(collection.end(), settled=True, timeout=600)
    collection.drop()
    return taken


def bare_seconds(redis, path):
    """The least that a push of a wide file does: Arrow parses it and Redis stores it, with no check or escape."""

    def store(batch):
        (ids,) = pc.binary_join(pa.ListArray.from_arrays([0, len(batch)], batch.column("id")), '","')
        scores = np.column_stack([column.to_numpy() for column in batch.columns[1:]])
        redis.xadd("bare", {"ids": memoryview(ids.as_buffer()), "scores": memoryview(scores).cast("B")})

    if "label" in (names := pd.read_csv(path, nrows=0).columns):
        return np.nan
    typed = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names[1:], pa.float32()))
    with ThreadPoolExecutor(2) as threads:
        taken = seconds(lambda: list(threads.map(store, pyarrow.csv.open_csv(path, convert_options=typed))))
    redis.delete("bare")
    return taken


def compare(url, files):
    print("file        pandas     push  start-up  ratio  bare ratio  script")
    with Client(url) as client:
        for name, (large, small) in files.items():
            script = [sys.executable, "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", large]
            rounds = [
                (
                    seconds(pd.read_csv, large),
                    push_seconds(client, url, large),
                    push_seconds(client, url, small),
                    bare_seconds(client.redis, large),
                    seconds(subprocess.check_call, script),
                )
                for _ in range(REPEATS)
            ]
            pandas, push, start_up, bare, whole = np.median(rounds, axis=0)
            ratios = f"{(push - start_up) / pandas:6.1f} {bare / pandas:11.1f}"
            print(f"{name:<10} {pandas:6.3f}s {push:7.2f}s {start_up:8.2f}s {ratios} {whole:6.2f}s")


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
