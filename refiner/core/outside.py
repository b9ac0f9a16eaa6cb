"""Images that are not in the graph, placed in it for the length of a question."""

from __future__ import annotations

import numpy as np

from refiner.core.adjacency import similarity
from refiner.core.arrays import Floats
from refiner.core.contents import Contents
from refiner.core.model import Batch
from refiner.core.solution import Solution
from refiner.errors import BadQuestion, NotFound


def as_searched(contents: Contents, given: dict[str, list[list[float]]]) -> dict[str, Floats]:
    """A question's vectors in every view of the collection, zero where they lack one."""
    views, counts = contents.graph.views, {len(rows) for rows in given.values()}
    if unknown := given.keys() - views.keys():
        raise NotFound(f"there is no view {min(unknown)!r}; the views are {list(views)}")
    if len(counts) > 1:
        raise BadQuestion("each view needs a vector for every example; give zeros where one lacks it")
    searched = {}
    for name, view in views.items():
        dimension = view.vectors.dimension
        rows = given.get(name, [[0.0] * dimension] * max(counts, default=0))
        if any(len(row) != dimension for row in rows):
            raise BadQuestion(f"view {name!r} has {dimension} dimensions, and a vector has another number")
        with np.errstate(over="ignore"):
            vectors = np.array(rows, np.float32).reshape(-1, dimension)
        if not np.isfinite(vectors).all():
            raise BadQuestion(f"a vector in view {name!r} is not finite")
        searched[name] = view.vectors.as_searched(vectors)
    return searched


def predict(contents: Contents, solution: Solution, given: dict[str, list[float]]) -> Floats:
    """Each label's log-odds, from the row that the image would have in F = αPF + (1−α)Y."""
    vectors = as_searched(contents, {name: [vector] for name, vector in given.items()})
    if not any(vector.any() for vector in vectors.values()):
        raise BadQuestion("give a vector that is not all zeros, in at least one view")
    field, edges, names = solution.field, contents.graph.edges, list(vectors)
    degrees = np.zeros((1, len(names)), np.float32)
    sums = np.zeros((len(names), field.channels), np.float32)
    for at, (name, view) in enumerate(contents.graph.views.items()):
        if vectors[name].any() and view.count:
            rows, gaps = view.nearest(vectors[name][0], contents.options.neighbours)
            width = float(np.sqrt(gaps).mean())
            weights = np.array(
                [similarity(float(g), width, float(edges.widths[r, at])) for r, g in zip(rows, gaps, strict=True)]
            )
            right = field.factors(names, edges.degrees[rows])[1][:, at]
            degrees[0, at], sums[at] = weights.sum(), (weights * right) @ field.values(rows)
    no_verdicts = np.zeros((1, len(contents.columns)), np.int8)
    seeds, own = solution.model.local(Batch(np.zeros(1, np.int64), [], no_verdicts, vectors, degrees.sum(axis=1)))
    alphas = field.walk.alphas
    values = alphas * (field.factors(names, degrees)[0] @ sums) + (1 - alphas) * seeds
    log_odds: Floats = solution.model.readout(seeds, own, values.astype(np.float32))[0][0]
    return log_odds
