"""What verdicts say about the other evidence. People choose what to judge, so they are no fair sample."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.odds import Link, row_sums
from refiner.core.method.scales import Kind
from refiner.core.method.testimony import Testimony

_CORRECTIONS = 0.75  # of the verdicts contradicting the sources
_NEAR_MISS = 0.65  # the standing, from 0 to 1, that a sound source gives even to the positives that it misses
_BOTTOM = 0.3


def reads_backwards(one: Testimony, verdicts: Ints, vectors: dict[str, Floats]) -> bool:
    """Whether the source is inverted: it sends 1 − p in a group, or puts the positives at its very bottom.

    A sound source's misses lie there too, and reviewers seek them out, but those look like the items at its top.
    """
    labels = one.claims.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):  # scores as they were sent may sum past what float32 holds
        if one.link.exclusive and labels > 2 and np.mean(np.abs(row_sums(one.said.values) - (labels - 1)) < 0.02) > 0.9:
            return True
    if one.picks or (one.kind is Kind.RANKING and not one.dense):  # the last of a short list is still a hit
        return False
    places = _standings(one.claims, one.spoken > 0, verdicts)
    if len(places) < 5 or places.mean() + 2 * max(places.std(), 0.1) / np.sqrt(len(places)) >= _BOTTOM:
        return False
    likeness = np.zeros_like(one.claims)
    for matrix in vectors.values():
        centred = matrix[one.said.rows] - matrix[one.said.rows].mean(axis=0)
        likeness += centred @ (centred.T @ one.centred) / (np.square(centred).sum() + 1e-30)
    return bool(_standings(likeness, one.spoken > 0, verdicts).mean() <= 0.5)


def are_corrections(link: Link, chances: Floats, heard: Bools, verdicts: Ints) -> bool:
    """Whether the verdicts were given mostly where the sources were wrong."""
    if not (judged := (verdicts != 0) & heard).any():
        return False
    favoured = chances >= chances.max(axis=1, keepdims=True) if link.exclusive else chances > 0.5
    if np.mean((favoured != (verdicts > 0))[judged]) <= _CORRECTIONS:
        return False
    places = _standings(chances, np.broadcast_to(heard, chances.shape), verdicts)
    return not link.exclusive or not len(places) or bool(places.mean() > _NEAR_MISS)  # else the sources are guessing


def multipliers(link: Link, base: Floats, terms: list[Floats], spreads: list[float], verdicts: Ints) -> Floats:
    """The factors on the scores' terms that best fit the verdicts, under normal priors around 1."""
    rows = np.flatnonzero(verdicts.any(axis=1))
    verdicts, base = verdicts[rows], base[rows]
    judged = np.broadcast_to(link.bearing(verdicts != 0), base.shape).astype(np.float32)
    features = [*(term[rows] * judged for term in terms), judged]  # the last absorbs a taste for positives
    expected = np.array([1.0] * len(terms) + [0.0])
    precision, factors = np.array([*spreads, 3.0]) ** -2, expected.copy()
    for _ in range(12):
        chances = link.chances(base + sum(np.float32(a) * b for a, b in zip(factors, features, strict=True)))
        wanted = link.pinned(chances, verdicts)
        gradient = [np.vdot(wanted - chances, feature) for feature in features] - precision * (factors - expected)
        curvature = link.information(0.9 * chances + 0.1 * wanted, features) + np.diag(precision)
        step = np.linalg.solve(curvature, gradient)
        factors += step / max(1, np.abs(step * np.sqrt(precision)).max())
    return np.asarray(np.maximum(factors[:-1], 0.05))


def _standings(scores: Floats, spoken: Bools, verdicts: Ints) -> Floats:
    """Of each positive among the scores for its label, from 0 at the bottom to 1 at the top."""
    positives, places = (verdicts > 0) & spoken, [np.zeros(0)]
    for label in np.flatnonzero(positives.any(axis=0)):
        column, own = np.sort(scores[spoken[:, label], label]), scores[positives[:, label], label]
        places.append((column.searchsorted(own, "left") + column.searchsorted(own, "right")) / (2 * len(column)))
    return np.concatenate(places)
