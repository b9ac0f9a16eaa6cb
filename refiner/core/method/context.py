"""An item's neighbours and the probe of its vectors, calibrated together as one witness."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from refiner.core.arrays import Bools, Floats
from refiner.core.method.calibration import Calibration
from refiner.core.method.hearing import Hearing
from refiner.core.method.odds import shift_to_rates
from refiner.core.method.refinement import UNKNOWN_GAIN
from refiner.core.method.surroundings import Surroundings

# Slopes of the neighbours' feature and of the standardised probe, which stand where there is too little to learn from.
GROUP_SLOPES = [1.0, 2.0]
INDEPENDENT_SLOPES = [0.7, 0.8]
_STEEPEST = 4.0  # times those
_OPENING_SLOPE = 2.5  # with both features standardised, this makes a clear case about 99% sure
_FAR_ALPHA = 0.98  # scarce evidence has to travel far


class Context:
    def __init__(self, hearing: Hearing, surroundings: Surroundings) -> None:
        self._hearing, self._surroundings, self._link = hearing, surroundings, hearing.link
        self.placed = surroundings.space.placed
        self.calibration = Calibration.start(GROUP_SLOPES if self._link.exclusive else INDEPENDENT_SLOPES, hearing.shape[1])
        self.bias = np.zeros(hearing.shape[1], np.float32)
        self.gains = self.bias + UNKNOWN_GAIN
        self._coverage = coverage(hearing.heard | hearing.judged)
        self._field: Floats | None = None
        self._features: list[Floats] = []
        self._coefficients = self.bias

    def opening(self, seeds: Floats) -> Floats:
        """First chances for the items of a group that lack evidence, with every label given its share of them.

        The probe is heeded less if its classes cut through the graph far more than the walk's do.
        """
        hearing, surroundings = self._hearing, self._surroundings
        far, probed = surroundings.field(seeds, alpha=_FAR_ALPHA), surroundings.space.regress(seeds, self._coverage)[1]
        features = [values / deviations(values) for values in (surroundings.around(seeds, surroundings.field(seeds)), probed)]
        cuts = [surroundings.roughness(np.float32(1) * (a == a.max(axis=1, keepdims=True))) for a in (far / deviations(far), features[1])]
        heed = min(1, (2 * cuts[0] / max(cuts[1], 1e-9)) ** 2)
        self.calibration = Calibration.start([GROUP_SLOPES[0], heed * GROUP_SLOPES[1]], len(self.bias))
        scores = _OPENING_SLOPE * (features[0] + heed * features[1] + 2 * (1 - heed) * np.arcsinh(3 * far / deviations(far)))
        return self._link.chances(scores + shift_to_rates(self._link, scores, hearing.rates, hearing.shares, 12))

    def observe(self, seeds: Floats) -> None:
        """Spread these seeds and fit the probe to them, each item being left out of its own result."""
        self._field = self._surroundings.field(seeds, self._field)
        around = self._surroundings.around(seeds, self._field)
        coefficients, probed = self._surroundings.space.regress(seeds, self._coverage ** (CP if self._link.exclusive else 1))
        unit = np.float32(max(probed.std(), 1e-9)) if self._link.exclusive else deviations(probed)
        self.gains = np.where(around.any(axis=0), 1 / deviations(around), np.float32(UNKNOWN_GAIN))
        self._coefficients = coefficients / unit
        self._features = [replace(self._hearing.spread(), gains=self.gains).feature(around), probed / unit * self.placed]
        self.match_rates(4)

    @property
    def coefficients(self) -> Floats:
        """Of the probe's term."""
        return np.asarray(self._coefficients * self.calibration.slopes[1])

    def terms(self) -> list[Floats]:
        """The neighbours' and the probe's."""
        return [feature * slopes for feature, slopes in zip(self._features, self.calibration.slopes, strict=True)]

    def evidence(self) -> Floats:
        neighbours, probe = self.terms()
        return np.asarray((neighbours + probe + self.bias) * self.placed)

    def improve(self, own: Floats) -> Floats:
        """One step against the items' own evidence. Gives the joint chances from before it."""
        scores = self._hearing.neutral + self.evidence()
        joint = self._link.chances(scores + own)
        if self._link.exclusive:  # the verdicts on independent labels favour positives, and are used later
            joint = self._link.pinned(joint, self._hearing.marks)
        spoken = np.broadcast_to(self.placed, own.shape).astype(np.float32)
        self.bias += self.calibration.improve(self._link, self._features, spoken, self._link.chances(scores), joint, True)
        self.calibration.slopes = self.calibration.slopes.clip(0, _STEEPEST * self.calibration.expected[:, None])
        self.match_rates(1)
        return joint

    def match_rates(self, steps: int) -> None:
        hearing, shares = self._hearing, self._hearing.shares * self.placed[:, 0]
        if shares.any():
            self.bias += shift_to_rates(self._link, hearing.neutral + self.evidence(), hearing.rates, shares / shares.sum(), steps)

CP = 0.5

def coverage(known: Bools) -> float:
    return max(float(known.mean()), 1e-6)


def deviations(values: Floats) -> Floats:
    return np.asarray(np.maximum(values.std(axis=0), 1e-9))
