"""A source's input as score tables, from whatever answers questions: an engine, or a live collection."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from refiner.questions import Inputs, Rows
from refiner.table import ScoreTable

Ask = Callable[[Inputs], Rows]


def input_pages(ask: Ask, source: str | None) -> Iterator[ScoreTable]:
    """With no source, the plain mean of all. A silent cell is NaN, and not `reached`."""
    offset: int | None = 0
    while offset is not None:
        rows = ask(Inputs(source, offset))
        scores = _as_sent(np.frombuffer(rows.values, "<f8")).reshape(len(rows.ids), len(rows.labels))
        yield ScoreTable(rows.ids, rows.labels, scores, ~np.isnan(scores))
        offset = rows.next_offset


def _as_sent(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scores are kept as float32, whose shortest decimal gives 0.9 back in place of 0.8999999761581421."""
    single = values.astype(np.float32)
    kept = single == values
    values = values.copy()
    values[kept] = pa.array(single[kept]).cast(pa.string()).cast(pa.float64()).to_numpy()
    return values
