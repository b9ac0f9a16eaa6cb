"""Learning with local and global consistency (Zhou and others, 2004): F = (I + L/μ)⁻¹ Y, for L = I − D^-½ W D^-½.

That is the symmetric walk with α = 1/(1 + μ). Several views count equally.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.face_value import MU, FaceValue, unit_of
from refiner.core.method.witness import widened
from refiner.core.model import Batch, Sample, Walk
from refiner.core.options import Options
from refiner.questions import SourceReport


@dataclass
class Diffusion:
    """Spreads soft labels as they are, or in another basis of the labels."""

    reading: FaceValue
    walk: Walk
    unit: float = 1.0
    into: Floats | None = None  # labels × channels
    out_of: Floats | None = None  # channels × labels
    sources: list[SourceReport] = field(default_factory=list)
    uses_degrees: bool = False

    def local(self, batch: Batch) -> tuple[Floats, Floats]:
        labels = self.reading.soft_labels(batch)
        return _rotated(labels, self.into), labels[:, :0]

    def readout(self, seeds: Floats, own: Floats, field: Floats) -> tuple[Floats, Bools]:
        return self.reading.scores(_rotated(field, self.out_of), self.unit)

    def own_log_odds(self, batch: Batch) -> Floats:
        return self.reading.log_odds(batch)

    def extended(self, labels: list[str], groups: list[Ints]) -> Diffusion:
        alpha = self.walk.alphas.max(initial=0) or alpha_of(self.reading.options)
        alphas = widened(self.walk.alphas, slice(self.reading.labels), len(labels), alpha)
        return replace(self, reading=self.reading.extended(len(labels), groups), walk=replace(self.walk, alphas=alphas))


def alpha_of(options: Options) -> float:
    return 1 / (1 + (options.mu or MU))


def even_walk(labels: int, views: list[str], options: Options) -> Walk:
    return Walk(
        np.full(labels, alpha_of(options), np.float32), {view: 1 / len(views) for view in views}, symmetric=True
    )


def initial(labels: list[str], groups: list[Ints], options: Options) -> Diffusion:
    return Diffusion(FaceValue.unfitted(len(labels), groups, options), even_walk(len(labels), [], options))


def fit(sample: Sample) -> Diffusion:
    reading = FaceValue.of(sample)
    walk = even_walk(len(sample.labels), list(sample.graphs), sample.options)
    return Diffusion(reading, walk, unit_of(reading.soft_labels(sample.batch), sample.weights))


def _rotated(values: Floats, basis: Floats | None) -> Floats:
    """Labels that came after the basis was made pass through."""
    return values if basis is None else np.hstack([values[:, : len(basis)] @ basis, values[:, len(basis) :]])
