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


def append(client: Redis, collection: Keys, fields: Mapping[bytes, bytes]) -> str:
    """Create the collection if need be, and give the entry's position."""
    create = ("SADD", keys.COLLECTIONS, collection.name)
    position: bytes = together(client, create, ("XADD", collection.events, "*", *chain(*fields.items())))[1]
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
