"""One view's k-nearest-neighbour lists, kept right as vectors come, change and go."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from refiner.core.arrays import NO_ROWS, Floats, Ints, RowSet, grown, union
from refiner.core.cells import Cells, Probes
from refiner.core.search import Lists, search
from refiner.core.twins import Twins
from refiner.core.vectors import Vectors

_PROBES = Probes(4, 16)  # for a recall above 0.9; more does not improve the scores
_SMALL_PAIRS = 40_000_000  # a collection gets this many comparisons at least, so a small one is searched exactly


class View:
    def __init__(self, vectors: Vectors, neighbours: int, thorough: bool = True) -> None:
        self.vectors, self.cells = vectors, Cells(vectors)
        none = np.zeros((0, neighbours), np.float32)
        self.lists = Lists(none.astype(np.int32), none, np.zeros(0, np.float32), np.zeros(0, bool))
        self.shares: Floats = np.zeros(0, np.float32)  # a twin's edge to its leader: together they weigh one
        self.pending = RowSet()
        self.count = 0  # of items that have the view
        self._linked: Ints = np.zeros(0, np.int64)  # the fingerprint under which each row is in the lists
        self._twins = Twins()
        self._thorough = thorough

    def reserve(self, rows: int) -> None:
        if rows > len(self.shares):
            self.vectors.reserve(rows)
            self.cells.reserve(rows)
            self.lists = Lists._make(grown(array, rows) for array in self.lists)
            self.shares, self._linked = grown(self.shares, rows), grown(self._linked, rows)

    def put(self, rows: Ints, vectors: Floats) -> None:
        self.vectors.put(rows, vectors)
        self.pending.add(rows)

    def refresh(self, keys: Ints, adjacent: Callable[[Ints], Ints]) -> Ints:
        """Link the pending rows, and give every row whose list changed. The least key leads a group of twins."""
        rows = self.pending.take()
        rows = rows[self.vectors.fingerprints[rows] != self._linked[rows]]
        if not len(rows):
            return NO_ROWS
        gone, came, groups = self._regroup(rows)
        leaders = [group[keys[group].argmin()] for group in groups]
        twins = union(*groups)
        followers = np.setdiff1d(twins, leaders) if groups else NO_ROWS

        leaving = self._indexed(union(gone, followers))
        bereft = self._unlink(leaving, adjacent) if len(leaving) else NO_ROWS
        entering = union(came, twins)
        entering = entering[self.cells.homes[entering] < 0]
        self._clear(union(gone, entering))
        for group, leader in zip(groups, leaders, strict=True):
            self._follow(group[group != leader], leader)
        entering = entering[self.shares[entering] == 0]
        return union(rows, twins, bereft, self._link(entering, bereft))

    def restore(self, rows: Ints, distances: Floats, shares: Floats) -> Ints:
        """Take up stored lists in place of linking the pending rows, and give those rows."""
        pending = self.pending.take()
        self._regroup(pending)
        self.lists.rows[: len(rows)], self.lists.distances[: len(rows)] = rows, distances
        self.lists.reach[: len(rows)], self.shares[: len(rows)] = distances[:, -1], shares
        return pending

    def nearest(self, vector: Floats, count: int) -> tuple[Ints, Floats]:
        """The rows nearest to an outside vector (as searched), and their squared distances."""
        rows = self.cells.around(vector, self._probes(self.cells.size))
        found = self.vectors.searched(rows)
        gaps = (found - vector) ** 2
        if self.vectors.roots:
            gaps *= (found + vector) ** 2 / (2 * (found**2 + vector**2) + 1e-30)
        distances = gaps.sum(axis=1)
        best = np.argsort(distances)[:count]
        return rows[best], distances[best]

    def _regroup(self, rows: Ints) -> tuple[Ints, Ints, list[Ints]]:
        prints = self.vectors.fingerprints
        gone, came = rows[self._linked[rows] != 0], rows[prints[rows] != 0]
        groups = self._twins.update(gone, self._linked[gone], came, prints[came])
        self._linked[rows] = prints[rows]
        self.count += len(came) - len(gone)
        return gone, came, groups

    def _indexed(self, rows: Ints) -> Ints:
        return rows[self.cells.homes[rows] >= 0]

    def _clear(self, rows: Ints) -> None:
        self.lists.rows[rows], self.lists.distances[rows], self.lists.reach[rows] = -1, np.inf, np.inf
        self.shares[rows] = 0

    def _follow(self, followers: Ints, leader: int) -> None:
        self.lists.rows[followers, 0], self.lists.distances[followers, 0] = leader, 0
        self.shares[followers] = 1 / max(len(followers), 1)

    def _unlink(self, leaving: Ints, adjacent: Callable[[Ints], Ints]) -> Ints:
        """Take rows out of the index and of all lists, and give the rows that lost a neighbour."""
        self.cells.remove(leaving)
        around = self._indexed(adjacent(leaving))
        listed = self.lists.rows[around]
        lost = (listed >= 0) & (self.cells.homes[listed] < 0)
        distances = np.where(lost, np.inf, self.lists.distances[around])
        order = np.argsort(distances, axis=1, kind="stable")
        self.lists.rows[around] = np.take_along_axis(np.where(lost, -1, listed), order, axis=1)
        self.lists.distances[around] = np.take_along_axis(distances, order, axis=1)
        self.lists.reach[around] = self.lists.distances[around, -1]
        return around[lost.any(axis=1)]

    def _link(self, entering: Ints, bereft: Ints) -> Ints:
        changed = NO_ROWS
        if len(queries := np.concatenate([entering, bereft])):
            count = self._probes(self.cells.size + len(entering))
            probes = np.concatenate([self.cells.add(entering, count), self.cells.route(bereft, count)])
            changed = search(self.vectors, self.cells, self.lists, queries, probes)
        self.cells.tidy()
        return changed

    def _probes(self, size: int) -> Probes:
        wide = 2 * _SMALL_PAIRS // (max(size, 1) * 3 * self.cells.target) if self._thorough else 0
        least = max(_PROBES.least, wide, self.lists.rows.shape[1] // 4)
        return Probes(least, max(least, _PROBES.most))
