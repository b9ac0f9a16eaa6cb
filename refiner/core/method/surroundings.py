"""A sample's graph and vectors, as a witness that must not hear the item it speaks of."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from refiner.core.arrays import Floats
from refiner.core.method.probe import Space
from refiner.core.method.refinement import ALPHA, neighbours
from refiner.core.model import Sample, Walk
from refiner.core.propagation import solve

_LEAST_VIEW = 0.02  # of the best view's weight: an item that has only a poor view still needs neighbours
_ECHO_CELLS = 20_000  # random signs enough to measure the echo to within a few per cent


class Surroundings:
    def __init__(self, sample: Sample, impression: Floats) -> None:
        """`impression` is a first guess at the seeds, by which the views are weighed."""
        self.rows, self._graphs = len(sample.weights), sample.graphs
        views = sorted({*sample.graphs, *sample.batch.vectors})
        self.view_weights = dict.fromkeys(views, 1.0) | weigh_views(sample.graphs, impression)
        self.space = Space(sample.batch.vectors, self.view_weights, self.rows)

    def field(self, seeds: Floats, start: Floats | None = None, alpha: float = ALPHA) -> Floats:
        return solve(self._graphs, Walk(np.full(seeds.shape[1], alpha, np.float32), self.view_weights), seeds, start)

    def around(self, seeds: Floats, field: Floats) -> Floats:
        """The neighbours' mean of the field, less what came back to each item from its own seed."""
        return neighbours(seeds, field) - self._echo * seeds

    def roughness(self, labelling: Floats) -> float:
        """The share of the labelling's variance that differs across an edge."""
        centred = labelling - labelling.mean(axis=0)
        return 1 - float(np.vdot(centred, self._steps @ centred) / max(np.vdot(centred, centred), 1e-9))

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
