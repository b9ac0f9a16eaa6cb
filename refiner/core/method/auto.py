"""The default method: a refinement of each part of the labels, over one walk."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.hearing import Hearing
from refiner.core.method.learning import Learner
from refiner.core.method.parts import Part, parts_of
from refiner.core.method.refinement import ALPHA, Refinement, unknown_rate
from refiner.core.method.reports import reports
from refiner.core.method.surroundings import Surroundings
from refiner.core.model import Batch, Sample, Walk
from refiner.core.options import Options
from refiner.questions import SourceReport

_IDLE_RATE = 1e-4  # of a label in a group that nothing speaks of


@dataclass
class Auto:
    parts: list[tuple[Part, Refinement]]
    options: Options
    view_weights: dict[str, float]
    sources: list[SourceReport]
    uses_degrees: bool = False

    def __post_init__(self) -> None:
        channels = sum(refinement.channels for _, refinement in self.parts)
        self.walk = Walk(np.full(channels, ALPHA, np.float32), self.view_weights)

    def local(self, batch: Batch) -> tuple[Floats, Floats]:
        if len(self.parts) == 1:
            return self.parts[0][1].local(batch)
        own = np.empty(batch.verdicts.shape, np.float32)
        seeds: list[Floats] = [own[:, :0]]
        for part, refinement in self.parts:
            part_seeds, own[:, part.columns] = refinement.local(part.of(batch))
            seeds.append(part_seeds)
        return np.hstack(seeds), own

    def readout(self, seeds: Floats, own: Floats, field: Floats) -> tuple[Floats, Bools]:
        if len(self.parts) == 1:
            return self.parts[0][1].readout(seeds, own, field)
        log_odds, reached, start = np.empty_like(own), np.empty(own.shape, bool), 0
        for part, refinement in self.parts:
            channels, columns = slice(start, start + refinement.channels), part.columns
            found = refinement.readout(seeds[:, channels], own[:, columns], field[:, channels])
            (log_odds[:, columns], reached[:, columns]), start = found, channels.stop
        return log_odds, reached

    def own_log_odds(self, batch: Batch) -> Floats:
        log_odds = np.empty(batch.verdicts.shape, np.float32)
        for part, refinement in self.parts:
            log_odds[:, part.columns] = refinement.own_log_odds(part.of(batch))
        return log_odds

    def extended(self, labels: list[str], groups: list[Ints]) -> Auto:
        parts = [(part, self._carried(part)) for part in parts_of(len(labels), groups)]
        return Auto(parts, self.options, self.view_weights, self.sources)

    def _carried(self, part: Part) -> Refinement:
        labels = len(part.columns)
        for old, refinement in self.parts:
            if old.link.exclusive == part.link.exclusive and np.array_equal(
                old.columns, part.columns[: len(old.columns)]
            ):
                return refinement.widened(np.arange(len(old.columns)), labels, unknown_rate(part.link, labels))
        return Refinement.unfitted(part.link, self.options, labels)


def initial(labels: list[str], groups: list[Ints], options: Options) -> Auto:
    return Auto([], options, {}, []).extended(labels, groups)


def fit(sample: Sample) -> Auto:
    parts = parts_of(len(sample.labels), sample.groups)
    active = [part.active(sample.batch) for part in parts]
    hearings = [Hearing(part.link, part.of(sample.batch), sample.weights, sample.options) for part in active]
    surroundings = Surroundings(sample, np.hstack([hearing.first_impression() for hearing in hearings]))
    refinements, named = [], []
    for whole, part, hearing in zip(parts, active, hearings, strict=True):
        refinement = Learner(hearing, surroundings).learn()
        if part is not whole:
            refinement = refinement.widened(
                np.searchsorted(whole.columns, part.columns), len(whole.columns), _IDLE_RATE
            )
        refinements.append((whole, refinement))
        named.append(([sample.labels[column] for column in part.columns], hearing))
    return Auto(refinements, sample.options, surroundings.view_weights, reports(named))
