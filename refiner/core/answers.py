"""The owner's answers to questions."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from refiner import questions as q
from refiner.core import queues
from refiner.core.arrays import Floats, Ints, as_rows
from refiner.core.contents import Contents
from refiner.core.inputs import input_rows
from refiner.core.outside import predict
from refiner.core.rerank import rerank
from refiner.core.solution import Solution
from refiner.errors import BadQuestion, NotFound
from refiner.table import is_reached, probabilities

_NEIGHBOURS_SHOWN = 24


class Answers:
    def __init__(self, contents: Contents, solution: Solution, packed: Floats) -> None:
        self._contents, self._items, self._solution, self._packed = contents, contents.items, solution, packed

    def to(self, question: q.Question[q.Answer]) -> q.Answer:
        answer: Any
        match question:
            case q.Explain():
                answer = self._explain(self._items.row(question.id), question.label)
            case q.Suspects():
                answer = self._suspects(question)
            case q.Browse():
                answer = self._browse(question)
            case q.ListVerdicts():
                answer = self._list_verdicts(question)
            case q.Rerank():
                answer = rerank(self._contents, question)
            case q.Inputs():
                answer = input_rows(self._contents, question)
            case q.Predict():
                scores = probabilities(predict(self._contents, self._solution, question.vectors))
                answer = dict(zip(self._contents.columns, scores.tolist(), strict=True))
            case _:
                raise BadQuestion(f"unknown question {type(question).__name__}")
        return answer  # type: ignore[no-any-return]

    def _explain(self, row: int, label: str) -> q.Explanation:
        scores = self._packed[:, self._column(label)]
        given = self._own_log_odds(np.array([row]))[0, self._column(label)]
        return q.Explanation(
            id=self._name(row),
            label=label,
            score=_score(scores[row]),
            reached=bool(is_reached(scores[[row]])[0]),
            input_score=None if np.isnan(given) else _score(given),
            said=self._said(row, label),
            neighbours=self._neighbours(row, label),
            verdict=self._verdict(row, label),
        )

    def _neighbours(self, row: int, label: str) -> list[q.Neighbour]:
        graph = self._contents.graph
        left = self._solution.field.factors(list(graph.views), graph.edges.degrees[[row]])[0][0]
        weights: defaultdict[int, float] = defaultdict(float)
        views: defaultdict[int, list[str]] = defaultdict(list)
        for at, name in enumerate(graph.views):
            for other, weight in zip(*(part.tolist() for part in graph.edges.row(at, row)), strict=True):
                weights[other] += float(left[at]) * weight
                views[other].append(name)
        total, column = sum(weights.values()) or 1, self._column(label)
        return [
            q.Neighbour(
                id=self._name(other),
                views=views[other],
                share=weights[other] / total,
                score=_score(self._packed[other, column]),
                verdict=ruling.positive if (ruling := self._contents.verdicts.get(other, label)) else None,
            )
            for other in sorted(weights, key=weights.__getitem__, reverse=True)[:_NEIGHBOURS_SHOWN]
        ]

    def _suspects(self, question: q.Suspects) -> list[q.Suspect]:
        """Each item at most once, under the label on which its input is most in doubt."""
        labels = list(self._contents.columns) if question.label is None else [question.label]
        columns, found = as_rows(map(self._column, labels)), []
        for rows in self._solution.slices(self._items.living()) if labels else []:
            given, refined = self._own_log_odds(rows)[:, columns], self._packed[rows][:, columns]
            doubts = queues.doubt(given, refined)
            worst = doubts.argmax(axis=1)
            for at in queues.best(doubts.max(axis=1), question.limit).tolist():
                cell = at, worst[at]
                found.append((float(doubts[cell]), int(rows[at]), labels[worst[at]], given[cell], refined[cell]))
        return [
            q.Suspect(self._name(row), label, _score(given), _score(refined), doubt, self._said(row, label))
            for doubt, row, label, given, refined in sorted(found, reverse=True)[: question.limit]
            if doubt > queues.SLIGHT
        ]

    def _browse(self, question: q.Browse) -> q.Listing:
        rows, label = self._items.living(), question.label
        refined, given = np.zeros(len(rows), np.float32), np.full(len(rows), np.nan, np.float32)
        if label in self._contents.columns:
            refined, given = self._packed[:, self._column(label)][rows], self._solution.inputs(label)[rows]
        shown, total = queues.page(self._contents, question, rows, refined, given)
        places = zip(
            queues.places(refined, shown), queues.places(given, shown), is_reached(refined[shown]).tolist(), strict=True
        )
        rivals, cards = self._contents.rivals(label), []
        for at, (place, input_place, reached) in zip(shown.tolist(), places, strict=True):
            row, silent = int(rows[at]), np.isnan(given[at])
            rival = next((self._verdict(row, name) for name in self._contents.verdicts.positives(row, rivals)), None)
            cards.append(
                q.Card(
                    id=self._name(row),
                    score=_score(refined[at]),
                    reached=reached,
                    input_score=None if silent else _score(given[at]),
                    place=place,
                    input_place=None if silent else input_place,
                    verdict=self._verdict(row, label),
                    rival=rival,
                )
            )
        rulings = self._contents.verdicts.by_label.get(label, {})
        positive = sum(ruling.positive for ruling in rulings.values())
        return q.Listing(cards, total, positive, len(rulings) - positive, len(rows) - len(rulings))

    def _list_verdicts(self, question: q.ListVerdicts) -> list[q.Verdict]:
        return [
            q.Verdict(self._name(row), label, *ruling)
            for row, label, ruling in self._contents.verdicts
            if question.label in (None, label) and question.by in (None, ruling.by)
            if question.id in (None, self._items.names[row])
        ]

    def _said(self, row: int, label: str) -> list[q.Said]:
        reliability = {s.name: s.labels.get(label, s.reliability) for s in self._solution.model.sources}
        said = []
        for (source, ranked), sheet in sorted(self._contents.evidence.sheets.items()):
            if not np.isnan(value := sheet.column(label, np.array([row]))[0]):
                score, place = (None, int(value)) if ranked else (float(str(value)), None)
                said.append(q.Said(source, score, place, reliability.get(source)))
        return said

    def _verdict(self, row: int, label: str) -> q.Verdict | None:
        ruling = self._contents.verdicts.get(row, label)
        return q.Verdict(self._name(row), label, *ruling) if ruling else None

    def _own_log_odds(self, rows: Ints) -> Floats:
        return self._solution.model.own_log_odds(self._contents.batch(rows, with_vectors=False))

    def _column(self, label: str) -> int:
        if label not in self._contents.columns:
            raise NotFound(f"there is no label {label!r}")
        return self._contents.columns[label]

    def _name(self, row: int) -> str:
        return str(self._items.names[row])


def _score(log_odds: Any) -> float:
    return float(probabilities(np.asarray(log_odds)))
