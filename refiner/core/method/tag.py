"""Transductive annotation by graph (Wang and Chang, 2008): F = (I + L/μ)⁻¹ Z, on hard labels.

The label regulariser Z_ij = Y_ij·d_i/D_j, with D_j = Σ_i Y_ij·d_i, gives every class the same total weight. A label's
positives and its negatives are a class each. Between fits the engine superposes each new label's own field.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.face_value import FaceValue, unit_of
from refiner.core.method.keyed import Keyed
from refiner.core.method.lgc import even_walk
from refiner.core.method.parts import parts_of
from refiner.core.method.surroundings import held_out
from refiner.core.method.witness import widened
from refiner.core.model import Batch, Sample, Walk
from refiner.core.options import Options
from refiner.core.propagation import solve
from refiner.questions import SourceReport

BATCHES = 8  # of alternating minimisation
BUDGET = 0.1  # the share of the items that it may label


@dataclass
class Tag:
    reading: FaceValue
    walk: Walk
    totals: Floats  # D, of each label's positives and of its negatives
    unit: float = 1.0
    dropped: Keyed = field(default_factory=Keyed.empty)  # the sources' labels that were found unreliable
    added: Keyed = field(default_factory=Keyed.empty)  # the labels that alternating minimisation gave
    sources: list[SourceReport] = field(default_factory=list)
    uses_degrees: bool = True

    def labelled(self, batch: Batch) -> Floats:
        """Y. What the fit changed holds only while the item's evidence is as it was."""
        labels, everything = hard_labels(self.reading, batch), np.ones(len(batch.keys), bool)
        dropped, added = np.zeros((2, *labels.shape), np.float32)
        self.dropped.fill(dropped, batch.keys, everything)
        self.added.fill(added, batch.keys, everything)
        labels[labels == dropped] = 0
        return self.reading.overruled(np.where(_taken(labels, self.reading.groups), labels, added), batch.verdicts)

    def local(self, batch: Batch) -> tuple[Floats, Floats]:
        labels = self.labelled(batch)
        return regularised(labels, batch.degrees, self.totals), labels[:, :0]

    def readout(self, seeds: Floats, own: Floats, field: Floats) -> tuple[Floats, Bools]:
        return self.reading.scores(field, self.unit)

    def own_log_odds(self, batch: Batch) -> Floats:
        return self.reading.log_odds(batch)

    def extended(self, labels: list[str], groups: list[Ints]) -> Tag:
        walk = even_walk(len(labels), list(self.walk.view_weights), self.reading.options)
        reading = self.reading.extended(len(labels), groups)
        return replace(
            self, reading=reading, walk=walk, totals=widened(self.totals, slice(self.reading.labels), len(labels), 0)
        )


def initial(labels: list[str], groups: list[Ints], options: Options) -> Tag:
    reading, walk = FaceValue.unfitted(len(labels), groups, options), even_walk(len(labels), [], options)
    return Tag(reading, walk, np.zeros((2, len(labels)), np.float32))


def fit(sample: Sample) -> Tag:
    batch, reading = sample.batch, FaceValue.of(sample)
    walk = even_walk(len(sample.labels), list(sample.graphs), sample.options)
    given = reading.overruled(hard_labels(reading, batch), batch.verdicts)
    dropped = given * (unreliable(sample, walk, given) & (batch.verdicts == 0))
    final = minimise(sample, walk, given - dropped, BATCHES, int(np.ceil(BUDGET * len(given) / BATCHES)))
    added = final - given + dropped
    totals = class_totals(given - dropped, batch.degrees, sample.weights, added)
    unit = unit_of(regularised(final, batch.degrees, totals), sample.weights)
    return Tag(reading, walk, totals, unit, Keyed.of(batch.keys, dropped), Keyed.of(batch.keys, added))


