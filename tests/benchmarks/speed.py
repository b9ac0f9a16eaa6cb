"""Bulk load and freshness, beside the FAISS and SciPy baseline: python -m tests.benchmarks.speed [SIZE...]"""

import sys
from statistics import median

import numpy as np

from tests.benchmarks import fashion
from tests.benchmarks.baseline import Baseline
from tests.benchmarks.rig import Producer, quiet, service, timed

SINGLES, HUNDREDS = 500, 15
BASELINE_REPEATS = 5


def steps(size, singles, hundreds):
    ones = [(size + at, size + at + 1) for at in range(singles)]
    return ones, [(size + singles + 100 * at, size + singles + 100 * (at + 1)) for at in range(hundreds)]


def baseline(data, size, loads):
    def add(start, stop):
        engine.add(data.vectors[start:stop], data.scores[start:stop])

    bulk = []
    for _ in range(loads):
        engine = Baseline(data.vectors.shape[1], len(fashion.LABELS))
        bulk.append(timed(add, 0, size))
    accuracy = (engine.scores.argmax(axis=1) == data.truth[:size]).mean()
    small = [[timed(add, *span) for span in spans] for spans in steps(size, BASELINE_REPEATS, BASELINE_REPEATS)]
    return accuracy, bulk, *small


def redis_alone(producer, data, size):
    """The floor: an event and its publication are two round trips, each with a sync to disk."""
    trip, load = median(timed(producer.add, data, 0, 1) for _ in range(200)), timed(producer.add, data, 0, size)
    print(f"  Redis alone: {2 * trip * 1e3:.2f} ms for two durable writes, {load:.2f} s to take the load")


def ours(data, size, loads):
    def load():
        producer.create(exclusive=True)
        producer.wait(producer.add(data, 0, size), "settled")

    def add(start, stop):
        producer.wait(producer.add(data, start, stop))

    bulk = []
    for number in range(loads):
        with service() as (redis, serve):
            producer = Producer(redis, "fashion")
            bulk.append(timed(load))
            if number < loads - 1:
                continue
            truth = dict(zip(data.ids, data.truth, strict=True))
            pages = list(serve.client.collection("fashion").pages())
            right = sum((page.scores.argmax(axis=1) == [truth[i] for i in page.ids]).sum() for page in pages)
            quiet(serve)
            small = [[timed(add, *span) for span in spans] for spans in steps(size, SINGLES, HUNDREDS)]
            redis_alone(Producer(redis, "unserved"), data, size)
    return right / size, bulk, *small


def main(sizes):
    for size in sizes:
        print(f"{size:,} images")
        data, loads = fashion.load(size + SINGLES + 100 * HUNDREDS), 3 if size < 200_000 else 1
        (our_accuracy, *our_times), (accuracy, *times) = ours(data, size, loads), baseline(data, size, loads)
        print(f"  accuracy: {our_accuracy:.4f}; baseline {accuracy:.4f}")
        for name, mine, theirs in zip(["bulk load", "one image", "100 images"], our_times, times, strict=True):
            ratio = median(theirs) / median(mine)
            print(f"  {name:11} {median(mine) * 1e3:9.1f} ms; baseline {median(theirs) * 1e3:9.1f} ms; {ratio:6.1f}x")
        print(f"  one image, p99: {np.percentile(our_times[1], 99) * 1e3:.1f} ms")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [7000, 70_000, 700_000])
