"""Puts the estimates together as a refinement. Verdicts have the last word on the weight of each term."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Bools, Floats
from refiner.core.method.blending import Blend
from refiner.core.method.context import Context, coverage, deviations
from refiner.core.method.hearing import Hearing
from refiner.core.method.keyed import Keyed
from refiner.core.method.odds import column_means, cosine, shift_to_rates
from refiner.core.method.probe import Space
from refiner.core.method.rates import bounded
from refiner.core.method.refinement import Refinement
from refiner.core.method.scales import LISTS, Kind
from refiner.core.method.testimony import SUREST_LIST
from refiner.core.method.verdicts import multipliers

CORRECTION = 1.0  # the corrections' first spread, in log-odds, if every judged member of the lists were wrong
_CORRECTION_ROOM = 0.5  # they must earn any more by foretelling the verdicts
_PRESUMED_RIGHT = 5  # verdicts' worth of belief that the sources need no correcting
_INSIGHTFUL = 0.1  # a correlation that chance does not reach
_SOUND = 0.5  # the least slope of a list whose members are mostly right
_ROOM = 0.2  # the prior standard deviation of the factor that verdicts put on a term


def assemble(hearing: Hearing, context: Context, blend: Blend, guesses: Keyed) -> Refinement:
    own = hearing.evidence()
    context.calibration.slopes[1] *= blend.probe
    heard = np.broadcast_to(hearing.heard & context.placed, own.shape).astype(np.float32)
    gate = 1 - (1 - blend.context) * heard
    context.matched_evidence(3)
    space, correction, corrected = _correction(hearing, context, blend)
    base = hearing.neutral + gate * context.bias + heard * (1 - blend.context) * _lead(hearing, context.evidence())
    of_own, of_neighbours, of_probe, of_correction = _factors(hearing, context, blend, base, gate, corrected)
    neighbours, probe = context.terms()
    around = context.bias + of_neighbours * neighbours + of_probe * probe
    heard_bias = (1 - blend.context) * _lead(hearing, around)  # anew, as the factors may have made the context louder
    scores = hearing.neutral + of_own * blend.own * own + gate * around + heard * heard_bias + of_correction * corrected
    bias = _final_bias(hearing, scores, own, context.placed)
    heard_bias = heard_bias - np.minimum(bias, 0) * hearing.picked  # hits stay as likely as they were said to be
    return Refinement(
        hearing.panel(),
        context.spread(),
        neighbour_slopes=of_neighbours * context.calibration.slopes[0],
        context_bias=context.bias,
        heard_bias=heard_bias,
        bias=bias,
        own_weight=of_own * blend.own,
        context_weight=blend.context,
        probe=context.space.probe(of_probe * context.coefficients).beside(space.probe(of_correction * correction)),
        guesses=guesses,
    )


def _lead(hearing: Hearing, context: Floats) -> Floats:
    """What a list's members get in place of a muted context, so that no item outside the list overtakes them on it."""
    if not hearing.only(*LISTS) or hearing.link.exclusive:
        return np.zeros_like(hearing.rates)
    if min(one.slope for one in hearing.testimonies) < _SOUND:  # being on some list then proves nothing
        return column_means(context, hearing.heard.astype(np.float32))
    return np.asarray(context.max(axis=0, where=~hearing.heard, initial=0))


def _final_bias(hearing: Hearing, scores: Floats, own: Floats, placed: Bools) -> Floats:
    """For the items that have a context: weighting the terms must not move the base rates."""
    if not (shares := hearing.shares * placed[:, 0]).any():
        return np.zeros_like(hearing.rates)
    link, shares = hearing.link, shares / shares.sum()
    rates = bounded(link, hearing.rates + (shares - hearing.shares) @ link.chances(hearing.neutral + own))
    bias = shift_to_rates(link, scores, rates, shares)
    if hearing.only(*LISTS) and not link.exclusive:  # clustering makes no list surer than it claims to be
        listed = (hearing.heard & placed).astype(np.float32)
        return np.minimum(bias, column_means(hearing.neutral + own / SUREST_LIST - scores, listed))
    return bias


def _factors(
    hearing: Hearing, context: Context, blend: Blend, base: Floats, gate: Floats, corrected: Floats
) -> list[float]:
    if not (marks := hearing.marks * context.placed).any():
        return [1.0] * 4
    neighbours, probe = context.terms()
    if not hearing.link.exclusive:
        neighbours = context.held_out_term(hearing.seeds())
    room = max(_ROOM, 0.1 / max(blend.context, 0.1))  # a muted context needs more room to come back
    terms = [blend.own * hearing.evidence(), gate * neighbours, gate * probe, corrected]
    return list(multipliers(hearing.link, base, terms, [_ROOM, room, room, _CORRECTION_ROOM], marks).tolist())


def _correction(hearing: Hearing, context: Context, blend: Blend) -> tuple[Space, Floats, Floats]:
    """A probe of the verdicts alone, and its term, for rankings whose context is muted and so cannot carry them.

    It counts by the share of the judged members that were wrong. All views weigh the same in it: the one that best
    tells a list's members from other items, such as the tags that were searched, need not tell right from wrong ones.
    """
    if hearing.link.exclusive or not hearing.only(Kind.RANKING) or not hearing.marks.any():
        return context.space, np.zeros_like(context.coefficients), np.zeros(hearing.shape, np.float32)
    judged = hearing.marks[hearing.heard]
    wrong = np.count_nonzero(judged < 0) / (np.count_nonzero(judged) + _PRESUMED_RIGHT)
    signs = np.where(hearing.marks < 0, -0.5 * hearing.heard, hearing.marks).astype(np.float32)  # wrong ones vary more
    space = context.surroundings.even_space
    coefficients, probed = space.regress(signs, coverage(hearing.judged))
    gains = np.float32(CORRECTION * wrong * (1 - blend.context) * _insight(space, hearing)) / deviations(probed)
    return space, coefficients * gains, probed * gains


def _insight(space: Space, hearing: Hearing) -> float:
    """From 0 to 1. Vectors that foretell nothing of the sources' word would make only noise of the verdicts."""
    said = hearing.evidence()
    return float(np.clip(cosine(said - said.mean(axis=0), space.regress(said)[1]) / _INSIGHTFUL, 0, 1))
