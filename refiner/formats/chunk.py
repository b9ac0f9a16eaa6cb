"""Some rows of a table, whatever its format, able to name the line that any of them came from."""

from __future__ import annotations

import ast
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from refiner.errors import BadFile
from refiner.formats.file import InputFile
from refiner.formats.numbers import SILENT, BadNumber, Numbers, is_fraction, is_number, is_yes_or_no

Where = Callable[[int], str]  # a row's place in its file
Content = Literal["empty", "text", "whole", "fraction", "list", "other"]

ROWS = 65_536  # in a chunk of a narrow table
_SAMPLE = 100
_BRACKETED = re.compile(r"\[(.*)\]", re.DOTALL)  # how pandas writes a list or an array into CSV
_TUPLE_OR_SET = re.compile(r"""[({](['"].*['"]),?[)}]""", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"""np\.\w+\(('[^']*'|"[^"]*"|[^()]*)\)""")  # as in [np.str_('cat')]
_ELEMENT = re.compile(r"""((?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?![^,\s])|'[^']*'|"[^"]*")|([^,\s]+)""")
_ESCAPE = re.compile(r"""\\([\\'"/]|x[89a-f][0-9a-f]|u[0-9a-fA-F]{4}|U[0-9a-f]{8})""")  # none for a control character
_MEMBER = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=[;,|]|$)|([^;,|]+)')


@dataclass(frozen=True)
class Chunk:
    """`columns` are Arrow arrays. `tidy` checks a format's text, or undoes its padding and escapes."""

    file: InputFile
    names: list[str]
    columns: list[Any]
    where: Where
    tidy: Callable[[Any], Any] = lambda cells: cells
    grouping_marks: str = ","
    _contents: dict[int, Content] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.columns[0])

    def error(self, row: int, cause: str) -> BadFile:
        return self.file.error(cause, self.where(int(row)))

    def take(self, rows: NDArray[np.intp]) -> Chunk:
        where = self.where
        columns = [cells.take(rows) for cells in self.columns]
        return replace(self, columns=columns, where=lambda row: where(int(rows[row])))

    def with_column(self, column: int, cells: Any) -> Chunk:
        return replace(self, columns=[cells if at == column else old for at, old in enumerate(self.columns)])

    def content(self, column: int) -> Content:
        """What a column holds, judged by its first filled cells. One number among words makes it numeric."""
        if column not in self._contents:
            self._contents[column] = _content(self.columns[column])
        return self._contents[column]

    def holds_counts(self, column: int) -> bool:
        """Whether a column starts with whole numbers that cannot be votes."""
        if self.content(column) != "whole":
            return False
        return any(is_number(cell) and re.search(r"[2-9]|1[01]", cell) for cell in _sample(self.columns[column]))

    def text(self, column: int, longest: int) -> Any:
        """A column that names something in every row."""
        cells = self.optional_text(column)
        lengths = pc.binary_length(cells).to_numpy()
        if lengths.max(initial=0) > longest:  # the limit is in characters, which are slower to count
            lengths = pc.utf8_length(cells).to_numpy()
        if not lengths.all():
            raise self.error(lengths.argmin(), f"{self._title(column)} is empty; fill it in, or delete the row")
        if lengths.max(initial=0) > longest:
            raise self.error(lengths.argmax(), f"{self._title(column)} is over the limit of {longest} characters")
        return cells

    def optional_text(self, column: int) -> Any:
        if not _is_scalar(cells := self.columns[column]):
            raise self.error(0, f"{self._title(column)} must hold text, not {cells.type}")
        if isinstance(cells, pa.FloatingPointArray):
            with suppress(pa.ArrowException):  # a gap makes pandas hold whole ids as floats, which print as 1e+13
                cells = pc.cast(cells, pa.int64())
        return self.tidy(pc.cast(cells, pa.string()).fill_null(""))

    def number_reader(self) -> Numbers:
        """One reader serves all of a file's chunks."""
        return Numbers(self.file.hints.decimal, self.grouping_marks)

    def numbers(self, columns: Sequence[int], reader: Numbers) -> NDArray[np.float64]:
        """Those columns as a matrix, with NaN where a cell is silent."""
        parts = [self.columns[column] for column in columns]
        for column, cells in zip(columns, parts, strict=True):
            if not _is_scalar(cells):
                raise self.error(0, f"{self._title(column)} must hold numbers, not {cells.type}")
        if len({cells.type for cells in parts}) > 1:
            common = pa.string() if any(pa.types.is_string(cells.type) for cells in parts) else pa.float64()
            parts = [pc.cast(cells, common, safe=False) for cells in parts]
        try:
            return reader.parse(pa.chunked_array(parts)).reshape(len(columns), len(self)).T
        except BadNumber as bad:
            at, row = divmod(bad.index, len(self))
            raise self.error(row, f"{parts[at][row].as_py()!r:.60} in {self._title(columns[at])} {bad}") from None

    def lists(self, column: int) -> Any:
        """A column of sets, as lists. In text, the members stand between `;`, `,` or `|`, and may be quoted."""
        if _is_list(cells := self.columns[column]):
            return cells
        return pa.array(map(_members, self.optional_text(column).to_pylist()), pa.list_(pa.string()))

    def _title(self, column: int) -> str:
        return f"column {self.names[column]!r}" if self.names[column] else f"column {column + 1}"


