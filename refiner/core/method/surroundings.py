"""A sample's graph and vectors, as a witness that must not hear the item it speaks of."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from refiner.core.arrays import Floats, Ints
from refiner.core.method.probe import Space
from refiner.core.method.refinement import ALPHA, neighbours
from refiner.core.model import Sample, Walk
from refiner.core.propagation import solve

_LEAST_VIEW = 0.02  # of the best view's weight: an item that has only a poor view still needs neighbours
_FOLDS = 4
_ECHO_CELLS = 20_000  # random signs enough to measure the echo to within a few per cent


class Surroundings:
    def __init__(self, sample: Sample, impression: Floats) -> None:
        """`impression` is a first guess at the seeds, by which the views are weighed."""
        self.rows, self._graphs = len(sample.weights), sample.graphs
        views = sorted({*sample.graphs, *sample.batch.vectors})
        self.view_weights = dict.fromkeys(views, 1.0) | weigh_views(sample.graphs, impression)
        self._vectors = sample.batch.vectors if sample.batch.degrees.any() else {}
        self.space = Space(self._vectors, self.view_weights, self.rows)

    @cached_property
    def even_space(self) -> Space:
        """With the same weight on each view."""
        even = dict.fromkeys(self.view_weights, 1.0)
        return self.space if even == self.view_weights else Space(self._vectors, even, self.rows)

    def field(self, seeds: Floats, start: Floats | None = None, alpha: float = ALPHA) -> Floats:
        return solve(self._graphs, self._walk(seeds, alpha), seeds, start)

    def around(self, seeds: Floats, field: Floats) -> Floats:
        """The neighbours' mean of the field, less what came back to each item from its own seed."""
        return neighbours(seeds, field) - self._echo * seeds

    def held_out(self, seeds: Floats, rows: Ints) -> Floats:
        """The neighbours' mean of the field at these rows, with none of their own seeds in it."""
        return held_out(self._graphs, self._walk(seeds, ALPHA), seeds, rows) / ALPHA

    def cut(self, scores: Floats) -> float:
        """How often an edge joins items whose best labels differ, as a share of how often a random pair's do."""
        best = (scores == scores.max(axis=1, keepdims=True)).astype(np.float32)
        best -= best.mean(axis=0)
        return max(1 - float(np.vdot(best, self._steps @ best) / max(np.vdot(best, best), 1e-9)), 0)

    def _walk(self, seeds: Floats, alpha: float) -> Walk:
        return Walk(np.full(seeds.shape[1], alpha, np.float32), self.view_weights)

    @cached_property
    def _steps(self) -> csr_array:
        edges = csr_array((self.rows, self.rows), dtype=np.float32)
        for view, graph in sorted(self._graphs.items()):
            edges = edges + np.float32(self.view_weights[view]) * graph
        return diags_array(1 / np.maximum(edges.sum(axis=1), 1e-30)) @ edges

    @cached_property
    def _echo(self) -> Floats:
        """Each item's chance of a return in two steps, scaled by the echo that random seeds are seen to have."""
        returns = np.asarray(self._steps.multiply(self._steps.T).sum(axis=1), np.float32)[:, None]
        shape = self.rows, int(np.clip(_ECHO_CELLS // self.rows, 2, 64))
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), shape)
        measured = np.mean(signs * neighbours(signs, self.field(signs)))
        return returns * np.float32(measured / max(returns.mean(), 1e-9))


def held_out(graphs: dict[str, csr_array], walk: Walk, seeds: Floats, rows: Ints) -> Floats:
    """The field at these rows, each from a solution that lacks the seeds of its fold; 0 at the other rows."""
    found = np.zeros_like(seeds)
    for first in range(min(_FOLDS, len(rows))):
        fold, others = rows[first::_FOLDS], seeds.copy()
        others[fold] = 0
        found[fold] = solve(graphs, walk, others)[fold]
    return found


def weigh_views(graphs: dict[str, csr_array], seeds: Floats) -> dict[str, float]:
    """The square of how well each view's edges join like evidence. Too little evidence leaves them equal."""
    if len(graphs) < 2:
        return {}
    seeds = seeds - seeds.mean(axis=0)
    energy = np.square(seeds)
    likeness = {}
    for view, graph in graphs.items():
        total = max(float(graph.sum()), 1e-30)
        doubt = np.sqrt(2 * np.vdot(energy, graph.power(2) @ energy)) + energy.max() * graph.data.max(initial=0)
        likeness[view] = max(float(np.vdot(seeds, graph @ seeds)), 0) / total, float(doubt) / total
    doubt = 2 * float(np.median([doubt for _, doubt in likeness.values()]))
    best = max(like for like, _ in likeness.values())
    if not best:
        return {}
    return {view: max(min((like + doubt) / best, 1) ** 2, _LEAST_VIEW) for view, (like, _) in likeness.items()}
