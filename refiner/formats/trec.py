"""TREC runs (`label Q0 id rank score tag`) and qrels (`label 0 id relevance`).

Fields cannot hold white space, so we write it as in a URL (%20). Labels are always read that way. Ids are read
that way only in our own runs, because other people's ids are often URLs that must stay as they are.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

import pyarrow as pa

from refiner.formats.chunk import Chunk, numbered
from refiner.formats.file import InputFile

TAG = "refiner"

_CHUNK_CHARACTERS = 2 << 20
_RUN = re.compile(r"\S+\s+(?:Q0\s+\S+\s+\S+\s+\S+|\S+\s+\S+\s+\d+\s+[-+.\d]\S*\s+\S)", re.IGNORECASE)
_QRELS = re.compile(r"\S+\s+(?:Q?[\d.]+)\s+\S+\s+-?\d+$", re.IGNORECASE)
_RUN_FORM = "a TREC run's line is `label Q0 id rank score tag`"
_QRELS_FORM = "a line of TREC qrels is `label 0 id relevance`"
_UNSAFE = re.compile(r"\s|^#|%(?=[0-9A-Fa-f]{2})")


def field(text: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0], safe=""), text)


def looks_like_trec(file: InputFile) -> bool:
    """A table's header has no numbers, so the first line tells them apart."""
    first = next((line.strip() for line in file.sample if not _is_passed_over(line)), "")
    return file.suffix in (".run", ".trec", ".qrels") or bool(_RUN.match(first) or _QRELS.match(first))


def read_trec(file: InputFile) -> Iterator[Chunk]:
    first = next((line.split() for line in file.sample if not _is_passed_over(line)), [])
    is_run = len(first) > 4 and file.suffix != ".qrels"
    parse = _run_line if is_run else _qrels_line
    with file.text() as text:
        done = 0
        while lines := text.readlines(_CHUNK_CHARACTERS):
            numbers = [number for number, line in enumerate(lines, done + 1) if not _is_passed_over(line)]
            rows = [parse(file, number, lines[number - done - 1].split()) for number in numbers]
            done += len(lines)
            if rows:
                columns = [pa.array(cells) for cells in zip(*rows, strict=True)]
                yield Chunk(
                    file, ["query", "id", "score" if is_run else "relevance"], columns, numbered("line", numbers)
                )


def _is_passed_over(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _run_line(file: InputFile, number: int, fields: list[str]) -> tuple[str, str, str]:
    if len(fields) < 5 or not fields[3].removesuffix(".0").isdecimal() or fields[2] == "Q0" != fields[1]:
        raise file.error(f"{_RUN_FORM}, with %20 for a space in the label", f"line {number}")
    ours = fields[5:6] == [TAG]
    return unquote(fields[0]), unquote(fields[2]) if ours else fields[2], fields[4]


def _qrels_line(file: InputFile, number: int, fields: list[str]) -> tuple[str, str, str]:
    if len(fields) != 4:
        raise file.error(f"{_QRELS_FORM}, with %20 for a space in the label; {_RUN_FORM}", f"line {number}")
    return unquote(fields[0]), fields[2], fields[3]
