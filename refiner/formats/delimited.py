"""CSV and TSV. CleverCSV names the delimiter and Arrow parses the rows; finding the header is ours."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from refiner import limits
from refiner.errors import BadFile
from refiner.formats import formulas, names
from refiner.formats.ahead import ahead
from refiner.formats.chunk import Chunk
from refiner.formats.crowds import REVIEW_COLUMNS
from refiner.formats.file import InputFile
from refiner.formats.numbers import is_fraction, is_number
from refiner.formats.texts import are_bare

_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 2 << 20
_COLUMN_BYTES = 4 << 10  # each column of a block has a fixed cost
_MOST_COLUMNS = max(2 * limits.LABELS, limits.DIMENSIONS) + 1000  # with a flag for each label, and some to leave out
_SNIFFED_CHARACTERS = 400  # of each line: the sniffer's time grows with the cells it is shown
_TOTALS = {"total", "totals", "grandtotal", "sum", "average"}


@dataclass(frozen=True)
class _Shape:
    delimiter: str
    names: list[str]
    lines_above: int  # the header and what precedes it


def read_delimited(file: InputFile) -> Iterator[Chunk]:
    """A file without a header gives columns without names."""
    shape, done = _shape(file), 0
    grouping_marks = ",." if shape.delimiter == ";" else ","  # semicolons come from locales that write 1.000
    for batch in ahead(_batches(file, shape)):
        chunk = Chunk(file, shape.names, batch.columns, partial(_line_of, file, shape, done), _tidy, grouping_marks)
        done += len(chunk)
        if len(chunk := _without_repeated_headers(_without_blank_rows(chunk))):
            _check_last_row(chunk)
            yield chunk


def _shape(file: InputFile) -> _Shape:
    delimiter = file.hints.delimiter or _sniff(file)
    filled = [(last, cells) for _, last, cells in _rows(file, file.sample, delimiter) if any(cells)]
    if not filled:
        raise file.error("it has no rows")
    if (width := len(filled[-1][1])) > _MOST_COLUMNS:  # parsing them would take long, only to be refused
        stated = f"{limits.LABELS:,} labels or {limits.DIMENSIONS:,} dimensions"
        raise file.error(f"it has {width:,} columns, and the limit is {stated}; is it transposed?")
    if len(filled) > 1 and (header := _fitted(file, delimiter, filled[0][1], filled[1][1])):
        return _Shape(delimiter, _tidy(pa.array(header)).to_pylist(), filled[0][0])
    at = _header_row(file, [cells for _, cells in filled])
    last, cells = filled[at]
    if at:
        file.note("the table starts here; the text above is left out", f"line {last}")
    if _is_header(file, cells):
        return _Shape(delimiter, _tidy(pa.array(cells)).to_pylist(), last)
    return _Shape(delimiter, [""] * len(cells), filled[at - 1][0] if at else 0)


def _fitted(file: InputFile, delimiter: str, header: list[str], row: list[str]) -> list[str] | None:
    """The names, where a program writes a header that is not as wide as its rows."""
    if header[len(row) :] == REVIEW_COLUMNS:
        return header[: len(row)]
    # R's write.table quotes each name, and gives the row names none. A decimal or a last comma would look the same.
    if delimiter == "," or not row[-1]:
        return None
    is_from_r = len(header) == len(row) - 1 > 1 and file.sample[0].startswith(f'"{header[0]}"') and all(header)
    return ["", *header] if is_from_r and _is_header(file, header) and not _is_header(file, row) else None


def _sniff(file: InputFile) -> str:
    # Only the delimiter is in question, and what stands in quotes would only mislead.
    lines = re.sub(r"""("[^"]*")+|["'~]""", "x", "".join(file.sample)).splitlines()
    sample = "\n".join(line[:_SNIFFED_CHARACTERS] for line in lines if line.strip())
    marks = {"".join(mark for mark in _DELIMITERS if mark in line) for line in sample.splitlines()}
    if len(marks) == 1 and len(only := marks.pop()) < 2:  # there is nothing to choose between
        return only or ","
    import clevercsv  # takes longer than reading a million rows

    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    if dialect is None:
        raise file.error("its delimiter is ambiguous; name it with --delimiter")
    return dialect.delimiter or ","


def _rows(file: InputFile, lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's first line, last line and cells. Slow, so used only on a sample and to find a line for a message."""
    reader, first = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " "), 1
    try:
        for cells in reader:
            yield first, reader.line_num, [cell.strip() for cell in cells]
            first = reader.line_num + 1
    except csv.Error as error:
        raise file.error(f"{error}; is a quote left open?", f"line {first}") from None


