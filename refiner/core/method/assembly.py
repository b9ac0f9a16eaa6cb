"""Puts the estimates together as a refinement. Verdicts have the last word on the weight of each term."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.blending import Blend
from refiner.core.method.context import Context, coverage, deviations
from refiner.core.method.hearing import Hearing
from refiner.core.method.keyed import Keyed
from refiner.core.method.odds import column_means, shift_to_rates
from refiner.core.method.refinement import Refinement
from refiner.core.method.scales import LISTS
from refiner.core.method.testimony import SUREST_LIST
from refiner.core.method.verdicts import multipliers

CORRECTION = 4.0  # the spread of the corrections, in log-odds, if the sources were wrong on every verdict
_PRESUMED_RIGHT = 5  # verdicts' worth of belief that the sources need no correcting
_ROOM = 0.35  # the prior standard deviation of the factor that verdicts put on a term


def assemble(hearing: Hearing, context: Context, blend: Blend, guesses: Keyed) -> Refinement:
    link, own = hearing.link, hearing.evidence()
    context.calibration.slopes[1] *= blend.probe
    heard = np.broadcast_to(hearing.heard & context.placed, own.shape).astype(np.float32)
    gate = 1 - (1 - blend.context) * heard
    # Muting the context within a list must not cost its members their lead over the items outside it.
    heard_bias = (1 - blend.context) * column_means(context.matched_evidence(3), heard) * hearing.only(*LISTS)
    correction, corrected = _correction(hearing, context)
    base = hearing.neutral + gate * context.bias + heard * heard_bias + corrected
    of_own, of_neighbours, of_probe = _factors(hearing, context, blend, base, gate)
    neighbours, probe = context.terms()
    scores = base + of_own * blend.own * own + gate * (of_neighbours * neighbours + of_probe * probe)
    bias = shift_to_rates(link, np.where(context.placed, scores, hearing.neutral + own), hearing.rates, hearing.shares)
    if hearing.only(*LISTS) and not link.exclusive:  # clustering makes no list surer than it claims to be
        bias = np.minimum(bias, column_means(hearing.neutral + own / SUREST_LIST - scores, heard))
    return Refinement(
        hearing.panel(),
        context.spread(),
        neighbour_slopes=of_neighbours * context.calibration.slopes[0],
        context_bias=context.bias,
        heard_bias=heard_bias,
        bias=bias,
        own_weight=of_own * blend.own,
        context_weight=blend.context,
        probe=context.space.probe(np.hstack([of_probe * context.coefficients, correction])),
        guesses=guesses,
    )


def _factors(hearing: Hearing, context: Context, blend: Blend, base: Floats, gate: Floats) -> list[float]:
    if not (marks := hearing.marks * context.placed).any():
        return [1.0, 1.0, 1.0]
    neighbours, probe = context.terms()
    if not hearing.link.exclusive:
        neighbours = context.held_out_term(hearing.seeds())
    room = max(_ROOM, 0.1 / max(blend.context, 0.1))  # a muted context needs more room to come back
    terms = [blend.own * hearing.evidence(), gate * neighbours, gate * probe]
    return list(multipliers(hearing.link, base, terms, [_ROOM, room, room], marks).tolist())


def _correction(hearing: Hearing, context: Context) -> tuple[Floats, Floats]:
    """A probe of where the verdicts overrule the sources, and its term. The more often they do, the more it counts."""
    if not hearing.testimonies or not hearing.marks.any():
        return np.zeros_like(context.coefficients), np.zeros(hearing.shape, np.float32)
    link, judged, checked = hearing.link, coverage(hearing.judged), hearing.judged & hearing.heard
    beliefs = link.chances(hearing.neutral + hearing.evidence())
    surprise = link.pinned(beliefs, hearing.marks) - beliefs
    error = np.square(surprise * checked).sum() / (int(checked.sum()) + _PRESUMED_RIGHT)
    if hearing.only(*LISTS):  # a list cannot be so sure of a member that confirming it teaches nothing
        surprise = np.where(hearing.marks > 0, np.maximum(surprise, 0.5), surprise)
    coefficients, probed = context.space.regress(surprise, judged)
    units = deviations(context.space.regress(hearing.marks.astype(np.float32), judged)[1])
    gains = CORRECTION * error / (units.max() if link.exclusive else units)
    return coefficients * gains, probed * gains
