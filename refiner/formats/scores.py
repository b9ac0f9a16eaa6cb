"""A file of scores as events."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from refiner import limits
from refiner.events import Scores
from refiner.formats.cells import Cells
from refiner.formats.file import InputFile
from refiner.formats.tables import format_of
from refiner.formats.texts import vetted_ids


def read_scores(file: InputFile, source: str, lower_is_better: bool = False) -> Iterator[Scores]:
    cells = Cells(file)
    _check_meaning(cells, source, lower_is_better)
    labels: set[str] = set()
    for block in cells:
        labels.update(block.labels)
        if len(labels) > limits.LABELS:  # the service would take the first ones, and keep them
            raise file.error(f"it has more labels than the limit of {limits.LABELS:,}; are ids and labels swapped?")
        scores = np.ascontiguousarray(block.values, np.float32)
        yield Scores(block.source(source), vetted_ids(block.ids), block.labels, scores)
    cells.repeats.report("id" if cells.layout.wide else "id and label")


def _check_meaning(cells: Cells, source: str, lower_is_better: bool) -> None:
    file, layout = cells.file, cells.layout
    if not layout.wide and layout.score is None and (layout.label is None or layout.rank is not None):
        raise file.error("it has no column of scores; a list in order goes under --ranking")
    cells.require_stated_values()
    if format_of(file) == "json" and cells.name_of(layout.label) == "query":
        file.note("its outer keys are taken as labels and its inner keys as ids")
    if cells.holds_distances and not lower_is_better:
        file.note(f"it holds distances; unless that is set already, pass --lower-is-better {source}")
    if layout.by is not None:
        file.note(f"each {cells.name_of(layout.by)} is a source of its own, named {source}/NAME")
