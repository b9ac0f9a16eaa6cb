"""Witnesses that err on the same items must not be counted twice: among them, the surest speaks for the rest."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.odds import Link, row_sums

KINDRED = 0.4  # errors that correlate this much are treated as wholly shared
COPY = 0.9  # and this much, as one source sent twice
_LEAST_KINSHIP = 0.1  # machines that look at the same image are never quite independent
_MARGIN = 1.7  # doubts are not known well enough to choose between sources within this factor
_DOMINANCE = 8.0  # beyond it the choice is quick: a weak source does a strong one only harm
_FEW_CELLS = 50  # correlations over fewer cells than this are mostly chance

Block = tuple[Ints, Floats, Floats]  # places in the flattened sample, the evidence there, and 1 where it is spoken


def doubt(chances: Floats, spoken: Floats, rates: Floats) -> float:
    """The Brier score that the chances expect of themselves, as a share of what they expect of the base rates."""
    errors = np.vdot(chances * (1 - chances), spoken) + 1e-6
    return float(errors / (errors + np.vdot(np.square(chances - rates), spoken)))


def correlations(link: Link, witnesses: list[Block], truth: Floats) -> tuple[Floats, Floats]:
    """Of each pair's errors, and the share of the first one's cells on which the second speaks too."""
    flat = truth.ravel()
    found = [_errors(link, evidence, spoken, flat[places]) for places, evidence, spoken in witnesses]
    masks = [spoken > 0 for _, _, spoken in witnesses]
    columns = np.concatenate([places[mask] for (places, _, _), mask in zip(witnesses, masks, strict=True)])
    starts = np.cumsum([0, *(np.count_nonzero(mask) for mask in masks)])

    def products(values: Floats) -> Floats:
        matrix = csr_array((values, columns, starts), shape=(len(witnesses), len(flat)))
        if 4 * matrix.nnz < len(witnesses) * len(flat):
            return np.asarray((matrix @ matrix.T).toarray())
        dense = matrix.toarray()
        return np.asarray(dense @ dense.T)

    shared, gaps = products(np.ones(len(columns), np.float32)), np.array([gap for _, gap in found])
    covariance = products(np.concatenate([errors[mask] for (errors, _), mask in zip(found, masks, strict=True)]))
    covariance += np.outer(gaps, gaps) * products(np.sqrt(np.abs(flat * (1 - flat)))[columns])
    return np.clip(covariance / (shared + _FEW_CELLS), 0, 1), shared / np.maximum(np.diag(shared), 1)[:, None]


def source_weights(correlation: Floats, cover: Floats, doubts: Floats, voters: Bools) -> Floats:
    """Independent sources each get 1, equal kin share 1, and a much surer source takes its kin's shares.

    Voters' errors are shared only as far as they correlate, and their calibration already favours the better ones.
    """
    crowd = np.outer(voters, voters)
    kinship = cover * np.where(crowd, correlation, np.clip(np.square(correlation / KINDRED), _LEAST_KINSHIP, 1))
    np.fill_diagonal(kinship, 1)
    gaps = np.log(doubts[:, None] / doubts)
    clear_gaps = np.sign(gaps) * np.maximum(np.abs(gaps) - np.log(_MARGIN), 0)
    shares = 1 / np.maximum(((correlation > COPY) * cover).sum(axis=1), 1)
    return np.asarray(shares / ((kinship * np.exp(np.where(crowd, gaps, _DOMINANCE * clear_gaps))) @ shares))


def _errors(link: Link, evidence: Floats, spoken: Floats, truth: Floats) -> tuple[Floats, float]:
    """The evidence less what the truth explains, and the gap between true and false cells, both in standard errors."""
    if link.exclusive:  # what is added to a whole row means nothing
        evidence = evidence - row_sums(evidence) / evidence.shape[1] * (row_sums(spoken) == evidence.shape[1])
    yes, no = truth * spoken, (1 - truth) * spoken
    low, high = (np.vdot(evidence, side) / max(side.sum(), 1e-9) for side in (no, yes))
    left = (evidence - low - (high - low) * truth) * spoken
    unit = np.sqrt(abs(np.vdot(left, left) + (high - low) ** 2 * np.vdot(yes, no)) / max(spoken.sum(), 1)) + 1e-6
    return left / unit, float((high - low) / unit)
