"""Fits a refinement: the sources and the context grade each other in turns."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.assembly import assemble
from refiner.core.method.blending import Blend, blend, news
from refiner.core.method.context import Context
from refiner.core.method.grading import recalibrate, reconsider, weigh
from refiner.core.method.hearing import Hearing
from refiner.core.method.keyed import Keyed
from refiner.core.method.rates import followed, judged_rates
from refiner.core.method.refinement import Refinement
from refiner.core.method.scales import STATING, Kind
from refiner.core.method.surroundings import Surroundings

ROUNDS = 3  # of spreading the present beliefs and grading against the result
STEPS = 4  # of calibration in a round
SCARCE = 5  # items with evidence to a label; with more, learning from one's own guesses only adds drift
SELF_TRAINING_ROUNDS = 6


class Learner:
    def __init__(self, hearing: Hearing, surroundings: Surroundings) -> None:
        self._hearing, self._link, self._context = hearing, hearing.link, Context(hearing, surroundings)
        self._guessed = ~hearing.known[:, :1] & self._context.placed & (self._link.exclusive and hearing.known.any())
        self._spoken = ((hearing.voices > 0) & self._context.placed).astype(np.float32)
        self._blend = Blend()

    def learn(self) -> Refinement:
        hearing, context = self._hearing, self._context
        if not (hearing.heard | hearing.judged).any():
            return Refinement.unfitted(self._link, hearing.options, hearing.shape[1])
        seeds = self._opening()
        context.observe(seeds)
        if hearing.testimonies or self._link.exclusive:
            seeds = self._rounds(seeds)
        else:
            hearing.rates = judged_rates(context.evidence(), hearing.verdicts, hearing.shares)
            context.observe(hearing.seeds())
        rows = self._guessed[:, 0]
        guesses = seeds[rows] * hearing.weights[rows, None].astype(np.float32)  # each stands for the items not sampled
        return assemble(hearing, context, self._blend, Keyed.of(hearing.batch.keys[rows], guesses))

    def _opening(self) -> Floats:
        hearing = self._hearing
        if not self._guessed.any():
            return hearing.first_impression()
        guesses = self._context.opening(hearing.first_impression())
        return np.where(
            self._guessed, self._link.pinned(guesses, hearing.verdicts) - hearing.rates, hearing.first_impression()
        )

    def _rounds(self, seeds: Floats) -> Floats:
        """Gives the last seeds."""
        hearing, context = self._hearing, self._context
        own = hearing.evidence() + hearing.misses
        for _ in range(STEPS):  # the context proves itself first, or a useless one would drag the sources down with it
            context.improve(own)
        weigh(hearing, self._beliefs())
        self._grade()
        reconsider(hearing, context.evidence())
        self._grade()
        if hearing.judged.any() and self._spoken.any():
            hearing.temper_verdicts(news(hearing, context.evidence(), self._spoken, self._truth()))
        self_training = self._guessed.any() and hearing.known.sum() <= SCARCE * hearing.shape[1]
        for _ in range((SELF_TRAINING_ROUNDS if self_training else ROUNDS) - 1):
            if self_training:
                seeds = self._truth() - hearing.rates
            seeds = np.where(self._guessed, seeds, hearing.seeds())
            context.observe(seeds)
            self._grade()
        if self._spoken.any():
            self._blend = blend(hearing, context.evidence(), self._spoken, self._truth(), context.space)
        return seeds

    def _grade(self) -> None:
        hearing, context = self._hearing, self._context
        stating = any(one.kind in STATING for one in hearing.testimonies)
        rates_follow = hearing.only(Kind.VOTES) or (self._link.exclusive and not stating)
        for _ in range(STEPS):
            joint = context.improve(hearing.evidence() + hearing.misses)
            if rates_follow and not hearing.verbatim:
                hearing.rates = followed(self._link, hearing.rates, joint, hearing.shares)
            recalibrate(hearing, context.matched_evidence())
        weigh(hearing, self._beliefs())
        if not rates_follow and not hearing.verbatim:
            hearing.rates = hearing.stated_rates()

    def _beliefs(self) -> Floats:
        return self._link.chances(self._hearing.neutral + self._hearing.evidence() + self._context.evidence())

    def _truth(self) -> Floats:
        return self._link.pinned(self._beliefs(), self._hearing.verdicts)
