"""Finds where in the stream a source changed. Each stretch is then a witness of its own.

Similar items often arrive together, so a change in what a source says proves nothing. Only a change of scale does, or
a loss of nearly all its agreement with the others.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from refiner.core.arrays import Floats, Ints
from refiner.core.method.scales import Kind, recognise
from refiner.core.method.witness import ALWAYS, Era, during
from refiner.core.model import Opinions

_FEWEST_ROWS = 30
_NEW_SCALE = 8.0  # times narrower than the range of all the values
_ABRUPT = 0.3  # of a side's range, which the rows next to a true change already span
_SORTED = 0.1  # of the difference between two rows taken at random
_LAPSE = 0.2  # of the agreement in the other rows
_SIGNIFICANT = 6.0  # standard errors; hundreds of stretches are tried
_PLACES = 48  # at which a lapse may start or end


def scale_eras(said: Opinions, era: Era = ALWAYS, cuts: int = 2) -> list[Era]:
    part = during(said, era)
    if not cuts or said.lengths is not None or (serial := _scale_cut(part)) is None:
        return [era]
    return scale_eras(said, (era[0], serial), cuts - 1) + scale_eras(said, (serial, era[1]), cuts - 1)


def arrives_sorted(serials: Ints, claims: Floats) -> bool:
    """Whether each row says much the same as the one before it. Any stretch is then a narrow slice of the values."""
    ordered = claims[np.argsort(serials, kind="stable")]
    return bool(np.square(np.diff(ordered, axis=0)).sum() < _SORTED * 2 * np.square(claims).sum())


def lapse_eras(serials: Ints, agreement: Floats, possible: Floats, era: Era) -> list[Era]:
    """The era, split around the stretch whose agreement, as a share of what was possible, differs most."""
    order = np.argsort(serials, kind="stable")
    cuts = _cuts(serials[order])
    if not len(cuts) or possible.sum() <= 0:
        return [era]
    cuts = np.concatenate([[0], cuts[np.unique(np.linspace(0, len(cuts) - 1, _PLACES).astype(int))], [len(order)]])
    agreed, allowed = (
        np.append(0, np.cumsum(values[order], dtype=np.float64))[cuts] for values in (agreement, possible)
    )
    starts, stops = np.triu_indices(len(cuts), 1)
    inside = allowed[stops] - allowed[starts] + 1e-9
    outside = allowed[-1] - inside + 2e-9
    within = (agreed[stops] - agreed[starts]) / inside
    without = (agreed[-1] - within * inside) / outside
    noise = np.square(agreement - agreed[-1] / allowed[-1] * possible).sum() / allowed[-1] + 1e-9
    scores = (without - within) / np.sqrt(noise * (1 / inside + 1 / outside))
    rows = cuts[stops] - cuts[starts]
    telling = inside / allowed[-1] > rows / len(order) / 2  # a run of negatives leaves little to agree on
    best = int(np.argmax(scores := scores * telling * (rows >= _FEWEST_ROWS)))
    if scores[best] < _SIGNIFICANT or without[best] <= 0 or within[best] > _LAPSE * without[best]:
        return [era]
    inner = [float(serials[order[cut]]) for cut in cuts[[starts[best], stops[best]]] if 0 < cut < len(order)]
    return list(pairwise([era[0], *inner, era[1]]))


def _cuts(serials: Ints) -> Ints:
    """The places between events, among rows in order of arrival, that leave enough rows on both sides."""
    cuts = np.flatnonzero(np.diff(serials)) + 1
    return cuts[(cuts >= _FEWEST_ROWS) & (cuts <= len(serials) - _FEWEST_ROWS)]


def _scale_cut(said: Opinions) -> float | None:
    """The serial that best divides the values into two ranges, if those are truly different scales."""
    order = np.argsort(said.serials, kind="stable")
    if not len(cuts := _cuts(said.serials[order])):
        return None
    columns = np.ascontiguousarray(said.values.T)
    lows, highs = (extreme.reduce(columns)[order].astype(np.float64) for extreme in (np.fmin, np.fmax))
    rising, falling = _ranges(lows, highs), _ranges(lows[::-1], highs[::-1])[::-1]
    before, after = rising[cuts - 1], falling[cuts]
    if not (varied := (before > 0) & (after > 0)).any():
        return None
    cuts, before, after = cuts[varied], before[varied], after[varied]
    best = np.argmin(cuts * np.log(before) + (len(order) - cuts) * np.log(after))
    serial = float(said.serials[order[cuts[best]]])
    narrow = during(said, (-np.inf, serial) if before[best] < after[best] else (serial, np.inf))
    if min(before[best], after[best]) * _NEW_SCALE > rising[-1] or not _rescaled(narrow, said):
        return None
    # In a sorted stream the values drift, so the rows next to any cut span little of their side's range.
    sides = slice(cuts[best] - _FEWEST_ROWS, cuts[best]), slice(cuts[best], cuts[best] + _FEWEST_ROWS)
    nearby = [_ranges(lows[side], highs[side])[-1] for side in sides]
    return serial if min(nearby[0] / before[best], nearby[1] / after[best]) > _ABRUPT else None


def _ranges(lows: Floats, highs: Floats) -> Floats:
    return np.asarray(np.fmax.accumulate(highs) - np.fmin.accumulate(lows))


def _rescaled(narrow: Opinions, whole: Opinions) -> bool:
    """Whether a narrow stretch is on a scale of its own, rather than a run of items that lack the labels."""
    kind = recognise(whole, lower_is_better=False).kind
    low, high = float(np.nanmin(narrow.values)), float(np.nanmax(narrow.values))
    if kind is Kind.PROBABILITIES:
        return False
    if 0 <= low < high - 0.5 and high <= 1.001:  # probabilities, among values that are not
        return len(whole.columns) > 1 or bool(np.nanmean(narrow.values > 0.5) > 0.05)
    return kind is not Kind.PERCENTAGES and len(whole.columns) > 1
