"""What the sources have said, exactly as they said it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from refiner.core.arrays import NO_ROWS, Bools, Floats, Ints, as_rows, union
from refiner.core.drift import Drift
from refiner.core.model import Opinions
from refiner.core.sheet import Sheet


class Voice(NamedTuple):
    """A source's scores, or its rankings, whose cells are places from 1."""

    source: str
    ranked: bool


class Evidence:
    """Each method that changes it gives the rows that changed."""

    def __init__(self, drift: Drift) -> None:
        self.sheets: dict[Voice, Sheet] = {}
        self._drift = drift

    def sources(self) -> set[str]:
        return {voice.source for voice in self.sheets}

    def set_scores(self, source: str, rows: Ints, labels: list[str], scores: Floats, serial: int) -> Ints:
        voice = Voice(source, False)
        return self._noted(voice, *self._sheet(voice).put(rows, labels, scores, serial))

    def set_ranking(self, source: str, label: str, rows: Ints, serial: int) -> Ints:
        sheet = self._sheet(voice := Voice(source, True))
        unlisted = np.setdiff1d(sheet.spoken(label), rows, assume_unique=True)
        places = np.append(np.arange(1, len(rows) + 1), np.full(len(unlisted), np.nan)).astype(np.float32)
        changed = self._noted(voice, *sheet.put(np.append(rows, unlisted), [label], places[:, None], serial))
        return union(changed, rows) if len(changed) else changed  # a place means something else in a list of new length

    def forget_items(self, rows: Ints) -> Ints:
        changed = []
        for voice, sheet in list(self.sheets.items()):
            if not (slots := sheet.slots(rows)).any():
                continue
            spoken = np.count_nonzero(~np.isnan(sheet.values(slots)), axis=0)
            labels = [label for label, at in sheet.columns.items() if spoken[at]]
            changed.append(self._noted(voice, *sheet.erase(rows, labels)))
            if voice.ranked:
                changed += [_close_ranks(sheet, label) for label in labels]
        return union(*changed)

    def forget_labels(self, labels: list[str] | None, source: str | None = None) -> Ints:
        """None stands for all labels, or all sources."""
        changed = []
        for voice, sheet in list(self.sheets.items()):
            if source in (None, voice.source):
                rows = sheet.drop(list(sheet.columns) if labels is None else labels)
                changed.append(self._noted(voice, rows, float(len(rows) > 0)))
        return union(*changed)

    def labels(self, source: Callable[[str], bool]) -> set[str]:
        """Those for which one of these sources has a cell."""
        sheets = [sheet for voice, sheet in self.sheets.items() if source(voice.source)]
        return {label for sheet in sheets for label, column in sheet.columns.items() if sheet.counts[column]}

    def mentions(self, rows: Ints) -> Bools:
        found = np.zeros(len(rows), bool)
        for sheet in self.sheets.values():
            found |= sheet.slots(rows) > 0
        return found

    def opinions(self, rows: Ints, columns: dict[str, int]) -> list[Opinions]:
        found = []
        for voice in sorted(self.sheets):
            sheet = self.sheets[voice]
            slots = sheet.slots(rows)
            if len(places := slots.nonzero()[0]):
                slots, labels = slots[places], as_rows(map(columns.__getitem__, sheet.columns))
                lengths = sheet.counts[: len(labels)].copy() if voice.ranked else None
                found.append(Opinions(voice.source, places, labels, sheet.values(slots), lengths, sheet.serials(slots)))
        return found

    def _sheet(self, voice: Voice) -> Sheet:
        if voice not in self.sheets:
            self.sheets[voice] = Sheet()
        return self.sheets[voice]

    def _noted(self, voice: Voice, rows: Ints, share: float) -> Ints:
        self._drift.add(voice, share)
        if not len(self.sheets[voice]):
            del self.sheets[voice]
        return rows


def _close_ranks(sheet: Sheet, label: str) -> Ints:
    """Renumber a list as if its deleted items had never been in it."""
    if not len(rows := sheet.spoken(label)):
        return NO_ROWS
    rows = rows[np.argsort(sheet.column(label, rows))]
    sheet.put(rows, [label], np.arange(1, len(rows) + 1, dtype=np.float32)[:, None], None)
    return rows
