"""Owning a collection. Every write of an owner goes through `Lease.commit`, which Redis refuses to a past owner."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct
from redis import Redis

from refiner.errors import LeaseLost
from refiner.store import keys, positions, status
from refiner.store.connection import Argument, Command, Script, together
from refiner.store.keys import Keys
from refiner.store.status import BACKLOG_LUA

_ARGUMENTS = 4000  # Lua cannot unpack many more into one command

# KEYS: status, events, session, assignments, rejected. ARGV: name, worker, a new unique id.
# The epoch comes from the clock, so that it does not repeat after Redis has lost its tail or the name is reused.
_ACQUIRE = Script(
    BACKLOG_LUA
    + """
local owner, epoch = unpack(redis.call('HMGET', KEYS[1], 'owner', 'epoch'))
if owner == ARGV[2] or redis.call('HGET', KEYS[4], ARGV[1]) ~= ARGV[2] or redis.call('EXISTS', KEYS[3]) == 0 then
  return false
end
local now = redis.call('TIME')
if redis.call('HSETNX', KEYS[1], 'uid', ARGV[3]) == 1 then
  redis.call('HSET', KEYS[1], 'position', '0-0', 'settled', '0-0', 'created', now[1])
  redis.call('UNLINK', KEYS[5])
end
epoch = math.max((epoch or 0) + 1, now[1] * 1000 + math.floor(now[2] / 1000))
local waiting = backlog(KEYS[1], KEYS[2])
redis.call('HSET', KEYS[1], 'owner', ARGV[2], 'epoch', string.format('%.0f', epoch), 'backlog', waiting)
if waiting > 0 then redis.call('HINCRBY', KEYS[1], 'attempts', 1) end
return redis.call('HGETALL', KEYS[1])
"""
)

# KEYS: status, events, session. ARGV: epoch, the position last committed, then each command after its length.
# PATCH is our own command: many SETRANGEs in three arguments, each run being a page, an offset and a length.
_COMMIT = Script(
    BACKLOG_LUA
    + """
local function patch(prefix, runs, data)
  local from, last_page, key = 1
  for at = 1, #runs, 12 do
    local page, offset, length = struct.unpack('<I4I4I4', runs, at)
    if page ~= last_page then last_page, key = page, prefix .. page end
    redis.call('SETRANGE', key, offset, data:sub(from, from + length - 1))
    from = from + length
  end
end
local held = redis.call('HMGET', KEYS[1], 'epoch', 'position')
if held[1] ~= ARGV[1] or held[2] ~= ARGV[2] or redis.call('EXISTS', KEYS[3]) == 0 then return false end
local at, last = 3, #ARGV
while at <= last do
  local stop = at + ARGV[at]
  if ARGV[at + 1] == 'PATCH' then patch(unpack(ARGV, at + 2, stop)) else redis.call(unpack(ARGV, at + 1, stop)) end
  at = stop + 1
end
redis.call('HSET', KEYS[1], 'backlog', backlog(KEYS[1], KEYS[2]))
return true
"""
)

# KEYS: status, assignments, declined, metrics. ARGV: name, worker, milliseconds, problem, halted, the sessions' prefix.
_DECLINE = Script("""
local owner = redis.call('HGET', KEYS[1], 'owner')
if owner == ARGV[2] then redis.call('HDEL', KEYS[1], 'owner') end
if redis.call('HGET', KEYS[2], ARGV[1]) ~= ARGV[2] then return end
redis.call('HDEL', KEYS[2], ARGV[1])
redis.call('SET', KEYS[3], '', 'PX', ARGV[3])
if ARGV[5] == '0' then redis.call('HINCRBY', KEYS[4], 'failures', 1) end
if not owner or owner == ARGV[2] or redis.call('EXISTS', ARGV[6] .. owner) == 0 then
  redis.call('HSET', KEYS[1], 'problem', ARGV[4], 'halted', ARGV[5])
end
""")

# KEYS: status. ARGV: epoch. An earlier epoch there means that Redis has gone back, and its owner is no owner either.
_RELEASE = Script("""
local epoch = redis.call('HGET', KEYS[1], 'epoch') or 0
if tonumber(epoch) <= tonumber(ARGV[1]) then redis.call('HDEL', KEYS[1], 'owner') end
""")


class Record(Struct):
    """What the status hash tells an owner about where the last one stopped."""

    uid: str = ""
    epoch: int = 0
    created: float = 0
    position: str = positions.START
    settled: str = positions.START
    events: int = 0
    backlog: int = 0
    items: int = 0
    labels: str = "[]"
    trimmed: str = positions.START  # the log holds everything after this position
    snapshot_at: float = 0
    attempts: int = 0  # owners that have found a backlog since an event was last published
    suspect: str = ""  # the event that the last owner was trying on its own
    strikes: int = 0  # how often that has been tried


def record(client: Redis, collection: Keys) -> Record:
    return msgspec.convert(status.fields(client, collection), Record, strict=False)


class Lease:
    def __init__(self, client: Redis, collection: Keys, worker: str, found: Record) -> None:
        self.client = client
        self.keys = collection
        self.found = found
        self.position = found.position
        self._fence = [collection.status, collection.events, keys.session(worker)]

    @classmethod
    def acquire(cls, client: Redis, collection: Keys, worker: str) -> Lease | None:
        """Fence off any earlier owner. None if the collection is not assigned to this worker, or is its own already."""
        names = [collection.status, collection.events, keys.session(worker), keys.ASSIGNMENTS, collection.rejected]
        if not (flat := _ACQUIRE(client, names, collection.name, worker, uuid.uuid4().hex)):
            return None
        fields = {name.decode(): value.decode() for name, value in zip(flat[::2], flat[1::2], strict=True)}
        return cls(client, collection, worker, msgspec.convert(fields, Record, strict=False))

    def commit(self, commands: Iterable[Command], position: str | None = None) -> None:
        """Run the commands, and move `position`, as one write. Lua has no rollback, so the mark goes last."""
        arguments: list[Argument] = [self.found.epoch, self.position]
        for command in commands:
            arguments.append(len(command))
            arguments += command
        if position:
            arguments += 4, "HSET", self.keys.status, "position", position
        if not _COMMIT(self.client, self._fence, *arguments):
            raise LeaseLost(f"the lease on {self.keys.name!r} has passed on")
        self.position = position or self.position

    def release(self) -> None:
        _RELEASE(self.client, [self.keys.status], self.found.epoch)


def decline(client: Redis, collection: Keys, worker: str, problem: str, seconds: float, halted: bool) -> None:
    """Give the collection back, and ask not to be offered it for a while. Status says why, unless another serves it."""
    names = [collection.status, keys.ASSIGNMENTS, collection.declined(worker), collection.metrics]
    why = problem.encode(errors="replace")
    _DECLINE(client, names, collection.name, worker, int(seconds * 1000), why, int(halted), keys.session(""))


def lapsed(client: Redis, leases: Sequence[Lease]) -> list[Lease]:
    """Those that have passed on. An idle owner makes no commit that would tell it."""
    epochs = together(client, *(("HGET", lease.keys.status, "epoch") for lease in leases))
    return [lease for lease, epoch in zip(leases, epochs, strict=True) if int(epoch or 0) != lease.found.epoch]


def in_parts(command: Command, arguments: Sequence[Argument]) -> Iterator[Command]:
    """A command that takes any number of arguments or pairs, cut to lengths that `commit` can run."""
    for start in range(0, len(arguments), _ARGUMENTS):
        yield (*command, *arguments[start : start + _ARGUMENTS])
