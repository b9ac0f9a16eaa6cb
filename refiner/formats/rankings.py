"""A file of rankings as events. A ranking is replaced whole, so the file is read to its end first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from refiner.events import Ranking
from refiner.formats import names
from refiner.formats.cells import Cells
from refiner.formats.file import InputFile
from refiner.formats.tables import format_of


def read_rankings(file: InputFile, source: str, lower_is_better: bool = False) -> Iterator[Ranking]:
    """In order of a rank column, else of score, else as listed. A TREC run is ordered as trec_eval orders it."""
    cells = Cells(file, prefer_rank=True)
    ids: dict[tuple[str, str], list[str]] = defaultdict(list)
    values: dict[tuple[str, str], list[NDArray[np.float64]]] = defaultdict(list)
    for block in cells:
        if not cells.layout.wide and (silent := np.isnan(block.values)).any():
            raise block.chunk.error(block.rows[silent].min(), "it has no rank or score; fill it in, or delete the row")
        listed = block.ids.to_pylist()
        for label, column in zip(block.labels, block.values.T, strict=True):
            ids[block.source(source), label] += listed
            values[block.source(source), label].append(column)
    if not ids:
        file.note("it lists nothing")
        yield Ranking(source, file.label, [])
        return
    cells.repeats.report("id and label", "its best place stands")
    ascending = cells.ranked or lower_is_better or cells.holds_distances
    if not ascending and "dist" in cells.name_of(cells.layout.score):
        file.note(f"its highest scores come first; if they are distances, pass --lower-is-better {source}")
    if cells.ranked and cells.name_of(cells.layout.rank) == "ranking" and "rank" not in file.hints.columns:
        file.note("its lowest `ranking` comes first; if that column holds scores, pass --column score=NAME")
    kind = format_of(file)
    for (name, label), listed in ids.items():
        if kind == "list" and names.is_plainly_id(listed[0]):
            file.note(f"{listed[0]!r} is taken as a header, not as an id")
            yield Ranking(name, label, listed[1:])
        else:
            keys = np.concatenate(values[name, label]) * (1 if ascending else -1)
            yield Ranking(name, label, _ordered(file, label, listed, keys, ties_by_id=kind == "trec"))


def read_one_ranking(file: InputFile) -> list[str]:
    """The file's only ranking, whatever its label, or the one that the user's label picks."""
    wanted = file.label = next(file.hints.labels, "ranking")
    file.took_label = True
    rankings = {ranking.label: ranking.ids for ranking in read_rankings(file, file.name)}
    if len(rankings) > 1 and wanted not in rankings:
        raise file.error(f"it ranks {len(rankings):,} labels; pick one with --label, such as {next(iter(rankings))!r}")
    return rankings.get(wanted, next(iter(rankings.values())))


def _ordered(file: InputFile, label: str, ids: list[str], keys: NDArray[np.float64], ties_by_id: bool) -> list[str]:
    rows = np.arange(len(ids))
    if ties_by_id and (distinct := len(np.unique(keys))) < len(ids):
        rows = np.array(sorted(range(len(ids)), key=ids.__getitem__, reverse=True))
        if distinct == 1:
            file.note(f"all scores of {label!r} are equal, so as in trec_eval its order is that of the ids, reversed")
    rows = rows[~np.isnan(keys[rows])]
    return [ids[row] for row in rows[np.argsort(keys[rows], kind="stable")].tolist()]
