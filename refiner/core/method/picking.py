"""Whether a source sent only its hits, such as each item's best labels or the scores over a threshold."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.odds import column_means
from refiner.core.model import Opinions

_GRADES = 20  # so few distinct values are ratings, whose lowest means no
_CLEARLY = 1.5


def looks_picked(said: Opinions, vectors: dict[str, Floats], shares: Floats) -> bool:
    """A source that has merely not seen every item yet fills whole rows, which shows where it has several labels.

    One that scored cells at random has gaps too, but then the vectors foretell its values and not where it spoke.
    """
    if said.lengths is not None or not said.values.size:
        return False
    rows = said.rows if len(said.columns) > 1 else np.arange(len(shares))
    spoken, given = np.zeros((len(rows), len(said.columns)), np.float32), ~np.isnan(said.values)
    spoken[np.searchsorted(rows, said.rows)] = given
    if shares[rows] @ spoken.mean(axis=1) > shares[rows].sum() / 2:
        return False
    if len(np.unique(values := said.values[given])) <= _GRADES:
        return False
    standings = np.zeros_like(spoken)
    standings[spoken > 0] = np.searchsorted(np.sort(values), values) / len(values)
    views = [matrix[rows] for matrix in vectors.values()]
    of_values = _foretold((standings - column_means(standings, spoken)) * spoken, views)
    return of_values < _CLEARLY * max(_foretold(spoken - spoken.mean(axis=0), views), 1)


def _foretold(columns: Floats, views: list[Floats]) -> float:
    """How far the best view lines up with these centred columns, where chance gives 1."""
    ratios, weights = [0.0], np.square(columns).sum(axis=1, dtype=float)
    for view in views:
        centred = view - view.mean(axis=0)
        ratios.append(np.square(columns.T @ centred).sum() / (weights @ np.square(centred).sum(axis=1) + 1e-30))
    return max(ratios)
