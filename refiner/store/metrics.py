"""Measurements that owners keep in Redis, so that any process can export them and a dead worker leaves none stale."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

import msgspec
from msgspec import Struct
from redis import Redis

from refiner.questions import Summary
from refiner.store import positions
from refiner.store.connection import Command, call
from refiner.store.keys import Keys

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, float("inf"))
HISTORY = 500  # readings of reliability that are kept


class Histogram(Struct):
    buckets: list[tuple[float, int]]  # an upper bound in seconds, and the cumulative count
    sum: float


class Metrics(Struct):
    """`counters`: duplicates, recoveries, failures, snapshots, snapshot_failures, lost_tails; each absent until 1.

    `histograms`: latency (from an event's XADD to its commit), and the stages apply, refresh, upkeep, publish,
    answer, snapshot and recover.
    """

    counters: dict[str, int]
    histograms: dict[str, Histogram]


class Reading(Struct):
    at: int  # milliseconds since 1970
    reliability: dict[str, float]  # by source


class Tally:
    """What an owner has measured since its last commit."""

    def __init__(self, collection: Keys) -> None:
        self._key = collection.metrics
        self._counts: Counter[str] = Counter()
        self._sums: dict[str, float] = {}

    def count(self, counter: str) -> None:
        self._counts[counter] += 1

    def observe(self, histogram: str, seconds: float) -> None:
        self._counts[f"{histogram}:{bisect_left(BUCKETS, seconds)}"] += 1
        self._sums[histogram] = self._sums.get(histogram, 0) + seconds

    def take(self) -> list[Command]:
        """The commands that add these measurements to those in Redis."""
        counts, sums, self._counts, self._sums = self._counts, self._sums, Counter(), {}
        return [
            *(("HINCRBY", self._key, name, count) for name, count in counts.items()),
            *(("HINCRBYFLOAT", self._key, f"{name}:sum", f"{seconds:.6f}") for name, seconds in sums.items()),
        ]


def read(client: Redis, collection: Keys) -> Metrics:
    stored = {name.decode(): float(value) for name, value in call(client, "HGETALL", collection.metrics).items()}
    histograms = [name.removesuffix(":sum") for name in stored if name.endswith(":sum")]
    return Metrics(
        counters={name: int(value) for name, value in stored.items() if ":" not in name},
        histograms={name: _histogram(name, stored) for name in sorted(histograms)},
    )


def record_reliability(collection: Keys, summary: Summary) -> Command:
    reading = msgspec.json.encode({source.name: source.reliability for source in summary.sources})
    return ("XADD", collection.history, "MAXLEN", HISTORY, "*", "reliability", reading)


def history(client: Redis, collection: Keys) -> list[Reading]:
    """Each source's reliability over time, oldest first."""
    return [
        Reading(positions.milliseconds(at.decode()), msgspec.json.decode(entry[b"reliability"]))
        for at, entry in call(client, "XRANGE", collection.history, "-", "+")
    ]


def _histogram(name: str, stored: dict[str, float]) -> Histogram:
    counts = accumulate(int(stored.get(f"{name}:{bucket}", 0)) for bucket in range(len(BUCKETS)))
    return Histogram(list(zip(BUCKETS, counts, strict=True)), stored[f"{name}:sum"])
