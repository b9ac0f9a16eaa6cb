"""Reading collections' event streams, and a worker's inbox."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from redis import Redis

from refiner.errors import StateMissing
from refiner.store import keys
from refiner.store.asking import Asked
from refiner.store.connection import Line, Script, call
from refiner.store.keys import Keys

# Redis bounds a read by count alone, so reads start small and grow only while the entries prove small.
_FIRST_COUNT = 4
_MOST_COUNT = 128
_READ_BYTES = 8 << 20

# KEYS: session, inbox. An ended session's inbox has been deleted, and must stay so.
_RING = Script("if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('XADD', KEYS[2], '*', 'ring', '') end")
_CLEAR = Script("redis.call('XDEL', KEYS[1], ARGV[1])")


class Entry(NamedTuple):
    position: str
    fields: dict[bytes, bytes]
    size: int


class Cursor:
    """A place in one collection's log."""

    def __init__(self, collection: Keys, position: str) -> None:
        self.stream = collection.events
        self.position = position


class Reader:
    """Waits on many logs and the inbox at once. A read stays open across calls, so that polling costs nothing."""

    def __init__(self, client: Redis, worker: str) -> None:
        self._client = client
        self._line = Line(client)
        self._session = keys.session(worker)
        self._inbox, self._inbox_position = keys.inbox(worker), "0-0"
        self._awaited: dict[str, Cursor] | None = None

    def ring(self) -> None:
        """End the open read, so that the next can take in another log. Any thread may call this."""
        _RING(self._client, [self._session, self._inbox])

    def read(self, cursors: list[Cursor], seconds: float) -> tuple[Mapping[Cursor, list[Entry]], list[Asked]]:
        """The first few new entries of each log that has any, and the new questions."""
        if self._awaited is None:
            self._awaited = {cursor.stream: cursor for cursor in cursors}
            streams = *self._awaited, self._inbox, *(cursor.position for cursor in cursors), self._inbox_position
            self._line.send("XREAD", "COUNT", _FIRST_COUNT, "BLOCK", 0, "STREAMS", *streams)
        if (reply := self._line.receive(seconds)) is None:
            return {}, []
        awaited, self._awaited = self._awaited, None
        found = {stream.decode(): [_entry(*raw) for raw in entries] for stream, entries in reply}
        questions = self._questions(found.pop(self._inbox, []))
        return {awaited[stream]: entries for stream, entries in found.items()}, questions

    def _questions(self, entries: list[Entry]) -> list[Asked]:
        questions = []
        for entry in entries:
            self._inbox_position = entry.position
            if b"question" in entry.fields:
                questions.append(Asked.parse(self._inbox, entry.position, entry.fields))
            else:
                _CLEAR(self._client, [self._inbox], entry.position)
        return questions


def require_stream(client: Redis, collection: Keys) -> None:
    """A key of another type would fail the read that all of a worker's collections share."""
    if call(client, "TYPE", collection.events) not in (b"stream", b"none"):
        raise StateMissing(f"{collection.events} is not a stream; delete that key, and write to it only with XADD")


def continued(client: Redis, collection: Keys, first: list[Entry]) -> Iterator[Entry]:
    """The entries that a Reader found, and then the rest of the backlog."""
    yield from first
    if len(first) == _FIRST_COUNT or sum(entry.size for entry in first) > _READ_BYTES // 8:
        yield from between(client, collection, first[-1].position, "+")


def between(client: Redis, collection: Keys, after: str, until: str) -> Iterator[Entry]:
    count = _FIRST_COUNT
    while found := client.xrange(collection.events, f"({after}", until, count):
        entries = [_sized(position, fields) for position, fields in found]
        yield from entries
        after = entries[-1].position
        count = max(1, min(2 * count, _MOST_COUNT, _READ_BYTES // max(1, *(entry.size for entry in entries))))


def at(client: Redis, collection: Keys, position: str) -> Entry | None:
    return next((_sized(*found) for found in call(client, "XRANGE", collection.events, position, position)), None)


def _entry(position: bytes, flat: list[bytes]) -> Entry:
    return _sized(position, dict(zip(flat[::2], flat[1::2], strict=True)))


def _sized(position: Any, fields: Any) -> Entry:
    return Entry(position.decode(), fields, sum(map(len, fields.values())))
