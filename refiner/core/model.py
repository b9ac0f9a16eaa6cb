"""What the engine asks of a method.

The slow path fits a `Model` to a `Sample`. The fast path then applies it, row by row, around one linear step:

    Batch ─local→ seeds Y ─F = αPF + (1−α)Y→ field F ─readout→ log-odds
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from scipy.sparse import csr_array

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.options import Options
from refiner.questions import SourceReport


@dataclass(frozen=True)
class Opinions:
    """What one source said about some rows of a batch. A source with both scores and rankings appears twice."""

    source: str
    rows: Ints  # places in the batch, ascending
    columns: Ints  # label columns
    values: Floats  # rows × columns, NaN where silent: scores as sent, or places in a ranking (from 1)
    lengths: Ints | None  # for a ranking, each column's list length; None for scores
    serials: Ints  # per row, the number of the event that last set it: later events have larger ones


@dataclass(frozen=True)
class Batch:
    """All that is known about some items, short of their neighbours. Muted sources are left out."""

    keys: Ints  # a 64-bit hash of each id
    opinions: list[Opinions]
    verdicts: Ints  # items × labels: 1, −1, or 0 for none
    vectors: dict[str, Floats]  # view → items × dimension, as searched (unit length under cosine); zero if lacking
    degrees: Floats  # each item's edge weight, summed over views; 0 without neighbours


@dataclass(frozen=True)
class Sample:
    """A self-contained copy of the collection, or of part of a large one, ordered by key."""

    batch: Batch
    weights: Floats  # how many items of the collection each row stands for; all 1 when the sample is whole
    graphs: dict[str, csr_array]  # view → symmetric edge weights among the sample's rows
    labels: list[str]
    groups: list[Ints]  # the label columns of each exclusive group
    options: Options


@dataclass(frozen=True)
class Walk:
    """The linear step. Random walk: P = D⁻¹ Σ c_g W_g. Symmetric: P = Σ c_g D_g^-½ W_g D_g^-½, with Σ c_g ≤ 1."""

    alphas: Floats  # one for each channel (column) of the seeds
    view_weights: dict[str, float]  # c_g
    symmetric: bool = False


class Model(Protocol):
    """Fixed estimates for a fixed set of labels. A source or view that it has not met gets a cautious default."""

    walk: Walk
    sources: list[SourceReport]
    uses_degrees: bool  # whether `local` must run again when an item's edges change

    def local(self, batch: Batch) -> tuple[Floats, Floats]:
        """The seeds (items × channels), and whatever else `readout` needs of each item's own data."""

    def readout(self, seeds: Floats, own: Floats, field: Floats) -> tuple[Floats, Bools]:
        """Finite log-odds, and whether any evidence reaches each, both items × labels. The engine pins verdicts.

        An item without neighbours has field = (1−α)·seeds.
        """

    def own_log_odds(self, batch: Batch) -> Floats:
        """Items × labels, from each item's own sources alone; NaN where all are silent."""

    def extended(self, labels: list[str], groups: list[Ints]) -> Model:
        """This model with further labels appended, at defaults that serve until the next fit."""
