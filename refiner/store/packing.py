"""The commands that write scores and rankings. A reader may look between any two groups, but never inside one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from redis import Redis

from refiner.store.connection import Argument, Command
from refiner.store.keys import Keys
from refiner.store.leases import in_parts
from refiner.store.scores import BLOCK_COLUMNS, PAGE_ROWS, ROW_BYTES, blocks_for

Group = list[Command]
Rows = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

_GAP = 4  # unchanged rows that are cheaper to write again than to step over with another command
_ROWS_PER_GROUP = 8192  # of one block


class Pages:
    """One generation of the packed scores."""

    def __init__(self, collection: Keys, generation: str) -> None:
        self._keys = collection
        self.generation = generation

    def forget(self, ids: list[str]) -> Iterator[Group]:
        return ([part] for part in in_parts(("HDEL", self._keys.rows(self.generation)), ids))

    def write(
        self, names: Sequence[str | None], packed: Floats, rows: Rows, blocks: list[int], renamed: Rows
    ) -> Iterator[Group]:
        """Write these blocks of `rows`, and all of the `renamed` rows among them, whose id has come or gone.

        A page's ids and scores change in one group, so a reused row is never read with the wrong id.
        """
        others = sorted(set(range(blocks_for(packed.shape[1]))) - set(blocks)) if len(renamed) else []
        for some in _whole_pages(rows, _ROWS_PER_GROUP // max(1, len(blocks) + len(others))):
            fresh = renamed[renamed.searchsorted(some[0]) : renamed.searchsorted(some[-1], "right")]
            group = self._scores(packed, some, blocks)
            if len(fresh):
                group += self._scores(packed, fresh, others)
                group += self._ids(names, fresh.tolist())
            yield group

    def sweep(self, client: Redis, labels: list[str]) -> Group:
        """Delete other generations, and the rankings of labels that are gone."""
        kept = {self._keys.ranking(label).encode() for label in labels}
        ours = self._keys.packed(self.generation).encode()
        stale = [key for key in client.scan_iter(self._keys.ranking("*"), 10_000) if key not in kept]
        stale += [key for key in client.scan_iter(self._keys.packed("*") + "*", 10_000) if not key.startswith(ours)]
        return list(in_parts(("UNLINK",), stale))

    def _scores(self, packed: Floats, rows: Rows, blocks: list[int]) -> Group:
        if not blocks:
            return []
        runs, covered = _runs(rows)
        group: Group = []
        for block in blocks:
            values = packed[covered, block * BLOCK_COLUMNS : (block + 1) * BLOCK_COLUMNS]
            tile = np.zeros((len(covered), BLOCK_COLUMNS), "<f4")
            tile[:, : values.shape[1]] = values
            group.append(("PATCH", self._keys.score_pages(self.generation, block), runs, tile.tobytes()))
        return group

    def _ids(self, names: Sequence[str | None], rows: list[int]) -> Group:
        pairs: list[Argument] = [part for row in rows if (name := names[row]) is not None for part in (name, row)]
        group = list(in_parts(("HSET", self._keys.rows(self.generation)), pairs))
        for page in {row // PAGE_ROWS for row in rows}:
            listed = msgspec.json.encode(names[page * PAGE_ROWS : (page + 1) * PAGE_ROWS])
            group.append(("SET", self._keys.ids(self.generation, page), listed))
        return group


def _whole_pages(rows: Rows, most: int) -> Iterator[Rows]:
    """The rows, about so many at a time, with no page cut in two."""
    while len(rows):
        last_page = rows[: max(1, most)][-1] // PAGE_ROWS
        cut = rows.searchsorted((last_page + 1) * PAGE_ROWS)
        yield rows[:cut]
        rows = rows[cut:]


def _runs(rows: Rows) -> tuple[bytes, Rows]:
    """Join nearby rows of a page. Gives the runs as PATCH takes them, and the rows that they cover."""
    pages = rows // PAGE_ROWS
    apart = np.ones(len(rows) + 1, bool)
    apart[1:-1] = (rows[1:] - rows[:-1] > _GAP) | (pages[1:] != pages[:-1])
    firsts = rows[apart[:-1]]
    lengths = rows[apart[1:]] - firsts + 1
    stops = lengths.cumsum()
    runs = np.array([firsts // PAGE_ROWS, firsts % PAGE_ROWS * ROW_BYTES, lengths * ROW_BYTES], "<u4")
    return runs.T.tobytes(), np.arange(stops[-1]) + (firsts + lengths - stops).repeat(lengths)


def replace_ranking(collection: Keys, label: str, ids: list[str], scores: Floats) -> Iterator[Group]:
    """Build the sorted set aside, so that no reader sees half of it."""
    if not ids:
        yield [("UNLINK", collection.ranking(label))]
        return
    yield [("UNLINK", collection.staging)]
    yield from ([part] for part in in_parts(("ZADD", collection.staging), _members(ids, scores)))
    yield [("RENAME", collection.staging, collection.ranking(label))]


def amend_ranking(collection: Keys, label: str, ids: list[str], scores: Floats, dropped: list[str]) -> Group:
    key = collection.ranking(label)
    return [*in_parts(("ZREM", key), dropped), *in_parts(("ZADD", key), _members(ids, scores))]


def _members(ids: list[str], scores: Floats) -> list[Argument]:
    return list(chain.from_iterable(zip(scores.tolist(), ids, strict=True)))
