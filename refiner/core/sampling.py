"""The part of a collection from which the estimates are made."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from refiner.core.arrays import Floats, Ints
from refiner.core.contents import Contents
from refiner.core.graph import graphs_of
from refiner.core.model import Batch, Sample
from refiner.core.options import Options

_ROWS = 12_000  # enough to know a source's accuracy within a percent
_CELLS = 4_000_000


def is_partial(contents: Contents) -> bool:
    """Whether the sample is only part of the collection. It then has a graph of its own."""
    return len(contents.items) > _size(contents)


def draw(contents: Contents) -> Callable[[], Sample]:
    """Copy what a fit needs. The function that comes back does the costly rest, on any thread."""
    rows, weights = _choose(contents, _size(contents))
    batch, labels, groups, options = contents.batch(rows), list(contents.columns), contents.groups, contents.options
    whole = None if is_partial(contents) else contents.graph.matrices(rows)

    def sample() -> Sample:
        if whole is None:
            return self_contained(batch, weights, labels, groups, options)
        return Sample(batch, weights, whole, labels, groups, options)

    return sample


def self_contained(batch: Batch, weights: Floats, labels: list[str], groups: list[Ints], options: Options) -> Sample:
    """A sample whose graph is built among its own rows."""
    graphs = graphs_of(batch.vectors, batch.keys, options.neighbours)
    degrees = sum((graph.sum(axis=1) for graph in graphs.values()), np.zeros(len(weights), np.float32))
    return Sample(replace(batch, degrees=degrees), weights, graphs, labels, groups, options)


def _size(contents: Contents) -> int:
    return min(_ROWS, _CELLS // max(len(contents.columns), 1))


def _choose(contents: Contents, size: int) -> tuple[Ints, Floats]:
    """Priority sampling by id hash, so the choice depends on the contents alone. Gives rows, and 1/their chance.

    Equal thirds of the claim go to all items, to items with verdicts, and to the sources, however sparse each is.
    """
    rows = contents.items.living()
    weights = np.ones(len(rows), np.float32)
    if len(rows) > size:
        claims = np.full(len(contents.items.names), 1 / len(rows))
        judged, sheets = contents.verdicts.rows(), contents.evidence.sheets.values()
        claims[judged] += 1 / max(len(judged), 1)
        for sheet in sheets:
            claims[sheet.rows()] += 1 / (len(sheet) * len(sheets))
        priorities = contents.items.keys[rows].view(np.uint64) / 2.0**64 / claims[rows]
        order = np.argpartition(priorities, size)
        rows = rows[order[:size]]
        weights = np.maximum(1 / (claims[rows] * priorities[order[size]]), 1).astype(np.float32)
    order = np.argsort(contents.items.keys[rows])
    return rows[order], weights[order]
