"""Work on Arrow's columns of text in their own bytes: a Python string for each cell costs more than parsing it did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from refiner.events import VettedIds

_WORD = 8
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def are_bare(cells: Any) -> bool:
    """Whether every cell starts and ends with an ASCII character that is no space, quote or apostrophe."""
    offsets, data = _layout(cells)
    if not np.diff(offsets).all():
        return False
    ends = data.take(offsets[:-1]), data.take(offsets[1:] - 1)
    return all(end.view(np.int8).min(initial=127) > ord("'") for end in ends)


def hashes(cells: Any) -> NDArray[np.int64]:
    offsets, data = _layout(cells)
    padded = np.append(data, np.zeros(_WORD, np.uint8))
    words = np.ndarray(len(data) + 1, "<u8", padded, strides=1)  # one starts at every byte
    starts, left, rows = offsets[:-1].astype(np.intp), np.diff(offsets), np.arange(len(cells))
    found, mixed = np.empty(len(cells), np.uint64), left.astype(np.uint64) * _MIXER
    while len(rows):
        mixed ^= words[starts] << (8 * (_WORD - left).clip(0)).astype(np.uint8)
        mixed *= _MIXER
        mixed ^= mixed >> np.uint8(29)
        if not (longer := left > _WORD).all():
            found[rows] = mixed
            rows, starts, left, mixed = rows[longer], starts[longer], left[longer], mixed[longer]
        starts += _WORD
        left -= _WORD
    return found.view(np.int64)


def vetted_ids(cells: Any) -> list[str]:
    """For an event on its way to being encoded. The cells must have been held to the limits of an id."""
    return cast(list[str], _Ids(cells))


class _Ids(VettedIds):
    def __init__(self, cells: Any) -> None:
        self._cells = cells

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, at: Any) -> Any:
        return _Ids(self._cells[at]) if isinstance(at, slice) else self._cells[at].as_py()

    def __iter__(self) -> Iterator[str]:
        yield from self._cells.to_pylist()

    def __eq__(self, other: object) -> bool:
        return list(self) == other

    def json(self) -> bytes:
        data = _layout(self._cells)[1]
        if not len(data) or data.min() < ord(" ") or (data == ord('"')).any() or (data == ord("\\")).any():
            return msgspec.json.encode(list(self))
        (joined,) = pc.binary_join(pa.ListArray.from_arrays([0, len(self)], self._cells), '","')
        return b"".join([b'["', joined.as_buffer(), b'"]'])


def _layout(cells: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts and the last one ends, and their bytes."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
