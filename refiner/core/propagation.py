"""F = αPF + (1−α)Y, kept solved as Y and P change.

F is linear in Y, so a change adds its own solution to the old one. Each row carries a bound on its residual
R = (1−α)Y + αPF − F. A row whose bound is too high has its residual measured afresh and, if need be, pushed into F,
which raises its neighbours' bounds. With max|R| ≤ ε(1−α) the error is at most ε, and nothing drifts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np
from scipy.sparse import csr_array

from refiner.core.adjacency import Adjacency
from refiner.core.arrays import NO_ROWS, Floats, Ints, grown, slices, union
from refiner.core.compiled import THREADS, in_parallel
from refiner.core.lanes import LANES
from refiner.core.model import Walk
from refiner.core.relaxation import Matrix, enqueue, push, replace_seeds, sweep

TOLERANCE = 0.1  # ε, as a share of the channel's mean |seed|; up to twice that after its seeds have thinned out
_SWEPT_SHARE = 0.25  # when this share of the rows is stale, sweeping all is quicker than following a queue
_SWEPT_AT_ONCE = 32_768
_SWEPT_TO = 0.5  # of the tolerance: sweeps are cheap, and leave room for later changes
_FAINTEST = 1e-12  # the scale of a channel with no seeds
_VISITS_AT_ONCE = 8192
_FIRST_DIGITS = 1e-3  # the fast path pushes a change down to this share of its size, and leaves the rest for later


class Field:
    """The seeds Y and their solution F. Channels are independent, and are solved in blocks."""

    def __init__(self, walk: Walk) -> None:
        self.walk, self.channels, self.size = walk, len(walk.alphas), 0
        self._blocks = [_Block(walk.alphas[at : at + LANES]) for at in range(0, self.channels, LANES)]
        self._left: Floats = np.zeros((0, 0), np.float32)  # P_ij = Σ_g left_ig · W_gij · right_jg
        self._right: Floats = np.zeros((0, 0), np.float32)
        self._edges = Adjacency()

    @property
    def converged(self) -> bool:
        return not any(block.queued for block in self._blocks)

    def reserve(self, rows: int) -> None:
        self.size = rows
        for block in self._blocks:
            block.reserve(rows)

    def seeds(self, rows: Ints) -> Floats:
        return self._joined([block.seeds for block in self._blocks], rows)

    def values(self, rows: Ints) -> Floats:
        return self._joined([block.values for block in self._blocks], rows)

    def start_from(self, rows: Ints, values: Floats) -> None:
        """A first guess, for rows that are about to be solved."""
        for at, block in enumerate(self._blocks):
            block.values[rows, : block.width] = values[:, at * LANES : (at + 1) * LANES]

    def set_seeds(self, rows: Ints, seeds: Floats) -> None:
        for at, block in enumerate(self._blocks):
            block.set_seeds(rows, seeds[:, at * LANES : (at + 1) * LANES])

    def set_edges(self, edges: Adjacency, views: list[str], rows: Ints) -> None:
        """Note that these rows' edges changed. After a change of views, that must be all rows."""
        if self._left.shape[1] != len(views):
            self._left, self._right = np.zeros((2, 0, len(views)), np.float32)
        self._edges, self._left, self._right = edges, grown(self._left, self.size), grown(self._right, self.size)
        self._left[rows], self._right[rows] = self.factors(views, edges.degrees[rows])
        if self.walk.symmetric:  # a degree then shows in the neighbours' rows too
            marked = np.zeros(self.size, bool)
            rows = union(rows, *(edges.around(view, rows, marked) for view in range(len(views))))
        for block in self._blocks:
            block.mark(rows)

    def factors(self, views: list[str], degrees: Floats) -> tuple[Floats, Floats]:
        """The left and right factors of P for rows of these degrees."""
        unmet = 0 if self.walk.symmetric else 1  # symmetric weights must not come to more than 1
        weights = np.array([self.walk.view_weights.get(view, unmet) for view in views], np.float32)
        if self.walk.symmetric:
            right = np.divide(1, np.sqrt(degrees), out=np.zeros_like(degrees), where=degrees > 0)
            return weights * right, right
        total = (degrees * weights).sum(axis=1, keepdims=True)
        return np.divide(weights, total, out=np.zeros_like(degrees), where=total > 1e-30), np.ones_like(degrees)

    def follow(self) -> Ints:
        """The fast path: spread what changed, and give the rows that moved."""
        matrix = self._matrix()
        waiting = [block for block in self._blocks if block.queued]

        def follow(block: _Block) -> Ints:
            if block.queued > _SWEPT_SHARE * self.size:
                return block.solve(matrix, self.size)
            return block.push(matrix, self.size, _FIRST_DIGITS, np.iinfo(np.int64).max)

        heavy = sum(block.queued for block in waiting) > _VISITS_AT_ONCE
        return union(*(in_parallel(follow, waiting) if heavy else map(follow, waiting)))

    def finish_slice(self) -> Ints:
        """Some of what the fast path left, and the rows that moved."""
        block = next(block for block in self._blocks if block.queued)
        return block.push(self._matrix(), self.size, 0.0, _VISITS_AT_ONCE)

    def sweeping(self) -> Iterator[None]:
        """Sweep all rows, in slices. The graph may change between them, but must be noted before the next."""
        sweeps = [block.sweeping(self._matrix, self.size) for block in self._blocks]
        while sweeps:
            now, later = sweeps[:THREADS], sweeps[THREADS:]
            going = in_parallel(lambda steps: next(steps, False), now)
            sweeps = [*compress(now, going), *later]
            yield

    def _matrix(self) -> Matrix:
        edges = self._edges
        return edges.starts, edges.counts, edges.columns, edges.weights, self._left, self._right, self.walk.symmetric

    def _joined(self, parts: list[Floats], rows: Ints) -> Floats:
        joined = np.empty((len(rows), self.channels), np.float32)
        for at, part in enumerate(parts):
            joined[:, at * LANES : (at + 1) * LANES] = part.take(rows, axis=0)[:, : self.channels - at * LANES]
        return joined


