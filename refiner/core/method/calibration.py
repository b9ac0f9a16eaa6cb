"""How much a witness's claims are worth, learnt from what the other witnesses say.

A witness is a source, or an item's context. Its evidence for a label is Σ slope·feature + bias. With p its own
chances, q the others' and π the base rates, the likelihood of the pair is Σ_y p(y)·q(y)/π(y). That needs no truth,
and its gradient is that of a logistic regression on the joint posterior.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.odds import Link, column_sums

SLOPE_SPREAD = 0.5  # prior standard deviations: of the common slope, as a share of the expected one,
LABEL_SPREAD = 0.15  # of a label's slope around the common one, likewise,
BIAS_SPREAD = 0.5  # and of a bias, in log-odds
USUAL_SIZE = 2.0  # of a feature, in log-odds; larger ones take shorter steps
_HASTE = 4.0  # the most by which a step may be longer than EM's
_LONGEST_STEP = 0.5  # as a share of the expected slope


@dataclass
class Calibration:
    expected: Floats  # per feature, the slope before any data
    slopes: Floats  # features × labels
    _pace: float = 1.0
    _last_steps: Floats | float = 0.0

    @classmethod
    def start(cls, expected: Sequence[float], labels: int) -> Calibration:
        slopes = np.array(expected, np.float32)
        return cls(slopes, np.repeat(slopes[:, None], labels, axis=1))

    def improve(
        self, link: Link, features: list[Floats], spoken: Floats, alone: Floats, joint: Floats, biased: bool
    ) -> Floats:
        """One Newton step of the slopes, from the witness's chances `alone` towards the `joint` ones.

        Silent features are 0. Gives the change of bias that keeps the mean chances as they were, if `biased`.
        """
        between = (alone + joint) / 2  # the curvature at `alone` vanishes for a witness that is sure and wrong
        variance = between * (1 - between) * spoken
        centres = np.array([column_sums(variance * feature) for feature in features])
        centres *= biased / (column_sums(variance) + BIAS_SPREAD**-2)
        centred = [feature - centre * spoken for feature, centre in zip(features, centres, strict=True)]
        error = joint - alone
        gradients = np.array([column_sums(error * feature) for feature in centred])
        sizes = np.sqrt([np.vdot(feature, feature) / max(spoken.sum(), 1) for feature in centred])
        units = np.minimum(self._scales, USUAL_SIZE / (sizes + 1e-6))
        steps = self._common_step(_curvature(link, centred, between, joint), gradients, units)
        steps = steps[:, None] + self._label_steps(centred, variance, gradients, units[:, None])
        self._pace = self._pace / 2 if np.sum(steps * self._last_steps) < 0 else min(self._pace * 1.5, 1)
        self._last_steps = (steps * self._pace).astype(np.float32)
        self.slopes += self._last_steps
        return np.asarray(-(centres * self._last_steps).sum(axis=0))

    @property
    def _scales(self) -> Floats:
        return np.maximum(np.abs(self.expected), 0.5)

    def _common_step(self, curvature: Floats, gradients: Floats, units: Floats) -> Floats:
        precision = (SLOPE_SPREAD * self._scales) ** -2.0
        pull = precision * (self.expected - self.slopes.mean(axis=1))
        step = np.linalg.solve(curvature + np.diag(precision), gradients.sum(axis=1) + pull)
        return np.asarray(step / max(1, np.abs(step / units).max() / _LONGEST_STEP))

    def _label_steps(self, centred: list[Floats], variance: Floats, gradients: Floats, units: Floats) -> Floats:
        precision = (LABEL_SPREAD * units) ** -2.0
        curvature = len(centred) * np.array([column_sums(variance * np.square(feature)) for feature in centred])
        steps = (_deviations(gradients) - precision * _deviations(self.slopes)) / (curvature + precision)
        return _deviations(np.clip(steps, -_LONGEST_STEP * units, _LONGEST_STEP * units))


def _deviations(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def _curvature(link: Link, features: list[Floats], between: Floats, joint: Floats) -> Floats:
    """What it would be if the truth were known, less the share that the joint chances leave open."""
    known, hidden = (link.information(chances, features) for chances in (between, joint))
    return known * max(1 - float(np.trace(hidden) / (np.trace(known) + 1e-9)), 1 / _HASTE)
