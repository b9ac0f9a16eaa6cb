"""The labels fall into parts that are refined apart: each exclusive group, and the independent rest."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from refiner.core.arrays import Ints
from refiner.core.method.odds import Exclusive, Independent, Link
from refiner.core.model import Batch


@dataclass(frozen=True)
class Part:
    link: Link
    columns: Ints  # ascending

    def active(self, batch: Batch) -> Part:
        """Without the labels of a group that nothing speaks of, which must not take items from the others."""
        known = np.asarray((batch.verdicts > 0).any(axis=0))
        for said in batch.opinions:
            known[said.columns] |= ~np.isnan(said.values).all(axis=0)
        columns = self.columns[known[self.columns]]
        return replace(self, columns=columns) if self.link.exclusive and 2 <= len(columns) < len(self.columns) else self

    def of(self, batch: Batch) -> Batch:
        """The batch with this part's labels only."""
        if len(self.columns) == batch.verdicts.shape[1]:
            return batch
        opinions = []
        for said in batch.opinions:
            if (inside := np.isin(said.columns, self.columns)).any():
                lengths = None if said.lengths is None else said.lengths[inside]
                columns = np.searchsorted(self.columns, said.columns[inside])
                opinions.append(replace(said, columns=columns, values=said.values[:, inside], lengths=lengths))
        return replace(batch, opinions=opinions, verdicts=batch.verdicts[:, self.columns])


def parts_of(labels: int, groups: list[Ints]) -> list[Part]:
    """A label that has no rival yet is independent, or every item would have to bear it."""
    parts = [Part(Exclusive(), np.sort(group)) for group in groups if len(group) > 1]
    free = np.ones(labels, bool)
    for part in parts:
        free[part.columns] = False
    return parts + ([Part(Independent(), np.flatnonzero(free))] if free.any() else [])
