"""People's verdicts, with their authors and times."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from refiner.core.arrays import Bools, Ints, as_rows
from refiner.core.drift import Drift


class Ruling(NamedTuple):
    positive: bool
    by: str | None
    at: int


class Rulings:
    def __init__(self, drift: Drift) -> None:
        self.by_label: dict[str, dict[int, Ruling]] = {}
        self._labels: dict[int, set[str]] = {}  # row → the labels on which it has one
        self._drift = drift

    def __len__(self) -> int:
        return sum(map(len, self.by_label.values()))

    def __iter__(self) -> Iterator[tuple[int, str, Ruling]]:
        return ((row, label, ruling) for label, rulings in self.by_label.items() for row, ruling in rulings.items())

    def get(self, row: int, label: str) -> Ruling | None:
        return self.by_label.get(label, {}).get(row)

    def positives(self, row: int, labels: set[str]) -> list[str]:
        return [label for label in self._labels.get(row, ()) if label in labels and self.by_label[label][row].positive]

    def rows(self) -> Ints:
        return as_rows(self._labels)

    def mentions(self, rows: Ints) -> Bools:
        if len(rows) < len(self._labels):
            return np.fromiter(map(self._labels.__contains__, rows.tolist()), bool, len(rows))
        return np.isin(rows, self.rows()) if self._labels else np.zeros(len(rows), bool)

    def signs(self, rows: Ints, columns: dict[str, int]) -> Ints:
        """Rows × labels: 1, −1, or 0 for none."""
        signs = np.zeros((len(rows), len(columns)), np.int8)
        places = self.mentions(rows).nonzero()[0]
        for place, row in zip(places.tolist(), rows[places].tolist(), strict=True):
            for label in self._labels[row]:
                signs[place, columns[label]] = 1 if self.by_label[label][row].positive else -1
        return signs

    def put(self, row: int, label: str, ruling: Ruling) -> None:
        rulings = self.by_label.setdefault(label, {})
        if row not in rulings or rulings[row].positive != ruling.positive:
            self._drift.add(("verdicts", label), 1 / (len(rulings) + 1))
        rulings[row] = ruling
        self._labels.setdefault(row, set()).add(label)

    def clear(self, row: int, label: str) -> None:
        if row in (rulings := self.by_label.get(label, {})):
            self._drift.add(("verdicts", label), 1 / len(rulings))
            del rulings[row]
            self._labels[row].remove(label)
            if not rulings:
                del self.by_label[label]
            if not self._labels[row]:
                del self._labels[row]

    def forget_items(self, rows: Ints) -> None:
        for row in rows[self.mentions(rows)].tolist():
            for label in list(self._labels[row]):
                self.clear(row, label)

    def forget_label(self, label: str) -> Ints:
        rows = list(self.by_label.get(label, ()))
        for row in rows:
            self.clear(row, label)
        return as_rows(rows)
