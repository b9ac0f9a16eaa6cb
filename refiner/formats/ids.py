"""Lists of ids, and users' tags by id."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from refiner import limits
from refiner.formats import names
from refiner.formats.file import InputFile
from refiner.formats.layout import id_column, other_columns
from refiner.formats.repeats import Repeats, hashes
from refiner.formats.tables import format_of, read_list, read_table


def read_ids(file: InputFile) -> list[str]:
    """The lines of a text file, or a table's id column."""
    is_list = format_of(file) in ("list", "trec") or (format_of(file) == "delimited" and not _is_table(file))
    chunks = read_list(file) if is_list else read_table(file)
    first = next(chunks)
    column, repeats = id_column(first), Repeats(file)
    ids: list[str] = []
    for chunk in chain([first], chunks):
        some = chunk.text(column, limits.ID_LENGTH).to_pylist()
        repeats.add(hashes(some), chunk.where)
        ids += some
    repeats.report("id")
    return ids


def read_tags(file: InputFile) -> dict[str, list[str]]:
    """From a row per id with its tags, or a row per id and tag. The words of a tag count one by one."""
    chunks = read_table(file)
    first = next(chunks)
    id = id_column(first)
    others = other_columns(first, id)
    column = next((at for at in names.candidates("label", first.names, file.hints.columns) if at != id), None)
    if column is None and len(others) != 1:
        raise file.error("no column is named `tags`; name the one that holds them with --column label=NAME")
    tags: dict[str, list[str]] = defaultdict(list)
    for chunk in chain([first], chunks):
        lists = pc.cast(chunk.lists(others[0] if column is None else column), pa.list_(pa.string()))
        for item, listed in zip(chunk.text(id, limits.ID_LENGTH).to_pylist(), lists.to_pylist(), strict=True):
            tags[item] += [word for tag in listed or () if tag for word in tag.split()]
    return tags


def _is_table(file: InputFile) -> bool:
    """Ids such as `tile,1` look like rows, so a list of them is a table only by its extension."""
    return file.suffix in (".csv", ".tsv")
