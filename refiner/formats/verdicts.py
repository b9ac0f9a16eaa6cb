"""A file of verdicts, or of truth, as events."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from refiner.events import Verdicts
from refiner.formats import names
from refiner.formats.cells import Block, Cells
from refiner.formats.file import InputFile
from refiner.formats.tables import format_of


def read_verdicts(file: InputFile) -> Iterator[Verdicts]:
    """A verdict is 1 or yes against 0, -1 or no. In qrels a grade of 1 or more is positive, and below 0 unjudged."""
    cells = Cells(file, one_author=True)
    layout = cells.layout
    cells.require_stated_values()
    if format_of(file) == "trec" and cells.name_of(layout.score) == "score":
        raise file.error("it is a TREC run, not qrels; give it under --ranking")
    graded = cells.name_of(layout.label) in names.QUERIES or cells.name_of(layout.score) in ("relevance", "rel")
    negatives: set[float] = set()
    for _, blocks in groupby(cells, key=lambda block: block.chunk.where):
        yield from _latest((block, _grades(block) if graded else _votes(block, negatives)) for block in blocks)
    cells.repeats.report("id" if layout.wide else "id and label")


def _latest(blocks: Iterable[tuple[Block, NDArray[np.float64]]]) -> Iterator[Verdicts]:
    """One chunk's verdicts. Of several on one item and label, the last row stands, whoever wrote it."""
    said = [
        (row, label, id, block.by, value > 0)
        for block, values in blocks
        for label, rows, column in zip(block.labels, block.rows.T.tolist(), values.T.tolist(), strict=True)
        for id, row, value in zip(block.ids.to_pylist(), rows, column, strict=True)
        if not math.isnan(value)
    ]
    latest = {(label, id): (by, yes) for _, label, id, by, yes in sorted(said, key=itemgetter(0))}
    events: dict[tuple[str, str], Verdicts] = {}
    for (label, id), (by, yes) in latest.items():
        event = events.get((label, by)) or events.setdefault((label, by), Verdicts(label, by=by or None))
        (event.positive if yes else event.negative).append(id)
    yield from events.values()


def _grades(block: Block) -> NDArray[np.float64]:
    _refuse(block, block.values % 1 > 0, "is not a grade of relevance, which is a whole number")
    return np.where(block.values < 0, np.nan, block.values)


def _votes(block: Block, negatives: set[float]) -> NDArray[np.float64]:
    """`negatives` gathers how the file has said no so far."""
    values = block.values
    odd = ~np.isnan(values) & ~np.isin(values, (1, 0, -1))
    _refuse(block, odd, "is not a verdict; use 1 or 0, or give the file under --scores")
    negatives |= {no for no in (0, -1) if (values == no).any()}
    if len(negatives) > 1:
        cause = "is ambiguous, as the file has both 0 and -1; use 0 for negative and an empty cell for unknown"
        _refuse(block, values == (-1 if (values == -1).any() else 0), cause)
    return values


def _refuse(block: Block, bad: NDArray[np.bool_], cause: str) -> None:
    if bad.any():
        first = block.rows[bad].argmin()
        raise block.chunk.error(block.rows[bad][first], f"{block.values[bad][first]:g} {cause}")
