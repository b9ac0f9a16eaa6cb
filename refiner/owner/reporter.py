"""What an owner tells Redis beside the scores: rejections, measurements and the engine's summary."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import structlog

from refiner.core.engine import Engine
from refiner.questions import Summary
from refiner.store import images, metrics, positions, rejections
from refiner.store.connection import Command
from refiner.store.leases import Lease
from refiner.store.log import Entry

logger = structlog.get_logger()

# The summary goes with each commit while it can be afforded: a share of the time, of which a little is saved up.
_SUMMARY_SHARE = 0.03
_SUMMARY_SAVED_SECONDS = 0.3
_HISTORY_SECONDS = 1
_HISTORY_CHANGE = 0.005


class Reporter:
    def __init__(self, lease: Lease, engine: Engine) -> None:
        self._lease, self._keys, self._engine = lease, lease.keys, engine
        self.tally = metrics.Tally(lease.keys)
        self.commands: list[Command] = []  # to be written with the next marks
        self.behind = True  # Redis lacks something that only a commit would bring it
        self._sent_at: list[int] = []
        self._rejections_grew = False
        self._summary_due = self._history_due = 0.0
        self._reliability: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.tally.observe(name, time.perf_counter() - started)

    def recovered(self, seconds: float, lost: str | None) -> None:
        self.tally.count("recoveries")
        self.tally.observe("recover", seconds)
        self.commands.append(("HDEL", self._keys.status, "problem", "halted"))
        if lost:
            logger.error("redis lost writes", collection=self._keys.name, reason=lost)
            self.tally.count("lost_tails")
            self.commands.append(("HSET", self._keys.status, "lost", lost))

    def read(self, entry: Entry) -> None:
        self._sent_at.append(positions.milliseconds(entry.position))

    def reject(self, entry: Entry, reason: str) -> None:
        position, fields, _ = images.origin(self._lease.client, self._keys, entry)
        logger.warning("event rejected", collection=self._keys.name, position=position, reason=reason[:300])
        self.commands += rejections.record(self._keys, position, reason, fields, entry.position)
        self.commands.append(("HINCRBY", self._keys.status, "rejected", 1))
        self._rejections_grew = True

    def take(self, summarise: bool) -> list[Command]:
        commands, self.commands, now = self.commands, [], time.time()
        latencies = [max(0, now - sent_at / 1000) for sent_at in self._sent_at]
        self._sent_at.clear()
        for latency in latencies:
            self.tally.observe("latency", latency)
        if latencies:
            commands.append(("HSET", self._keys.status, "latency", f"{latencies[-1]:.6f}"))
        self.behind = not summarise and time.monotonic() < self._summary_due
        return [*commands, *([] if self.behind else self._summary()), *self.tally.take()]

    def cap_rejections(self) -> None:
        while self._rejections_grew and (trim := rejections.shrink(self._lease.client, self._keys)):
            self._lease.commit(trim)
        self._rejections_grew = False

    def _summary(self) -> list[Command]:
        started = time.monotonic()
        summary = self._engine.summary()
        commands: list[Command] = [
            ("SET", self._keys.summary, msgspec.json.encode(summary)),
            ("HSET", self._keys.status, "items", summary.items, "without_vector", summary.without_vector),
            *self._history(summary),
        ]
        cost = (time.monotonic() - started) / _SUMMARY_SHARE
        self._summary_due = min(max(self._summary_due, started - _SUMMARY_SAVED_SECONDS), started) + cost
        return commands

    def _history(self, summary: Summary) -> list[Command]:
        old, new = self._reliability, {source.name: source.reliability for source in summary.sources}
        if old.keys() == new.keys() and all(abs(new[name] - old[name]) < _HISTORY_CHANGE for name in new):
            return []
        if time.monotonic() < self._history_due:
            self.behind = True
            return []
        self._reliability, self._history_due = new, time.monotonic() + _HISTORY_SECONDS
        return [metrics.record_reliability(self._keys, summary)]
