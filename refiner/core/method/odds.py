"""From scores on the log scale to chances, for labels that are independent and for labels that exclude one another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints

_EXP_LIMIT = 80.0  # float32 holds exp(±80)
_SUREST = 30.0  # float64 chances tie from log-odds of about 36


class Link(Protocol):
    exclusive: bool

    def scores(self, chances: Floats) -> Floats:
        """The inverse of `chances`."""

    def chances(self, scores: Floats) -> Floats: ...

    def log_odds(self, scores: Floats) -> Floats: ...

    def pinned(self, chances: Floats, verdicts: Ints) -> Floats:
        """The chances once the verdicts are known."""

    def information(self, chances: Floats, features: list[Floats]) -> Floats:
        """Fisher's, on the weights of features that add to the scores."""

    def bearing(self, cells: Bools) -> Bools:
        """The cells on which a word on these bears. For a group that is whole rows, given as a column."""


class Independent:
    exclusive = False

    def scores(self, chances: Floats) -> Floats:
        return np.log(chances) - np.log1p(-chances)

    def chances(self, scores: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(np.minimum(-scores, _EXP_LIMIT))))

    def log_odds(self, scores: Floats) -> Floats:
        return scores

    def pinned(self, chances: Floats, verdicts: Ints) -> Floats:
        return np.where(verdicts, verdicts > 0, chances)

    def information(self, chances: Floats, features: list[Floats]) -> Floats:
        variance = chances * (1 - chances)
        return _products([variance * feature for feature in features], features)

    def bearing(self, cells: Bools) -> Bools:
        return cells


class Exclusive:
    exclusive = True

    def scores(self, chances: Floats) -> Floats:
        return np.log(chances)

    def chances(self, scores: Floats) -> Floats:
        if np.abs(scores).max(initial=0) > _EXP_LIMIT / 2:  # finding each row's best is most of the cost
            scores = np.maximum(scores - _at_best(scores)[1], -_EXP_LIMIT)
        weights = np.exp(scores)
        return weights / row_sums(weights)

    def log_odds(self, scores: Floats) -> Floats:
        """The best label's rivals are summed apart from it, as 1 − p would round to nothing."""
        best, highest = _at_best(scores)
        behind = scores - highest
        weights = np.exp(np.maximum(behind, -_EXP_LIMIT))
        weights[best] = 0
        rivals = row_sums(weights)
        others = rivals + 1 - weights
        others[best] = rivals[:, 0]
        return behind - np.log(others)

    def pinned(self, chances: Floats, verdicts: Ints) -> Floats:
        if not verdicts.any():
            return chances
        rows = np.flatnonzero(self.bearing(verdicts != 0))
        given = verdicts[rows]
        left = np.where((given > 0).any(axis=1, keepdims=True), given > 0, chances[rows] * (given == 0))
        result = chances.copy()
        result[rows] = left / np.maximum(row_sums(left), 1e-37)
        return result

    def information(self, chances: Floats, features: list[Floats]) -> Floats:
        weighted = [chances * feature for feature in features]
        means = [row_sums(feature) for feature in weighted]
        return _products(weighted, features) - _products(means, means)

    def bearing(self, cells: Bools) -> Bools:
        return row_sums(cells.astype(np.float32)) > 0


def row_sums(values: Floats) -> Floats:
    """As a column. NumPy's own sum is several times slower along a short axis."""
    return values @ np.ones((values.shape[1], 1), values.dtype)


def column_sums(values: Floats) -> Floats:
    return np.ones(len(values), values.dtype) @ values


def column_means(values: Floats, cells: Floats) -> Floats:
    """Over the cells that are 1; 0 for a column with none."""
    return np.asarray(column_sums(values * cells) / column_sums(cells).clip(1))


def cosine(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


def without_ties(log_odds: Floats) -> Floats:
    """Bends extreme log-odds, keeping their order, into the range where chances still differ."""
    return np.asarray(log_odds / np.sqrt(1 + np.square(log_odds / _SUREST)))


def shift_to_rates(link: Link, scores: Floats, rates: Floats, shares: Floats, steps: int = 4) -> Floats:
    """What to add to each label's scores so that its chances, averaged by the rows' `shares`, come to its rate."""
    shift = np.zeros_like(rates)
    for _ in range(steps):
        chances = link.chances(scores + shift)
        mean = np.clip(shares @ chances, 1e-9, 1 - 1e-6)
        # Confident chances answer a shift less than their mean alone would; half is the most that is safe to assume.
        answer = np.maximum(shares @ (chances * (1 - chances)) / (mean * (1 - mean)), 0.5)
        shift += (link.scores(rates) - link.scores(mean)) / answer
    return shift


def _products(left: Sequence[Floats], right: Sequence[Floats]) -> Floats:
    return np.array([[np.vdot(first, second) for second in right] for first in left])


def _at_best(scores: Floats) -> tuple[tuple[Ints, Ints], Floats]:
    best = np.arange(len(scores)), scores.argmax(axis=1)
    return best, scores[best][:, None]
