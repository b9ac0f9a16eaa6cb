"""JSON and JSON Lines: records, lists of ids, ranx's runs and qrels, and search engines' replies."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from refiner.formats import names
from refiner.formats.chunk import Chunk, Where, numbered
from refiner.formats.file import InputFile
from refiner.formats.lines import read_lines
from refiner.formats.numbers import is_fraction, is_number
from refiner.formats.replies import reply_records

Record = dict[str, Any]

_CHUNK_RECORDS = 4096
# Numbers stay text, as in CSV, so that the id 1e3 does not become 1000.0.
_decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def is_json_lines(file: InputFile) -> bool:
    lines = [line.strip() for line in file.sample if line.strip()]
    whole_object = lines[0].startswith("{") and lines[0].endswith(("}", "},"))
    return whole_object and (len(lines) > 1 or file.suffix in (".jsonl", ".ndjson"))


def read_json_lines(file: InputFile) -> Iterator[Chunk]:
    keys: dict[tuple[str, str], None] = {}
    for lines in read_lines(file):
        texts = lines.columns[0].to_pylist()
        try:
            records = list(map(_decoder.decode, texts))
        except (json.JSONDecodeError, RecursionError):
            records = [_parse(file, text, lines.where(row)) for row, text in enumerate(texts)]  # to name the line
        yield _chunk(file, records, keys, lines.where)


def read_json(file: InputFile) -> Iterator[Chunk]:
    with file.text() as text:
        document = _parse(file, text.read())
    if (hits := reply_records(file, document)) is not None:
        yield _chunk(file, hits, {("", "id"): None}, numbered("hit", range(1, len(hits) + 1)))
        return
    records = _records(file, document)
    keys: dict[tuple[str, str], None] = {}
    for start in range(0, len(records), _CHUNK_RECORDS):
        file.progress = (start / len(records)).__float__
        where = numbered("entry", range(start + 1, len(records) + 1))
        yield _chunk(file, records[start : start + _CHUNK_RECORDS], keys, where)


def _parse(file: InputFile, text: str, line: str = "") -> Any:
    try:
        return _decoder.decode(text)
    except json.JSONDecodeError as error:
        where = f"{line or f'line {error.lineno}'}, column {error.colno}"
        raise file.error(f"not valid JSON ({error.msg}) at {text[error.pos :][:20]!r}", where) from None
    except RecursionError:
        raise file.error("the JSON is nested too deeply", line) from None


def _records(file: InputFile, document: Any) -> list[Any]:
    if isinstance(document, list):
        return [{"id": entry} if isinstance(entry, str) else entry for entry in document]
    if not isinstance(document, dict):
        raise file.error("it holds a single JSON value, not a table or a ranking")
    if all(isinstance(scores, dict) for scores in document.values()):
        if _is_from_pandas(file, document):
            rows = _all_keys(document.values())
            return [{name: column.get(row) for name, column in document.items()} for row in rows]
        if empty := [query for query, of in document.items() if not of]:
            file.note(f"it lists nothing for {empty[0]!r}, so whatever was sent for that label before stays")
        return [
            {"query": query, "id": id, "score": score} for query, of in document.items() for id, score in of.items()
        ]
    ids = [[*document.values()][at] for at in names.candidates("id", list(document), file.hints.columns)]
    if any(isinstance(id, str) for id in ids):
        return [document]
    if not ids and all(isinstance(ranked, list) for ranked in document.values()):
        return [{"query": query, "id": id} for query, ranked in document.items() for id in ranked]
    raise file.error(
        'this JSON is not a list of records or ids, a ranx file ({"label": {"id": score}}), '
        "or an Elasticsearch, OpenSearch or Solr reply"
    )


def _is_from_pandas(file: InputFile, document: dict[str, Record]) -> bool:
    """pandas maps each column's row numbers to cells, as ranx maps each label's ids to scores."""
    key = next((key for key, of in document.items() if names.is_plainly_id(key) and all(map(str.isdecimal, of))), None)
    if key is None:
        return False
    cells = (cell for column in document.values() for cell in column.values())
    if any(isinstance(cell, list) or (isinstance(cell, str) and not is_number(cell)) for cell in cells):
        return True
    ids = list(map(str, document[key].values()))
    if any(map(is_fraction, ids)):
        return False
    rows = list(map(str, range(len(ids))))
    is_table = all(list(column) == rows for column in document.values()) and not {*ids} <= {"0", "1"}
    taken, other = ("pandas' column of ids", "a label") if is_table else ("a label", "pandas' column of ids")
    file.note(f"{key!r} is taken as {taken}; if it is {other}, save the table as CSV or as a list of records")
    return is_table


def _chunk(file: InputFile, records: list[Any], keys: dict[tuple[str, str], None], where: Where) -> Chunk:
    """`keys` gathers each (object, field) seen so far, so that a column keeps its place from chunk to chunk."""
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise file.error("expected an object with an id", where(row))
    fields = {name: [record.get(name) for record in records] for name in _all_keys(records)}
    nested = {name: cells for name, cells in fields.items() if dict in set(map(type, cells))}
    keys |= dict.fromkeys(("", name) for name in fields if name not in nested)
    columns = {("", name): cells for name, cells in fields.items()}
    for outer, cells in nested.items():
        if stray := [row for row, cell in enumerate(cells) if not isinstance(cell, dict | None)]:
            raise file.error(f"{outer!r} is an object in other records, but not here", where(stray[0]))
        objects = [cell or {} for cell in cells]
        inner = {(outer, name): [each.get(name) for each in objects] for name in _all_keys(objects)}
        keys |= dict.fromkeys(inner)
        columns |= inner
    if not keys:
        raise file.error("expected an object with an id", where(0))
    arrays = [_array(file, key[1], columns.get(key, [None] * len(records)), where) for key in keys]
    return Chunk(file, [_column_name(*key) for key in keys], arrays, where)


def _all_keys(records: Iterable[Record]) -> list[str]:
    return list({name: None for shape in dict.fromkeys(map(tuple, records)) for name in shape})


def _column_name(outer: str, name: str) -> str:
    return name if not outer or names.plain(outer) in names.NESTS else f"{outer}:{name}"


def _array(file: InputFile, name: str, cells: list[Any], where: Where) -> Any:
    kinds = set(map(type, cells))
    if bool in kinds:
        cells = [json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells]
    if dict in kinds:
        return pa.array([{}] * len(cells), pa.struct([]))
    if list in kinds and (stray := [row for row, cell in enumerate(cells) if isinstance(cell, str)]):
        raise file.error(f"{name!r} is a list in other records, but not here", where(stray[0]))
    try:
        return pa.array(cells, None if list in kinds else pa.string())
    except (pa.ArrowInvalid, pa.ArrowTypeError, UnicodeError) as error:
        raise file.error(f"the field {name!r} cannot be read: {error}", f"from {where(0)} on") from None
