"""A collection's state in memory: a function of its log up to one position, and of nothing else."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from itertools import chain

import numpy as np
import xxhash

from refiner import events, limits
from refiner.core.engine import Engine
from refiner.owner.darkroom import Darkroom, Place
from refiner.store import positions
from refiner.store.images import Result
from refiner.store.log import Entry
from refiner.store.snapshots import Arrays, Snapshot

_EVENT_IDS = "service.event_ids"
_IMAGES = "service.images"
_EVENT_WEIGHT = 2048  # replaying any event costs at least what this many bytes of a large one do


class Replica:
    def __init__(self, engine: Engine, event_ids: Iterable[int] = (), position: str = positions.START, read: int = 0):
        self.engine = engine
        self.darkroom = Darkroom(engine)
        self.position = position
        self.events = read
        self.weight = 0  # the work of replaying what this process has read, in bytes
        self._window = deque(event_ids)
        self._seen = set(self._window)

    @classmethod
    def restored(cls, snapshot: Snapshot) -> Replica:
        header = snapshot.header
        replica = cls(Engine.restored(snapshot), snapshot[_EVENT_IDS].tolist(), header.position, header.events)
        if _IMAGES in snapshot:
            replica.darkroom.load(snapshot[_IMAGES].tobytes())
        return replica

    def capture(self) -> Arrays:
        """Call after the engine's refresh. The result may be consumed on another thread."""
        images = [(_IMAGES, np.frombuffer(self.darkroom.saved(), np.uint8))] if self.darkroom else []
        return chain([(_EVENT_IDS, np.array(self._window, np.uint64))], images, self.engine.capture())

    def apply(self, entry: Entry) -> bool:
        """Move past the entry. Gives False for a repeated `event_id`; after BadEvent nothing else has changed."""
        before = Place(self.position, self.events)
        self._advance(entry)
        if result := Result.parse(entry):
            self.darkroom.develop(result)
            return True
        event = events.decode(entry.fields)
        digest = xxhash.xxh3_64_intdigest(event.event_id.encode()) if event.event_id else None
        if digest in self._seen:
            return False
        if isinstance(event, events.Image | events.Thumbnail):
            self.darkroom.admit(event, entry.position, before)
        else:
            self.engine.apply(event, at=positions.milliseconds(entry.position))
            self.darkroom.overtake(event)
        if digest is not None:
            self._remember(digest)
        return True

    def skip(self, entry: Entry) -> None:
        self._advance(entry)
        if result := Result.parse(entry):
            self.darkroom.abandon(result)

    def _advance(self, entry: Entry) -> None:
        self.position = entry.position
        self.events += 1
        self.weight += entry.size + _EVENT_WEIGHT

    def refresh(self) -> None:
        self.engine.refresh(self.complete.position)

    @property
    def complete(self) -> Place:
        """How far the log has had its whole effect: up to the first image that still waits for its vectors."""
        return self.darkroom.before_oldest or Place(self.position, self.events)

    @property
    def size(self) -> tuple[int, int]:
        """Items and labels, with those that only the next refresh will show."""
        return len(self.engine.items), len(self.engine.contents.columns)

    @property
    def settled(self) -> str:
        """The newest position with which the estimates have caught up."""
        return self.engine.settled_mark or positions.START

    def _remember(self, digest: int) -> None:
        self._window.append(digest)
        self._seen.add(digest)
        if len(self._window) > limits.EVENT_ID_WINDOW:
            self._seen.remove(self._window.popleft())
