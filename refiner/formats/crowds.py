"""The CSV exports of Label Studio and Mechanical Turk, whose bookkeeping would pass for ids and scores."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from refiner.formats.chunk import Chunk

REVIEW_COLUMNS = ["Approve", "Reject"]  # end Mechanical Turk's header, but not its rows

_STUDIO_BOOKKEEPING = {"id", "annotation_id", "lead_time", "created_at", "updated_at", "agreement"}
_SEVERAL_CHOICES = '{"choices":'


def without_bookkeeping(chunk: Chunk) -> Chunk:
    """Any other table is returned as it is. A column that the user chose always stays."""
    header, wanted = set(chunk.names), {name.casefold() for name in chunk.file.hints.columns.values()}
    if {"annotation_id", "annotator", "lead_time"} <= header:
        useful = header - _STUDIO_BOOKKEEPING
    elif {"HITId", "AssignmentId", "WorkerId"} <= header and any(name.startswith("Answer.") for name in header):
        useful = {name for name in header if name == "WorkerId" or name.startswith(("Input.", "Answer."))}
    else:
        return chunk
    kept = [at for at, name in enumerate(chunk.names) if name in useful or name.casefold() in wanted]
    return replace(chunk, names=[chunk.names[at] for at in kept], columns=[_as_sets(chunk.columns[at]) for at in kept])


def _as_sets(cells: Any) -> Any:
    """Label Studio writes one choice plainly, and several as JSON."""
    if not isinstance(cells, pa.StringArray) or not pc.starts_with(cells, _SEVERAL_CHOICES).true_count:
        return cells
    return pa.array(map(_choices, cells.fill_null("").to_pylist()), pa.list_(pa.string()))


def _choices(cell: str) -> list[str]:
    if cell.startswith(_SEVERAL_CHOICES):
        with suppress(ValueError, TypeError):
            return list(map(str, json.loads(cell)["choices"]))
    return [cell] if cell else []
