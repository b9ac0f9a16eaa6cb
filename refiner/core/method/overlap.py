"""Witnesses that err on the same items must not be counted twice: among them, the surest speaks for the rest."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from refiner.core.arrays import Floats, Ints
from refiner.core.method.odds import Link, row_sums

KINDRED = 0.4  # errors that correlate this much are treated as wholly shared
MIDDLING = 0.19  # the doubt at which a source counts as much as an equally sure context: about one error in eight
DOMINANCE = 4.0  # a kindred source with twice the doubt of another gets an eighth of its weight
ON_HARD_ITEMS = 0.6
LG = 2
FLOOR = .1
CD = 1
LEAST = 0.1  # neither the item's own evidence nor its context is ever ignored
_FEW_CELLS = 50  # correlations over fewer cells than this are mostly chance


def doubt(chances: Floats, spoken: Floats, rates: Floats) -> float:
    """The Brier score that the chances expect of themselves, as a share of what they expect of the base rates."""
    errors = np.vdot(chances * (1 - chances), spoken) + 1e-6
    return float(errors / (errors + np.vdot(np.square(chances - rates), spoken)))


def residuals(link: Link, evidence: Floats, spoken: Floats, truth: Floats) -> tuple[Floats, float]:
    """The evidence less what the truth explains, and the gap between true and false cells, both in standard errors."""
    if link.exclusive:  # what is added to a whole row means nothing
        evidence = evidence - row_sums(evidence) / evidence.shape[1] * (row_sums(spoken) == evidence.shape[1])
    yes, no = truth * spoken, (1 - truth) * spoken
    low, high = (np.vdot(evidence, side) / max(side.sum(), 1e-9) for side in (no, yes))
    left = (evidence - low - (high - low) * truth) * spoken
    variance = (np.vdot(left, left) + (high - low) ** 2 * np.vdot(yes, no)) / max(spoken.sum(), 1)
    unit = np.sqrt(variance) + 1e-6
    return left / unit, float((high - low) / unit)


def correlations(
    link: Link, witnesses: list[tuple[Ints, Floats, Floats]], truth: Floats
) -> tuple[Floats, Floats]:
    """Of each pair's errors, and the share of the first one's cells on which the second speaks too.

    A witness is its cells' places in the flattened `truth`, its evidence there, and where among them it spoke.
    """
    flat = truth.ravel()
    found = [residuals(link, evidence, spoken, flat[places]) for places, evidence, spoken in witnesses]
    masks = [spoken > 0 for _, _, spoken in witnesses]
    columns = np.concatenate([places[mask] for (places, _, _), mask in zip(witnesses, masks, strict=True)])
    starts = np.cumsum([0, *(mask.sum() for mask in masks)])

    def products(values: Floats) -> Floats:
        matrix = csr_array((values, columns, starts), shape=(len(witnesses), len(flat)))
        if matrix.nnz * 4 > np.prod(matrix.shape):
            dense = matrix.toarray()
            return np.asarray(dense @ dense.T)
        return np.asarray((matrix @ matrix.T).toarray())

    shared = products(np.ones(len(columns), np.float32))
    gaps = np.array([gap for _, gap in found])
    covariance = products(np.concatenate([left[mask] for (left, _), mask in zip(found, masks, strict=True)]))
    covariance += np.outer(gaps, gaps) * products(np.sqrt(np.abs(flat * (1 - flat)))[columns])
    return np.clip(covariance / (shared + _FEW_CELLS), 0, 1), shared / np.maximum(np.diag(shared), 1)[:, None]


def source_weights(correlation: Floats, cover: Floats, doubts: Floats, voters) -> Floats:
    """Independent sources each get 1, and equal copies share 1."""
    crowd = np.outer(voters, voters)
    kinship = np.where(crowd, correlation, np.clip((correlation / KINDRED) ** 2, FLOOR, 1)) * cover
    np.fill_diagonal(kinship, 1)
    return 1 / (kinship * (doubts[:, None] / doubts) ** np.where(crowd, CD, DOMINANCE)).sum(axis=1)


def balance(correlation: float, own: float, stated: float, context: float) -> tuple[float, float]:
    """The weights of own evidence and of context, from their doubts and the doubt that the sources state.

    Context is made of the sources' word on other items, so it cancels their noise but repeats their blind spots.
    A source that is nearly always sure has little noise to cancel. It is taken at its word unless context is surer.
    """
    noise = min(own, max(stated, own - context))
    ratio = ((noise / MIDDLING) ** DOMINANCE * min(noise / context, 1)) ** min(correlation / KINDRED, 1)
    return float(np.clip(1 / max(ratio, 1e-9), LEAST, 1)), float(np.clip(ratio, LEAST, 1))


def vote_balance(correlation: float, voices: float, context: float) -> tuple[float, float]:
    """The same for bare votes, so many to an item. They tie, so context always has its full say.

    Agreement measures voters on the clear items, but context matters on the hard ones, where they do worse and, if
    their errors follow the vectors, err together.
    """
    weight = ON_HARD_ITEMS * voices ** -min(correlation / KINDRED, 1)
    return float(weight ** min(2 * (1 - context), 1)), 1.0


def list_balance(own: Floats, context: Floats) -> tuple[float, float]:
    """The same for rankings, from both less their mean in each list.

    A list's wrong members may cluster as tightly as its right ones, so context counts as far as it foretells the order.
    """
    return 1.0, float(np.clip(LG * np.vdot(own, context) / max(np.vdot(context, context), 1e-9), LEAST / 5, 1))
