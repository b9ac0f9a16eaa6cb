"""`refiner push` of a million-row score file, against `pandas.read_csv` of the same file.

Start-up is what a push of three rows takes. The service runs on the same cores, and starts on the events at once.
"""

import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import pandas as pd

from refiner.store import placement
from tests.support.processes import RedisServer, Serve, refiner

ROWS = 1_000_000
REPEATS = 3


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


def push_seconds(serve, path):
    collection = serve.client.collection(uuid.uuid4().hex)
    start = time.perf_counter()
    done = refiner("push", collection.name, "--scores", path, "--no-wait", "--redis-url", serve.url)
    taken = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    collection.wait(collection.end(), settled=True, timeout=600)
    placement.drop(collection.redis, collection.keys)
    return taken


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with RedisServer(folder / "redis") as server, Serve(server.url, folder / "data") as serve:
            print(f"{'file':<10} {'pandas':>8} {'push':>8} {'start-up':>9} {'ratio':>6}")
            for name, table in tables():
                table.to_csv(large := folder / "large.csv", index=False)
                table[:3].to_csv(small := folder / "small.csv", index=False)
                rounds = [
                    (seconds(pd.read_csv, large), push_seconds(serve, large), push_seconds(serve, small))
                    for _ in range(REPEATS)
                ]
                pandas, push, start_up = np.median(rounds, axis=0)
                print(f"{name:<10} {pandas:7.2f}s {push:7.2f}s {start_up:8.2f}s {(push - start_up) / pandas:6.2f}")


if __name__ == "__main__":
    main()
