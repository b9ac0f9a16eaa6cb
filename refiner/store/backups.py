"""A collection as one file: its newest snapshot, with the log and the thumbnails as further arrays.

A bare snapshot is therefore a backup too, which matters on the day that Redis is lost and no backup was made.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from itertools import chain, islice
from typing import IO, Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from redis import Redis, ResponseError

from refiner.errors import BadName, BadSnapshot, StateMissing
from refiner.store import keys, leases, log, poison, status
from refiner.store.connection import Command, Script, call, together
from refiner.store.keys import Keys
from refiner.store.positions import START, order
from refiner.store.snapshots import Arrays, Shelf, Snapshot, Stored, pack

Output = Callable[[], AbstractContextManager[IO[bytes]]]  # opens a file that is kept only if no error follows

_OURS = "backup."
_MARKS, _LOG, _THUMBNAILS = (_OURS + part for part in ("marks", "log.", "thumbnails."))
_PART_BYTES = 8 << 20
_PART_THUMBNAILS = 1000
_ATTEMPTS = 4
_STAGING_SECONDS = 3600  # what a killed restore has left in Redis goes by itself

# KEYS: collections, status, then each staged key and its final name, the log first. ARGV: name, then the status.
_ADOPT = Script("""
if redis.call('SISMEMBER', KEYS[1], ARGV[1]) == 1 or redis.call('EXISTS', KEYS[2], KEYS[4]) > 0 then return false end
for i = 3, #KEYS, 2 do
  if redis.call('PERSIST', KEYS[i]) == 1 then redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