class _Block:
    """Up to 16 channels, which fill a cache line. Bounds are in tolerances, and every row above 1 is queued."""

    def __init__(self, alphas: Floats) -> None:
        self.width = len(alphas)
        self.seeds: Floats = np.zeros((0, LANES), np.float32)
        self.values: Floats = np.zeros((0, LANES), np.float32)
        self.queued = 0
        self._queue: list[Ints] = []
        self._bounds: Floats = np.zeros(0, np.float32)
        self._alphas = np.pad(alphas, (0, LANES - self.width)).astype(np.float32)
        self._masses = np.zeros(LANES)  # Σ|Y| of each channel
        self._scales = np.zeros(LANES)  # the mean |Y| to which the bounds refer

    def reserve(self, rows: int) -> None:
        self.seeds, self.values, self._bounds = (grown(a, rows) for a in (self.seeds, self.values, self._bounds))

    def mark(self, rows: Ints) -> None:
        if len(fresh := enqueue(self._bounds, rows)):
            self._queue.append(fresh)
            self.queued += len(fresh)

    def set_seeds(self, rows: Ints, seeds: Floats) -> None:
        self.mark(replace_seeds(self.seeds, self._masses, rows, np.ascontiguousarray(seeds, np.float32)))

    def solve(self, matrix: Matrix, size: int) -> Ints:
        for _ in self.sweeping(lambda: matrix, size):
            pass
        self.push(matrix, size, 0.0, np.iinfo(np.int64).max)
        return np.arange(size)

    def sweeping(self, matrix: Callable[[], Matrix], size: int) -> Iterator[bool]:
        everything = np.arange(size)
        while True:
            largest, gains = 0.0, self._gains(size)
            for rows in slices(everything, _SWEPT_AT_ONCE):
                largest = max(largest, sweep(matrix(), self.seeds, self.values, self._alphas, gains, rows))
                yield True
            if not largest > _SWEPT_TO:
                break
        self.mark(everything)

    def push(self, matrix: Matrix, size: int, share: float, visits: int) -> Ints:
        gains = self._gains(size)
        queue = self._queue[0] if len(self._queue) == 1 else np.concatenate([NO_ROWS, *self._queue])
        moved, queue = push(matrix, self.seeds, self.values, self._alphas, gains, self._bounds, queue, share, visits)
        self._queue, self.queued = [queue], len(queue)
        return moved

    def _gains(self, size: int) -> Floats:
        """One over each channel's tolerance on the residual."""
        scales = np.maximum(self._masses / max(size, 1), _FAINTEST)
        if (scales < self._scales * 0.5).any():  # the bounds were met at a looser tolerance
            self._scales = scales
            self.mark(np.arange(size))
        self._scales = np.maximum(self._scales, scales)
        return (1 / (TOLERANCE * (1 - self._alphas) * self._scales)).astype(np.float32)


def solve(graphs: dict[str, csr_array], walk: Walk, seeds: Floats, start: Floats | None = None) -> Floats:
    """The field of these seeds on fixed graphs."""
    if not graphs or not seeds.size:
        return ((1 - walk.alphas) * seeds).astype(np.float32)
    field, rows = Field(walk), np.arange(len(seeds))
    field.reserve(len(rows))
    field.set_edges(Adjacency.of(list(graphs.values())), list(graphs), rows)
    field.set_seeds(rows, seeds)
    if start is not None:
        field.start_from(rows, start)
    for _ in field.sweeping():
        pass
    return field.values(rows)
