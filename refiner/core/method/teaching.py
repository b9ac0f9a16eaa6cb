"""Which verdict would teach the most."""

from collections.abc import Iterable, Iterator

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.odds import Independent
from refiner.core.method.probe import has_vector

SHORTLIST = 200  # items compared with one another, and with as many judged ones
_SHARPNESS = 2.0  # two items at the usual distance are alike by e to the minus this
_NOISE = 0.25  # the variance of a verdict that the vectors do not explain, where they explain 1


def worths(log_odds: Floats) -> Floats:
    """What pinning each item is expected to add to the label's average precision, times its number of positives.

    A positive rises to the top, and lifts the precision of those that it passes. A negative stops diluting those below.
    """
    order = np.argsort(-log_odds)
    chances, places = Independent().chances(log_odds[order].astype(float)), np.arange(1, len(order) + 1)
    precision = np.cumsum(chances) / places
    if_positive = 1 - precision + np.cumsum(chances * (1 - precision) / places)
    diluted = chances * precision / places
    if_negative = np.cumsum(diluted[::-1])[::-1] - diluted
    found = np.empty(len(order))
    found[order] = chances * if_positive + (1 - chances) * if_negative
    return found


def syllabus(worth: Floats, views: Iterable[Floats], judged: int) -> Iterator[int]:
    """A shortlist in the order to ask about it. Each view has a row for each of its items, then for each judged one.

    Next is the item whose verdict would most reduce the doubt about all, each counted by its worth, in a Gaussian
    process over the vectors. So it stands for many, and is unlike those that were judged or come before it.
    """
    size, worth = len(worth), np.sqrt(worth.clip(0))  # flattened, since it rests on rough chances
    joint = _likeness(views, size + judged) + _NOISE * np.eye(size + judged)
    left = joint[:size, :size] - joint[:size, size:] @ np.linalg.solve(joint[size:, size:], joint[size:, :size])
    waiting = list(range(size))
    while waiting:
        taught = (np.square(left) @ worth)[waiting] / left.diagonal()[waiting]
        yield (chosen := waiting.pop(taught.argmax()))
        left -= np.outer(left[chosen], left[chosen] / left[chosen, chosen])


def _likeness(views: Iterable[Floats], size: int) -> Floats:
    """The mean of the views' Gaussian kernels. An item without a vector is like no other."""
    kernels = []
    for vectors in views:
        products, both = vectors @ vectors.T, has_vector(vectors) & has_vector(vectors).T
        distances = np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0) * both
        usual = distances.sum() / max(both.sum(), 1) + 1e-6
        kernels.append(np.exp(-_SHARPNESS / usual * distances) * both)
    likeness = np.mean(kernels, axis=0, dtype=float) if kernels else np.zeros((size, size))
    np.fill_diagonal(likeness, 1)
    return np.asarray(likeness)
