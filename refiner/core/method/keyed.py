"""Values that a fit keeps for particular items."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Keyed:
    keys: Ints  # ascending
    values: Floats  # a row for each

    @classmethod
    def empty(cls) -> Keyed:
        return cls(np.zeros(0, np.int64), np.zeros((0, 0), np.float32))

    @classmethod
    def of(cls, keys: Ints, values: Floats) -> Keyed:
        order = np.argsort(keys)
        return cls(keys[order], values[order])

    def __len__(self) -> int:
        return len(self.keys)

    def fill(self, target: Floats, keys: Ints, wanted: Bools) -> None:
        """Write the kept rows over the wanted rows of `target`. Labels added since are left as they are."""
        if len(self) and len(rows := np.flatnonzero(wanted)):
            places = np.searchsorted(self.keys, keys[rows]).clip(max=len(self) - 1)
            found = self.keys[places] == keys[rows]
            target[rows[found], : self.values.shape[1]] = self.values[places[found]]
