"""Array types, growth with spare capacity, and sets of rows."""

import math
import os
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
_Array = TypeVar("_Array", bound=NDArray[Any])

NO_ROWS: Ints = np.empty(0, np.int64)
_LARGE = 8 << 20
_PHYSICAL_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
_CACHE_LINE = 64  # a row that starts on one costs one read from memory, not two


def grown(array: _Array, rows: int, fill: float = 0) -> _Array:
    """The array with room for `rows`, in place if an earlier call reserved that. Spare zeros cost no memory."""
    if rows <= len(array):
        return array
    shape = max(2 * rows, 64), *array.shape[1:]
    size = math.prod(shape) * array.itemsize + _CACHE_LINE
    in_place = isinstance(array.base, np.ndarray) and array.base.dtype == np.uint8 and array.base.size >= size
    memory: Any = array.base if in_place else _reserve(size)
    larger: Any = np.ndarray(shape, array.dtype, memory, -memory.ctypes.data % _CACHE_LINE)
    if not in_place:
        larger[: len(array)] = array
    if fill:
        larger[len(array) :] = fill
    return larger  # type: ignore[no-any-return]


def _reserve(size: int) -> NDArray[np.uint8]:
    """A large array gets addresses to grow into, since a copy would stall, and double its memory meanwhile."""
    size = size if size < _LARGE else max(size, min(64 * size, _PHYSICAL_MEMORY // 2))
    return np.zeros(size, np.uint8)


def union(*parts: Ints) -> Ints:
    """The distinct rows, ascending. Sorting is many times faster here than np.unique's hashing."""
    rows = np.sort(np.concatenate([NO_ROWS, *parts]))
    return rows[run_starts(rows)]


def run_starts(values: Ints) -> Bools:
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def grouped(keys: Ints, values: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, with the values beside it."""
    order = np.argsort(keys)
    keys, values = keys[order], values[order]
    bounds = [*np.flatnonzero(run_starts(keys)).tolist(), len(keys)]
    for start, stop in zip(bounds, bounds[1:], strict=False):  # noqa: RUF007
        yield int(keys[start]), values[start:stop]


def slices(rows: Ints, size: int) -> list[Ints]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def as_rows(rows: Iterable[int]) -> Ints:
    return np.fromiter(rows, np.int64)


class RowSet:
    """Rows that wait for some work."""

    def __init__(self) -> None:
        self._parts: list[Ints] = []

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, rows: Ints) -> None:
        if len(rows):
            self._parts.append(rows)
        if len(self._parts) > 1000:  # bounded, even if nobody takes them
            self._parts = [union(*self._parts)]

    def take(self) -> Ints:
        parts, self._parts = self._parts, []
        return union(*parts) if parts else NO_ROWS
