"""Grades each source against the context, the other sources and the verdicts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refiner.core.arrays import Floats, Ints
from refiner.core.method.eras import arrives_sorted, lapse_eras
from refiner.core.method.hearing import Hearing
from refiner.core.method.odds import column_means, row_sums
from refiner.core.method.overlap import correlations, doubt, source_weights
from refiner.core.method.scales import STATING, Kind
from refiner.core.method.testimony import Testimony
from refiner.core.method.witness import credit

PRIOR_VERDICTS = 20  # how many verdicts the estimate from agreement is worth
_BOAST = 10.0  # a source that states this many times less doubt than it earns is not believed at all
_KIN = 0.15  # the least correlation of errors that keeps one source from vouching fully for another
_MOST_COMPARED = 256  # the largest sources; any further ones count as independent
_CLEAR_MATCH = 4.0  # standard errors
_MOST_MIXED_UP = 128  # labels; the search is quadratic in them


def recalibrate(hearing: Hearing, context: Floats) -> None:
    if hearing.verbatim and not hearing.marks.any():
        return
    for one, others in _cross_examined(hearing, context):
        one.improve(hearing.rates, hearing.link.pinned(one.chances(hearing.rates, others), hearing.marks[one.cells]))
        if len(hearing.testimonies) == 1:
            one.keep_direction()


def weigh(hearing: Hearing, beliefs: Floats) -> None:
    """Set each source's doubt, kin and weight, given the best guess at the truth without each item's own verdicts."""
    for one in hearing.testimonies:
        _set_doubts(one, hearing.rates)
        one.doubt *= _letdown(one, hearing.rates, beliefs[one.cells], hearing.marks[one.cells])
        one.weight = min(_credit(hearing, one), 1)
    compared = sorted(hearing.testimonies, key=lambda one: -one.counts.sum())[:_MOST_COMPARED]
    if len(compared) < 2:
        return
    truth = hearing.link.pinned(beliefs, hearing.verdicts)
    places = np.arange(truth.size).reshape(truth.shape)
    blocks = [(places[one.cells], one.evidence(), one.spoken) for one in compared]
    correlation, cover = correlations(hearing.link, blocks, truth)
    doubts = np.array([max(one.doubt, 1e-3) / max(_credit(hearing, one), 1e-3) for one in compared])
    weights = source_weights(correlation, cover, doubts, np.array([one.kind is Kind.VOTES for one in compared]))
    for place, one in enumerate(compared):
        kin = np.flatnonzero((correlation[place] > _KIN) & (cover[place] > 0.25))
        one.kin = {compared[other]: float(correlation[place, other]) for other in kin if other != place}
        one.weight *= float(weights[place])


def reconsider(hearing: Hearing, context: Floats) -> None:
    """Split the sources that lapsed for a stretch of the stream, and reread those whose labels are mixed up."""
    found = []
    for one, others in _cross_examined(hearing, context):
        chances = hearing.link.chances(hearing.neutral[one.columns] + others)
        surprise = (hearing.link.pinned(chances, hearing.marks[one.cells]) - hearing.rates[one.columns]) * one.spoken
        successors = _split(hearing, one, surprise) or _reread(hearing, one, surprise) or [one]
        for successor in successors:
            successor.weight = one.weight
            if successor is not one:
                successor.hush()
        found += successors
    hearing.testimonies = found
    for one in found:
        one.kin = {other: likeness for other, likeness in one.kin.items() if other in found}


def _cross_examined(hearing: Hearing, context: Floats) -> Iterator[tuple[Testimony, Floats]]:
    """Each testimony with all the other evidence on its cells. Its kin are heard faintly, and its copies not at all."""
    evidence = {one: one.weight * one.evidence() for one in hearing.testimonies}
    total = context.copy()
    for one, said in evidence.items():
        total[one.cells] += said
    for one, said in evidence.items():
        others = total.copy() if one.kin else total
        for other, likeness in one.kin.items():
            others[other.cells] -= (1 - (1 - likeness) ** 2) * evidence[other]
        yield one, others[one.cells] - said


def _credit(hearing: Hearing, one: Testimony) -> float:
    return credit(hearing.options.source(one.said.source).trust)


def _set_doubts(one: Testimony, rates: Floats) -> None:
    """Agreement alone cannot tell a strong source from one that is merely different, so its own word counts too."""
    chances, blind = one.chances(rates), rates[one.columns]
    one.doubt, one.stated_doubt = doubt(chances, one.spoken, blind), np.inf
    if one.kind in STATING:
        stated = doubt(one.stated_chances(rates), one.spoken, blind)
        if stated * _BOAST > one.doubt:
            one.doubt, one.stated_doubt = float(np.sqrt(one.doubt * stated)), stated


def _letdown(one: Testimony, rates: Floats, beliefs: Floats, verdicts: Ints) -> float:
    """The source's errors on the judged cells, as a multiple of those expected on these very cells.

    People judge the best items, or the hardest, so their rate of errors says nothing by itself.
    """
    if not verdicts.any():
        return 1.0
    chances, judged = one.chances(rates), one.spoken * (one.link.bearing(verdicts > 0) | (verdicts != 0))
    found, expected = (
        np.vdot(np.square(chances - truth) + truth * (1 - truth), judged) + PRIOR_VERDICTS * one.doubt
        for truth in (one.link.pinned(beliefs, verdicts), beliefs)
    )
    return float(found / expected)


def _leaning(one: Testimony, chances: Floats) -> Floats:
    return np.asarray((chances - column_means(chances, one.spoken)) * one.spoken)


def _split(hearing: Hearing, one: Testimony, surprise: Floats) -> list[Testimony]:
    if one.kind is Kind.RANKING or arrives_sorted(one.said.serials, one.centred):
        return []
    leaning = _leaning(one, one.stated_chances(hearing.rates))
    agreement, possible = (row_sums(surprise * other)[:, 0] for other in (leaning, surprise))
    eras = lapse_eras(one.said.serials, agreement, possible, one.witness.era)
    return [hearing.hear(one.said, era) for era in eras] if len(eras) > 1 else []


def _reread(hearing: Hearing, one: Testimony, surprise: Floats) -> list[Testimony]:
    """With its labels swapped about, if each then matches the others' view far better than as sent."""
    labels = len(one.columns)
    if not 2 < labels <= _MOST_MIXED_UP or len(one.said.columns) < labels or one.calibration.expected[0] < 0:
        return []
    leaning = _leaning(one, one.link.chances(hearing.neutral[one.columns] + one.claims))
    match = leaning.T @ surprise / (np.sqrt(np.square(leaning).T @ np.square(surprise)) + 1e-9)
    meant, places = _paired(match), np.arange(labels)
    moved = meant != places
    gained, lost = match[places, meant][moved], match[places, places][moved]
    if not moved.any() or gained.min() < _CLEAR_MATCH or gained.sum() < 3 * np.maximum(lost, 0).sum():
        return []
    meanings = one.witness.meanings.copy()
    meanings[one.columns] = one.columns[meant]
    return [hearing.retold(one, replace(one.witness, meanings=meanings))]


def _paired(match: Floats) -> Ints:
    """A column for each row, best matches first."""
    left, partners = match.copy(), np.zeros(len(match), np.int64)
    for _ in partners:
        row, column = np.unravel_index(left.argmax(), left.shape)
        partners[row], left[row], left[:, column] = column, -np.inf, -np.inf
    return partners
