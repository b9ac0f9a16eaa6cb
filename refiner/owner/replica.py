"""A collection's state in memory: a function of its log up to one position, and of nothing else."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from itertools import chain

import numpy as np
import xxhash

from refiner import events, limits
from refiner.core.engine import Engine
from refiner.store import positions
from refiner.store.log import Entry
from refiner.store.snapshots import Arrays, Snapshot

_EVENT_IDS = "service.event_ids"
_EVENT_WEIGHT = 2048  # replaying any event costs at least what this many bytes of a large one do


class Replica:
    def __init__(self, engine: Engine, event_ids: Iterable[int] = (), position: str = positions.START, read: int = 0):
        self.engine = engine
        self.position = position
        self.events = read
        self.weight = 0  # the work of replaying what this process has read, in bytes
        self._window = deque(event_ids)
        self._seen = set(self._window)

    @classmethod
    def restored(cls, snapshot: Snapshot) -> Replica:
        header = snapshot.header
        return cls(Engine.restored(snapshot), snapshot[_EVENT_IDS].tolist(), header.position, header.events)

    def capture(self) -> Arrays:
        """Call after the engine's refresh. The result may be consumed on another thread."""
        return chain([(_EVENT_IDS, np.array(self._window, np.uint64))], self.engine.capture())

    def apply(self, entry: Entry) -> bool:
        """Move past the entry. Gives False for a repeated `event_id`; after BadEvent nothing else has changed."""
        self.skip(entry)
        event = events.decode(entry.fields)
        digest = xxhash.xxh3_64_intdigest(event.event_id.encode()) if event.event_id else None
        if digest in self._seen:
            return False
        if not isinstance(event, events.Image):
            self.engine.apply(event, at=positions.milliseconds(entry.position))
        if digest is not None:
            self._remember(digest)
        return True

    def skip(self, entry: Entry) -> None:
        self.position = entry.position
        self.events += 1
        self.weight += entry.size + _EVENT_WEIGHT

    def refresh(self) -> None:
        self.engine.refresh(self.position)

    @property
    def settled(self) -> str:
        """The newest position with which the estimates have caught up."""
        return self.engine.settled_mark or positions.START

    def _remember(self, digest: int) -> None:
        self._window.append(digest)
        self._seen.add(digest)
        if len(self._window) > limits.EVENT_ID_WINDOW:
            self._seen.remove(self._window.popleft())
