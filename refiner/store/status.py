"""A collection's status, and waiting for its marks."""

from __future__ import annotations

import time

import msgspec
from msgspec import Struct
from redis import Redis

from refiner.errors import BadQuestion, NotFound, Unavailable
from refiner.questions import Summary
from refiner.store import health, keys, positions, rejections
from refiner.store.connection import Script, call, together
from refiner.store.keys import Keys

# `backlog(status, events)` counts the entries that lie beyond `position`.
BACKLOG_LUA = """
local function backlog(status, events)
  local counts = redis.call('HMGET', status, 'events', 'trimmed_events')
  local length = redis.pcall('XLEN', events)
  if type(length) ~= 'number' then return 0 end
  return math.max(0, length - (counts[1] or 0) + (counts[2] or 0))
end
"""

_BACKLOG = Script(BACKLOG_LUA + "return backlog(KEYS[1], KEYS[2])", writes=False)

# KEYS: status, updates, events. ARGV: a mark. Gives it, the newest update's id, and `position` if that ends the log.
_MARK = Script(
    BACKLOG_LUA
    + """
local newest = redis.call('XREVRANGE', KEYS[2], '+', '-', 'COUNT', 1)[1]
local marks = redis.call('HMGET', KEYS[1], ARGV[1], 'position')
local last = marks[2] or '0-0'
local ended = backlog(KEYS[1], KEYS[3]) == 0 and #redis.call('XRANGE', KEYS[3], '(' .. last, '+', 'COUNT', 1) == 0
return {marks[1] or '0-0', newest and newest[1] or '0-0', ended and last}
""",
    writes=False,
)


class Status(Struct, kw_only=True):
    name: str
    position: str = positions.START
    settled: str = positions.START
    backlog: int = 0  # events that are not published yet
    accepting: bool = True
    owner: str | None = None  # the live worker that holds the lease
    items: int = 0
    without_vector: int = 0
    images_waiting: int = 0  # for an embedder
    images_done: int = 0  # ever embedded, refused or overtaken
    image_problem: str | None = None  # why the waiting images cannot be embedded
    events: int = 0  # read so far, rejections included
    rejected: int = 0  # ever, also those since dropped from the capped stream
    snapshot: str | None = None  # the position of the newest snapshot
    snapshot_events: int = 0  # `events` at that position
    snapshot_at: float | None = None  # seconds since 1970
    latency: float | None = None  # seconds from the newest published event's XADD to its commit
    halted: bool = False  # state is missing, so only the last published scores are served
    problem: str | None = None  # why the collection is not being served, or cannot be saved
    lost: str | None = None  # set when Redis came back without writes that it had acknowledged
    uid: str | None = None  # tells this collection from an earlier one of the same name
    durable: bool | None = None
    durability: str = ""
    summary: Summary | None = None


def names(client: Redis) -> list[str]:
    """Members of the set that cannot be names are left out; the reconciler reports them."""
    return [name for name in members(client) if keys.is_name(name)]


def members(client: Redis) -> list[str]:
    return sorted(name.decode(errors="replace") for name in call(client, "SMEMBERS", keys.COLLECTIONS))


def require(client: Redis, collection: Keys) -> None:
    if not client.sismember(keys.COLLECTIONS, collection.name):
        raise NotFound(f"there is no collection {collection.name!r}; `refiner collections` lists them")


def fields(client: Redis, collection: Keys) -> dict[str, str]:
    """The status hash as it stands."""
    return {name.decode(): value.decode() for name, value in call(client, "HGETALL", collection.status).items()}


def read(client: Redis, collection: Keys) -> Status:
    require(client, collection)
    status = msgspec.convert({**fields(client, collection), "name": collection.name}, Status, strict=False)
    summary, alive = together(client, ("GET", collection.summary), ("EXISTS", keys.session(status.owner or "")))
    status.summary = msgspec.json.decode(summary, type=Summary) if summary else None
    status.owner = status.owner if alive else None
    status.backlog = _BACKLOG(client, [collection.status, collection.events])
    durability = health.durability(client)
    status.durable, status.durability = durability.durable, durability.reason
    return status


def end(client: Redis, collection: Keys) -> str:
    """The log is read first: what is trimmed from it meanwhile has been published."""
    last = ("XREVRANGE", collection.events, "+", "-", "COUNT", 1)
    newest, published = together(client, last, ("HGET", collection.status, "position"))
    return str((newest[0][0] if newest else published or positions.START.encode()).decode())


def wait(client: Redis, collection: Keys, position: str, mark: str, deadline: float) -> None:
    """Block until the mark has reached the position. Raises BadEvent if the event there was rejected."""
    wanted = positions.order(position)
    reached, newest = _look(client, collection, position, mark)
    while positions.order(reached.decode()) < wanted:
        if (left := deadline - time.monotonic()) <= 0:
            why = _why_behind(fields(client, collection), mark)
            raise Unavailable(f"{collection.name}: `{mark}` is at {reached.decode()}, short of {position}; {why}")
        if news := call(client, "XREAD", "BLOCK", int(1000 * min(left, 1)) + 1, "STREAMS", collection.updates, newest):
            newest, update = news[0][1][-1]
            reached = update[mark.encode()]
        else:
            reached, newest = _look(client, collection, position, mark)
    rejections.require_none(client, collection, [position])


def _why_behind(status: dict[str, str], mark: str) -> str:
    if "problem" not in status and mark == "settled" and (waiting := int(status.get("images_waiting", 0))):
        return status.get("image_problem", f"{waiting:,} images are still to be embedded")
    return status.get("problem", "`refiner status` shows whether it has an owner")


def _look(client: Redis, collection: Keys, position: str, mark: str) -> tuple[bytes, bytes]:
    reached, newest, last = _MARK(client, [collection.status, collection.updates, collection.events], mark)
    if last and positions.order(last.decode()) < positions.order(position):
        require(client, collection)
        raise BadQuestion(f"the log of {collection.name!r} ends at {last.decode()}, before {position}")
    return reached, newest
