"""Each label's base rate."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Floats, Ints
from refiner.core.method.odds import Exclusive, Independent, Link
from refiner.core.method.refinement import UNKNOWN_RATE
from refiner.core.method.scales import LISTS, STATING, Kind
from refiner.core.method.testimony import Testimony

_RAREST, _COMMONEST = 1e-4, 0.95
_DISTORTION = 0.6  # the error of a classifier's log base rates, per unit of its doubt
_EVEN_START = 1  # item that each label of a group is granted before any evidence


def stated_rates(one: Testimony, labels: int) -> Floats:
    """What the source itself implies, NaN for none. Its claims must be against even rates."""
    rates = np.full(labels, np.nan, np.float32)
    if one.link.exclusive:
        rates[:] = one.shares @ one.link.chances(one.claims) / one.shares.sum()
    elif one.kind in LISTS or (one.picks and one.kind not in STATING):
        rates[one.columns] = np.minimum(one.shares @ one.spoken, 2 * UNKNOWN_RATE)
    elif one.kind in (*STATING, Kind.VOTES):
        rates[one.columns] = _independent_rates(one)
    return rates


def pooled_rates(link: Link, stated: Floats, support: Floats, verdicts: Ints) -> Floats:
    """The mean of the sources' rates (sources × labels), each backed by so many items."""
    known = ~np.isnan(stated)
    counts, total = support @ np.where(known, stated, 0), support @ known
    if link.exclusive:
        return bounded(link, counts + _EVEN_START + _beyond_chance((verdicts > 0).sum(axis=0)))
    return bounded(link, (counts + UNKNOWN_RATE) / (total + 1))


def evened(rates: Floats, doubt: float) -> Floats:
    """A group's rates, shrunk towards equal by as much as a source of this doubt would distort equal ones."""
    logs = np.log(rates)
    kept = max(1 - (_DISTORTION * doubt) ** 2 / max(float(logs.var()), 1e-9), 0)
    return bounded(Exclusive(), np.exp(kept * logs))


def followed(link: Link, rates: Floats, joint: Floats, shares: Floats) -> Floats:
    """Votes and lists state no rates, so these follow the joint chances, at twice EM's slow pace."""
    found = (shares @ joint * len(joint) + rates) / (len(joint) + 1)
    return bounded(link, np.square(found) / rates)


def judged_rates(scores: Floats, verdicts: Ints, shares: Floats) -> Floats:
    """For independent labels with verdicts alone, from scores that leave each item's own verdict out.

    People pick positives to mark, so their share of the verdicts is only a ceiling. Another is four times the share of
    all items that score as high as the best quarter of the positives.
    """
    positives, judged = (verdicts > 0).sum(axis=0), (verdicts != 0).sum(axis=0)
    rates = (positives + UNKNOWN_RATE) / (judged + 1)
    for label in np.flatnonzero(positives):
        above = shares @ (scores[:, label] >= np.quantile(scores[verdicts[:, label] > 0, label], 0.75))
        rates[label] = min(rates[label], (4 * above * (positives[label] - 1) + UNKNOWN_RATE) / positives[label])
    return bounded(Independent(), rates)


def bounded(link: Link, rates: Floats) -> Floats:
    if link.exclusive:
        rates = np.maximum(rates / rates.sum(), _RAREST / len(rates))
        return np.asarray(rates / rates.sum(), np.float32).clip(max=1 - _RAREST)
    return rates.clip(_RAREST, _COMMONEST).astype(np.float32)


def _beyond_chance(counts: Ints) -> Floats:
    """Shrunk towards their mean by as much as chance alone would scatter them (James and Stein)."""
    mean = counts.mean()
    scatter = np.square(counts - mean).sum() / max(len(counts) - 1, 1)
    return np.asarray(mean + (counts - mean) * max(1 - mean / max(scatter, 1e-9), 0))


def _independent_rates(one: Testimony) -> Floats:
    """A source that speaks of few items, and mostly says yes, is taken to have picked them."""
    chances = one.witness.scale.chances(one.said)[:, np.argsort(one.witness.meanings[one.said.columns])]
    covered, yes = one.shares @ one.spoken, one.shares @ np.nan_to_num(chances)
    return np.where(one.picks | (covered < 0.5) & (yes > covered / 2), yes, yes / covered)
