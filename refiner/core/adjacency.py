"""The symmetric weighted edges of all views, as sparse rows with room to grow in place.

W = (A + Aᵀ)/2, where A_ij = exp(−d²/σ²) if j is in i's list, and σ is the mean neighbour distance of the two ends.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from refiner.core.arrays import Bools, Floats, Ints, grown, slices
from refiner.core.compiled import in_parallel, kernel
from refiner.core.search import Lists

_FAINTEST = 20.0  # caps the exponent, so that an outlier keeps an edge and no degree is zero
_WEIGHED_AT_ONCE = 4096


class Adjacency:
    """Row i of view g is `columns[starts[i, g]:][:counts[i, g]]`, with `weights` beside it."""

    def __init__(self) -> None:
        self.starts: Ints = np.zeros((0, 0), np.int64)
        self.counts: Ints = np.zeros((0, 0), np.int32)
        self.degrees: Floats = np.zeros((0, 0), np.float32)
        self.widths: Floats = np.zeros((0, 0), np.float32)
        self.columns: Ints = np.zeros(0, np.int32)
        self.weights: Floats = np.zeros(0, np.float32)
        self.entries: list[int] = []  # per view; each edge is two
        self._room: Ints = np.zeros((0, 0), np.int32)
        self._used = 0

    @classmethod
    def of(cls, graphs: list[csr_array]) -> Adjacency:
        """Fixed edges, for a solve on given matrices."""
        self = cls()
        offsets = np.cumsum([0, *(graph.nnz for graph in graphs)])
        self.starts = np.column_stack([g.indptr[:-1] + at for g, at in zip(graphs, offsets, strict=False)]).astype(int)
        self.counts = np.column_stack([np.diff(graph.indptr) for graph in graphs]).astype(np.int32)
        self.degrees = np.column_stack([graph.sum(axis=1) for graph in graphs]).astype(np.float32)
        self.columns = np.concatenate([graph.indices for graph in graphs]).astype(np.int32)
        self.weights = np.concatenate([graph.data for graph in graphs]).astype(np.float32)
        return self

    def reserve(self, rows: int) -> None:
        if rows > len(self.starts):
            self.starts, self.counts, self._room = (grown(a, rows) for a in (self.starts, self.counts, self._room))
            self.degrees, self.widths = grown(self.degrees, rows), grown(self.widths, rows)

    def add_view(self) -> None:
        for name in ("starts", "counts", "_room", "degrees", "widths"):
            setattr(self, name, np.pad(getattr(self, name), ((0, 0), (0, 1))))
        self.entries.append(0)

    def drop_view(self, view: int) -> None:
        for name in ("starts", "counts", "_room", "degrees", "widths"):
            setattr(self, name, np.ascontiguousarray(np.delete(getattr(self, name), view, axis=1)))
        del self.entries[view]

    def row(self, view: int, row: int) -> tuple[Ints, Floats]:
        span = slice(self.starts[row, view], self.starts[row, view] + self.counts[row, view])
        return self.columns[span], self.weights[span]

    def around(self, view: int, rows: Ints, marked: Bools) -> Ints:
        """The rows and all that share an edge with them, ascending."""
        return np.sort(_around(self.starts, self.counts, self.columns, view, rows, marked))

    def update(self, view: int, changed: Ints, lists: Lists, shares: Floats) -> Ints:
        """Follow the changed lists, and give the rows whose edges or weights changed."""
        waiting = changed
        while len(waiting):
            layout = self.starts, self.counts, self._room, self.columns, self.weights
            done, added, self._used = _connect(
                layout, self._used, view, waiting, lists.rows, lists.distances, self.widths
            )
            self.entries[view] += added
            if len(waiting := waiting[done:]):
                self._repack(3 * (len(waiting) + 1) * lists.rows.shape[1])

        def weigh(rows: Ints) -> int:
            edges = self.starts, self.counts, self.columns, self.weights, self.degrees
            return _weigh(edges, view, rows, lists.rows, lists.distances, self.widths, shares, lists.marked)

        affected = self.around(view, changed, lists.marked)
        lists.marked[changed] = True
        self.entries[view] -= sum(in_parallel(weigh, slices(affected, _WEIGHED_AT_ONCE)))
        lists.marked[changed] = False
        return affected

    def matrix(self, view: int, rows: Ints) -> csr_array:
        """The view's edges among the given rows, in their order."""
        counts = self.counts[rows, view]
        ends = np.cumsum(counts)
        entries = np.repeat(self.starts[rows, view] - ends + counts, counts) + np.arange(counts.sum())
        shape = len(rows), len(self.starts)
        return csr_array((self.weights[entries], self.columns[entries], np.append(0, ends)), shape)[:, rows]

    def _repack(self, spare: int) -> None:
        """Close the gaps that moved rows have left, and make room for `spare` entries and for any two rows to move."""
        room = np.minimum(self._room, 2 * self.counts)
        starts = (np.cumsum(room, dtype=np.int64) - room.ravel()).reshape(room.shape)
        self._used = int(room.sum())
        size = 2 * self._used + spare + 4 * int(room.max())
        columns, weights = np.zeros(size, np.int32), np.zeros(size, np.float32)
        _move(self.starts.ravel(), starts.ravel(), self.counts.ravel(), self.columns, self.weights, columns, weights)
        self.starts, self._room, self.columns, self.weights = starts, room, columns, weights


