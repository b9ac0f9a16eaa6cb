"""A witness's claims about a sample, and the estimates of their worth as these improve."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.calibration import BIAS_SPREAD, USUAL_SIZE, Calibration
from refiner.core.method.odds import column_means, column_sums
from refiner.core.method.scales import LISTS, STATING, Kind
from refiner.core.method.witness import Panel, Witness, block
from refiner.core.model import Opinions

SUREST_LIST = 1.5  # a list's members tend to cluster whether or not they are right, so agreement proves little
_FAINTEST = 0.1  # of the expected slope
DENSE = 0.9  # a source that speaks of this share of the items must come to the base rates


class Testimony:
    """All arrays cover the witness's block of the sample, which in a group has every label."""

    def __init__(self, witness: Witness, said: Opinions, panel: Panel, shares: Floats) -> None:
        self.witness, self.said, self.link = witness, said, panel.link
        labels = len(panel.references)
        meant, claims = panel.claims(witness, said)
        self.columns = np.arange(labels) if self.link.exclusive else np.sort(meant)
        self.cells = block(said.rows, self.columns, (len(shares), labels))
        wide = np.full((len(claims), len(self.columns)), np.nan, np.float32)
        wide[:, np.searchsorted(self.columns, meant)] = claims
        self.spoken = (~np.isnan(wide)).astype(np.float32)
        self.claims = np.where(self.spoken, wide, 0)
        self.counts, self.shares = column_sums(self.spoken), shares[said.rows]
        self.dense = bool((self.shares @ self.spoken).mean() > DENSE)
        self.calibration = Calibration.start([witness.slopes[0]], len(self.columns))
        self.bias = np.zeros(len(self.columns), np.float32)
        self.weight, self.doubt, self.stated_doubt = 1.0, 1.0, np.inf
        self.kin: dict[Testimony, float] = {}  # the others that err with it, and the correlation of the errors

    @property
    def kind(self) -> Kind:
        return self.witness.scale.kind

    @cached_property
    def picks(self) -> bool:
        """Whether it speaks only of its hits, though in no ranking. One that is sparse and mostly says yes does."""
        if self.witness.scale.picked or self.kind not in STATING:
            return self.witness.scale.picked or self.kind is Kind.POSITIVES
        return bool((self.shares @ self.spoken).mean() <= 0.5 < np.nanmean(self.witness.scale.chances(self.said)))

    @property
    def centred(self) -> Floats:
        return np.asarray((self.claims - column_means(self.claims, self.spoken)) * self.spoken)

    @cached_property
    def size(self) -> float:
        """How much its claims vary from item to item."""
        return float(np.sqrt(np.square(self.centred).sum() / self.counts.sum()))

    @property
    def slope(self) -> float:
        return float(self.calibration.slopes.mean())

    def hush(self) -> None:
        """Among others, a loud source has to earn its say."""
        self.calibration.slopes *= min(1, USUAL_SIZE / max(self.size, 1e-6))

    def keep_direction(self) -> None:
        """A lone source's context is made of its own word, so it cannot show it backwards, nor a list to be idle."""
        expected = self.calibration.expected[0]
        faintest = _FAINTEST * min(1, USUAL_SIZE / max(self.size, 1e-6))
        least = abs(expected) * (1 if self.kind in LISTS or self.picks else faintest)
        self.calibration.slopes = np.sign(expected) * np.maximum(np.sign(expected) * self.calibration.slopes, least)

    def evidence(self) -> Floats:
        return np.asarray(self.claims * self.calibration.slopes + self.spoken * self.bias)

    def chances(self, rates: Floats, others: Floats | float = 0.0) -> Floats:
        return self.link.chances(self.link.scores(rates[self.columns]) + self.evidence() + others)

    def stated_chances(self, rates: Floats) -> Floats:
        """Taken at its word, or at the opposite if it is inverted."""
        sign = math.copysign(1, self.slope)
        return self.link.chances(self.link.scores(rates[self.columns]) + sign * self.claims)

    def improve(self, rates: Floats, joint: Floats) -> None:
        """One step towards the joint chances."""
        biased = self.kind is Kind.VOTES or (self.dense and self.kind not in LISTS)
        alone = self.chances(rates)
        kept = self.calibration.improve(self.link, [self.claims], self.spoken, alone, joint, biased)
        if self.kind in LISTS:
            self.calibration.slopes = self.calibration.slopes.clip(max=SUREST_LIST)
        if biased:
            self.bias += kept + self._bias_step(alone, rates[self.columns] if self.dense else joint)

    def settled(self, voting: bool) -> Witness:
        slopes, bias = np.full_like(self.witness.slopes, self.slope), np.zeros_like(self.witness.bias)
        slopes[self.columns], bias[self.columns] = self.calibration.slopes[0], self.bias
        return replace(
            self.witness,
            slopes=self.weight * slopes,
            bias=self.weight * bias,
            say=voting * self.weight * max(1 - self.doubt, 0),
        )

    def _bias_step(self, alone: Floats, wanted: Floats) -> Floats:
        weights = self.spoken * (self.shares / self.shares.mean())[:, None] if self.dense else self.spoken
        between = (alone + wanted) / 2
        gradient = column_sums((wanted - alone) * weights) - self.bias / BIAS_SPREAD**2
        return np.asarray(np.clip(gradient / (column_sums(between * (1 - between) * weights) + BIAS_SPREAD**-2), -1, 1))
