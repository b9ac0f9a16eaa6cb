"""Any tabular file as chunks. The content tells the format; the extension only settles doubts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from refiner.formats import names, records, trec
from refiner.formats.chunk import ROWS, Chunk, numbered
from refiner.formats.delimited import read_delimited
from refiner.formats.file import InputFile
from refiner.formats.lines import read_lines

Format = Literal["parquet", "npy", "zip", "json", "jsonl", "trec", "delimited", "list"]

_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"\x93NUMPY": "npy", b"PK\x03\x04": "zip"}
_JSON = re.compile(r'^\s*(\{\s*["}]|\[\s*[{"])', re.MULTILINE)
_CHUNK_CELLS = 1 << 20


def format_of(file: InputFile) -> Format:
    if binary := next((name for magic, name in _MAGIC.items() if file.magic.startswith(magic)), None):
        return binary
    if not (start := "\n".join(line[:200] for line in file.sample).strip()):
        raise file.error("it is empty")
    if "\0" in start:
        raise file.not_text("it holds NUL bytes, so ")
    if file.suffix in (".csv", ".tsv") and not _JSON.match(start):
        return "delimited"
    if file.suffix in (".json", ".jsonl", ".ndjson") or _JSON.search(start):
        return "jsonl" if records.is_json_lines(file) else "json"
    if trec.looks_like_trec(file):
        return "trec"
    return "delimited" if _has_columns(file) else "list"


def read_table(file: InputFile) -> Iterator[Chunk]:
    """At least one chunk."""
    chunk = None
    for chunk in _chunks(file):
        file.columns_seen.update(chunk.names)
        yield chunk
    if chunk is None:
        raise file.error("it has no rows")


def _chunks(file: InputFile) -> Iterator[Chunk]:
    match format_of(file):
        case "parquet":
            return _read_parquet(file)
        case "json":
            return records.read_json(file)
        case "jsonl":
            return records.read_json_lines(file)
        case "trec":
            return trec.read_trec(file)
        case "list":
            return read_lines(file)
        case "delimited":
            return read_delimited(file)
    raise file.error("it is a workbook, an archive or a NumPy array, not a table with ids; save it as CSV or Parquet")


def _has_columns(file: InputFile) -> bool:
    """An id may hold a comma, so a list becomes a table only by tabs, by a header, or by a number in each row."""
    lines = [line.strip()[:1000] for line in file.sample if line.strip()]
    rows = [re.split(r"[,;\t|]", line) for line in lines]
    has_header = any(len(cells) > 1 and names.candidates("id", cells, file.hints.columns) for cells in rows)
    ends_in_numbers = len(lines) > 1 and all(re.search(r"[,;|] ?-?[0-9.e-]+$", line) for line in lines[1:])
    return bool(file.hints.delimiter) or has_header or ends_in_numbers or "\t" in lines[-1]


def _read_parquet(file: InputFile) -> Iterator[Chunk]:
    import pyarrow.parquet

    with file.seekable() as stream:
        try:
            parquet = pyarrow.parquet.ParquetFile(stream)
            total, done = parquet.metadata.num_rows, 0
            index = _range_index(file, parquet.schema_arrow, total)
            for batch in parquet.iter_batches(_batch_rows(parquet.metadata), use_threads=False):
                where = numbered("row", range(done + 1, total + 1))
                columns = [*_flat(batch), *((name, pa.array(ids[done : done + len(batch)])) for name, ids in index)]
                done += len(batch)
                file.progress = (done / total).__float__
                header, arrays = [name for name, _ in columns], [_plain(cells) for _, cells in columns]
                yield Chunk(file, header, arrays, where, partial(_checked_text, file))
        except pa.ArrowException as error:
            raise file.error(f"it is not a whole Parquet file: {error}") from None


def _batch_rows(metadata: Any) -> int:
    if not metadata.num_rows:
        return ROWS
    group = metadata.row_group(0)
    cells = sum(group.column(at).num_values for at in range(group.num_columns))
    return int(min(ROWS, max(1, _CHUNK_CELLS * group.num_rows // max(cells, 1))))


def _flat(batch: Any) -> Iterator[tuple[str, Any]]:
    """The fields of a struct of scores become columns, as in JSON."""
    for name, cells in zip(batch.schema.names, batch.columns, strict=True):
        if isinstance(cells, pa.StructArray) and names.plain(name) in names.NESTS:
            yield from zip(cells.type.names, cells.flatten(), strict=True)
        else:
            yield name, cells


def _range_index(file: InputFile, schema: Any, total: int) -> list[tuple[str, range]]:
    """pandas stores an index of evenly spaced numbers, such as the ids 1, 2, 3, only in the file's metadata."""
    match schema.pandas_metadata:
        case {"index_columns": [{"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}]}:
            is_the_id = names.candidates("id", [*schema.names, name], file.hints.columns) == [len(schema.names)]
            if is_the_id and step and len(index := range(start, stop, step)) == total:
                if names.chosen("id", [name], file.hints.columns) is not None or not _may_hold_ids(file, schema):
                    return [(name, index)]
                file.note(f"pandas' index {name!r} is left out; if it holds the ids, pass --column id={name}")
    return []


def _may_hold_ids(file: InputFile, schema: Any) -> bool:
    """Whether a column of text has no other role. The index may then only number the rows."""
    roles = {at for role in names.ROLES for at in names.candidates(role, schema.names, file.hints.columns)}
    kinds = (kind for at, kind in enumerate(schema.types) if at not in roles)
    texts = pa.string(), pa.large_string(), pa.string_view()
    return any((kind.value_type if pa.types.is_dictionary(kind) else kind) in texts for kind in kinds)


def _checked_text(file: InputFile, cells: Any) -> Any:
    """Arrow takes a Parquet file's word that its text is UTF-8, and ids go on to Redis without being decoded."""
    try:
        cells.validate(full=True)
    except pa.ArrowInvalid:
        raw = cells.view(pa.binary()).to_pylist()
        bad = next(cell for cell in raw if cell.decode(errors="replace").encode() != cell)
        raise file.error(f"the cell {bad!r:.80} is not UTF-8 text; write the file again with UTF-8 text") from None
    return cells


def _plain(cells: Any) -> Any:
    """Parquet has several kinds of text, and the readers know one."""
    if isinstance(cells, pa.DictionaryArray):
        cells = cells.dictionary_decode()
    if isinstance(cells, pa.LargeStringArray | pa.StringViewArray | pa.BinaryArray | pa.LargeBinaryArray):
        with suppress(pa.ArrowInvalid):  # bytes that are no text, such as an image's
            return pc.cast(cells, pa.string())
    is_list = pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type)  # a MapArray is a ListArray too
    if is_list and not pa.types.is_primitive(cells.type.value_type):
        return type(cells).from_arrays(cells.offsets, _plain(cells.values))
    return cells