def hard_labels(reading: FaceValue, batch: Batch) -> Floats:
    """The sources' yes or no, or in a group their favourite."""
    chances = reading.chances(batch)
    labels, stated = np.nan_to_num(np.sign(chances - 0.5)), np.nan_to_num(chances)
    for group in reading.groups:
        labels[:, group] = _best(stated[:, group]) & (stated[:, group] > 0)
    return np.asarray(labels, np.float32)


def class_totals(labels: Floats, degrees: Floats, weights: Floats, unsampled: Floats | None = None) -> Floats:
    """D. Each row stands for `weights` items, but a label in `unsampled` is that item's alone."""
    totals = np.array([(weights * _weighed(degrees)) @ (labels == sign) for sign in (1, -1)], np.float32)
    return totals if unsampled is None else totals + class_totals(unsampled, degrees, np.ones_like(weights))


def regularised(labels: Floats, degrees: Floats, totals: Floats) -> Floats:
    """Z, with the negatives' subtracted. The first member of a class that was empty at the fit gets all its weight."""
    degrees, totals = _weighed(degrees)[:, None], np.where(labels > 0, totals[0], totals[1])
    return np.asarray(labels * degrees / np.maximum(totals, degrees), np.float32)


def unreliable(sample: Sample, walk: Walk, labels: Floats) -> Bools:
    """The labels to which the other items, without them, give less support than to another class."""
    support = held_out(sample.graphs, walk, _seeds(sample, labels), np.flatnonzero(labels.any(axis=1)))
    doubted = labels * support < 0
    for part in parts_of(len(sample.labels), sample.groups):
        if part.link.exclusive:
            within = support[:, part.columns]
            doubted[:, part.columns] = within < within.max(axis=1, keepdims=True)
    return np.asarray(doubted)


def minimise(sample: Sample, walk: Walk, labels: Floats, batches: int, size: int) -> Floats:
    """Alternating minimisation (GTAM): label the unlabelled items of least gradient μ(Z − F), and solve again.

    Z is 0 for those items, so they are the ones of greatest F. Each group, and each other label, gains `size` a batch.
    """
    groups = [part.columns for part in parts_of(len(sample.labels), sample.groups) if part.link.exclusive]
    contests = [*groups, *np.setdiff1d(np.arange(labels.shape[1]), np.concatenate([[], *groups]))[:, None]]
    labels = labels.copy()
    for _ in range(batches):
        values = solve(sample.graphs, walk, _seeds(sample, labels)) * ~_taken(labels, groups)
        for columns in contests:
            rows, places = _strongest(np.abs(values[:, columns]) if len(columns) == 1 else values[:, columns], size)
            labels[rows, columns[places]] = np.sign(values[rows, columns[places]])
    return labels


def _strongest(pulls: Floats, size: int) -> tuple[Ints, Ints]:
    """That many rows, and their columns. One at a time, a class would weaken as it grew, so each gets its share."""
    pulls = pulls * _best(pulls)
    rows = np.argsort(-pulls, axis=0, kind="stable")[: -(-size // pulls.shape[1])]
    strengths = np.take_along_axis(pulls, rows, axis=0).ravel()
    chosen = np.argsort(-strengths, kind="stable")[:size]
    chosen = chosen[strengths[chosen] > 0]
    return rows.ravel()[chosen], chosen % pulls.shape[1]


def _seeds(sample: Sample, labels: Floats) -> Floats:
    degrees = sample.batch.degrees
    return regularised(labels, degrees, class_totals(labels, degrees, np.ones_like(sample.weights)))


def _weighed(degrees: Floats) -> Floats:
    """An item without neighbours still has to show its own label."""
    return np.where(degrees > 0, degrees, np.float32(1))


def _best(values: Floats) -> Bools:
    return np.asarray(values == values.max(axis=1, keepdims=True))


def _taken(labels: Floats, groups: list[Ints]) -> Bools:
    taken = labels != 0
    for group in groups:
        taken[:, group] |= (labels[:, group] > 0).any(axis=1, keepdims=True)
    return np.asarray(taken)
