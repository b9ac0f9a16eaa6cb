"""TREC runs (`label Q0 id rank score tag`) and qrels (`label 0 id relevance`).

Fields cannot hold white space, so we write it as in a URL (%20). Labels are always read that way. Ids are read
that way only in our own runs, because other people's ids are often URLs that must stay as they are.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from refiner.formats.chunk import Chunk
from refiner.formats.file import InputFile
from refiner.formats.lines import read_lines
from refiner.formats.names import is_image_file

TAG = "refiner"

_RUN = re.compile(r"\S+\s+(?:Q0\s+\S+\s+\S+\s+\S+|\S+\s+\S+\s+\d+\s+[-+.\d]\S*\s+\S)", re.IGNORECASE)
_QRELS = re.compile(r"\S+\s+(?:Q?[\d.]+)\s+\S+\s+-?\d+$", re.IGNORECASE)
_RUN_FORM = "a TREC run's line is `label Q0 id rank score tag`"
_QRELS_FORM = "a line of TREC qrels is `label 0 id relevance`"
_UNSAFE = re.compile(r"\s|^#|%(?=[0-9A-Fa-f]{2})")


def field(text: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0], safe=""), text)


def looks_like_trec(file: InputFile) -> bool:
    """A table's header has no numbers, so the first line tells them apart."""
    first = _first_line(file)
    if file.suffix in (".run", ".trec", ".qrels"):
        return True
    if not (_RUN.match(first) or _QRELS.match(first)):
        return False
    return first.split()[1].upper() in ("Q0", "0") or not is_image_file(first)  # IMG 2020 05 01 12 30.jpg


def read_trec(file: InputFile) -> Iterator[Chunk]:
    is_run = len(_first_line(file).split()) > 4 and file.suffix != ".qrels"
    for lines in read_lines(file):
        if len(lines := lines.take(np.flatnonzero(pc.invert(pc.starts_with(lines.columns[0], "#"))))):
            fields = pc.ascii_split_whitespace(lines.columns[0])
            yield _run(lines, fields) if is_run else _qrels(lines, fields)


def _first_line(file: InputFile) -> str:
    return next((line for line in map(str.strip, file.sample) if line and not line.startswith("#")), "")


def _run(lines: Chunk, fields: Any) -> Chunk:
    _require(lines, pc.greater_equal(pc.list_value_length(fields), 5), _RUN_FORM)
    label, constant, id, rank, score = (pc.list_element(fields, at) for at in range(5))
    shifted = pc.and_(pc.equal(id, "Q0"), pc.not_equal(constant, "Q0"))
    _require(lines, pc.and_not(pc.ascii_is_decimal(pc.replace_substring(rank, ".0", "")), shifted), _RUN_FORM)
    id = pc.if_else(pc.ends_with(lines.columns[0], f" {TAG}"), _unescaped(id), id)
    return replace(lines, names=["query", "id", "score"], columns=[_unescaped(label), id, score])


def _qrels(lines: Chunk, fields: Any) -> Chunk:
    _require(lines, pc.equal(pc.list_value_length(fields), 4), f"{_QRELS_FORM}, and {_RUN_FORM}")
    label, id, relevance = (pc.list_element(fields, at) for at in (0, 2, 3))
    return replace(lines, names=["query", "id", "relevance"], columns=[_unescaped(label), id, relevance])


def _require(lines: Chunk, holds: Any, form: str) -> None:
    if holds.false_count:
        raise lines.error(int(np.argmin(holds)), f"{form}, with %20 for a space in the label")


def _unescaped(cells: Any) -> Any:
    if not pc.match_substring(cells, "%").true_count:
        return cells
    coded = cells.dictionary_encode()
    return pa.array(map(_unquoted, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _unquoted(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeError:  # 100%beef was never escaped
        return text
