"""Bad events, set aside with their reasons in a capped stream.

An entry's id is the event's position, or for an image the later position at which an embedder refused it.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

from msgspec import Struct
from redis import Redis

from refiner.errors import BadEvent
from refiner.store.connection import Command, call, together
from refiner.store.keys import Keys
from refiner.store.positions import milliseconds

KEPT = 10_000
KEPT_BYTES = 64 << 20
EVENT_BYTES = 16 << 20  # of a larger event, only the start of its `json` is kept
_EVENT_FIELDS = 100
_REASON_LENGTH = 1000


class Rejection(Struct):
    position: str
    reason: str
    fields: dict[bytes, bytes]  # the event's stream fields
    truncated: bool  # too large to keep whole, so it cannot be sent again from here
    entry: str = ""  # its id in the capped stream


def record(collection: Keys, position: str, reason: str, fields: Mapping[bytes, bytes], at: str) -> list[Command]:
    """The commands that set an event aside, on reading the entry `at` that position or a later one."""
    if len(fields) > _EVENT_FIELDS or sum(map(len, fields.values())) + sum(map(len, fields)) > EVENT_BYTES:
        fields = {b"json": fields.get(b"json", b"")[:4096], b"truncated": b"1"}
    why = reason[:_REASON_LENGTH].encode(errors="replace")
    entry = {**fields, b"position": position.encode(), b"reason": why}
    added: Command = "XADD", collection.rejected, "MAXLEN", KEPT, at, *chain(*entry.items())
    if at == position:
        return [added]
    index = collection.rejected_late
    return [added, ("ZADD", index, milliseconds(at), position), ("ZREMRANGEBYRANK", index, 0, -KEPT - 1)]


def shrink(client: Redis, collection: Keys) -> list[Command]:
    """The command that drops the older half, if the stream has outgrown its cap in bytes."""
    if (client.memory_usage(collection.rejected, samples=0) or 0) <= KEPT_BYTES:
        return []
    return [("XTRIM", collection.rejected, "MAXLEN", call(client, "XLEN", collection.rejected) // 2)]


def newest(client: Redis, collection: Keys, limit: int) -> list[Rejection]:
    return [_parse(*entry) for entry in call(client, "XREVRANGE", collection.rejected, "+", "-", "COUNT", limit)]


def remove(client: Redis, collection: Keys, rejection: Rejection) -> None:
    client.xdel(collection.rejected, rejection.entry)


def require_none(client: Redis, collection: Keys, positions: list[str]) -> None:
    """Raise BadEvent if the event at any of these positions, which are in order, was rejected."""
    at_once = "XRANGE", collection.rejected, positions[0], positions[-1]
    entries, late = together(client, at_once, ("ZMSCORE", collection.rejected_late, *positions))
    if at := next(filter(None, late), None):
        entries += call(client, "XRANGE", collection.rejected, int(at), int(at))
    for entry, fields in entries:
        if fields[b"position"].decode() in positions:
            raise BadEvent(_parse(entry, fields).reason)


def _parse(entry: bytes, fields: dict[bytes, bytes]) -> Rejection:
    position, reason, truncated = fields.pop(b"position"), fields.pop(b"reason"), fields.pop(b"truncated", None)
    return Rejection(position.decode(), reason.decode(), fields, truncated is not None, entry.decode())
