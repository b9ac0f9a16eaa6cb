"""Bad events, set aside with their reasons in a capped stream. An entry's id is the event's position."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct
from redis import Redis

from refiner.errors import BadEvent
from refiner.store.connection import Command, call
from refiner.store.keys import Keys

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


def record(collection: Keys, position: str, reason: str, fields: Mapping[bytes, bytes]) -> Command:
    """The command that sets an event aside."""
    if len(fields) > _EVENT_FIELDS or sum(map(len, fields.values())) + sum(map(len, fields)) > EVENT_BYTES:
        fields = {b"json": fields.get(b"json", b"")[:4096], b"truncated": b"1"}
    why = reason[:_REASON_LENGTH].encode(errors="replace")
    entry = {**fields, b"position": position.encode(), b"reason": why}
    return ("XADD", collection.rejected, "MAXLEN", KEPT, position, *(part for pair in entry.items() for part in pair))


def shrink(client: Redis, collection: Keys) -> list[Command]:
    """The command that drops the older half, if the stream has outgrown its cap in bytes."""
    if (client.memory_usage(collection.rejected, samples=0) or 0) <= KEPT_BYTES:
        return []
    return [("XTRIM", collection.rejected, "MAXLEN", call(client, "XLEN", collection.rejected) // 2)]


def newest(client: Redis, collection: Keys, limit: int) -> list[Rejection]:
    return [_parse(fields) for _, fields in call(client, "XREVRANGE", collection.rejected, "+", "-", "COUNT", limit)]


def require_none(client: Redis, collection: Keys, positions: list[str]) -> None:
    """Raise BadEvent if the event at any of these positions, which are in order, was rejected."""
    for entry, fields in call(client, "XRANGE", collection.rejected, positions[0], positions[-1]):
        if entry.decode() in positions:
            raise BadEvent(_parse(fields).reason)


def _parse(fields: dict[bytes, bytes]) -> Rejection:
    position, reason, truncated = fields.pop(b"position"), fields.pop(b"reason"), fields.pop(b"truncated", None)
    return Rejection(position.decode(), reason.decode(), fields, truncated is not None)