def _content(cells: Any) -> Content:
    if _is_list(cells):
        return "list"
    if not _is_scalar(cells):
        return "other"
    if not (filled := _sample(cells)):
        return "empty"
    if all(map(_BRACKETED.fullmatch, filled)) and any(re.search(r"[,\s']", cell) for cell in filled):
        return "list"
    if not (numbers := [cell for cell in filled if is_number(cell)]):
        return "whole" if 2 * sum(map(is_yes_or_no, filled)) > len(filled) else "text"
    return "fraction" if 2 * len(numbers) > len(filled) and any(map(is_fraction, numbers)) else "whole"


def _sample(cells: Any) -> list[str]:
    text = pc.cast(cells.drop_null()[: 50 * _SAMPLE], pa.string())
    raw = text.filter(pc.not_equal(text, ""))[:_SAMPLE].view(pa.binary()).to_pylist()
    first = (cell.decode(errors="replace").strip() for cell in raw)  # bad text matters only in a column that is used
    return [cell for cell in first if cell.casefold() not in SILENT]


def _members(cell: str) -> list[str]:
    if listed := _BRACKETED.fullmatch(cell) or _TUPLE_OR_SET.fullmatch(cell):
        return [bare or _unquoted(quoted) for quoted, bare in _ELEMENT.findall(_NUMPY_SCALAR.sub(r"\1", listed[1]))]
    members = (quoted.replace('""', '"') or bare.strip() for quoted, bare in _MEMBER.findall(cell))
    return [member for member in members if member]


def _unquoted(literal: str) -> str:
    """A string as JSON or Python writes it. If it has any other backslash, it was never escaped."""
    if "\\" in literal and "\\" not in _ESCAPE.sub("", literal):
        with suppress(ValueError, SyntaxError):
            text: str = json.loads(literal) if literal[0] == '"' else ast.literal_eval(literal)
            text.encode()  # half a surrogate pair is no text
            return text
    return literal[1:-1]


def _is_list(cells: Any) -> bool:
    return isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


def _is_scalar(cells: Any) -> bool:
    kinds = pa.StringArray | pa.IntegerArray | pa.FloatingPointArray | pa.BooleanArray | pa.Decimal128Array
    return isinstance(cells, kinds | pa.NullArray)


def numbered(unit: str, numbers: Sequence[int]) -> Where:
    """A `where` for rows whose line or record numbers are known."""
    return lambda row: f"{unit} {numbers[row]}"


def chained(wheres: Sequence[Where], sizes: Sequence[int]) -> Where:
    """A `where` for the rows of several chunks in turn."""
    starts = list(accumulate(sizes, initial=0))

    def where(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return wheres[at](row - starts[at])

    return where


def gathered(chunks: Iterable[Chunk], size: int) -> Iterator[Chunk]:
    """The same rows in chunks of about `size` bytes, as far as their columns agree."""
    for _, alike in groupby(chunks, key=lambda chunk: [cells.type for cells in chunk.columns]):
        held: list[Chunk] = []
        for chunk in alike:
            held.append(chunk)
            if sum(cells.nbytes for each in held for cells in each.columns) >= size:
                yield _joined(held)
                held = []
        if held:
            yield _joined(held)


def _joined(chunks: list[Chunk]) -> Chunk:
    columns = [pa.concat_arrays(parts) for parts in zip(*(chunk.columns for chunk in chunks), strict=True)]
    where = chained([chunk.where for chunk in chunks], list(map(len, chunks)))
    return replace(chunks[0], columns=columns, where=where)
