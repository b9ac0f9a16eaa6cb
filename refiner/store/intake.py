"""Writing events to a collection's log, and holding back before Redis fills."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain

from redis import Redis, ResponseError

from refiner.errors import Overloaded
from refiner.store import health, keys
from refiner.store.connection import call, together
from refiner.store.keys import Keys

_COPIED_BYTES = 64 << 10  # redis-py sends a view without copying it, but takes longer over the command


def append(client: Redis, collection: Keys, fields: Mapping[bytes, bytes]) -> str:
    """Create the collection if need be, and give the entry's position."""
    create = ("SADD", keys.COLLECTIONS, collection.name)
    parts = (memoryview(part) if len(part) > _COPIED_BYTES else part for part in chain(*fields.items()))
    position: bytes = together(client, create, ("XADD", collection.events, "*", *parts))[1]
    return position.decode()


def require_memory(client: Redis) -> None:
    """Producers check this too, since `accepting` stands still while no part of the service runs."""
    with suppress(ResponseError):  # a producer's ACL may withhold INFO
        if (memory := health.memory(client)).crowded:
            raise Overloaded(
                f"Redis uses {memory.used >> 20} of its {memory.limit >> 20} MiB; "
                "wait for the workers to catch up, or raise its maxmemory"
            )


def require_accepting(client: Redis, collection: Keys) -> None:
    if call(client, "HGET", collection.status, "accepting") == b"0":
        raise Overloaded(f"collection {collection.name!r} asks producers to wait; `refiner status` shows its backlog")