@kernel
def _move(old: Ints, new: Ints, counts: Ints, columns: Ints, weights: Floats, to: Ints, to_weights: Floats) -> None:
    for row in range(len(old)):
        for at in range(counts[row]):
            to[new[row] + at], to_weights[new[row] + at] = columns[old[row] + at], weights[old[row] + at]


@kernel
def _around(starts: Ints, counts: Ints, columns: Ints, view: int, rows: Ints, marked: Bools) -> Ints:
    found = [row for row in rows]  # noqa: C416  (Numba's way to a typed list)
    for row in rows:
        marked[row] = True
    for row in rows:
        for entry in range(starts[row, view], starts[row, view] + counts[row, view]):
            if not marked[columns[entry]]:
                marked[columns[entry]] = True
                found.append(np.int64(columns[entry]))
    for row in found:
        marked[row] = False
    return np.array(found)


@kernel
def _connect(
    layout: tuple[Ints, Ints, Ints, Ints, Floats],
    used: int,
    view: int,
    rows: Ints,
    lists: Ints,
    gaps: Floats,
    widths: Floats,
) -> tuple[int, int, int]:
    """Measure each row's width and add its missing edges, until space runs out. `_weigh` must follow."""
    starts, counts, room, columns, weights = layout
    added, least = 0, 2 * lists.shape[1]
    for done in range(len(rows)):
        row, total, listed = rows[done], 0.0, 0
        for slot in range(lists.shape[1]):
            other = np.int64(lists[row, slot])
            if other < 0:
                break
            total, listed, present = total + np.sqrt(gaps[row, slot]), listed + 1, False
            for entry in range(starts[row, view], starts[row, view] + counts[row, view]):
                present |= columns[entry] == other
            if present:
                continue
            if used + 2 * (least + counts[row, view] + counts[other, view]) > len(columns):
                return done, added, used
            for one, two in ((row, other), (other, row)):
                count = counts[one, view]
                if count == room[one, view]:
                    for at in range(count):
                        columns[used + at] = columns[starts[one, view] + at]
                        weights[used + at] = weights[starts[one, view] + at]
                    starts[one, view], room[one, view] = used, max(least, 2 * count)
                    used += room[one, view]
                columns[starts[one, view] + count] = two
                counts[one, view] += 1
            added += 2
        widths[row, view] = total / max(listed, 1)
    return len(rows), added, used


@kernel
def _weigh(
    edges: tuple[Ints, Ints, Ints, Floats, Floats],
    view: int,
    rows: Ints,
    lists: Ints,
    gaps: Floats,
    widths: Floats,
    shares: Floats,
    changed: Bools,
) -> int:
    """Weigh the rows' edges that have a changed end, dropping those that neither end lists. Gives their number."""
    starts, counts, columns, weights, degrees = edges
    dropped = 0
    for row in rows:
        start, kept, degree = starts[row, view], 0, 0.0
        for entry in range(start, start + counts[row, view]):
            other, weight = columns[entry], weights[entry]
            if changed[row] or changed[other]:
                mine, theirs = -1, -1  # where each end lists the other
                for slot in range(lists.shape[1]):
                    mine = slot if lists[row, slot] == other else mine
                    theirs = slot if lists[other, slot] == row else theirs
                if mine < 0 and theirs < 0:
                    continue
                weight = max(shares[row], shares[other])
                if not weight:
                    gap = gaps[row, mine] if mine >= 0 else gaps[other, theirs]
                    mutual = mine >= 0 and theirs >= 0
                    weight = similarity(gap, widths[row, view], widths[other, view]) * (1 if mutual else 0.5)
            columns[start + kept], weights[start + kept] = other, weight
            kept, degree = kept + 1, degree + weight
        dropped += counts[row, view] - kept
        counts[row, view], degrees[row, view] = kept, degree
    return dropped


@kernel
def similarity(squared_distance: float, width: float, other_width: float) -> float:
    """TAG's adaptive kernel."""
    sigma = (np.float64(width) + other_width) / 2
    return float(np.exp(np.float32(-min(squared_distance / (sigma * sigma + 1e-60), _FAINTEST))))
