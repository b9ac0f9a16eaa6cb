"""Ranking quality against given truth, by trec_eval's rules.

Equal scores are ordered by id, descending. An item without a score is not retrieved, and one that is not judged counts
as not relevant. Average precision is over all of a label's relevant items, retrieved or not.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from refiner.events import Verdicts
from refiner.table import ScoreTable

Judgements = dict[str, dict[str, bool]]  # label → id → whether it is relevant

RECALLS = np.linspace(0, 1, 101)


class Measures(Struct):
    map: float
    precision_at: dict[int, float]
    average_precision: dict[str, float]  # by label
    curve: list[float]  # interpolated precision at each of RECALLS


def judgements(verdicts: Iterable[Verdicts]) -> Judgements:
    judged: Judgements = {}
    for each in verdicts:
        judged.setdefault(each.label, {}).update(
            dict.fromkeys(each.negative, False) | dict.fromkeys(each.positive, True)
        )
    return judged


@dataclass(frozen=True)
class Evaluation:
    """`known` cells were given to the system as verdicts. Ranking them right is no merit, so they are left out."""

    truth: Judgements
    known: dict[str, set[str]]
    cutoffs: Sequence[int] = (5, 10, 20, 100)
    judged_only: bool = False

    def measure(self, table: ScoreTable) -> Measures:
        """The mean is over the truth's labels, so one that the table lacks scores 0."""
        rows = {id: row for row, id in enumerate(table.ids)}
        by_id = np.array(sorted(rows.values(), key=table.ids.__getitem__, reverse=True), np.intp)
        columns = dict(zip(table.labels, table.scores.T, strict=True))
        silent = np.full(len(table.ids), np.nan)
        results = {label: self._hits(label, columns.get(label, silent), rows, by_id) for label in self.truth}
        precisions = {label: _average_precision(*result) for label, result in results.items()}
        return Measures(
            map=float(np.mean(list(precisions.values()))),
            precision_at={
                k: float(np.mean([(hits <= k).sum() / k for hits, _ in results.values()])) for k in self.cutoffs
            },
            average_precision=precisions,
            curve=np.mean([_curve(*result) for result in results.values()], axis=0).tolist(),
        )

    def _hits(
        self, label: str, scores: NDArray[np.float64], rows: dict[str, int], by_id: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], int]:
        """The places, from 1, of the relevant items that were retrieved, and how many are relevant in all."""

        def among(ids: Iterable[str]) -> NDArray[np.bool_]:
            mask = np.zeros(len(scores), bool)
            mask[[rows[id] for id in ids if id in rows]] = True
            return mask

        known = self.known.get(label, set())
        relevant = [id for id, yes in self.truth[label].items() if yes and id not in known]
        retrieved = ~np.isnan(scores) & ~among(known)
        if self.judged_only:
            retrieved &= among(self.truth[label])
        order = by_id[retrieved[by_id]]
        order = order[np.argsort(-scores[order], kind="stable")]
        return np.flatnonzero(among(relevant)[order]) + 1, len(relevant)


def _precisions(hits: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.arange(1.0, len(hits) + 1) / hits


def _average_precision(hits: NDArray[np.intp], relevant: int) -> float:
    return float(_precisions(hits).sum() / max(relevant, 1))


def _curve(hits: NDArray[np.intp], relevant: int) -> NDArray[np.float64]:
    """At each recall, the best precision at that recall or beyond."""
    best = np.append(np.maximum.accumulate(_precisions(hits)[::-1])[::-1], 0)
    needed = np.ceil(RECALLS * relevant - 1e-9).astype(np.intp)
    return best[np.clip(needed - 1, 0, len(hits))]
