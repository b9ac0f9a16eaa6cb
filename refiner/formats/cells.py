"""Wide and long tables alike as blocks of numbers, each with a row per id and a column per label."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from refiner import limits
from refiner.formats import names
from refiner.formats.chunk import Chunk, gathered
from refiner.formats.crowds import without_bookkeeping
from refiner.formats.file import InputFile
from refiner.formats.layout import Layout, is_data, layout_of
from refiner.formats.repeats import Repeats
from refiner.formats.tables import read_table
from refiner.formats.texts import hashes

Rows = NDArray[np.intp]

_BLOCK_BYTES = 32 << 10  # of a long table, for each block; tiny blocks would each cost a write to Redis
_CHUNK_BYTES = 64 << 20


@dataclass(frozen=True)
class Block:
    """`ids` is an Arrow array. `rows` gives each value's row in `chunk`, so that a message can name its line."""

    by: str
    ids: Any
    labels: list[str]
    values: NDArray[np.float64]
    chunk: Chunk
    rows: Rows

    def source(self, name: str) -> str:
        """With a column of workers, each is a source of its own."""
        return f"{name}/{self.by}" if self.by else name


class Cells:
    """A table's blocks. A row that names a label but has no score counts as 1.

    With `one_author`, a cell that two authors fill counts as repeated.
    """

    def __init__(self, file: InputFile, prefer_rank: bool = False, one_author: bool = False) -> None:
        self.file, self._one_author = file, one_author
        self._chunks = map(without_bookkeeping, read_table(file))
        self._first = next(self._chunks)
        self.layout = layout_of(self._first)
        self.ranked = prefer_rank and self.layout.rank is not None
        self._value = self.layout.rank if self.ranked else self.layout.score
        self._numbers = self._first.number_reader()
        self.repeats = Repeats(file)

    def name_of(self, column: int | None) -> str:
        return "" if column is None else names.plain(self._first.names[column])

    @property
    def holds_distances(self) -> bool:
        return self.layout.score is not None and names.is_distance(self._first.names[self.layout.score])

    def require_stated_values(self) -> None:
        """Counting each row as 1 would be wrong if a column that was not understood says otherwise."""
        unused = [self._first.names[at] for at in self.layout.unused]
        doubtful = [
            name for name in unused if names.plain(name) not in names.ROLES["id"] and not names.ends_in_id(name)
        ]
        if not self.layout.wide and self._value is None and doubtful:
            raise self.file.error(
                f"it has no column of scores or verdicts; if {doubtful[0]!r} is one, pass --column score=NAME, "
                "and if each row simply asserts its label, delete that column"
            )

    def __iter__(self) -> Iterator[Block]:
        chunks = filter(len, chain([self._first], self._chunks))
        if self.layout.wide:
            return chain.from_iterable(map(self._wide, chunks))
        return chain.from_iterable(map(self._long, gathered(chunks, self._long_chunk_bytes())))

    def _long_chunk_bytes(self) -> int:
        """A chunk may need a block for each label and author."""
        columns = [self._first.columns[at] for at in (self.layout.label, self.layout.by) if at is not None]
        blocks = math.prod(len(cells.unique()) for cells in columns if not pa.types.is_nested(cells.type))
        return min(_CHUNK_BYTES, _BLOCK_BYTES * blocks)

    def _wide(self, chunk: Chunk) -> Iterator[Block]:
        # A JSON record may bring a label that the first chunk lacked.
        added = range(len(self._first.names), len(chunk.names))
        columns = self.layout.wide + [
            at for at in added if is_data(chunk, at) and not chunk.names[at].startswith(names.REACHED)
        ]
        labels, values = [chunk.names[at] for at in columns], chunk.numbers(columns, self._numbers)
        ids = chunk.text(self.layout.id, limits.ID_LENGTH)
        authors, author_codes = self._authors(chunk)
        self.repeats.add(hashes(ids) + self._author_keys(authors)[author_codes], chunk.where)
        for rows in _groups(author_codes):
            some, theirs = (ids, values) if len(authors) == 1 else (ids.take(rows), values[rows])
            places = np.broadcast_to(rows[:, None], (len(rows), len(labels)))
            yield Block(authors[author_codes[rows[0]]].as_py(), some, labels, theirs, chunk, places)

    def _long(self, chunk: Chunk) -> Iterator[Block]:
        """Labels that list the same ids share a block, so a full table in long form costs what a wide one does."""
        if not len(chunk := _one_label_a_row(chunk, self.layout)):
            return
        values = np.ones(len(chunk)) if self._value is None else chunk.numbers([self._value], self._numbers)[:, 0]
        ids, id_codes = _coded(chunk.text(self.layout.id, limits.ID_LENGTH))
        authors, author_codes = self._authors(chunk)
        labels, label_codes = self._labels(chunk)
        keys = hashes(ids)[id_codes] + 5 * hashes(labels)[label_codes] + self._author_keys(authors)[author_codes]
        self.repeats.add(keys, chunk.where)
        alike: dict[tuple[int, bytes], list[Rows]] = defaultdict(list)
        for rows in _groups(author_codes * len(labels) + label_codes):
            alike[author_codes[rows[0]], id_codes[rows].tobytes()].append(rows)
        for (author, _), groups in alike.items():
            rows = np.stack(groups, axis=1)
            some, named = ids.take(id_codes[rows[:, 0]]), labels.take(label_codes[rows[0]]).to_pylist()
            yield Block(authors[author].as_py(), some, named, values[rows], chunk, rows)

    def _author_keys(self, authors: Any) -> NDArray[np.int64]:
        """Each part of a key has its own factor, so that an id and a label cannot trade places."""
        return hashes(authors) * (0 if self._one_author else 3)

    def _authors(self, chunk: Chunk) -> tuple[Any, Rows]:
        if self.layout.by is None:
            return pa.array([""]), np.zeros(len(chunk), np.intp)
        return _coded(chunk.optional_text(self.layout.by))

    def _labels(self, chunk: Chunk) -> tuple[Any, Rows]:
        if self.layout.label is None:
            return pa.array([self.file.label]), np.zeros(len(chunk), np.intp)
        return _coded(chunk.text(self.layout.label, limits.NAME_LENGTH))


def _one_label_a_row(chunk: Chunk, layout: Layout) -> Chunk:
    """Spreads a column of label sets over rows, with its list of scores if there is one."""
    if layout.label is None:
        return chunk
    if chunk.content(layout.label) != "list" and names.plain(chunk.names[layout.label]) not in names.SETS:
        return chunk
    labels = chunk.lists(layout.label)
    spread = chunk.take(pc.list_parent_indices(labels).to_numpy()).with_column(layout.label, labels.flatten())
    if layout.score is None or chunk.content(layout.score) != "list":
        return spread
    scores = chunk.lists(layout.score)
    if (differs := _lengths(scores) != _lengths(labels)).any():
        raise chunk.error(differs.argmax(), "the lists of labels and of scores differ in length")
    return spread.with_column(layout.score, scores.flatten())


def _lengths(lists: Any) -> NDArray[np.integer[Any]]:
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def _coded(cells: pa.Array) -> tuple[Any, Rows]:
    """The distinct texts, and each row's place among them."""
    coded = cells.dictionary_encode()
    return coded.dictionary, coded.indices.to_numpy().astype(np.intp)


def _groups(codes: Rows) -> list[Rows]:
    """The rows of each code, in the file's order."""
    if not (highest := codes.max()):
        return [np.arange(len(codes))]
    codes = codes.astype(np.min_scalar_type(highest))  # NumPy sorts small integers by radix
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order]) != 0) + 1)
