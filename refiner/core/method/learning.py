"""Fits a refinement: the sources and the context grade each other in turns, and verdicts have the last word."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.context import Context, coverage, deviations
from refiner.core.method.grading import recalibrate, reconsider, weigh
from refiner.core.method.hearing import Hearing
from refiner.core.method.keyed import Keyed
from refiner.core.method.odds import column_sums, shift_to_rates
from refiner.core.method.overlap import balance, correlations, doubt, list_balance, vote_balance
from refiner.core.method.rates import bounded, judged_rates
from refiner.core.method.refinement import Refinement
from refiner.core.method.scales import LISTS, STATING, Kind
from refiner.core.method.surroundings import Surroundings
from refiner.core.method.verdicts import multipliers

ROUNDS = 3  # of spreading the present beliefs and grading against the result
GUESSING_ROUNDS = 6  # when most items of a group have only the last round's guess
STEPS = 4  # of calibration in a round
CONTRAST = 0.5  # the spread of a list's own probe, as a share of the spread of its places
CORRECTION = 1.0
RH = 2
X = dict(dbg=0)


class Learner:
    def __init__(self, hearing: Hearing, surroundings: Surroundings) -> None:
        self._hearing, self._space, self._link = hearing, surroundings.space, hearing.link
        self._context = Context(hearing, surroundings)
        self._placed, known = self._context.placed, hearing.heard | hearing.judged
        self._guessed = ~known.any(axis=1, keepdims=True) & self._placed & (self._link.exclusive and known.any())
        self._own_weight, self._context_weight = 1.0, 1.0

    def learn(self) -> Refinement:
        hearing = self._hearing
        if not hearing.heard.any() and not hearing.judged.any():
            return Refinement.unfitted(self._link, hearing.options, hearing.shape[1])
        seeds = hearing.first_impression()
        if self._guessed.any():
            seeds = np.where(self._guessed, self._context.opening(seeds) - hearing.rates, seeds)
        self._context.observe(seeds)
        if not hearing.testimonies and not self._link.exclusive:
            hearing.rates = judged_rates(self._context.evidence(), hearing.verdicts, hearing.shares)
            self._context.observe(hearing.seeds())
            return self._refinement(seeds)
        self._first_round()
        for _ in range((GUESSING_ROUNDS if self._guessed.mean() > 0.5 else ROUNDS) - 1):
            seeds = np.where(self._guessed, self._link.chances(self._scores()) - hearing.rates, hearing.seeds())
            self._context.observe(seeds)
            self._grade()
        return self._refinement(seeds)

    def _first_round(self) -> None:
        """The context proves itself first: a useless one would otherwise drag the sources down with it."""
        own = self._hearing.evidence()
        for _ in range(STEPS):
            self._context.improve(own)
        weigh(self._hearing, self._truth())
        self._grade()
        reconsider(self._hearing, self._context.evidence())
        self._grade()

    def _grade(self) -> None:
        hearing = self._hearing
        # Votes and lists state no rates of their own, so theirs follow the joint chances.
        following = hearing.only(Kind.VOTES) or (self._link.exclusive and not any(one.kind in STATING for one in hearing.testimonies))
        for _ in range(STEPS):
            joint = self._context.improve(hearing.evidence())
            if following:
                found = (hearing.shares @ joint * len(joint) + hearing.rates) / (len(joint) + 1)
                hearing.rates = bounded(self._link, hearing.rates * (found / hearing.rates) ** RH)
                self._context.match_rates(1)
            recalibrate(hearing, self._context.evidence())
        truth = self._truth()
        weigh(hearing, truth)
        if not following and len(hearing.testimonies) > 1:
            hearing.rates = hearing.stated_rates()
        if hearing.testimonies and self._placed.any():
            self._own_weight, self._context_weight = self._balance(truth)

    def _balance(self, truth: Floats) -> tuple[float, float]:
        hearing, link = self._hearing, self._link
        own, context = hearing.evidence(), self._context.evidence()
        spoken = ((hearing.voices > 0) & self._placed).astype(np.float32)
        if hearing.only(Kind.RANKING) and not link.exclusive:
            return list_balance(_within(own, spoken), _within(context, spoken))
        places = np.arange(own.size).reshape(own.shape)
        shared = correlations(link, [(places, own, spoken), (places, context, spoken)], truth)[0][0, 1]
        own_doubt, context_doubt = (doubt(link.chances(hearing.neutral + one), spoken, hearing.rates) for one in (own, context))
        stated = min(hearing.testimonies, key=lambda one: one.doubt).stated_doubt
        if X['dbg']: print(f'     rho {shared:.2f} own {own_doubt:.3f} stated {stated:.3f} ctx {context_doubt:.3f}', np.array([o.doubt for o in hearing.testimonies])[:8])
        if hearing.only(Kind.VOTES, *LISTS) and not any(one.dense and one.kind in LISTS for one in hearing.testimonies):
            return vote_balance(shared, float(hearing.voices.sum() / (hearing.voices > 0).sum()), context_doubt)
        return balance(shared, own_doubt, stated, context_doubt)

    def _truth(self) -> Floats:
        scores = self._hearing.neutral + self._hearing.evidence() + self._context.evidence()
        return self._link.pinned(self._link.chances(scores), self._hearing.verdicts)

    def _gate(self) -> Floats:
        return np.where(self._hearing.heard, np.float32(self._context_weight), np.float32(1))

    def _scores(self) -> Floats:
        own = np.where(self._placed, np.float32(self._own_weight), 1) * self._hearing.evidence()
        return np.asarray(self._hearing.neutral + own + self._gate() * self._context.evidence())

    def _refinement(self, seeds: Floats) -> Refinement:
        hearing, context, gate = self._hearing, self._context, self._gate()
        own, (contrast, contrasted), (correction, corrected) = hearing.evidence(), self._contrast(), self._correction()
        terms = [self._own_weight * own + contrasted, *(gate * term for term in context.terms()), corrected]
        base, factors = hearing.neutral + gate * context.bias, np.ones(len(terms))
        if hearing.marks.any():
            room = max(0.4, 0.1 / self._context_weight)
            factors = multipliers(self._link, base, terms, [0.3, room, room, 0.7], hearing.marks * self._placed)
        of_own, of_neighbours, of_probe, of_correction = factors.tolist()
        scores = base + sum(factor * term for factor, term in zip(factors.tolist(), terms, strict=True))
        probe, correction = of_probe * context.coefficients, of_correction * correction
        if X['dbg']:
            print('   ctx', context.calibration.slopes.mean(1), 'ab', round(self._own_weight, 2), round(self._context_weight, 2), 'f', factors, 'rates', hearing.rates[:10])
            print('   src', [(o.said.source, round(float(o.calibration.slopes.mean()), 2), round(o.weight, 2)) for o in hearing.testimonies][:8])
        rows = self._guessed[:, 0]
        return Refinement(
            hearing.panel(),
            replace(hearing.spread(), gains=context.gains),
            neighbour_slopes=of_neighbours * context.calibration.slopes[0],
            context_bias=context.bias,
            bias=shift_to_rates(self._link, np.where(self._placed, scores, hearing.neutral + own), hearing.rates, hearing.shares),
            own_weight=of_own * self._own_weight,
            context_weight=self._context_weight,
            probe=self._space.probe(np.hstack([probe + correction, self._context_weight * probe + correction + of_own * contrast])),
            guesses=Keyed.of(hearing.batch.keys[rows], (seeds * hearing.weights[:, None])[rows].astype(np.float32)),
        )

    def _contrast(self) -> tuple[Floats, Floats]:
        """For rankings, a probe of what sets the head of each list apart from its tail, and its term."""
        hearing = self._hearing
        if self._link.exclusive or not hearing.only(Kind.RANKING):
            return self._no_probe()
        listed = hearing.heard.astype(np.float32)
        places = _within(hearing.evidence(), listed)
        coefficients, probed = self._space.regress(places)
        gains = CONTRAST * deviations(places) / deviations(_within(probed, listed))
        return coefficients * gains, probed * gains * listed

    def _correction(self) -> tuple[Floats, Floats]:
        """A probe of where verdicts overrule the sources, and its term. The surer the sources, the less it counts."""
        hearing = self._hearing
        if not hearing.testimonies or not hearing.judged.any():
            return self._no_probe()
        beliefs = self._link.chances(hearing.neutral + hearing.evidence())
        surprise = self._link.pinned(beliefs, hearing.verdicts) - beliefs
        coefficients, probed = self._space.regress(surprise, coverage(hearing.judged))
        yes = beliefs * hearing.heard
        gains = CORRECTION * np.vdot(yes, 1 - beliefs) / yes.sum() / deviations(probed)
        return coefficients * gains, probed * gains

    def _no_probe(self) -> tuple[Floats, Floats]:
        return np.zeros_like(self._context.coefficients), np.zeros(self._hearing.shape, np.float32)


def _within(values: Floats, cells: Floats) -> Floats:
    """On those cells, less each label's mean there."""
    return np.asarray((values - column_sums(values * cells) / column_sums(cells).clip(1)) * cells)
