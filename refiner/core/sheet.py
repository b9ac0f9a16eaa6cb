"""A table of items × labels that takes room only for the items it mentions."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import NO_ROWS, Floats, Ints, as_rows, grown


class Sheet:
    """NaN is a silent cell. Slot 0 is silent throughout, and stands for every item that is not mentioned."""

    def __init__(self) -> None:
        self.columns: dict[str, int] = {}
        self.counts: Ints = np.zeros(0, np.int64)  # of cells that are not silent, per column
        self._values: Floats = np.full((1, 0), np.nan, np.float32)
        self._slots: Ints = np.zeros(1, np.int32)  # row → slot; the last is always 0
        self._rows: Ints = np.full(1, -1, np.int32)  # slot → row, or −1
        self._serials: Ints = np.zeros(1, np.int64)
        self._sorts = _sorts(self._values)
        self._used = 1
        self._free: list[int] = []

    def __len__(self) -> int:
        return self._used - 1 - len(self._free)

    def rows(self) -> Ints:
        rows = self._rows[: self._used]
        return rows[rows >= 0].astype(np.int64)

    def slots(self, rows: Ints) -> Ints:
        return self._slots.take(rows, mode="clip")

    def values(self, slots: Ints) -> Floats:
        return self._values[slots, : len(self.columns)]

    def serials(self, slots: Ints) -> Ints:
        return self._serials[slots]

    def column(self, label: str, rows: Ints) -> Floats:
        if label not in self.columns:
            return np.full(len(rows), np.nan, np.float32)
        return self._values[:, self.columns[label]][self.slots(rows)]

    def spoken(self, label: str) -> Ints:
        """The rows that have a cell for the label."""
        rows = self.rows()
        return rows[~np.isnan(self.column(label, rows))]

    def put(self, rows: Ints, labels: list[str], values: Floats, serial: int | Ints | None) -> tuple[Ints, float]:
        """Set the cells of distinct rows. Gives the rows that changed, and the largest share of any one label's
        cells, or of any one sort of value, that did."""
        columns = self._open_columns(labels)
        slots = self._open_slots(rows)
        whole = np.array_equal(columns, np.arange(self._values.shape[1]))
        cells = slots if whole else (slots[:, None], columns)
        before = self._values[cells]
        was_silent, is_silent = np.isnan(before), np.isnan(values)
        differs = (before != values) & ~(was_silent & is_silent)
        self._values[cells] = values
        self.counts[columns] += was_silent.sum(axis=0) - is_silent.sum(axis=0)
        changed = differs.any(axis=1)
        if serial is not None:
            self._serials[slots[changed]] = serial
        if is_silent.any() or not labels:
            slots = slots[is_silent.all(axis=1)]
            self._close_slots(slots[np.isnan(self._values[slots]).all(axis=1)])
        self._sorts += (gained := _sorts(values) - _sorts(before))
        shares = differs.sum(axis=0) / np.maximum(self.counts[columns], 1), np.abs(gained) / np.maximum(self._sorts, 1)
        return rows[changed], float(np.concatenate(shares).max())

    def erase(self, rows: Ints, labels: list[str]) -> tuple[Ints, float]:
        """Silence those cells, and answer as `put` does."""
        rows = rows[self.slots(rows) > 0]
        return self.put(rows, labels, np.full((len(rows), len(labels)), np.nan, np.float32), None)

    def drop(self, labels: list[str]) -> Ints:
        """Forget the labels, and give the rows that had cells for them."""
        if not (dropped := [label for label in dict.fromkeys(labels) if label in self.columns]):
            return NO_ROWS
        rows, _ = self.erase(self.rows(), dropped)
        kept = [label for label in self.columns if label not in set(dropped)]
        places = as_rows(self.columns[label] for label in kept)
        self._values, self.counts = self._values[: self._used].take(places, axis=1), self.counts[places]
        self.columns = {label: at for at, label in enumerate(kept)}
        return rows

    def _open_columns(self, labels: list[str]) -> Ints:
        columns = as_rows(self.columns.setdefault(label, len(self.columns)) for label in labels)
        if (lacking := len(self.columns) - self._values.shape[1]) > 0:
            more = max(lacking, self._values.shape[1] // 2)
            self._values = np.pad(self._values[: self._used], ((0, 0), (0, more)), constant_values=np.nan)
            self.counts = np.pad(self.counts, (0, more))
        return columns

    def _open_slots(self, rows: Ints) -> Ints:
        if len(new := rows[self.slots(rows) == 0]):
            reused = [self._free.pop() for _ in range(min(len(new), len(self._free)))]
            first, self._used = self._used, self._used + len(new) - len(reused)
            slots = np.append(as_rows(reused), np.arange(first, self._used))
            self._values, self._rows = grown(self._values, self._used), grown(self._rows, self._used)
            self._serials, self._slots = grown(self._serials, self._used), grown(self._slots, int(new.max()) + 2)
            self._values[first : self._used] = np.nan
            self._slots[new], self._rows[slots] = slots, new
        return self._slots[rows]

    def _close_slots(self, slots: Ints) -> None:
        self._slots[self._rows[slots]] = 0
        self._rows[slots], self._serials[slots] = -1, 0
        self._free += slots.tolist()


def _sorts(values: Floats) -> Ints:
    """Counts that tell votes, probabilities and other scores apart. One rare value can change how all are read."""
    sorts = values < 0, values == 0, (values > 0) & (values < 1), values == 1, values > 1, np.abs(values) > 100
    return as_rows(map(np.count_nonzero, sorts))
