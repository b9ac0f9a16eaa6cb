"""Images on their way to being vectors.

An image's bytes stay in the log, which is not trimmed past one that waits. The owner lists a ticket for each in a
sorted set, scored by the time from which an embedder may claim it. The embedder appends its result to the same log,
so the owner meets results, deletes and replacements in one order, on every replay.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import msgspec
from msgspec import Struct
from redis import Redis

from refiner import events
from refiner.errors import BadName
from refiner.store import keys, log, positions
from refiner.store.connection import Argument, Command, Script, call
from refiner.store.keys import Keys
from refiner.store.leases import in_parts
from refiner.store.log import Entry

_NOW_LUA = "local time = redis.call('TIME') local now = time[1] * 1000 + math.floor(time[2] / 1000)\n"

# KEYS: a sorted set of tickets for each collection. Gives the places of those with one to claim.
_DUE = Script(
    _NOW_LUA
    + """
local due = {}
for place, key in ipairs(KEYS) do
  if redis.pcall('ZRANGE', key, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1] then table.insert(due, place - 1) end
end
return due
""",
    writes=False,
)

# KEYS: tickets, strikes. ARGV: how many, milliseconds. Gives each ticket and its strikes.
_CLAIM = Script(
    _NOW_LUA
    + """
local claimed = {}
for _, ticket in ipairs(redis.call('ZRANGE', KEYS[1], '-inf', now, 'BYSCORE', 'LIMIT', 0, ARGV[1])) do
  local strikes = tonumber(redis.call('HGET', KEYS[2], ticket) or 0)
  if strikes > 0 and #claimed > 0 then break end
  redis.call('ZADD', KEYS[1], now + ARGV[2], ticket)
  table.insert(claimed, {ticket, strikes})
  if strikes > 0 then break end
end
return claimed
"""
)

# KEYS: tickets, strikes, status. ARGV: milliseconds, strikes to add, a problem or nothing, then tickets.
_HOLD = Script(
    _NOW_LUA
    + """
for i = 4, #ARGV do
  if (redis.call('ZSCORE', KEYS[1], ARGV[i]) or 'inf') ~= 'inf' then
    redis.call('ZADD', KEYS[1], now + ARGV[1], ARGV[i])
    if ARGV[2] ~= '0' then redis.call('HINCRBY', KEYS[2], ARGV[i], ARGV[2]) end
    if ARGV[3] ~= '' then redis.call('HSET', KEYS[3], 'image_problem', ARGV[3]) end
  end
end
"""
)

# KEYS: tickets, events, status. ARGV: for each result, its ticket, a count, and that many fields and values.
_FINISH = Script("""
local at = 1
while at <= #ARGV do
  local stop = at + 1 + ARGV[at + 1]
  if (redis.call('ZSCORE', KEYS[1], ARGV[at]) or 'inf') ~= 'inf' then
    redis.call('XADD', KEYS[2], '*', unpack(ARGV, at + 2, stop))
    redis.call('ZADD', KEYS[1], 'inf', ARGV[at])
  end
  at = stop + 1
