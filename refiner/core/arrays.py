"""Array types, and growth with spare capacity."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
_Array = TypeVar("_Array", bound=NDArray[Any])


def grown(array: _Array, rows: int, fill: float = 0) -> _Array:
    """The array with room for `rows`. Spare zero rows cost no memory until they are written."""
    if rows <= len(array):
        return array
    larger: Any = np.zeros((max(2 * rows, 64), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    if fill:
        larger[len(array) :] = fill
    return larger  # type: ignore[no-any-return]
