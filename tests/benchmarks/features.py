"""Every feature through every interface: python -m tests.benchmarks.features [SIZE...]

The data is not that of `speed`: another draw, other dimensions, and other shapes of evidence.
"""

import itertools
import json
import sys
import tempfile
import threading
import time
import urllib.request
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np

from refiner.events import decode
from refiner.questions import Browse
from tests.benchmarks import fashion
from tests.benchmarks.fashion import LABELS
from tests.benchmarks.rig import Producer, processes, quiet, service, timed
from tests.support.processes import refiner

SPARE = 3000


def typical(work, repeats=15):
    return median(timed(work, number) for number in range(repeats))


def command(serve, *arguments):
    done = refiner(*arguments, env={"REFINER_REDIS_URL": serve.url})
    assert done.returncode == 0, done.stderr


def http(serve, route, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(f"{serve.http}/v1/collections/main/{route}", data) as reply:
        return reply.read()


def loads(serve, size):
    """Seconds from the first event until `settled`, through the client."""
    data, random = fashion.load(size, 768, seed=1), np.random.default_rng(1)
    ids, narrow, by_class = np.array(data.ids), data.vectors[:, :96], np.argsort(data.truth)
    copies = narrow.copy()
    copies[-(size // 7) :] = narrow[0] + 1e-4 * random.standard_normal((size // 7, 96), np.float32)
    one_source = {"model": (ids, data.scores)}
    crowd = {f"worker {at}": (ids[at::60], np.eye(10)[data.scores[at::60].argmax(axis=1)]) for at in range(60)}
    shapes = {
        "96 dimensions": (ids, {"v": narrow}, one_source),
        "768 dimensions": (ids, {"v": data.vectors}, one_source),
        "three views": (ids, {f"v{at}": narrow[:, at::3] for at in range(3)}, one_source),
        "60 sources": (ids, {"v": narrow}, crowd),
        "class-sorted arrival": (ids[by_class], {"v": narrow[by_class]}, one_source),
        "a seventh near-duplicates": (ids, {"v": copies}, one_source),
    }

    def load(collection, order, views, sources):
        collection.configure(exclusive=True)
        collection.add_items(order, views)
        last = [collection.push_scores(name, rows, LABELS, scores) for name, (rows, scores) in sources.items()][-1]
        collection.wait(last, settled=True, timeout=900)

    for number, (name, shape) in enumerate(shapes.items()):
        collection = serve.client.collection(f"load{number}")
        yield f"load: {name}", "client", timed(load, collection, *shape)
        collection.drop()
        quiet(serve)


def writes(serve, redis, data, size):
    """From sending until `position`."""
    main, producer, random = serve.client.collection("main"), Producer(redis, "main"), np.random.default_rng(2)
    fresh = itertools.count(size)

    def some(count):
        return [data.ids[row] for row in random.integers(size // 2, size=count)]

    def image():
        row = next(fresh)
        return {"type": "items", "ids": [data.ids[row]], "vectors": {"pixels": [data.vectors[row].tolist()]}}

    def scores():
        return {"type": "scores", "source": "model", "ids": some(1), "labels": LABELS, "scores": [[0.1] * 10]}

    def ranking():
        rows = random.choice(np.flatnonzero(data.truth[: size // 2] == 8), 200)
        return {"type": "ranking", "source": "search", "label": "bag", "ids": [data.ids[row] for row in rows]}

    doomed = iter(data.ids[size // 2 : size])
    kinds = {
        "one image": image,
        "one item's scores": scores,
        "one delete": lambda: {"type": "delete", "ids": [next(doomed)]},
        "one verdict": lambda: {"type": "verdicts", "label": "bag", "negative": some(1)},
        "a ranking of 200": ranking,
    }
    ways = {
        "Redis": lambda event: producer.wait(producer.send((event, {}))),
        "client": lambda event: main.wait(main.send(decode({b"json": json.dumps(event).encode()}))),
        "HTTP": lambda event: http(
            serve, f"ranking?label=bag&limit=1&after={json.loads(http(serve, 'events', event))['position']}"
        ),
    }
    for (kind, make), (way, send) in itertools.product(kinds.items(), ways.items()):
        yield kind, way, typical(lambda _: send(make()))  # noqa: B023
        main.wait(main.end(), settled=True)
    yield "one delete", "command", typical(lambda _: command(serve, "delete", "main", "--yes", next(doomed)), 3)
    yield "retract a ranking source", "client", timed(lambda: main.wait(main.retract("search")))
    main.wait(main.end(), settled=True)


def reads(serve, redis, data, folder):
    main, ids = serve.client.collection("main"), data.ids
    yield "top 100", "Redis", typical(lambda _: bare_top(redis), 500)
    yield "top 100", "client", typical(lambda _: main.top("bag"), 500)
    questions = {
        "top 100": (None, ("ranking?label=bag",), ("top", "main", "bag")),
        "one item's scores, read": (lambda: main.scores(ids[:1]), (f"scores?id={ids[0]}",), None),
        "explain": (
            lambda: main.explain(ids[0], "bag"),
            (f"explain?id={ids[0]}&label=bag",),
            ("explain", "main", ids[0], "bag"),
        ),
        "suspects": (main.suspects, ("suspects",), ("suspects", "main")),
        "rerank 100": (lambda: main.rerank(ids[:100]), ("rerank", {"ids": ids[:100]}), ("rerank", "main", *ids[:100])),
        "a page to review": (lambda: main.ask(Browse("bag")), ("browse?label=bag",), None),
        "status": (main.status, ("status",), ("status", "main")),
        "export": (lambda: list(main.pages()), ("export?format=csv",), ("export", "main", "--out", folder / "out.csv")),
    }
    for name, (call, request, arguments) in questions.items():
        if call:
            yield name, "client", typical(lambda _: call(), 5)  # noqa: B023
        yield name, "HTTP", typical(lambda _: http(serve, *request), 5)  # noqa: B023
        if arguments:
            yield name, "command", typical(lambda _: command(serve, *arguments), 3)  # noqa: B023


def bare_top(redis):
    return redis.zrange("refiner:main:ranking:bag", 0, 99, desc=True, withscores=True)


def reads_under_load(serve, redis, data, size):
    producer, main = Producer(redis, "bulk"), serve.client.collection("main")
    producer.create()
    loading = threading.Thread(target=lambda: producer.wait(producer.add(data, 0, size), "settled"))
    loading.start()
    pairs = []
    while loading.is_alive():
        pairs.append((timed(bare_top, redis), timed(main.top, "bag")))
        time.sleep(0.002)
    yield from zip(["top 100 during a load"] * 2, ["Redis", "client"], np.median(pairs, axis=0), strict=True)
    serve.client.collection("bulk").drop()


def files(serve, data, size, folder):
    (folder / "ids.txt").write_text("\n".join(data.ids[:size]))
    np.save(folder / "v.npy", data.vectors[:size])
    lines = (",".join([name, *map(str, row)]) for name, row in zip(data.ids[:size], data.scores, strict=False))
    (folder / "s.csv").write_text("\n".join([",".join(["id", *LABELS]), *lines]))
    inputs = [
        "--ids",
        folder / "ids.txt",
        "--vectors",
        f"v={folder}/v.npy",
        "--scores",
        f"m={folder}/s.csv",
        "--exclusive",
    ]
    yield "load: 96 dimensions", "file mode", timed(command, serve, "refine", *inputs, "--out", folder / "out.csv")
    yield "load: 96 dimensions", "command", timed(command, serve, "push", "pushed", *inputs, "--wait")
    serve.client.collection("pushed").drop()


def many_collections(serve, redis, data):
    producers = [Producer(redis, f"small{number}") for number in range(100)]

    def load():
        ends = [(producer, producer.create(exclusive=True) and producer.add(data, 0, 500)) for producer in producers]
        for producer, end in ends:
            producer.wait(end, "settled")

    yield "100 collections of 500: load", "Redis", timed(load)
    quiet(serve)
    yield (
        "100 collections: one image",
        "Redis",
        typical(lambda at: producers[at].wait(producers[at].add(data, 500, 501)), 100),
    )
    quiet(serve)
    before = sum(sum(process.cpu_times()[:2]) for process in processes(serve))
    time.sleep(5)
    yield (
        "100 collections: idle CPU a second",
        "Redis",
        (sum(sum(p.cpu_times()[:2]) for p in processes(serve)) - before) / 5,
    )


def measure(size):
    data = fashion.load(size + SPARE, 96, seed=1)
    with service() as (redis, serve), tempfile.TemporaryDirectory() as scratch:
        serve.kill()
        yield "start-up", "command", timed(serve.start)
        quiet(serve)
        yield from loads(serve, size)
        yield from files(serve, data, size, Path(scratch))
        producer = Producer(redis, "main")
        producer.create(exclusive=True)
        producer.wait(producer.add(data, 0, size), "settled")
        quiet(serve)
        yield from reads(serve, redis, data, Path(scratch))
        yield from writes(serve, redis, data, size)
        yield from reads_under_load(serve, redis, data, size)
        yield from many_collections(serve, redis, data)


def main(sizes):
    table = defaultdict(list)
    for size in sizes:
        for feature, interface, seconds in measure(size):
            table[feature, interface].append(
                f"{seconds * 1e3:,.{2 if seconds < 0.002 else 1 if seconds < 0.02 else 0}f}"
            )
    print("| Milliseconds | Through |", " | ".join(f"{size:,}" for size in sizes), "|")
    for (feature, interface), figures in table.items():
        print(f"| {feature} | {interface} |", " | ".join(figures), "|")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
