"""Finding the event that crashes its worker every time. The count lives in Redis, since the worker does not survive."""

from __future__ import annotations

from redis import Redis

from refiner.store import positions
from refiner.store.connection import Command, call
from refiner.store.keys import Keys
from refiner.store.leases import Lease

ATTEMPTS = 2  # from this many owners in a row that met a backlog, events are tried one at a time
STRIKES = 3  # an event that this many owners did not survive is rejected
REASON = f"the worker crashed or hung on this event {STRIKES} times; its log has the details"


class Trial:
    """While it is `on`, each event is named in Redis before it is applied."""

    def __init__(self, lease: Lease, batch: int) -> None:
        self._lease = lease
        found = lease.found
        self._left = min(found.backlog, batch) if found.attempts >= ATTEMPTS else 0

    @property
    def on(self) -> bool:
        return self._left > 0

    def admits(self, position: str) -> bool:
        found = self._lease.found
        strikes = found.strikes if found.suspect == position else 0
        self._left -= 1
        if strikes < STRIKES:
            self._lease.commit([("HSET", self._lease.keys.status, "suspect", position, "strikes", strikes + 1)])
        return strikes < STRIKES


def condemn(collection: Keys, position: str) -> Command:
    """Have every later replay step over the event."""
    return ("ZADD", collection.skipped, positions.milliseconds(position), position)


def condemned(client: Redis, collection: Keys) -> set[str]:
    return {position.decode() for position in call(client, "ZRANGE", collection.skipped, 0, -1)}


def acquit(collection: Keys) -> Command:
    return ("HDEL", collection.status, "attempts", "suspect", "strikes")


def forget_before(collection: Keys, position: str) -> Command:
    return ("ZREMRANGEBYSCORE", collection.skipped, "-inf", f"({positions.milliseconds(position)}")
