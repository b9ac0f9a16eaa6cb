"""A file of vectors as events: .npy, .npz, or a table with a column per dimension or one column of lists."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from refiner import limits
from refiner.events import Items
from refiner.formats import names
from refiner.formats.arrays import is_id_list, is_matrix, read_npy, read_npz
from refiner.formats.chunk import ROWS, Chunk, Where, numbered
from refiner.formats.file import InputFile
from refiner.formats.ids import ids_of_array
from refiner.formats.layout import find_id_column, is_data, note_odd, note_unused, other_columns
from refiner.formats.numbers import Numbers
from refiner.formats.repeats import Repeats
from refiner.formats.tables import format_of, read_table
from refiner.formats.texts import hashes

_EVENT_CELLS = 1 << 21


def read_vectors(file: InputFile, view: str, ids: list[str] | None) -> Iterator[Items]:
    """`ids` names the rows of a file that does not name them itself."""
    match format_of(file):
        case "npy":
            return _from_array(file, view, read_npy(file), ids)
        case "zip":
            arrays = read_npz(file)
            return _from_array(file, view, _matrix_in(file, arrays, view), _ids_in(file, arrays) or ids)
    return _from_table(file, view, ids)


def _matrix_in(file: InputFile, arrays: dict[str, NDArray[Any]], view: str) -> NDArray[Any]:
    matrices = [key for key, array in arrays.items() if is_matrix(array)]
    if not matrices:
        raise file.error("it is an archive with no matrix of numbers; give .npy, .npz, Parquet or CSV")
    if view not in matrices and len(matrices) > 1:
        raise file.error(f"name the view after one of its matrices: {', '.join(matrices)}")
    return arrays[view if view in matrices else matrices[0]]


def _ids_in(file: InputFile, arrays: dict[str, NDArray[Any]]) -> list[str] | None:
    lists = [key for key, array in arrays.items() if is_id_list(array)]
    file.columns_seen.update(lists)
    singular = [key.removesuffix("s") for key in lists]
    found = names.candidates("id", lists, file.hints.columns) or names.candidates("id", singular, {})
    return ids_of_array(file, arrays[lists[found[0]]]) if found else None


def _from_array(file: InputFile, view: str, array: NDArray[Any], ids: list[str] | None) -> Iterator[Items]:
    if not is_matrix(array):
        raise file.error(f"it holds {array.dtype} of shape {array.shape}, not a row of numbers for each item")
    ids = _ids_for(file, len(array), ids)
    step = min(ROWS, max(1, _EVENT_CELLS // array.shape[1]))
    for start in range(0, len(array), step):
        file.progress = (start / len(array)).__float__
        where = numbered("row", range(start + 1, len(array) + 1))
        yield _items(file, view, ids[start : start + step], array[start : start + step], where)


def _ids_for(file: InputFile, rows: int, ids: list[str] | None) -> list[str]:
    if ids is None:
        raise file.error("its rows have no ids; list them, one on each line, in a file given with --ids")
    if len(ids) == rows + 1 and names.candidates("id", ids[:1], {}):
        return ids[1:]  # the list has a header
    if len(ids) != rows:
        raise file.error(f"it has {rows:,} rows, but there are {len(ids):,} ids")
    return ids


def _from_table(file: InputFile, view: str, ids: list[str] | None) -> Iterator[Items]:
    chunks = read_table(file)
    first = next(chunks)
    id = _own_ids(first, ids)
    if id is None:
        # The count must be right before any row is given an id.
        rest = list(chunks)
        ids, chunks = _ids_for(file, len(first) + sum(map(len, rest)), ids), iter(rest)
    columns = _vector_columns(first, -1 if id is None else id, view)
    numbers, repeats, done = first.number_reader(), Repeats(file), 0
    for chunk in chain([first], chunks):
        if id is None:
            some = (ids or [])[done : done + len(chunk)]
        else:
            repeats.add(hashes(cells := chunk.text(id, limits.ID_LENGTH)), chunk.where)
            some = cells.to_pylist()
        done += len(chunk)
        is_list = first.content(columns[0]) == "list"
        rows = _listed(chunk, columns[0], numbers) if is_list else chunk.numbers(columns, numbers)
        if rows.size:
            yield _items(file, view, some, np.where(np.isnan(rows).all(axis=1, keepdims=True), 0, rows), chunk.where)
    if id is not None:
        repeats.report("id")


def _own_ids(chunk: Chunk, ids: list[str] | None) -> int | None:
    """The table's id column, or None if it is all numbers and so relies on `ids`."""
    id = find_id_column(chunk)
    if id is None or ids is None or not names.is_unnamed(chunk.names[id]) or chunk.content(id) == "text":
        return id
    # Whole numbers with no name may be the ids again, pandas' index, or the first dimension.
    return id if chunk.optional_text(id).to_pylist() == ids[: len(chunk)] else None


def _vector_columns(chunk: Chunk, id: int, view: str) -> list[int]:
    free = other_columns(chunk, id)
    columns = [at for at in free if chunk.content(at) == "list" and chunk.names[at] not in names.SETS]
    if len(columns) > 1:
        choices = ", ".join(chunk.names[at] for at in columns)
        if not (columns := [at for at in columns if chunk.names[at] == view]):
            raise chunk.file.error(f"name the view after one of its columns of vectors: {choices}")
    if not columns:
        # A class beside the features would leak into the graph.
        classes = [at for at in names.candidates("label", chunk.names, {}) if chunk.content(at) == "whole"]
        columns = [at for at in free if is_data(chunk, at) and chunk.content(at) != "empty" and at not in classes]
    if not columns:
        spaced = len(chunk.names) == 1
        advice = (
            "if spaces part them, save them as .npy, or read them alone with --delimiter ' '"
            if spaced
            else "a vector in one cell needs [ ] around it"
        )
        raise chunk.file.error(f"it has no columns of numbers; {advice}")
    note_odd(chunk, columns, "dimensions")
    note_unused(chunk, sorted(set(free) - set(columns)) if any(chunk.names) else [])
    return columns


def _listed(chunk: Chunk, column: int, numbers: Numbers) -> NDArray[np.float64]:
    """A column of lists as a matrix. A row without a list is all NaN."""
    lists = chunk.lists(column)
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    present = np.flatnonzero(lengths)
    width = int(lengths[present[0]]) if len(present) else 0
    if len(odd := present[lengths[present] != width]):
        raise chunk.error(odd[0], f"its vector has {lengths[odd[0]]} numbers, and earlier ones have {width}")
    flat = Chunk(
        chunk.file, [chunk.names[column]], [lists.flatten()], lambda at: chunk.where(int(present[at // width]))
    )
    rows = np.full((len(chunk), width), np.nan)
    rows[present] = flat.numbers([0], numbers).reshape(len(present), width)
    return rows


def _items(file: InputFile, view: str, ids: list[str], rows: Any, where: Where) -> Items:
    with np.errstate(over="ignore"):
        vectors = np.array(rows, np.float32, order="C")
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        row = int(finite.argmin())
        raise file.error(f"the vector of {ids[row]!r} has a missing or infinite number", where(row))
    return Items(ids, {view: vectors})
