"""Reading collections' event streams, and a worker's inbox."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from redis import Redis

from refiner.errors import StateMissing
from refiner.store import keys
from refiner.store.asking import Asked
from refiner.store.connection import Line, Script, call, raw
from refiner.store.keys import Keys

# Redis bounds a read by count alone, so reads start small and grow only while the entries prove small.
_FIRST_COUNT = 4
_MOST_COUNT = 128
_READ_BYTES = 8 << 20
_BULK_BYTES = 32 << 10  # another entry is likely to follow one this large
_LINGER_BYTES_A_SECOND = 50e6
_LINGER_SECONDS = 0.04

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
        found = {stream.decode(): [_entry(*pair) for pair in entries] for stream, entries in reply}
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
    """The entries that a Reader found, then the rest: Redis wakes a reader at the first of several sent together.

    After many bytes it lingers a little for more, as a bulk load that is cut in two is solved and published twice.
    """
    yield from first
    last, size, last_at = first[-1], sum(entry.size for entry in first), time.monotonic()
    while True:
        for last in between(client, collection, last.position, "+"):  # noqa: B020 (it reads on from the last)
            yield last
            size, last_at = size + last.size, time.monotonic()
        left = last_at + min(size / _LINGER_BYTES_A_SECOND, _LINGER_SECONDS) - time.monotonic()
        if left <= 0 or last.size < _BULK_BYTES:
            return
        time.sleep(min(left, 0.002))


def between(client: Redis, collection: Keys, after: str, until: str) -> Iterator[Entry]:
    count = _FIRST_COUNT
    while found := raw(client, "XRANGE", collection.events, f"({after}", until, "COUNT", count):
        entries = [_entry(*pair) for pair in found]
        yield from entries
        if len(entries) < count:
            return
        largest = max(1, *(entry.size for entry in entries))
        after, count = entries[-1].position, max(1, min(2 * count, _MOST_COUNT, _READ_BYTES // largest))


def at(client: Redis, collection: Keys, position: str) -> Entry | None:
    return next((_entry(*pair) for pair in raw(client, "XRANGE", collection.events, position, position)), None)


def _entry(position: bytes, flat: list[bytes]) -> Entry:
    return Entry(position.decode(), dict(zip(flat[::2], flat[1::2], strict=True)), sum(map(len, flat[1::2])))
