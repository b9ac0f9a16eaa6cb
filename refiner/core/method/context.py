"""An item's neighbours and the probe of its vectors, calibrated together as one witness."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from refiner.core.arrays import Bools, Floats
from refiner.core.method.calibration import Calibration
from refiner.core.method.hearing import Hearing
from refiner.core.method.odds import column_sums, row_sums, shift_to_rates
from refiner.core.method.refinement import STRAY, UNKNOWN_GAIN, Spread
from refiner.core.method.surroundings import Surroundings

# Slopes of the neighbours' feature and of the standardised probe, which stand where there is too little to learn from.
GROUP_SLOPES = (1.0, 2.0)
INDEPENDENT_SLOPES = (0.8, 0.45)
_STEEPEST = 4.0  # times those
_FAR_ALPHA = 0.93  # scarce evidence has to travel far
_FAINT = 1e-3  # of the mean evidence: less than this is below the solver's notice
_ROUGHER = 2.0  # times as many edges as the walk's classes cut; a walk is smooth by its nature


class Context:
    def __init__(self, hearing: Hearing, surroundings: Surroundings) -> None:
        self._hearing, self.surroundings, self._link = hearing, surroundings, hearing.link
        self.space, self.placed = surroundings.space, surroundings.space.placed
        self.calibration = Calibration.start(
            GROUP_SLOPES if self._link.exclusive else INDEPENDENT_SLOPES, hearing.shape[1]
        )
        self.bias = np.zeros(hearing.shape[1], np.float32)
        self._gains: Floats = self.bias + UNKNOWN_GAIN
        self._coverage = coverage(hearing.known)
        self._spoken = np.broadcast_to(self.placed, hearing.shape).astype(np.float32)
        self._field: Floats | None = None
        self._features: list[Floats] = []
        self._coefficients: Floats = self.bias

    def opening(self, seeds: Floats) -> Floats:
        """First chances for the items of a group, from scarce evidence, with each label given its share of them.

        The probe is heeded less, now and later, if its classes cut through the graph far more than the walk's do.
        """
        hearing, surroundings, labels = self._hearing, self.surroundings, len(self.bias)
        masses = np.maximum(seeds + hearing.rates, 0) * hearing.known
        arrived = np.maximum(surroundings.field(masses, alpha=_FAR_ALPHA), 0) + _FAINT * masses.mean(axis=0) + 1e-30
        walked = np.log(arrived / row_sums(arrived) + STRAY / 2 / labels)
        probed = self.space.regress(seeds, self._coverage)[1]
        probed /= deviations(probed)
        heed = min(1, (_ROUGHER * surroundings.cut(walked) / max(surroundings.cut(probed), 1e-9)) ** 2)
        self.calibration = Calibration.start((GROUP_SLOPES[0], heed * GROUP_SLOPES[1]), labels)
        scores = 2 * walked + heed * probed
        return self._link.chances(scores + shift_to_rates(self._link, scores, hearing.rates, hearing.shares, 12))

    def observe(self, seeds: Floats) -> None:
        """Spread these seeds and fit the probe to them, each item being left out of its own result."""
        self._field = self.surroundings.field(seeds, self._field)
        around = self.surroundings.around(seeds, self._field)
        if self._link.exclusive:  # a guess is worth something between evidence and silence
            coefficients, probed = self.space.regress(seeds, self._coverage**0.5)
            unit = np.sqrt(np.square(deviations(probed)).mean())
        else:  # the scarcer the evidence, the more of the order lies in the faint tail of its field
            coefficients, probed = self.space.regress(seeds, self._coverage)
            unit, spread = deviations(probed), deviations(around)
            audible = spread > _FAINT * np.abs(seeds).mean(axis=0) + 1e-8
            self._gains = np.where(audible, self._coverage**-0.5 / spread, np.float32(UNKNOWN_GAIN))
        self._coefficients = coefficients / unit
        self._features = [self.spread().feature(around) * self._spoken, probed / unit * self._spoken]
        self.matched_evidence(4)

    @property
    def coefficients(self) -> Floats:
        """Of the probe's term."""
        return np.asarray(self._coefficients * self.calibration.slopes[1])

    def spread(self) -> Spread:
        return replace(self._hearing.spread(), gains=self._gains)

    def terms(self) -> list[Floats]:
        """The neighbours' and the probe's."""
        return [feature * slopes for feature, slopes in zip(self._features, self.calibration.slopes, strict=True)]

    def held_out_term(self, seeds: Floats) -> Floats:
        """The neighbours' term at the judged items, exactly without their own seeds: faint fields need that."""
        around = self.surroundings.held_out(seeds, np.flatnonzero(self._hearing.judged.any(axis=1)))
        return np.asarray(self.spread().feature(around) * self.calibration.slopes[0])

    def evidence(self) -> Floats:
        neighbours, probe = self.terms()
        return np.asarray(neighbours + probe + self.bias * self._spoken)

    def matched_evidence(self, steps: int = 1) -> Floats:
        """The evidence, after moving its bias so that its chances come closer to the base rates."""
        hearing, evidence = self._hearing, self.evidence()
        if not (shares := hearing.shares * self.placed[:, 0]).any():
            return evidence
        shift = shift_to_rates(self._link, hearing.neutral + evidence, hearing.rates, shares / shares.sum(), steps)
        self.bias += shift
        return np.asarray(evidence + shift * self._spoken)

    def improve(self, own: Floats) -> Floats:
        """One step against the items' own evidence. Gives the joint chances from before it."""
        scores = self._hearing.neutral + self.matched_evidence()
        joint = self._link.chances(scores + own)
        if self._link.exclusive:  # verdicts on independent labels favour positives, so they wait for the last step
            joint = self._link.pinned(joint, self._hearing.marks)
        calibration, alone = self.calibration, self._link.chances(scores)
        self.bias += calibration.improve(self._link, self._features, self._spoken, alone, joint, biased=True)
        calibration.slopes = calibration.slopes.clip(0, _STEEPEST * calibration.expected[:, None])
        return joint


def coverage(known: Bools) -> float:
    return max(float(known.mean()), 1e-6)


def deviations(values: Floats) -> Floats:
    """Each column's standard deviation, never quite 0."""
    centred = values - column_sums(values) / len(values)
    return np.asarray(np.maximum(np.sqrt(column_sums(np.square(centred)) / len(values)), 1e-9))
