"""An inverted file over one view. FAISS trains its cells and routes vectors to them.

A cell splits when it fills and dissolves when it empties, so the index follows drifting data without a pause.
"""

from __future__ import annotations

from typing import NamedTuple

import faiss
import numpy as np

from refiner.core.arrays import NO_ROWS, Floats, Ints, grouped, grown, slices, union
from refiner.core.compiled import in_parallel
from refiner.core.vectors import Vectors

_SMALLEST_TARGET = 128  # below this, a cell's matrix product is mostly overhead
_TRAINING_ROWS = 16  # for each centroid; more does not raise recall
_ROUTED_AT_ONCE = 4096


class Probes(NamedTuple):
    """How many cells to search for a row: `least`, and up to `most` of those that are nearly as close as its own."""

    least: int
    most: int


_HOME = Probes(1, 1)
_NEARLY_AS_CLOSE = 4 / 3  # in squared distance. In many dimensions all cells are about as close, so more are searched


class Cells:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self.centroids: Floats = np.zeros((0, vectors.dimension), np.float32)
        self.members: list[Ints] = []
        self.homes: Ints = np.zeros(0, np.int32)  # each row's cell, or −1
        self.size = 0
        self._resized: set[int] = set()

    @property
    def target(self) -> int:
        """The cell size that balances routing against scanning."""
        return max(_SMALLEST_TARGET, int(self.size**0.5 / 3))

    def reserve(self, rows: int) -> None:
        self.homes = grown(self.homes, rows, -1)

    def restore(self, centroids: Floats, homes: Ints) -> None:
        rows = np.flatnonzero(homes >= 0)
        self.centroids, self.members, self.size = centroids, [NO_ROWS] * len(centroids), len(rows)
        self._settle_in(rows, homes[rows])

    def add(self, rows: Ints, probes: Probes) -> Ints:
        """Put the rows in their cells, and give the cells to search for each, padded with −1."""
        self.size += len(rows)
        if 2 * len(rows) > self.size:
            self._retrain(rows)
        nearest = self.route(rows, probes)
        self._settle_in(rows, nearest[:, 0])
        if self._split_above(8 * self.target):  # a burst in one place would otherwise cost its square
            return self.route(rows, probes)
        return nearest

    def remove(self, rows: Ints) -> None:
        cells = union(self.homes[rows]).tolist()
        self.homes[rows] = -1
        self.size -= len(rows)
        for cell in cells:
            self.members[cell] = self.members[cell][self.homes[self.members[cell]] >= 0]
        self._resized.update(cells)

    def tidy(self) -> None:
        """Keep cells near the target size. This renumbers them."""
        self._split_above(2 * self.target)
        thin = [cell for cell in self._resized if len(self.members[cell]) < _SMALLEST_TARGET // 16]
        self._resized.clear()
        if thin and len(thin) < len(self.members):
            homeless = np.concatenate([self._drop(cell) for cell in sorted(thin, reverse=True)])
            self._settle_in(homeless, self.route(homeless, _HOME)[:, 0])

    def route(self, rows: Ints, probes: Probes) -> Ints:
        return self._nearest(rows, self.centroids, probes)

    def around(self, vector: Floats, probes: Probes) -> Ints:
        """The rows in the cells nearest to an outside vector."""
        if not self.size:
            return NO_ROWS
        cells = _search(vector[None], self.centroids, probes)[0]
        return np.concatenate([self.members[cell] for cell in cells[cells >= 0]])

    def _nearest(self, rows: Ints, centroids: Floats, probes: Probes, origin: Floats | None = None) -> Ints:
        def search(part: Ints) -> Ints:
            vectors = self._vectors.searched(part)
            return _search(vectors if origin is None else vectors - origin, centroids, probes)

        none = np.empty((0, min(probes.most, len(centroids))), np.int64)
        return np.concatenate([none, *in_parallel(search, slices(rows, _ROUTED_AT_ONCE))])

    def _settle_in(self, rows: Ints, cells: Ints) -> None:
        self.homes[rows] = cells
        for cell, arrivals in grouped(cells, rows):
            self.members[cell] = np.concatenate([self.members[cell], arrivals])
            self._resized.add(cell)

    def _retrain(self, arrivals: Ints) -> None:
        present = np.concatenate([NO_ROWS, *self.members])
        centroids, origin = self._train(np.concatenate([present, arrivals]))
        self.centroids, self.members, self._resized = centroids + origin, [NO_ROWS] * len(centroids), set()
        self._settle_in(present, self.route(present, _HOME)[:, 0])

    def _train(self, rows: Ints) -> tuple[Floats, Floats]:
        """Centroids for the rows, relative to their mean so that near-duplicates still differ, and that mean."""
        count = max(1, len(rows) // self.target)
        sample = self._vectors.searched(np.random.default_rng(0).permutation(rows)[: count * _TRAINING_ROWS])
        origin = sample.mean(axis=0)
        faiss.omp_set_num_threads(1)
        kmeans = faiss.Kmeans(self._vectors.dimension, count, niter=3, min_points_per_centroid=1)
        kmeans.train(sample - origin)
        return np.asarray(kmeans.centroids), origin

    def _split_above(self, limit: int) -> bool:
        full = [cell for cell in self._resized if len(self.members[cell]) > limit]
        for cell in full:
            self._split(cell)
        return bool(full)

    def _split(self, cell: int) -> None:
        rows, self.members[cell] = self.members[cell], NO_ROWS
        centroids, origin = self._train(rows)
        parts = self._nearest(rows, centroids, _HOME, origin)[:, 0]
        if np.bincount(parts).max() > 0.9 * len(rows):  # k-means found only outliers, so cut across the rest
            along = self._vectors.searched(rows) @ np.random.default_rng(0).standard_normal(len(origin), np.float32)
            parts[np.argsort(along)] = np.arange(len(rows)) * len(centroids) // len(rows)
            centroids = np.stack([self._vectors.searched(part).mean(axis=0) for _, part in grouped(parts, rows)])
            centroids -= origin
        numbers = np.array([cell, *range(len(self.members), len(self.members) + len(centroids) - 1)])
        self.centroids = np.concatenate([self.centroids, centroids[1:] + origin])
        self.centroids[cell] = centroids[0] + origin
        self.members += [NO_ROWS] * (len(centroids) - 1)
        self._resized.update(numbers.tolist())
        self._settle_in(rows, numbers[parts])

    def _drop(self, cell: int) -> Ints:
        """Remove the cell by moving the last into its place, and give its rows."""
        rows = self.members[cell]
        self.members[cell], self.centroids[cell] = self.members[-1], self.centroids[-1]
        self.homes[self.members.pop()] = cell
        self.centroids = self.centroids[:-1]
        return rows


def _search(vectors: Floats, centroids: Floats, probes: Probes) -> Ints:
    faiss.omp_set_num_threads(1)  # holds for this thread only; OpenMP's threads would spin against Redis
    gaps, nearest = faiss.knn(vectors, centroids, min(probes.most, len(centroids)))
    nearest[:, probes.least :][gaps[:, probes.least :] > _NEARLY_AS_CLOSE * gaps[:, :1]] = -1
    return np.asarray(nearest)
