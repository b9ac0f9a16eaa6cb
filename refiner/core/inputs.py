"""The input, read back: one source as it was sent, or the plain mean of all."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Floats, Ints
from refiner.core.contents import Contents
from refiner.core.evidence import Voice
from refiner.errors import NotFound
from refiner.questions import Inputs, Rows

_PAGE_CELLS = 1_000_000
_SOURCES_SHOWN = 20


def input_rows(contents: Contents, question: Inputs) -> Rows:
    """A row for every item and a column for every label, as in the refined table."""
    voices = [voice for voice in contents.evidence.sheets if question.source in (None, voice.source)]
    if question.source is not None and not voices:
        known = ", ".join(map(repr, sorted(contents.evidence.sources())[:_SOURCES_SHOWN]))
        others = f"the sources are {known}" if known else "it has no sources"
        raise NotFound(
            f"the collection holds nothing from {question.source!r}, which was retracted or never sent; {others}"
        )
    size = len(contents.items.names)
    stop = min(question.offset + _PAGE_CELLS // max(len(contents.columns), 10), size)
    rows = question.offset + np.flatnonzero(contents.items.alive[question.offset : stop])
    values = _mean(contents, voices, rows) if question.source is None else _as_sent(contents, voices, rows)
    names, labels = contents.items.named(rows), list(contents.columns)
    return Rows(names, labels, values.astype("<f8").tobytes(), stop if stop < size else None)


def _as_sent(contents: Contents, voices: list[Voice], rows: Ints) -> Floats:
    """A score stands before a place, where the source gave both."""
    table = np.full((len(rows), len(contents.columns)), np.nan)
    for voice in sorted(voices):
        table = np.where(np.isnan(table), _cells(contents, voice, rows), table)
    return table


def _mean(contents: Contents, voices: list[Voice], rows: Ints) -> Floats:
    """Each source is scaled to run from 0 to 1, best last. Muted ones are left out."""
    sums, counts = np.zeros((2, len(rows), len(contents.columns)))
    for voice in voices:
        settings, sheet = contents.options.source(voice.source), contents.evidence.sheets[voice]
        if settings.muted:
            continue
        cells = _cells(contents, voice, rows)
        if not voice.ranked:
            everything = sheet.values(sheet.slots(sheet.rows()))
            low, high = float(np.nanmin(everything)), float(np.nanmax(everything))
            cells = (high - cells if settings.lower_is_better else cells - low) / (high - low or 1)
        sums, counts = sums + np.nan_to_num(cells), counts + ~np.isnan(cells)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


def _cells(contents: Contents, voice: Voice, rows: Ints) -> Floats:
    sheet, table = contents.evidence.sheets[voice], np.full((len(rows), len(contents.columns)), np.nan)
    table[:, [contents.columns[label] for label in sheet.columns]] = sheet.values(sheet.slots(rows))
    return 1 / table if voice.ranked else table
