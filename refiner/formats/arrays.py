"""NumPy's own files. Pickled objects are never loaded."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refiner.formats.file import InputFile


def read_npy(file: InputFile) -> NDArray[Any]:
    """Mapped, so that a large file need not fit in memory."""
    with _explained(file), file.binary() as stream:
        mapped = stream.seekable()
        array: NDArray[Any] = np.load(file.path, mmap_mode="r") if mapped else np.load(io.BytesIO(stream.read()))
    return array


def read_npz(file: InputFile) -> dict[str, NDArray[Any]]:
    with _explained(file), file.seekable() as stream, np.load(stream) as archive:
        return {key: array for key in archive if isinstance(array := archive[key], np.ndarray)}


def is_matrix(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and array.dtype.kind in "fiub" and array.size > 0


def is_id_list(array: NDArray[Any]) -> bool:
    return array.ndim == 1 and array.dtype.kind in "USiu"


def as_ids(file: InputFile, array: NDArray[Any]) -> list[str]:
    with _explained(file):
        return [id.decode() if isinstance(id, bytes) else str(id) for id in array.tolist()]


@contextmanager
def _explained(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            advice = "save ids with .astype(str) and vectors as floats"
            raise file.error(f"it holds pickled objects, which are not safe to load; {advice}") from None
        raise file.error(f"it is not a whole NumPy file: {error}") from None
