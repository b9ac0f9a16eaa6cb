"""A label's best items, kept without a pass over all of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import NO_ROWS, Bools, Floats, Ints, as_rows
from refiner.core.compiled import kernel
from refiner.core.items import Registry
from refiner.table import probabilities

_ROW_MASK = 0xFFFFFFFF
_LAST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class RankingChange:
    """Drop `dropped` (or everything, if `whole`), then set these ids' scores."""

    whole: bool
    ids: list[str]
    scores: Floats
    dropped: list[str]


class Leaders:
    """Holds every row down to a cut-off, which leaves as many in reserve as are published.

    A rank is a score and its row in one integer, least first, so that ties have an order too.
    """

    def __init__(self, top: int) -> None:
        self._top = top
        self._ranks: Ints | None = None
        self._cutoff = _LAST
        self.floor = -np.inf  # the score at the cut-off

    def update(
        self, scores: Floats, changed: Ints, is_changed: Bools, items: Registry, removed: dict[str, int]
    ) -> RankingChange | None:
        before = self._ranks
        ranks = NO_ROWS if before is None else _merged(before, scores, changed, is_changed, self._cutoff)
        if before is None or (len(ranks) < self._top and self._cutoff != _LAST):
            ranks, self._cutoff, self.floor = (
                _merged(NO_ROWS, scores, np.arange(len(scores)), is_changed, _LAST),
                _LAST,
                -np.inf,
            )
        if len(ranks) > 2 * self._top:
            ranks = np.partition(ranks, 2 * self._top)[: 2 * self._top]
            self._cutoff = int(ranks.max())
            self.floor = float(scores[self._cutoff & _ROW_MASK])
        self._ranks = ranks = np.sort(ranks)

        shown = NO_ROWS if before is None else before[: self._top]
        dropped = []
        if removed:
            gone = np.isin(shown & _ROW_MASK, as_rows(removed.values()))
            rows = set((shown[gone] & _ROW_MASK).tolist())
            dropped, shown = [name for name, row in removed.items() if row in rows], shown[~gone]
        entered, left = _differences(shown, ranks[: self._top])
        dropped += items.named(left)
        if before is not None and not dropped and not len(entered):
            return None
        return RankingChange(before is None, items.named(entered), probabilities(scores[entered]), dropped)


@kernel
def _merged(ranks: Ints, scores: Floats, changed: Ints, is_changed: Bools, cutoff: int) -> Ints:
    """The ranks that still stand, and those of the changed rows that pass the cut-off. Not sorted."""
    merged, count = np.empty(len(ranks) + len(changed), np.int64), 0
    for rank in ranks:
        merged[count] = rank
        count += not is_changed[rank & _ROW_MASK]
    for row in changed:
        bits = np.int64(np.float32(scores[row]).view(np.int32))
        merged[count] = (bits & 0x7FFFFFFF if bits < 0 else ~bits) << 32 | row
        count += merged[count] <= cutoff and not np.isnan(scores[row])
    return merged[:count]


@kernel
def _differences(old: Ints, new: Ints) -> tuple[Ints, Ints]:
    """Of two sorted lists of ranks: the rows that are new or rescored, and the rows that are gone."""
    entered, left, at = [np.int64(0) for _ in range(0)], [np.int64(0) for _ in range(0)], 0
    for rank in new:
        while at < len(old) and old[at] < rank:
            left.append(old[at] & _ROW_MASK)
            at += 1
        if at < len(old) and old[at] == rank:
            at += 1
        else:
            entered.append(rank & _ROW_MASK)
    for rank in old[at:]:
        left.append(rank & _ROW_MASK)
    rescored = set(entered)
    return np.array(entered), np.array([row for row in left if row not in rescored])
