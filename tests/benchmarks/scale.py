"""Memory, restart and stalls on large collections: python -m tests.benchmarks.scale [million|labels|steady]..."""

import sys
import time

import numpy as np

from tests.benchmarks import fashion
from tests.benchmarks.rig import Producer, peak_memory, quiet, service, timed
from tests.support.processes import until


def report_memory(redis, serve, name):
    worker = serve.owner_of(serve.client.collection(name))
    print(f"  worker's peak: {peak_memory(worker) / 1e9:.2f} GB; Redis: {redis.info()['used_memory'] / 1e9:.2f} GB")


def million(size=1_000_000, dimensions=384, labels=20):
    print(f"{size:,} images of {dimensions} dimensions, {labels} labels")
    data, names = fashion.load(size + 1, dimensions), [f"label {at}" for at in range(labels)]
    classes = 2 * data.truth + (data.vectors[:, 5] > 0)  # each class, in two halves
    data = data._replace(scores=fashion.noisy_scores(classes, np.random.default_rng(0), labels))
    with service() as (redis, serve):
        producer = Producer(redis, "million")
        producer.create(exclusive=True)
        loading = timed(lambda: producer.wait(producer.add(data, 0, size, names), "settled"))
        until(lambda: len(set(redis.hmget("refiner:million:status", "snapshot", "position"))) == 1, 900, "a snapshot")
        quiet(serve)
        print(f"  loaded in {loading:.1f} s")
        report_memory(redis, serve, "million")
        serve.signal(15)
        serve.process.wait()
        started = time.perf_counter()
        serve.launch()
        producer.wait(producer.add(data, size, size + 1, names))
        seconds = time.perf_counter() - started
        print(f"  restarted, and published a new image, in {seconds:.1f} s: {loading / seconds:.1f}x")
        report_memory(redis, serve, "million")


def labels(size=100_000, count=1000, length=1000):
    print(f"{size:,} images, {count:,} labels, each a ranking of {length:,} that is half right")
    data, random = fashion.load(size), np.random.default_rng(0)

    def ranking(label):
        near = np.argpartition(-(data.vectors @ data.vectors[random.integers(size)]), length // 2)[: length // 2]
        rows = random.permutation(np.append(near, random.integers(size, size=length // 2)))
        return {"type": "ranking", "source": "search", "label": f"q{label}", "ids": [data.ids[row] for row in rows]}, {}

    rankings = [ranking(label) for label in range(count)]
    with service() as (redis, serve):
        producer = Producer(redis, "labels")
        producer.create()
        items = {"type": "items", "ids": data.ids}, {"vectors:pixels": data.vectors}
        print(f"  loaded in {timed(lambda: producer.wait(producer.send(items, *rankings), 'settled')):.1f} s")
        quiet(serve)
        verdict = {"type": "verdicts", "label": "q1", "positive": data.ids[:1]}, {}
        for name, message in ("a verdict", verdict), ("a replaced ranking", ranking(0)):
            print(f"  {name}: {timed(lambda: producer.wait(producer.send(message))):.2f} s")  # noqa: B023
        report_memory(redis, serve, "labels")


def steady(size=700_000, more=45_000, batch=20, rate=500):
    print(f"{size:,} images, then {rate} a second for {more // rate} s")
    data = fashion.load(size + more)
    with service(REFINER_SNAPSHOT_SECONDS="30") as (redis, _):
        producer = Producer(redis, "steady")
        producer.create(exclusive=True)
        producer.wait(producer.add(data, 0, size), "settled")
        waits, started = [], time.perf_counter()
        for first in range(size, size + more, batch):
            time.sleep(max(0, started + (first - size) / rate - time.perf_counter()))
            waits.append(timed(lambda: producer.wait(producer.add(data, first, first + batch))))  # noqa: B023
        middle, high, worst = np.percentile(waits, [50, 99, 100]) * 1e3
        print(f"  {batch} images: median {middle:.0f} ms, p99 {high:.0f} ms, worst {worst:.0f} ms")
        print(f"  snapshots meanwhile: {int(redis.hget('refiner:steady:metrics', 'snapshots') or 0)}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["million", "labels", "steady"]:
        {"million": million, "labels": labels, "steady": steady}[name]()
