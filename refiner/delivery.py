"""Getting a client's events into one collection's log, and waiting for them, through back-pressure and restarts."""

from __future__ import annotations

import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace
from redis import Redis

from refiner import events
from refiner.errors import Overloaded, Unavailable
from refiner.events import Event
from refiner.splitting import split
from refiner.store import intake, positions, rejections, status
from refiner.store.connection import explained
from refiner.store.keys import Keys

_Result = TypeVar("_Result")

_CALLS_REMEMBERED = 1000
_UNCHECKED_BYTES = 64 << 10  # sent between two looks at Redis's memory


class Delivery:
    def __init__(self, client: Redis, collection: Keys, timeout: float) -> None:
        self._client, self._keys, self._timeout = client, collection, timeout
        self._reached = False
        self._unchecked_bytes = _UNCHECKED_BYTES
        self._earlier_parts: OrderedDict[str, list[str]] = OrderedDict()

    def send(self, event: Event, timeout: float | None) -> str:
        return self._append(event, _checked_fields(event), timeout)

    def send_all(self, many: Iterable[Event], timeout: float | None) -> str:
        sent = []
        for event in many:
            parts = [_checked_fields(part) for part in split(event)]
            sent += [self._append(event, fields, timeout) for fields in parts]
        if len(sent) > 1:
            self._earlier_parts[sent[-1]] = sent[:-1]
            if len(self._earlier_parts) > _CALLS_REMEMBERED:
                self._earlier_parts.popitem(last=False)
        return sent[-1] if sent else positions.START

    def wait(self, position: str, mark: str, timeout: float | None) -> None:
        self.persist(lambda deadline: status.wait(self._client, self._keys, position, mark, deadline), timeout)
        if parts := self._earlier_parts.get(position):
            with explained(self._client):
                rejections.require_none(self._client, self._keys, parts)

    def persist(self, attempt: Callable[[float], _Result], timeout: float | None) -> _Result:
        """Try until the deadline, which `attempt` is given. A Redis that has never answered is reported at once."""
        deadline = time.monotonic() + (self._timeout if timeout is None else timeout)
        while True:
            try:
                with explained(self._client):
                    result = attempt(deadline)
            except Unavailable as error:
                self._reached |= isinstance(error, Overloaded)
                if not self._reached or time.monotonic() >= deadline:
                    raise
                time.sleep(0.05)
            else:
                self._reached = True
                return result

    def _append(self, event: Event, fields: dict[bytes, bytes], timeout: float | None) -> str:
        def attempt(_: float) -> str:
            if not isinstance(event, events.Delete | events.Retract):  # these make room
                self._require_room(sum(map(len, fields.values())))
            return intake.append(self._client, self._keys, fields)

        return self.persist(attempt, timeout)

    def _require_room(self, size: int) -> None:
        self._unchecked_bytes += size
        if self._unchecked_bytes >= _UNCHECKED_BYTES:
            intake.require_memory(self._client)
            self._unchecked_bytes = 0
        intake.require_accepting(self._client, self._keys)


def _checked_fields(event: Event) -> dict[bytes, bytes]:
    return events.checked_fields(replace(event, event_id=event.event_id or uuid.uuid4().hex))
