"""How much has changed since the estimates were made."""

from collections import defaultdict
from collections.abc import Hashable

_MATTERS = 0.02  # a smaller change to any one body of evidence moves scores by far less than 0.01 on average


class Drift:
    def __init__(self) -> None:
        self.matters = False
        self._shares: defaultdict[Hashable, float] = defaultdict(float)

    def add(self, body: Hashable, share: float = 1.0) -> None:
        """Note that this share of something changed."""
        self._shares[body] += share
        self.matters |= self._shares[body] > _MATTERS

    def reset(self) -> None:
        self.matters = False
        self._shares.clear()
