"""Input against refined quality, measured on each verdict before it is applied."""

from __future__ import annotations

from collections import deque

import numpy as np

from refiner.core.arrays import Floats
from refiner.questions import Quality
from refiner.table import probabilities

_RECENT = 1000


class QualityMeter:
    def __init__(self) -> None:
        self.errors: deque[list[float]] = deque(maxlen=_RECENT)  # squared: the input's, then the refined score's

    def record(self, truth: Floats, given: Floats, refined: Floats) -> None:
        """From log-odds. A verdict counts only where both had an opinion."""
        errors = (probabilities(np.column_stack([given, refined])) - truth[:, None]) ** 2
        self.errors.extend(errors[~np.isnan(errors).any(axis=1)].tolist())

    def report(self) -> Quality | None:
        return Quality(len(self.errors), *np.mean(self.errors, axis=0).tolist()) if self.errors else None
