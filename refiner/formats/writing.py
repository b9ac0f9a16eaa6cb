"""Score tables as CSV, TSV, JSON Lines, Parquet or a TREC run, a page at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from refiner.errors import BadFile
from refiner.formats import formulas, trec
from refiner.formats.names import REACHED
from refiner.questions import Verdict
from refiner.table import ScoreTable

Format = Literal["csv", "tsv", "jsonl", "parquet", "trec"]

_PAGE_CELLS = 1 << 20
_DELIMITERS = {"csv": ",", "tsv": "\t"}


@dataclass
class Written:
    items: int = 0
    labels: int = 0
    escaped: int = 0  # cells that a spreadsheet would have run


def write_scores(
    pages: Iterable[ScoreTable],
    stream: BinaryIO,
    format: Format = "csv",
    *,
    reached: bool = False,
    threshold: float | None = None,
    depth: int | None = None,
) -> Written:
    """A NaN score is written as silent.

    `reached` adds the flags. `threshold` writes each item's labels in place of its scores.
    In a TREC run, both leave items out instead, as does `depth` beyond that place.
    """
    written = Written()
    pages = _even(pages, written)
    if format == "trec":
        _write_run(list(pages), stream, reached, threshold, depth)
    elif format == "jsonl":
        for page in pages:
            stream.write(msgspec.json.Encoder().encode_lines(_records(page, reached, threshold)))
    else:
        tables = (_columns(page, reached) if threshold is None else _sets(page, threshold) for page in pages)
        if format == "parquet":
            _write_parquet(tables, stream)
        else:
            written.escaped = _write_delimited(tables, stream, _DELIMITERS[format])
    return written


def write_verdicts(verdicts: Iterable[Verdict], stream: BinaryIO) -> None:
    """As CSV that `--verdicts` reads back."""
    rows = [{"id": each.id, "label": each.label, "verdict": int(each.positive), "by": each.by} for each in verdicts]
    schema = pa.schema({"id": pa.string(), "label": pa.string(), "verdict": pa.int8(), "by": pa.string()})
    _write_delimited([pa.RecordBatch.from_pylist(rows, schema)], stream, ",")


def _even(pages: Iterable[ScoreTable], written: Written) -> Iterator[ScoreTable]:
    """At least one page, none of them large, and all with the same labels."""
    labels = None
    for page in pages:
        if labels not in (None, page.labels):
            raise BadFile("the collection's labels changed while it was being written; try again")
        labels = page.labels
        written.items, written.labels = written.items + len(page.ids), len(labels)
        step = max(1, _PAGE_CELLS // (len(labels) + 4))
        for start in range(0, max(len(page.ids), 1), step):
            rows = slice(start, start + step)
            yield ScoreTable(page.ids[rows], labels, page.scores[rows], page.reached[rows])
    if labels is None:
        yield ScoreTable([], [], np.empty((0, 0)), np.empty((0, 0), bool))


def _columns(page: ScoreTable, reached: bool) -> Any:
    names = ["id", *page.labels]
    columns = [pa.array(page.ids, pa.string()), *(pa.array(scores, mask=np.isnan(scores)) for scores in page.scores.T)]
    if reached:
        names += [REACHED + label for label in page.labels]
        columns += map(pa.array, page.reached.T)
    return pa.record_batch(columns, names)


def _label_sets(page: ScoreTable, threshold: float) -> Any:
    """Best first. A score that no evidence reaches is only a base rate, and names no label."""
    rows, columns = np.nonzero((page.scores >= threshold) & page.reached)
    columns = columns[np.lexsort((-page.scores[rows, columns], rows))]
    offsets = np.searchsorted(rows, np.arange(len(page.ids) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(page.labels, pa.string()).take(columns))


def _sets(page: ScoreTable, threshold: float) -> Any:
    return pa.record_batch([pa.array(page.ids, pa.string()), _label_sets(page, threshold)], ["id", "labels"])


def _records(page: ScoreTable, reached: bool, threshold: float | None) -> list[dict[str, Any]]:
    if threshold is not None:
        return list(_sets(page, threshold).to_pylist())
    matrices = {"scores": page.scores.tolist()} | ({"reached": page.reached.tolist()} if reached else {})
    return [
        {"id": id} | {name: dict(zip(page.labels, rows[at], strict=True)) for name, rows in matrices.items()}
        for at, id in enumerate(page.ids)
    ]


def _write_parquet(tables: Iterator[Any], stream: BinaryIO) -> None:
    import pyarrow.parquet

    first = next(tables)
    with pyarrow.parquet.ParquetWriter(stream, first.schema, use_dictionary=False) as writer:
        writer.write_batch(first)
        for table in tables:
            writer.write_batch(table)


def _write_delimited(tables: Iterable[Any], stream: BinaryIO, delimiter: str) -> int:
    """Returns how many cells were escaped. Arrow's own writer would quote every id, which line tools stumble on."""
    escaped = 0

    def cells_of(column: Any) -> Any:
        nonlocal escaped
        if isinstance(column, pa.ListArray):
            column = pc.binary_join(pa.ListArray.from_arrays(column.offsets, _quoted(column.values)), ";")
        if not isinstance(column, pa.StringArray):
            return pc.cast(column, pa.string())
        column, count = formulas.escape(column.fill_null(""))
        escaped += count
        return _quoted(column)

    for number, table in enumerate(tables):
        if number == 0:
            stream.write((delimiter.join(cells_of(pa.array(table.schema.names)).to_pylist()) + "\n").encode())
        _write_lines(stream, [cells_of(column) for column in table.columns], delimiter)
    return escaped


def _quoted(cells: Any) -> Any:
    """Quotes around any text that some reader could split."""
    needs = pc.match_substring_regex(cells, r'[,;|"\t\r\n]')
    if not needs.true_count:
        return cells
    return pc.if_else(needs, pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', ""), cells)


def _write_lines(stream: BinaryIO, fields: list[Any], delimiter: str) -> None:
    lines = pc.binary_join_element_wise(*fields, delimiter, null_handling="replace")
    if len(lines):
        stream.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
        stream.write(b"\n")


def _write_run(
    pages: list[ScoreTable], stream: BinaryIO, reached: bool, threshold: float | None, depth: int | None
) -> None:
    ids = pa.array([trec.field(id) for page in pages for id in page.ids], pa.string())
    by_id = pc.array_sort_indices(ids, order="descending").to_numpy()  # trec_eval's order among equal scores
    for column, label in enumerate(pages[0].labels):
        scores = np.concatenate([page.scores[:, column] for page in pages])
        listed = scores >= (-np.inf if threshold is None else threshold)
        if reached or threshold is not None:
            listed &= np.concatenate([page.reached[:, column] for page in pages])
        rows = by_id[listed[by_id]]
        rows = rows[np.argsort(-scores[rows], kind="stable")][:depth]
        numbers = [pc.cast(pa.array(each), pa.string()) for each in (np.arange(1, len(rows) + 1), scores[rows])]
        _write_lines(stream, [trec.field(label), "Q0", ids.take(rows), *numbers, trec.TAG], " ")
