"""Own log-odds plus the neighbours', with nothing learnt."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.model import Batch, Walk
from refiner.core.options import Options
from refiner.questions import SourceReport

ALPHA = 0.85


class PlainModel:
    uses_degrees = False

    def __init__(self, labels: int, options: Options) -> None:
        self.options = options
        self.walk = Walk(np.full(labels, ALPHA, np.float32), {})
        self.sources: list[SourceReport] = []

    def local(self, batch: Batch) -> tuple[Floats, Floats]:
        own = np.nan_to_num(self.own_log_odds(batch))
        return np.where(batch.verdicts, 4 * batch.verdicts, 2 * expit(own) - 1).astype(np.float32), own

    def readout(self, seeds: Floats, own: Floats, field: Floats) -> tuple[Floats, Bools]:
        return own + 4 * field, field != 0

    def own_log_odds(self, batch: Batch) -> Floats:
        total, count = np.zeros((2, *batch.verdicts.shape), np.float32)
        for said in batch.opinions:
            chance = said.values if said.lengths is None else 1 - said.values / (2 * said.lengths + 1)
            odds = logit(np.clip(chance, 1e-6, 1 - 1e-6))
            cells = np.ix_(said.rows, said.columns)
            total[cells] += np.nan_to_num(-odds if self.options.source(said.source).lower_is_better else odds)
            count[cells] += ~np.isnan(odds)
        return np.where(count > 0, total / np.maximum(count, 1), np.nan)

    def extended(self, labels: list[str], groups: list[Ints]) -> PlainModel:
        return PlainModel(len(labels), self.options)
