"""Which worker should own which collection, as the reconciler sees and sets it; and dropping a collection."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import NamedTuple

from redis import Redis, ResponseError

from refiner.store import keys, status
from refiner.store.connection import Line, Script, call
from refiner.store.keys import Keys
from refiner.store.status import BACKLOG_LUA

BACKLOG = 100_000  # events, from which producers are asked to wait
_TOMBSTONE_SECONDS = 600  # long enough for every machine to see it, and for a snapshot in flight to land

# KEYS: collections, assignments. ARGV: 1 if Redis has room, then names. Also brings `backlog` and `accepting` up to
# date, which must not depend on there being an owner, and takes back what is no longer a collection.
_SURVEY = Script(
    BACKLOG_LUA
    + f"""
for _, name in ipairs(redis.call('HKEYS', KEYS[2])) do
  if redis.call('SISMEMBER', KEYS[1], name) == 0 then
    redis.call('HDEL', KEYS[2], name)
    redis.pcall('HDEL', 'refiner:' .. name .. ':status', 'owner', 'epoch')
  end
end
local found = {{}}
for i = 2, #ARGV do
  local name = ARGV[i]
  local status = 'refiner:' .. name .. ':status'
  local now = redis.pcall('HMGET', status, 'owner', 'items', 'backlog', 'accepting')
  if not now.err and redis.call('SISMEMBER', KEYS[1], name) == 1 then
    local waiting = backlog(status, 'refiner:' .. name .. ':events')
    local accepting = ARGV[1] == '1' and waiting < {BACKLOG} and 1 or 0
    if tonumber(now[3]) ~= waiting or tonumber(now[4]) ~= accepting then
      redis.call('HSET', status, 'backlog', waiting, 'accepting', accepting)
    end
    table.insert(found, {{name, redis.call('HGET', KEYS[2], name) or '', now[1] or '', tonumber(now[2]) or 0, waiting}})
  end
end
return found
"""
)

# KEYS: collections, assignments, declined. ARGV: name, the worker it was assigned to, the new one.
_ASSIGN = Script("""
if redis.call('SISMEMBER', KEYS[1], ARGV[1]) == 0 or redis.call('EXISTS', KEYS[3]) == 1 then return false end
if (redis.call('HGET', KEYS[2], ARGV[1]) or '') ~= ARGV[2] then return false end
return redis.call('HSET', KEYS[2], ARGV[1], ARGV[3]) >= 0
""")

# KEYS: collections, assignments, dropped, status. ARGV: name, prefix.
_DROP = Script("""
local uid = redis.call('HGET', KEYS[4], 'uid')
if uid then redis.call('ZADD', KEYS[3], redis.call('TIME')[1], ARGV[1] .. '/' .. uid) end
redis.call('SREM', KEYS[1], ARGV[1])
redis.call('HDEL', KEYS[2], ARGV[1])
for _, key in ipairs(redis.call('KEYS', ARGV[2] .. '*')) do redis.call('UNLINK', key) end
""")


class Place(NamedTuple):
    """`assigned` and `owner` are worker ids, or empty. They differ until the worker has run its job."""

    name: str
    assigned: str
    owner: str
    items: int
    backlog: int


def survey(client: Redis, names: list[str], room: bool) -> list[Place]:
    found = _SURVEY(client, [keys.COLLECTIONS, keys.ASSIGNMENTS], int(room), *names)
    return [Place(name.decode(), to.decode(), owner.decode(), *counts) for name, to, owner, *counts in found]


def assign(client: Redis, place: Place, worker: str) -> bool:
    """False if the worker has lately declined the collection, or if another reconciler came first."""
    names = [keys.COLLECTIONS, keys.ASSIGNMENTS, Keys(place.name).declined(worker)]
    return bool(_ASSIGN(client, names, place.name, place.assigned, worker))


def assigned_to(client: Redis, worker: str) -> list[str]:
    return [name.decode() for name, to in call(client, "HGETALL", keys.ASSIGNMENTS).items() if to.decode() == worker]


def drop(client: Redis, collection: Keys) -> None:
    """Delete all its keys in one step, which also fences its owner. A reconciler then deletes its snapshots."""
    status.require(client, collection)
    names = [keys.COLLECTIONS, keys.ASSIGNMENTS, keys.DROPPED, collection.status]
    _DROP(client, names, collection.name, collection.prefix)


def dropped(client: Redis) -> list[tuple[str, str]]:
    """The name and unique id of each collection dropped lately."""
    pairs = (member.decode().partition("/") for member in call(client, "ZRANGE", keys.DROPPED, 0, -1))
    return [(name, uid) for name, _, uid in pairs if keys.is_name(name) and keys.is_name(uid)]


def forget_dropped(client: Redis) -> None:
    client.zremrangebyscore(keys.DROPPED, "-inf", time.time() - _TOMBSTONE_SECONDS)


class Watch:
    """Wakes when a collection, a worker or an image comes, through Redis's key tracking, which needs no set-up."""

    def __init__(self, client: Redis) -> None:
        self._line = line = Line(client)
        prefixes = "PREFIX", keys.COLLECTIONS, "PREFIX", keys.WORKERS, "PREFIX", keys.IMAGE_BELL
        with suppress(ResponseError):  # where CLIENT is withheld, the reconciler's regular rounds still find them
            line.call("CLIENT", "TRACKING", "ON", "REDIRECT", line.call("CLIENT", "ID"), "BCAST", *prefixes)
            line.call("SUBSCRIBE", "__redis__:invalidate")

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        watched = {key.encode() for key in (keys.COLLECTIONS, keys.WORKERS, keys.IMAGE_BELL)}
        while (left := deadline - time.monotonic()) > 0 and (message := self._line.receive(left)):
            if watched.intersection(message[2] or ()):
                return
