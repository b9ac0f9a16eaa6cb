"""Reading published scores, which needs no worker. docs/redis.md describes the packed layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from redis import Redis

from refiner import limits
from refiner.errors import NotFound, Unavailable
from refiner.questions import Scored
from refiner.store import status
from refiner.store.connection import Script, call, raw
from refiner.store.keys import Keys
from refiner.table import ScoreTable, probabilities

PAGE_ROWS = 256
BLOCK_COLUMNS = 16
ROW_BYTES = 4 * BLOCK_COLUMNS
_PIECES_PER_READ = 128  # 2 MiB, so that one reader does not hold up the rest
_CELLS_PER_LOOKUP = 2000

# KEYS: status, then pages. ARGV: generation. Ids and scores are read in one step, since rows are reused.
_PAGES = Script(
    """
if redis.call('HGET', KEYS[1], 'generation') ~= ARGV[1] then return false end
return redis.call('MGET', unpack(KEYS, 2))
""",
    writes=False,
)

# KEYS: status, rows. ARGV: generation, the scores' prefix, blocks, then ids. Gives each id's row, or nil.
_ROWS = Script(
    f"""
if redis.call('HGET', KEYS[1], 'generation') ~= ARGV[1] then return false end
local found = redis.call('HMGET', KEYS[2], unpack(ARGV, 4))
for i, row in ipairs(found) do
  if row then
    local page, start, parts = math.floor(row / {PAGE_ROWS}), row % {PAGE_ROWS} * {ROW_BYTES}, {{}}
    for block = 1, tonumber(ARGV[3]) do
      local key = ARGV[2] .. 'scores:' .. (block - 1) .. ':' .. page
      parts[block] = redis.call('GETRANGE', key, start, start + {ROW_BYTES - 1})
    end
    found[i] = table.concat(parts)
  end
end
return found
""",
    writes=False,
)


class _Layout(NamedTuple):
    generation: str
    rows: int
    labels: list[str]


def blocks_for(columns: int) -> int:
    return -(-columns // BLOCK_COLUMNS)


def pages_for(rows: int) -> int:
    return -(-rows // PAGE_ROWS)


def top(client: Redis, collection: Keys, label: str, limit: int, offset: int) -> list[Scored]:
    best = _ranked(client, collection, label, offset, offset + limit)
    if len(best) == limit:
        return best
    layout = _layout(client, collection)
    if label not in layout.labels:
        nearest = ", ".join(map(repr, get_close_matches(label[: limits.NAME_LENGTH], layout.labels, cutoff=0)))
        raise NotFound(f"collection {collection.name!r} has no label {label!r}; the nearest: {nearest or 'none'}")
    # The sorted set comes first as it stands, so that ties at its end are neither repeated nor skipped.
    best = _ranked(client, collection, label, 0, offset + limit)
    if len(best) < min(offset + limit, layout.rows):
        listed = {item.id for item in best}
        rest = _best_of_all(client, collection, layout, layout.labels.index(label), offset + limit)
        best += [item for item in rest if item.id not in listed]
    return best[offset : offset + limit]


def of(client: Redis, collection: Keys, ids: Sequence[str]) -> ScoreTable:
    layout = _layout(client, collection)
    if ids and not layout.rows:
        raise NotFound(f"collection {collection.name!r} has no items yet")
    blocks, generation = blocks_for(len(layout.labels)), layout.generation
    step, rows = max(1, _CELLS_PER_LOOKUP // max(1, blocks)), []
    for start in range(0, len(ids), step):
        keys, prefix = [collection.status, collection.rows(generation)], collection.packed(generation)
        rows += _current(_ROWS(client, keys, generation, prefix, blocks, *ids[start : start + step]), collection)
    if None in rows:
        raise NotFound(f"collection {collection.name!r} has no item {ids[rows.index(None)]!r}")
    packed = np.frombuffer(b"".join(rows), "<f4").reshape(len(ids), blocks * BLOCK_COLUMNS)
    return ScoreTable.unpack(list(ids), layout.labels, packed[:, : len(layout.labels)])


def pages(client: Redis, collection: Keys) -> Iterator[ScoreTable]:
    """Every item's scores. There is always one page at least, so that an empty collection still shows its labels."""
    layout = _layout(client, collection)
    if not layout.rows:
        yield ScoreTable.unpack([], layout.labels, np.empty((0, len(layout.labels)), np.float32))
    for ids, packed in _read(client, collection, layout, range(blocks_for(len(layout.labels)))):
        yield ScoreTable.unpack(ids, layout.labels, packed[:, : len(layout.labels)])


def _ranked(client: Redis, collection: Keys, label: str, start: int, stop: int) -> list[Scored]:
    if start == stop:
        return []
    flat = raw(client, "ZREVRANGE", collection.ranking(label), start, stop - 1, "WITHSCORES")
    return list(map(Scored, map(bytes.decode, flat[::2]), map(float, flat[1::2])))


def _best_of_all(client: Redis, collection: Keys, layout: _Layout, column: int, count: int) -> list[Scored]:
    block, column = divmod(column, BLOCK_COLUMNS)
    ids, parts = [], []
    for some, packed in _read(client, collection, layout, range(block, block + 1)):
        ids += some
        parts.append(probabilities(packed[:, column]))
    scores = np.concatenate(parts)
    best = np.argsort(-scores, kind="stable")[:count]
    return [Scored(ids[row], score) for row, score in zip(best.tolist(), scores[best].tolist(), strict=True)]


def _layout(client: Redis, collection: Keys) -> _Layout:
    generation, rows, labels = call(client, "HMGET", collection.status, "generation", "rows", "labels")
    if generation is None:
        status.require(client, collection)
        return _Layout("", 0, [])
    return _Layout(generation.decode(), int(rows), msgspec.json.decode(labels))


def _read(
    client: Redis, collection: Keys, layout: _Layout, blocks: range
) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
    every, step = range(pages_for(layout.rows)), max(1, _PIECES_PER_READ // max(1, len(blocks)))
    for start in every[::step]:
        some = every[start : start + step]
        keys = [collection.ids(layout.generation, page) for page in some]
        keys += [f"{collection.score_pages(layout.generation, block)}{page}" for page in some for block in blocks]
        pieces = _current(_PAGES(client, [collection.status, *keys], layout.generation), collection)
        yield _assemble(pieces[: len(some)], pieces[len(some) :], len(blocks))


def _assemble(
    id_pages: list[bytes], score_pages: list[bytes | None], blocks: int
) -> tuple[list[str], NDArray[np.float32]]:
    names: list[str | None] = []
    for page in id_pages:
        names += msgspec.json.decode(page or b"[]")
        names += [None] * (-len(names) % PAGE_ROWS if page else PAGE_ROWS)
    whole = b"".join((page or b"").ljust(PAGE_ROWS * ROW_BYTES, b"\0") for page in score_pages)
    tiles = np.frombuffer(whole, "<f4").reshape(len(id_pages), blocks, PAGE_ROWS, BLOCK_COLUMNS)
    packed = tiles.transpose(0, 2, 1, 3).reshape(len(names), blocks * BLOCK_COLUMNS)
    return [name for name in names if name is not None], packed[[name is not None for name in names]]


def _current(reply: list[Any] | None, collection: Keys) -> list[Any]:
    if reply is None:
        raise Unavailable(f"the scores of {collection.name!r} were laid out anew while being read; read them again")
    return reply