end
redis.call('HSET', KEYS[2], unpack(ARGV, 2))
return redis.call('SADD', KEYS[1], ARGV[1])
""")


class _Marks(Struct):
    """The fields of the status hash from which an owner recovers, and the events that it must step over."""

    position: str = START
    events: int = 0
    trimmed: str = START
    trimmed_events: int = 0
    skipped: list[str] = []


def back_up(client: Redis, collection: Keys, snapshots_url: str, output: Output) -> str:
    """Copy the collection while it runs. Gives the position of the last event in the copy."""
    status.require(client, collection)
    failure: Exception
    for attempt in range(_ATTEMPTS):  # the log may be trimmed under us, and either snapshot may be damaged
        try:
            with output() as file:
                return _copy(client, collection, snapshots_url, file, prefer_older=bool(attempt % 2))
        except (BadSnapshot, StateMissing) as error:
            failure = error
    raise StateMissing(f"cannot back up {collection.name!r}: {failure}")


def _copy(client: Redis, collection: Keys, url: str, file: IO[bytes], prefer_older: bool) -> str:
    record = leases.record(client, collection)
    shelf = Shelf(url, collection.name, record.uid)
    usable = [each for each in shelf.newest_first() if order(each.position) >= order(record.trimmed)]
    with ExitStack() as stack:
        base = stack.enter_context(shelf.open(usable[-1 if prefer_older else 0])) if usable else None
        # Read after the snapshot is open, so that they are not behind it.
        fields = status.fields(client, collection)
        marks = msgspec.convert(fields, _Marks, strict=False)
        marks.skipped = sorted(poison.condemned(client, collection))
        position, events = (base.header.position, base.header.events) if base else (START, 0)
        if order(position) < order(marks.trimmed) or fields.get("uid", "") != record.uid:
            raise StateMissing(f"{shelf.folder} has no snapshot of it; give the workers' --data-dir or --snapshots")
        newest = call(client, "XREVRANGE", collection.events, "+", "-", "COUNT", 1)
        end = newest[0][0].decode() if newest else marks.position
        entries = _whole(log.between(client, collection, marks.trimmed, end), marks)
        ours = chain([(_MARKS, _array(marks))], _log_parts(entries), _thumbnail_parts(client, collection))
        pack(file, record.uid, position, events, chain(ours, base.items() if base else ()))
    return end


def _whole(entries: Iterable[log.Entry], marks: _Marks) -> Iterator[log.Entry]:
    """Redis skips a trimmed gap in silence, so the entries are counted."""
    published = 0
    for entry in entries:
        published += order(entry.position) <= order(marks.position)
        yield entry
    if published != marks.events - marks.trimmed_events:
        raise StateMissing("part of its log was trimmed before it could be copied")


def _log_parts(entries: Iterable[log.Entry]) -> Arrays:
    part, size = [], 0
    for entry in entries:
        part.append((entry.position, entry.fields))
        if (size := size + entry.size) > _PART_BYTES:
            yield _LOG + entry.position, _array(part)
            part, size = [], 0
    yield _LOG + "end", _array(part)


def _thumbnail_parts(client: Redis, collection: Keys) -> Arrays:
    thumbnails = client.hscan_iter(collection.thumbnails, count=_PART_THUMBNAILS)
    for number, part in enumerate(iter(lambda: dict(islice(thumbnails, _PART_THUMBNAILS)), {})):
        yield f"{_THUMBNAILS}{number}", _array(part)


def restore(client: Redis, collection: Keys, snapshots_url: str, file: IO[bytes]) -> None:
    """The collection appears whole or not at all. Whoever takes it then recovers it, as after any restart."""
    if client.sismember(keys.COLLECTIONS, collection.name):
        raise _taken(collection)
    backup, uid = Snapshot(file), uuid.uuid4().hex
    position, events = backup.header.position, backup.header.events
    marks = _read(backup, _MARKS, _Marks) if _MARKS in backup else _Marks(position, events, position, events)
    shelf, staged = Shelf(snapshots_url, collection.name, uid), Keys(f"restoring.{uid}")
    finals = {
        staged.events: collection.events,
        staged.thumbnails: collection.thumbnails,
        staged.skipped: collection.skipped,
    }
    try:
        if position != START:
            state = ((name, backup[name]) for name in backup if not name.startswith(_OURS))
            shelf.write(Stored(position, 0, 0), events, state)
        for commands in _staging(backup, marks, staged):
            together(client, *commands, *(("EXPIRE", key, _STAGING_SECONDS) for key in finals))
        fields = {"uid": uid, "created": int(time.time()), "settled": START, **msgspec.structs.asdict(marks)}
        del fields["skipped"]
        names = [keys.COLLECTIONS, collection.status, *chain(*finals.items())]
        if not _ADOPT(client, names, collection.name, *chain(*fields.items())):
            raise _taken(collection)
    except (BadName, BadSnapshot, ResponseError):  # after a lost reply, though, the collection may exist
        shelf.clear()
        raise
    finally:
        client.unlink(*finals)


def _staging(backup: Snapshot, marks: _Marks, staged: Keys) -> Iterator[list[Command]]:
    if marks.trimmed != START:  # so that new events come after the old, whatever this Redis's clock says
        yield [("XADD", staged.events, "MAXLEN", 0, marks.trimmed, "", "")]
    yield [poison.condemn(staged, position) for position in marks.skipped]
    for name in backup:
        if name.startswith(_LOG):
            entries = _read(backup, name, list[tuple[str, dict[bytes, bytes]]])
            yield [("XADD", staged.events, position, *chain(*fields.items())) for position, fields in entries]
        elif name.startswith(_THUMBNAILS):
            yield [("HSET", staged.thumbnails, *chain(*_read(backup, name, dict[bytes, bytes]).items()))]


def _taken(collection: Keys) -> BadName:
    return BadName(f"the collection {collection.name!r} exists; drop it first, or restore under another name")


def _array(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(msgspec.msgpack.encode(value), np.uint8)


def _read(backup: Snapshot, name: str, kind: Any) -> Any:
    try:
        return msgspec.msgpack.decode(backup[name].tobytes(), type=kind)
    except msgspec.DecodeError as error:
        raise BadSnapshot(f"{name}: {error}") from None
