"""A collection's owner: read, apply, publish."""

from __future__ import annotations

import time
from collections.abc import Iterable
from concurrent.futures import Executor

import msgspec

from refiner.errors import BadEvent, BadQuestion, RefinerError
from refiner.owner import recovery
from refiner.owner.publisher import Publisher
from refiner.owner.recovery import Progress
from refiner.owner.reporter import Reporter
from refiner.owner.saving import Saver
from refiner.questions import AnyQuestion, Question
from refiner.store import log, poison, positions
from refiner.store.asking import Asked
from refiner.store.leases import Lease
from refiner.store.log import Entry
from refiner.store.snapshots import Shelf

BATCH_EVENTS = 2000
BATCH_BYTES = 128 << 20
_UPKEEP_SECONDS = 0.1  # the longest that the slow path runs between two batches
_PAUSE_SECONDS = 0.01
_UNSETTLED_SECONDS = 2
_UNPUBLISHED_SECONDS = 1  # how long the slow path's changes may gather before they are published

_questions: msgspec.msgpack.Decoder[Question[object]] = msgspec.msgpack.Decoder(AnyQuestion)


class Owner:
    """After any exception from a method, the state is in doubt: let go of the object and recover anew."""

    def __init__(
        self, lease: Lease, shelf: Shelf, background: Executor, snapshot_seconds: float, on_progress: Progress
    ) -> None:
        """Recover the collection, and publish it whole: the last owner may have died half way through a write."""
        started = time.monotonic()
        recovered = recovery.recover(lease, shelf, on_progress)
        self.lease, self._shelf, self._on_progress = lease, shelf, on_progress
        self.cursor = log.Cursor(lease.keys, recovered.replica.position)
        self._replica, self._engine = recovered.replica, recovered.replica.engine
        self._trial = poison.Trial(lease, BATCH_EVENTS)
        self._publisher = Publisher(lease, self._engine)
        self._reporter = Reporter(lease, self._engine)
        self._saver = Saver(lease, shelf, recovered, self._reporter.tally, background, snapshot_seconds)
        self._reporter.recovered(time.monotonic() - started, recovery.forgotten(lease, shelf, recovered))
        self._received_at = self._published_at = self._settled_at = started
        self._owed = 0.0
        self._publish()

    def receive(self, entries: list[Entry]) -> None:
        """The whole path of an event."""
        if self._engine.settled:
            self._settled_at = time.monotonic()
        if self._trial.on:
            self._receive_warily(entries[0])
            return
        with self._reporter.stage("apply"):
            for entry in _batch(log.continued(self.lease.client, self.lease.keys, entries)):
                self._apply(entry)
        self._reporter.commands.append(poison.acquit(self.lease.keys))
        self._refresh_and_publish()

    def _apply(self, entry: Entry) -> None:
        self._reporter.read(entry)
        try:
            if not self._replica.apply(entry):
                self._reporter.tally.count("duplicates")
        except BadEvent as error:
            self._reporter.reject(entry, str(error))

    def _refresh_and_publish(self) -> None:
        started = time.monotonic()
        self._on_progress(*self.size)
        with self._reporter.stage("refresh"):
            self._replica.refresh()
        self._publish()
        self._received_at = self._published_at
        self._owed = min(self._published_at - started, _UPKEEP_SECONDS)

    def _publish(self, summarise: bool = False) -> None:
        """Scores, rankings, rejections and marks land together, and only if the lease still holds."""
        position = self.cursor.position = self._replica.position
        if self._settled() != self._publisher.settled:
            self._settled_at = time.monotonic()
        with self._reporter.stage("publish"):
            counted = ("HSET", self.lease.keys.status, "events", self._replica.events)
            images = self._replica.darkroom.take_changes().commands(self.lease.keys)
            self._publisher.publish(position, self._settled(), [*self._reporter.take(summarise), *images, counted])
        self._published_at = time.monotonic()

    def upkeep(self) -> bool:
        """Give the slow path a slice, or as long as the last batch took. False if it is only waiting."""
        until, self._owed = time.monotonic() + self._owed, 0.0
        with self._reporter.stage("upkeep"):
            while (worked := self._engine.upkeep(self._may_fit())) and time.monotonic() < until:
                pass
        overdue = worked and time.monotonic() - self._published_at > _UNPUBLISHED_SECONDS
        if overdue or self._engine.settled or self._settled() != self._publisher.settled:
            self._publish(summarise=True)
        return worked

    def _may_fit(self) -> bool:
        """A fit slows the fast path while it runs, so it waits for a pause in the events, though not for long."""
        now = time.monotonic()
        return now - self._received_at > _PAUSE_SECONDS or now - self._settled_at > _UNSETTLED_SECONDS

    def _settled(self) -> str:
        return max(self._replica.settled, self._publisher.settled, key=positions.order)

    @property
    def busy(self) -> bool:
        return not self._engine.settled

    @property
    def fitting(self) -> bool:
        return self._engine.fitting

    @property
    def size(self) -> tuple[int, int]:
        return self._replica.size

    def answer(self, asked: Asked) -> None:
        try:
            with self._reporter.stage("answer"):
                answer = self._engine.answer(_questions.decode(asked.question))
        except msgspec.DecodeError as error:
            asked.refuse(self.lease.client, BadQuestion(str(error)))
        except RefinerError as error:
            asked.refuse(self.lease.client, error)
        else:
            asked.answer(self.lease.client, answer)

    def tidy(self, crowded: bool) -> None:
        """What is kept off the path of an event. Call a few times a second."""
        if self._reporter.behind:
            self._publish()
        self._reporter.cap_rejections()
        self._saver.tend(time.monotonic() - self._received_at, crowded)

    def testify(self) -> None:
        """Redis has failed. Leave word of what it had committed, in case it comes back with less."""
        self._shelf.witness(self.lease.position)

    def _receive_warily(self, entry: Entry) -> None:
        """Earlier owners died on this backlog, so each event stands trial alone."""
        if self._trial.admits(entry.position):
            self._apply(entry)
        else:
            self._replica.skip(entry)
            self._reporter.reject(entry, poison.REASON)
            self._reporter.commands.append(poison.condemn(self.lease.keys, entry.position))
        if not self._trial.on:
            self._reporter.commands.append(poison.acquit(self.lease.keys))
        self._refresh_and_publish()


def _batch(entries: Iterable[Entry]) -> Iterable[Entry]:
    size = 0
    for count, entry in enumerate(entries, 1):
        yield entry
        size += entry.size
        if count >= BATCH_EVENTS or size >= BATCH_BYTES:
            return