def _header_row(file: InputFile, rows: list[list[str]]) -> int:
    """A title differs from the header in leaving columns unnamed, and in not naming an id."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    used = {at for cells in rows if len(cells) == width for at, cell in enumerate(cells) if cell and at}
    whole = [at for at, cells in enumerate(rows) if len(cells) == width and all(cells[column] for column in used)]
    naming = [at for at, cells in enumerate(rows) if _names_id(file, cells) and not any(map(is_fraction, cells))]
    plainly = [at for at in naming if len(rows[at]) > 1 and any(map(names.is_plainly_id, rows[at]))]
    both = [at for at in naming if at in whole]
    return next(iter([at for at in both if at in plainly] or both or plainly or whole), 0)


def _names_id(file: InputFile, cells: list[str]) -> bool:
    return bool(names.candidates("id", cells, file.hints.columns))


def _is_header(file: InputFile, cells: list[str]) -> bool:
    if _names_id(file, cells):
        return True
    if len(cells) < 2 or any(map(names.is_image_file, cells)):
        return False
    # pandas numbers the columns that have no names. `a,0,1` could as well be a row of votes.
    counting = [str(at) for at in range(len(cells))]
    is_numbered = cells == counting or (cells[1:] == counting[:-1] and (len(cells) > 3 or not cells[0]))
    return is_numbered or not any(map(is_number, cells))


def _batches(file: InputFile, shape: _Shape) -> Iterator[Any]:
    keys = [str(at) for at in range(len(shape.names))]
    blank = _DELIMITERS + shape.delimiter + ' "'
    reading = pyarrow.csv.ReadOptions(
        use_threads=False,
        block_size=max(_BLOCK_BYTES, _COLUMN_BYTES * len(keys)),
        skip_rows=shape.lines_above,
        column_names=keys,
        encoding=file.hints.encoding.removesuffix("-sig"),  # Arrow passes over a byte-order mark by itself
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=shape.delimiter,
        newlines_in_values=True,
        invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
    )
    converting = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()))
    with file.binary() as stream:
        try:
            yield from pyarrow.csv.open_csv(stream, reading, parsing, converting)
        except pa.ArrowInvalid as error:
            raise _diagnosis(file, shape, error) from None


def _data_rows(file: InputFile, shape: _Shape) -> Iterator[tuple[int, list[str]]]:
    with file.text() as text:
        for first, _, cells in _rows(file, text, shape.delimiter):
            if first > shape.lines_above and cells:
                yield first, cells


def _line_of(file: InputFile, shape: _Shape, rows_before: int, row: int) -> str:
    """Arrow counts rows, which blank lines and quoted line ends set apart from lines."""
    lines = (line for line, cells in _data_rows(file, shape) if len(cells) == len(shape.names))
    line = next(islice(lines, rows_before + row, None), None)
    return f"line {line}" if line else f"row {rows_before + row + 1}"


def _diagnosis(file: InputFile, shape: _Shape, error: Exception) -> BadFile:
    width, any_rows = len(shape.names), False
    for line, cells in _data_rows(file, shape):
        any_rows = True
        if any(cells) and len(cells) != width:
            advice = f"put quotes around a cell that holds {shape.delimiter!r}"
            if len(cells) < width:
                advice = "complete the row or delete it"
            return file.error(f"the table has {width} columns but this row has {len(cells)}; {advice}", f"line {line}")
    return file.error(f"it cannot be parsed: {error}" if any_rows else "it has a header but no rows")


def _without_blank_rows(chunk: Chunk) -> Chunk:
    if are_bare(chunk.columns[0]):
        return chunk
    blank = np.ones(len(chunk), bool)
    for cells in chunk.columns:
        blank &= pc.binary_length(pc.ascii_trim_whitespace(cells)).to_numpy() == 0
        if not blank.any():
            return chunk
    return chunk.take(np.flatnonzero(~blank))


def _without_repeated_headers(chunk: Chunk) -> Chunk:
    """Files that were joined end to end each bring their header."""
    if len(chunk.names) < 2 or all(not name or is_number(name) for name in chunk.names):
        return chunk
    same = np.ones(len(chunk), bool)
    for name, cells in zip(reversed(chunk.names), reversed(chunk.columns), strict=True):
        if cells is chunk.columns[0]:
            cells = pc.utf8_trim(cells, '\ufeff"')  # a byte-order mark also hides the quotes from Arrow
        same &= np.asarray(pc.equal(cells, name))
        if not same.any():
            return chunk
    return chunk.take(np.flatnonzero(~same))


def _check_last_row(chunk: Chunk) -> None:
    first, last = chunk.columns[0][-1].as_py().strip(), chunk.columns[-1][-1].as_py()
    starts_with_label = names.plain(chunk.names[0]) in names.ROLES["label"]
    if first.replace(" ", "").rstrip(":").casefold() in _TOTALS and not starts_with_label:
        raise chunk.error(len(chunk) - 1, f"{first!r} looks like a row of totals, not an item; delete the row")
    if last.endswith(("\n", "\r")) and len(last.splitlines()) > 1:  # Arrow lets an open quote run to the file's end
        raise chunk.error(len(chunk) - 1, "a quote is opened here and never closed")


def _tidy(cells: Any) -> Any:
    if are_bare(cells):
        return cells
    if pc.starts_with(cells, ' "').true_count:  # Arrow sees quotes only right after the delimiter
        cells = pc.replace_substring_regex(cells, r'^ "(.*)" *$', r"\1")
    return formulas.unescape(pc.utf8_trim_whitespace(cells))
