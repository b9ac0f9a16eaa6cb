"""Lists of ids, and users' tags by id."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from refiner import limits
from refiner.formats import names
from refiner.formats.arrays import as_ids, is_id_list, read_npy
from refiner.formats.chunk import Chunk, numbered
from refiner.formats.file import InputFile
from refiner.formats.layout import id_column, is_series, other_columns
from refiner.formats.lines import read_lines
from refiner.formats.repeats import Repeats
from refiner.formats.tables import format_of, read_table
from refiner.formats.texts import hashes


def read_ids(file: InputFile) -> list[str]:
    """The lines of a text file, or a table's id column."""
    if (kind := format_of(file)) == "npy":
        return ids_of_array(file, read_npy(file))
    # Ids such as `tile,1` look like rows, so here only the extension makes text a table.
    is_list = kind in ("list", "trec", "delimited") and file.suffix not in (".csv", ".tsv")
    chunks = read_lines(file) if is_list else read_table(file)
    return _ids_of(file, chunks)


def ids_of_array(file: InputFile, array: NDArray[Any]) -> list[str]:
    if not is_id_list(array):
        raise file.error(f"it holds {array.dtype} of shape {array.shape}, not a list of ids")
    column = pa.array(as_ids(file, array), pa.string())
    return _ids_of(file, iter([Chunk(file, ["id"], [column], numbered("row", range(1, len(array) + 1)))]))


def _ids_of(file: InputFile, chunks: Iterator[Chunk]) -> list[str]:
    first = next(chunks)
    column, repeats = _listed_ids(first), Repeats(file)
    ids: list[str] = []
    for chunk in chain([first], chunks):
        some = chunk.text(column, limits.ID_LENGTH)
        repeats.add(hashes(some), chunk.where)
        ids += some.to_pylist()
    repeats.report("id")
    return ids


def _listed_ids(chunk: Chunk) -> int:
    """pandas and R save a plain list with its members after their row numbers."""
    if is_series(chunk) and names.chosen("id", chunk.names, chunk.file.hints.columns) is None:
        rows = chunk.optional_text(0).to_pylist()
        if any(rows == list(map(str, range(start, start + len(rows)))) for start in (0, 1)):
            chunk.file.note(f"column {chunk.names[1]!r} is taken as the id, and the first as row numbers")
            return 1
    return id_column(chunk)


def read_tags(file: InputFile) -> dict[str, list[str]]:
    """From a row per id with its tags, or a row per id and tag. The words of a tag count one by one."""
    chunks = read_table(file)
    first = next(chunks)
    id = id_column(first)
    others = other_columns(first, id)
    named = [at for at in names.candidates("label", first.names, file.hints.columns) if at != id]
    # Beside a `label`, which would leak the class into the graph, it is `tags` that is meant.
    column = min(named, key=lambda at: names.plain(first.names[at]) not in ("tags", "tag"), default=None)
    if column is None and len(others) != 1:
        raise file.error("no column is named `tags`; name the one that holds them with --column label=NAME")
    tags: dict[str, list[str]] = defaultdict(list)
    for chunk in chain([first], chunks):
        lists = chunk.lists(others[0] if column is None else column)
        for item, listed in zip(chunk.text(id, limits.ID_LENGTH).to_pylist(), lists.to_pylist(), strict=True):
            tags[item] += [word for tag in listed or () if tag is not None for word in str(tag).split()]
    return tags
