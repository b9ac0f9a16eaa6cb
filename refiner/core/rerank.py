"""A one-off ranking or examples, refined as a label of their own on the part of the graph around them."""

from __future__ import annotations

import numpy as np

from refiner.core import method
from refiner.core.arrays import Floats, Ints, as_rows, union
from refiner.core.contents import Contents
from refiner.core.model import Batch, Opinions, Sample, Walk
from refiner.core.options import Options
from refiner.core.outside import as_searched
from refiner.core.propagation import solve
from refiner.core.sampling import self_contained
from refiner.errors import BadQuestion
from refiner.questions import Rerank, Scored
from refiner.table import PINNED, probabilities

_NEARBY = 2000  # items around the query
_BACKGROUND = 1000  # items from anywhere, for contrast
_ALPHA = 0.85


def rerank(contents: Contents, question: Rerank) -> list[Scored]:
    items, ids = contents.items, list(dict.fromkeys(question.ids))
    positive, negative = (as_rows(map(items.row, names)) for names in (question.positive, question.negative))
    examples = as_searched(contents, question.vectors)
    if not ids and not len(positive) and not any(vectors.any() for vectors in examples.values()):
        raise BadQuestion("give a ranking, or at least one positive example")
    if both := set(question.positive) & set(question.negative):
        raise BadQuestion(f"id {min(both)!r} is both positive and negative")
    listed = items.known(ids)
    starts = union(listed, positive, *_nearest(contents, examples))
    near = union(starts, negative, _around(contents, starts, max(_NEARBY, question.limit)))
    rows = union(near, _background(contents))

    sample = _sample(contents, rows, near, listed, (positive, negative), examples)
    model = method.fit(sample)
    seeds, own = model.local(sample.batch)
    log_odds = model.readout(seeds, own, solve(sample.graphs, model.walk, seeds))[0][: len(rows), 0]
    signs = sample.batch.verdicts[: len(rows), 0]
    scores = probabilities(np.where(signs, signs * PINNED, log_odds))

    answered = np.searchsorted(rows, listed) if ids else np.arange(len(rows))
    best = answered[np.argsort(-scores[answered], kind="stable")]
    scored = [Scored(name, score) for name, score in zip(items.named(rows[best]), scores[best].tolist(), strict=True)]
    return _with_strangers(scored, ids)[: question.limit]


def _with_strangers(scored: list[Scored], ids: list[str]) -> list[Scored]:
    """Nothing is known of an id that is not in the collection, so it keeps its place."""
    known, result = {entry.id for entry in scored}, list(scored)
    for place, name in enumerate(ids):
        if name not in known:
            result.insert(place, Scored(name, result[min(place, len(result) - 1)].score if result else 0.5))
    return result


def _nearest(contents: Contents, examples: dict[str, Floats]) -> list[Ints]:
    return [
        contents.graph.views[name].nearest(vector, contents.options.neighbours)[0]
        for name, vectors in examples.items()
        for vector in vectors[vectors.any(axis=1)]
    ]


def _around(contents: Contents, starts: Ints, count: int) -> Ints:
    """The rows that a walk from the starts visits most, found by spreading outwards a ring at a time."""
    edges, reached = contents.graph.edges, starts
    while len(reached) < count:
        views = enumerate(contents.graph.views.values())
        wider = union(reached, *(edges.around(at, reached, view.lists.marked) for at, view in views))
        if len(wider) == len(reached):
            break
        reached = wider
    if len(reached) <= count or len(starts) >= count:
        return reached
    walk = Walk(np.array([_ALPHA]), {})
    visits = solve(contents.graph.matrices(reached), walk, np.isin(reached, starts)[:, None].astype(np.float32))
    return reached[np.argsort(-visits[:, 0])[:count]]


def _background(contents: Contents) -> Ints:
    rows = contents.items.living()
    if len(rows) <= _NEARBY + _BACKGROUND:
        return rows
    return rows[np.argpartition(contents.items.keys[rows], _BACKGROUND)[:_BACKGROUND]]


def _sample(
    contents: Contents, rows: Ints, near: Ints, listed: Ints, judged: tuple[Ints, Ints], examples: dict[str, Floats]
) -> Sample:
    """The rows, and after them the outside examples."""
    vectors = {name: np.concatenate([own, examples[name]]) for name, own in contents.graph.vectors(rows).items()}
    size = len(next(iter(vectors.values()), rows))
    keys = np.append(contents.items.keys[rows], np.arange(size - len(rows)))
    verdicts = np.zeros((size, 1), np.int8)
    verdicts[len(rows) :] = 1
    verdicts[np.searchsorted(rows, judged[0])], verdicts[np.searchsorted(rows, judged[1])] = 1, -1
    order = np.argsort(listed)
    places, column = (order[:, None] + 1).astype(np.float32), np.zeros(1, np.int64)
    ranking = Opinions("query", np.searchsorted(rows, listed[order]), column, places, column + len(listed), order * 0)
    weights = np.ones(size, np.float32)
    weights[: len(rows)][~np.isin(rows, near)] = (len(contents.items) - len(near)) / max(len(rows) - len(near), 1)
    batch = Batch(keys, [ranking] if len(listed) else [], verdicts, vectors, np.zeros(size, np.float32))
    return self_contained(batch, weights, ["query"], [], Options(method=contents.options.method))
