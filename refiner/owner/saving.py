"""When to take a snapshot, and trimming the log behind the one before it.

Two snapshots are kept, and the log since the older, so that losing either loses nothing.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import NamedTuple

import structlog

from refiner.owner import recovery
from refiner.owner.recovery import Recovered
from refiner.store import poison, positions
from refiner.store.connection import Command
from refiner.store.leases import Lease
from refiner.store.metrics import Tally
from refiner.store.snapshots import Shelf, Stored

logger = structlog.get_logger()

_QUIET_SECONDS = 2
_QUIET_WEIGHT = 16 << 20  # this much log is worth a snapshot once events pause,
_BUSY_WEIGHT = 1 << 30  # and this much even if they do not
_RETRY_SECONDS = 5


class _Saved(NamedTuple):
    stored: Stored
    events: int
    weight: int


class Saver:
    def __init__(
        self, lease: Lease, shelf: Shelf, recovered: Recovered, tally: Tally, background: Executor, interval: float
    ) -> None:
        self._lease, self._shelf, self._tally = lease, shelf, tally
        self._background, self._interval = background, interval
        self._replica = recovered.replica
        self._newest = _Saved(recovered.base, recovered.base_events, 0) if recovered.base else None
        # An empty log is no reason to rest on a single snapshot.
        self._trimmed = None if recovered.lacks_spare else lease.found.trimmed
        self._size = self._serial = 0
        self._writing: tuple[_Saved, float, Future[int]] | None = None
        self._witnessing: Future[None] | None = None
        self._witnessed = ""
        self._not_before = 0.0
        self._waiting_since = lease.found.snapshot_at or lease.found.created
        background.submit(self._prune, lambda stored: recovery.joins_log(stored, lease.found), 0)

    def tend(self, quiet_for: float, crowded: bool) -> None:
        """Call only while the replica is at its published position."""
        self._witness()
        if self._writing:
            if self._writing[2].done():
                self._finish(*self._writing)
        elif self._trimmed == self._replica.position:
            self._waiting_since = time.time()
        elif self._due(quiet_for, crowded):
            self._start()

    def _due(self, quiet_for: float, crowded: bool) -> bool:
        now, unsaved = time.time(), self._replica.weight - (self._newest.weight if self._newest else 0)
        quiet = quiet_for >= _QUIET_SECONDS and self._replica.engine.settled
        worthwhile = max(_QUIET_WEIGHT, self._size // 8) if quiet else max(_BUSY_WEIGHT, self._size)
        overdue = now - self._waiting_since >= self._interval
        return now >= self._not_before and (crowded or overdue or unsaved >= worthwhile)

    def _start(self) -> None:
        replica = self._replica
        self._serial += 1
        saved = _Saved(Stored(replica.position, self._lease.found.epoch, self._serial), replica.events, replica.weight)
        written = self._background.submit(self._shelf.write, saved.stored, saved.events, replica.capture())
        self._writing = saved, time.time(), written

    def _finish(self, saved: _Saved, started: float, written: Future[int]) -> None:
        self._writing, now, status = None, time.time(), self._lease.keys.status
        if error := written.exception():
            logger.error("snapshot failed", collection=self._lease.keys.name, exc_info=error)
            self._tally.count("snapshot_failures")
            problem = f"cannot write a snapshot to {self._shelf.folder}, so the log keeps growing: {error}"
            self._lease.commit([("HSET", status, "problem", problem.encode(errors="replace")), *self._tally.take()])
            self._not_before = now + min(_RETRY_SECONDS, self._interval)
            return
        self._tally.count("snapshots")
        self._tally.observe("snapshot", now - started)
        older, self._newest, self._size, self._waiting_since = self._newest, saved, written.result(), now
        noted = "snapshot", saved.stored.position, "snapshot_events", saved.events, "snapshot_at", now
        trim = self._trim(older) if older else []
        self._lease.commit([("HSET", status, *noted), ("HDEL", status, "problem"), *trim, *self._tally.take()])
        kept = {saved.stored, (older or saved).stored}
        self._background.submit(self._prune, lambda stored: stored in kept, self._serial)

    def _trim(self, older: _Saved) -> list[Command]:
        """Not past an image that waits, since the log holds its only copy."""
        keys, complete = self._lease.keys, self._replica.complete
        events, position = min((older.events, older.stored.position), (complete.events, complete.position))
        self._trimmed = position
        return [
            ("XTRIM", keys.events, "MINID", positions.following(position)),
            ("HSET", keys.status, "trimmed", position, "trimmed_events", events),
            poison.forget_before(keys, position),
        ]

    def _prune(self, keep: Callable[[Stored], bool], serial: int) -> None:
        """Later files are left alone: by the time this runs, they may be another owner's."""
        try:
            for stored in self._shelf.newest_first():
                if not keep(stored) and (stored.epoch, stored.serial) < (self._lease.found.epoch, serial):
                    self._shelf.remove(stored)
        except OSError as error:
            logger.warning("old snapshots not removed", collection=self._lease.keys.name, reason=str(error))

    def _witness(self) -> None:
        """A failure goes unreported here, as the next snapshot meets and reports the same one."""
        if self._witnessed != self._lease.position and (not self._witnessing or self._witnessing.done()):
            self._witnessed = self._lease.position
            self._witnessing = self._background.submit(self._shelf.witness, self._witnessed)
