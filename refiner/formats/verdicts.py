"""A file of verdicts, or of truth, as events."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from refiner.events import Verdicts
from refiner.formats import names
from refiner.formats.cells import Block, Cells
from refiner.formats.file import InputFile


def read_verdicts(file: InputFile) -> Iterator[Verdicts]:
    """A verdict is 1 or yes against 0, -1 or no. In qrels a grade of 1 or more is positive, and below 0 unjudged."""
    cells = Cells(file)
    layout = cells.layout
    graded = cells.name_of(layout.label) in names.QUERIES or cells.name_of(layout.score) in ("relevance", "rel")
    negatives: set[float] = set()
    for block in cells:
        values = _grades(block) if graded else _votes(block, negatives)
        for label, column in zip(block.labels, values.T, strict=True):
            rows = np.flatnonzero(~np.isnan(column))
            latest = {
                block.ids[row]: value > 0 for row, value in zip(rows.tolist(), column[rows].tolist(), strict=True)
            }
            if latest:
                positive = [id for id, yes in latest.items() if yes]
                yield Verdicts(label, positive, [id for id, yes in latest.items() if not yes], by=block.by or None)
    cells.repeats.report("id" if layout.wide else "id and label")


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
