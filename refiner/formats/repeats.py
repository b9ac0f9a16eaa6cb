"""Notices rows that repeat an earlier one's key, at eight bytes a row."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from refiner.formats.file import InputFile


def hashes(texts: Sequence[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, texts), np.int64, len(texts))


class Repeats:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._keys: list[NDArray[np.int64]] = []
        self._places: list[Callable[[int], str]] = []

    def add(self, keys: NDArray[np.int64], where: Callable[[int], str]) -> None:
        self._keys.append(keys)
        self._places.append(where)

    def report(self, what: str, outcome: str = "the last one stands") -> None:
        keys = np.concatenate(self._keys)
        ordered = np.sort(keys)
        if count := int((ordered[1:] == ordered[:-1]).sum()):
            order = np.argsort(keys, kind="stable")
            first = int(order[1:][ordered[1:] == ordered[:-1]].min())
            more = f" (and so do {count - 1:,} more rows)" if count > 1 else ""
            self._file.note(f"repeats an earlier row's {what}{more}; {outcome}", self._where(first))

    def _where(self, row: int) -> str:
        starts = np.cumsum([0, *map(len, self._keys)])
        at = int(np.searchsorted(starts, row, "right")) - 1
        return self._places[at](row - int(starts[at]))