end
redis.call('HDEL', KEYS[3], 'image_problem')
""")

_OFFER = Script("redis.call('SADD', KEYS[1], unpack(ARGV))")


class Ticket(Struct, frozen=True, array_like=True):
    position: str
    models: tuple[tuple[str, str], ...]  # each view to fill, with its extractor; none for a thumbnail alone

    @property
    def member(self) -> bytes:
        return msgspec.json.encode(self)


class Result(NamedTuple):
    """What became of the image at `position`: its thumbnail and the fields of an `items` event, or a refusal."""

    position: str
    thumbnail: bytes = b""
    items: Mapping[bytes, bytes] = {}
    refusal: str = ""

    @classmethod
    def parse(cls, entry: Entry) -> Result | None:
        if b"embedded" not in entry.fields:
            return None
        rest = dict(entry.fields)
        position, thumbnail, refusal = (rest.pop(name, b"") for name in (b"embedded", b"thumbnail", b"refusal"))
        return cls(position.decode(errors="replace"), thumbnail, rest, refusal.decode(errors="replace"))

    @property
    def fields(self) -> dict[bytes, bytes]:
        refusal = self.refusal.encode(errors="replace")
        return {b"embedded": self.position.encode(), b"thumbnail": self.thumbnail, b"refusal": refusal, **self.items}


class Changes(Struct):
    """What an owner has to tell Redis with its next marks."""

    whole: bool = False  # `opened` replaces all tickets
    waiting: int = 0
    opened: list[Ticket] = []
    closed: list[Ticket] = []
    thumbnails: dict[str, bytes | None] = {}

    def commands(self, collection: Keys) -> Iterator[Command]:
        if not (self.whole or self.opened or self.closed or self.thumbnails):
            return
        if self.whole:
            yield "UNLINK", collection.tickets
        now = int(time.time() * 1000)  # a producer may have chosen an id in the future
        due = ((min(now, positions.milliseconds(ticket.position)), ticket.member) for ticket in self.opened)
        yield from in_parts(("ZADD", collection.tickets), list(chain(*due)))
        closed = [ticket.member for ticket in self.closed]
        yield from in_parts(("ZREM", collection.tickets), closed)
        yield from in_parts(("HDEL", collection.strikes), closed)
        yield from (("HSET", collection.thumbnails, id, jpeg) for id, jpeg in self.thumbnails.items() if jpeg)
        yield from in_parts(("HDEL", collection.thumbnails), [id for id, jpeg in self.thumbnails.items() if not jpeg])
        yield "HSET", collection.status, "images_waiting", self.waiting
        yield "HINCRBY", collection.status, "images_done", len(closed)
        if closed and not self.waiting:
            yield "HDEL", collection.status, "image_problem"
        if 0 < self.waiting <= len(self.opened):  # the embedders may be idle
            yield "INCR", keys.IMAGE_BELL


class Claim:
    """Tickets that are one embedder's for as long as it renews them. One that has a strike is claimed alone."""

    def __init__(self, client: Redis, collection: Keys, most: int, seconds: float) -> None:
        self._client, self.collection, self._seconds = client, collection, seconds
        found = _CLAIM(client, [collection.tickets, collection.strikes], most, int(seconds * 1000))
        self.tickets = [msgspec.json.decode(member, type=Ticket) for member, _ in found]
        self.strikes: int = max((strikes for _, strikes in found), default=0)

    def renew(self) -> None:
        self._hold(self.tickets)

    def strike(self, tickets: list[Ticket]) -> None:
        """Count an attempt before making it, since a crash cannot be counted afterwards."""
        self._hold(tickets, strikes=1)

    def put_off(self, tickets: list[Ticket], problem: str) -> None:
        self._hold(tickets, problem=problem.encode(errors="replace"))

    def finish(self, results: Mapping[Ticket, Result]) -> None:
        arguments: list[Argument] = []
        for ticket, result in results.items():
            arguments += ticket.member, 2 * len(fields := result.fields), *chain(*fields.items())
        _FINISH(self._client, [self.collection.tickets, self.collection.events, self.collection.status], *arguments)

    def _hold(self, tickets: list[Ticket], strikes: int = 0, problem: bytes = b"") -> None:
        names = [self.collection.tickets, self.collection.strikes, self.collection.status]
        _HOLD(self._client, names, int(self._seconds * 1000), strikes, problem, *(ticket.member for ticket in tickets))


def due(client: Redis, names: list[str]) -> list[Keys]:
    """The collections that have a ticket to claim."""
    collections = [Keys(name) for name in names]
    return [collections[place] for place in _DUE(client, [collection.tickets for collection in collections])]


def waiting_event(client: Redis, collection: Keys, ticket: Ticket) -> events.Image | events.Thumbnail | None:
    entry = log.at(client, collection, ticket.position)
    event = events.decode(entry.fields) if entry else None
    return event if isinstance(event, events.Image | events.Thumbnail) else None


def origin(client: Redis, collection: Keys, entry: Entry) -> Entry:
    """The producer's event that an embedder's entry answers; any other entry is its own origin."""
    if result := Result.parse(entry):
        with suppress(BadName):
            positions.order(result.position)
            return log.at(client, collection, result.position) or Entry(result.position, {}, 0)
    return entry


def offer(client: Redis, models: Iterable[str]) -> None:
    """Say which extractors this embedder has, so that the others leave those images to it."""
    _OFFER(client, [keys.EXTRACTORS], "", *models)  # the empty name shows that an embedder has spoken


def offered(client: Redis) -> set[str] | None:
    """The extractors that embedders have ever offered, or None if none has run yet."""
    models = call(client, "SMEMBERS", keys.EXTRACTORS)
    return {model.decode() for model in models if model} if models else None
