"""Notices rows that repeat an earlier one's key, at eight bytes a row."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from refiner.formats.chunk import Where, chained
from refiner.formats.file import InputFile


class Repeats:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._keys: list[NDArray[np.int64]] = []
        self._places: list[Where] = []

    def add(self, keys: NDArray[np.int64], where: Where) -> None:
        self._keys.append(keys)
        self._places.append(where)

    def report(self, what: str, outcome: str = "the last one stands") -> None:
        keys = np.concatenate([np.empty(0, np.int64), *self._keys])
        ordered = np.sort(keys)
        if count := int((ordered[1:] == ordered[:-1]).sum()):
            order = np.argsort(keys, kind="stable")
            first = int(order[1:][ordered[1:] == ordered[:-1]].min())
            more = f" (and so do {count - 1:,} more rows)" if count > 1 else ""
            where = chained(self._places, list(map(len, self._keys)))
            self._file.note(f"repeats an earlier row's {what}{more}; {outcome}", where(first))
