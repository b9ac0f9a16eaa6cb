"""What Redis says about its own safety and room."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from redis import Redis, ResponseError

from refiner.errors import BadSetup
from refiner.store.connection import address, call

CROWDED = 0.7  # the share of Redis's memory from which producers wait, leaving the rest for publishing


class Memory(Struct):
    used: int
    limit: int  # maxmemory, or half the machine's memory where that is not set
    policy: str

    @property
    def crowded(self) -> bool:
        return 0 < CROWDED * self.limit < self.used


class Durability(Struct):
    """`durable` is None where Redis will not say."""

    durable: bool | None
    reason: str


def memory(client: Redis) -> Memory:
    info = _info(client, "memory")
    limit = info["maxmemory"] or info.get("total_system_memory", 0) // 2
    return Memory(info["used_memory"] - info.get("mem_not_counted_for_evict", 0), limit, info["maxmemory_policy"])


def durability(client: Redis) -> Durability:
    """Whether an acknowledged event survives Redis being killed."""
    remedy = "set `appendonly yes` and `appendfsync always`"
    try:
        if not _info(client, "persistence")["aof_enabled"]:
            return Durability(False, f"Redis keeps no append-only file, so a restart loses events; {remedy}")
        policy = client.config_get("appendfsync").get("appendfsync")
    except ResponseError:
        return Durability(None, "Redis does not let this user read `appendfsync`")
    if policy != "always":
        return Durability(False, f"with `appendfsync {policy}` a crash loses the latest events; {remedy}")
    return Durability(True, "Redis syncs each event to disk before it acknowledges it")


def require_safe(client: Redis) -> None:
    """Refuse a Redis that cannot run the service, or that would delete its keys."""
    server, where = _info(client, "server"), f"Redis at {address(client)}"
    if int(str(server["redis_version"]).partition(".")[0]) < 7:
        raise BadSetup(f"{where} is version {server['redis_version']}; use Redis 7.0 or later, or Valkey")
    if server.get("redis_mode", server.get("server_mode")) == "cluster":
        raise BadSetup(f"{where} is a cluster, which RQ cannot use; give a single Redis")
    if (policy := memory(client).policy) != "noeviction":
        raise BadSetup(
            f"{where} has `maxmemory-policy {policy}`, so it would delete events when full; "
            "run `CONFIG SET maxmemory-policy noeviction`, and put the same in its configuration file"
        )


def _info(client: Redis, section: str) -> dict[str, Any]:
    info: dict[str, Any] = call(client, "INFO", section)
    return info
