"""People's verdicts, with their authors and times."""

from __future__ import annotations

from collections import Counter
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
        self._labels: dict[int, list[str]] = {}  # row → the labels on which it has one, oldest first
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._drift = drift

    def __len__(self) -> int:
        return sum(map(len, self.by_label.values()))

    def __iter__(self) -> Iterator[tuple[int, str, Ruling]]:
        return ((row, label, self.by_label[label][row]) for row, labels in self._labels.items() for label in labels)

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
        if (earlier := self.get(row, label)) is None or earlier.positive != ruling.positive:
            self.clear(row, label)
            self._count(label, ruling.positive, 1)
        self.by_label.setdefault(label, {})[row] = ruling
        self._labels[row] = [*(other for other in self._labels.get(row, ()) if other != label), label]

    def clear(self, row: int, label: str) -> None:
        if row in (rulings := self.by_label.get(label, {})):
            self._count(label, rulings.pop(row).positive, -1)
            self._labels[row].remove(label)
            if not rulings:
                del self.by_label[label]
            if not self._labels[row]:
                del self._labels[row]

    def keep_latest_positives(self, group: set[str]) -> Ints:
        """Leave each item one positive among these labels, and give the rows that had more."""
        replaced = [(row, label) for row in self._labels for label in self.positives(row, group)[:-1]]
        for row, label in replaced:
            self.clear(row, label)
        return as_rows(row for row, _ in replaced)

    def forget_items(self, rows: Ints) -> None:
        for row in rows[self.mentions(rows)].tolist():
            for label in list(self._labels[row]):
                self.clear(row, label)

    def forget_label(self, label: str) -> Ints:
        rows = list(self.by_label.get(label, ()))
        for row in rows:
            self.clear(row, label)
        return as_rows(rows)

    def _count(self, label: str, positive: bool, change: int) -> None:
        """The first positive among many negatives matters as much as the first verdict of all."""
        self._counts[label, positive] += change
        self._drift.add(("verdicts", label, positive), 1 / max(self._counts[label, positive], 1))
        if not self._counts[label, positive]:
            del self._counts[label, positive]
