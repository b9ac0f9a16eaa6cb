"""What the papers' methods share: every source is taken at its word, and a field becomes a score by its order alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.odds import Independent
from refiner.core.method.parts import parts_of
from refiner.core.method.scales import Scale, assumed, recognise
from refiner.core.method.witness import block, key
from refiner.core.model import Batch, Sample
from refiner.core.options import Options

MU = 0.1  # the weight of the given labels against smoothness, in both papers' sources


@dataclass(frozen=True)
class FaceValue:
    options: Options
    labels: int
    groups: list[Ints]  # those of two labels or more
    scales: dict[tuple[str, bool], Scale]

    @classmethod
    def unfitted(cls, labels: int, groups: list[Ints], options: Options) -> FaceValue:
        return cls(options, 0, [], {}).extended(labels, groups)

    @classmethod
    def of(cls, sample: Sample) -> FaceValue:
        options, opinions = sample.options, sample.batch.opinions
        scales = {key(said): recognise(said, options.source(said.source).lower_is_better) for said in opinions}
        return replace(cls.unfitted(len(sample.labels), sample.groups, options), scales=scales)

    def extended(self, labels: int, groups: list[Ints]) -> FaceValue:
        return replace(self, labels=labels, groups=[p.columns for p in parts_of(labels, groups) if p.link.exclusive])

    def chances(self, batch: Batch) -> Floats:
        """The sources' mean, NaN where all are silent."""
        total, count = np.zeros((2, *batch.verdicts.shape), np.float32)
        for said in batch.opinions:
            scale = self.scales.get(key(said)) or assumed(said, self.options.source(said.source).lower_is_better)
            chances, cells = scale.chances(said), block(said.rows, said.columns, total.shape)
            total[cells] += np.nan_to_num(chances)
            count[cells] += ~np.isnan(chances)
        return np.where(count > 0, total / np.maximum(count, 1), np.float32(np.nan))

    def log_odds(self, batch: Batch) -> Floats:
        return Independent().scores(self.chances(batch).clip(1e-7, 1 - 1e-7))

    def soft_labels(self, batch: Batch) -> Floats:
        """Y: from −1 to 1, or in a group from 0 to 1, and 0 where silent."""
        chances = self.chances(batch)
        signed = 2 * chances - 1
        for group in self.groups:
            signed[:, group] = chances[:, group]
        return self.overruled(np.nan_to_num(signed), batch.verdicts)

    def overruled(self, labels: Floats, verdicts: Ints) -> Floats:
        labels = labels.copy()
        for group in self.groups:
            labels[:, group] *= ~(verdicts[:, group] > 0).any(axis=1, keepdims=True)
        return np.where(verdicts, verdicts.astype(np.float32), labels)

    def scores(self, field: Floats, unit: float) -> tuple[Floats, Bools]:
        """Log-odds in the field's order at every scale, and where it is not 0. They are not calibrated."""
        log_odds = np.arcsinh(field / np.float32(unit))
        for group in self.groups:  # there 0 means no, rather than unknown
            log_odds[:, group] -= np.float32(np.arcsinh(len(group) / 2))
        return log_odds, field != 0


def unit_of(seeds: Floats, weights: Floats) -> float:
    """The usual size of the field of these seeds."""
    return float(weights @ np.abs(seeds).mean(axis=1) / weights.sum()) or 1.0
