"""How much has changed since the estimates were made."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from refiner.core.arrays import Floats

_MATTERS = 0.02  # a smaller change to any one body of evidence moves scores by far less than 0.01 on average


class Drift:
    def __init__(self) -> None:
        self.matters = False
        self._shares: defaultdict[Hashable, float] = defaultdict(float)

    def add(self, body: Hashable, share: float | Floats = 1.0) -> None:
        """Note that this share of something changed. Of several shares, the largest counts."""
        self._shares[body] += float(np.max(share, initial=0))
        self.matters |= self._shares[body] > _MATTERS

    def reset(self) -> None:
        self.matters = False
        self._shares.clear()
