"""The scores as published, and what has changed in them since they were last taken."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints, RowSet, grown
from refiner.core.compiled import kernel
from refiner.core.contents import Contents
from refiner.core.leaders import Leaders, RankingChange
from refiner.table import PINNED

_SURE = 20.0  # log-odds past this are compressed, so that float64 probabilities still tell them apart
SUREST = 34.0
_RULED_OUT = -50.0  # the rivals of a positive verdict: below every estimate, but not verdicts themselves


@dataclass(frozen=True)
class Changes:
    rows: Ints  # whose scores changed, ascending
    columns: Ints
    added_rows: Ints  # that got an id
    removed: dict[str, int]  # ids that left their rows, before any were added
    rankings: dict[str, RankingChange]
    dropped_labels: list[str]


class Scoreboard:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._packed: Floats = np.zeros((0, 0), np.float32)
        self.labels: list[str] = []
        self._leaders: dict[str, Leaders] = {}
        self._floors: Floats = np.zeros(0, np.float32)  # no score below its label's floor is near the top
        self._rows = RowSet()
        self._is_changed: Bools = np.zeros(0, bool)  # per row; scratch for `take`
        self._changed: Bools = np.zeros(0, bool)  # per column
        self._contested: Bools = np.zeros(0, bool)
        self._dropped: set[str] = set()
        self._top = 0

    @property
    def packed(self) -> Floats:
        """Rows × labels, as `refiner.table` reads them; NaN in a free row."""
        self._packed = grown(self._packed, len(self._contents.items.names))
        return self._packed[: len(self._contents.items.names)]

    def relabel(self) -> None:
        """Follow the collection's labels. Every row must be written next."""
        labels = list(self._contents.columns)
        if labels == self.labels:
            return
        kept = len(self.labels) if labels[: len(self.labels)] == self.labels else 0
        self._packed = np.pad(self.packed[:, :kept], ((0, 0), (0, len(labels) - kept)))
        self._changed = np.append(self._changed[:kept], np.ones(len(labels) - kept, bool))
        self._contested, self._floors = np.ones(len(labels), bool), np.full(len(labels), -np.inf, np.float32)
        self._dropped = (self._dropped | set(self.labels)) - set(labels)
        self._leaders = {label: self._leaders[label] for label in labels[:kept] if label in self._leaders}
        self._rows.add(np.arange(len(self.packed)))
        self.labels = labels

    def write(self, rows: Ints, log_odds: Floats, reached: Bools) -> None:
        log_odds, reached = np.ascontiguousarray(log_odds, np.float32), np.ascontiguousarray(reached)
        pins = self._pins(rows)
        alive, flags = self._contents.items.alive, (self._changed, self._contested)
        self._rows.add(_pack(self.packed, rows, log_odds, reached, pins, alive, self._floors, flags))

    def take(self) -> Changes:
        items, top = self._contents.items, self._contents.options.top
        added, removed = items.take_changes()
        self._rows.add(added)
        rows = self._rows.take()
        if top != self._top:
            self._top, self._leaders = top, {}
        if removed or not self._leaders:  # a reused row may have the very score of its last item
            self._contested[:] = True
        # A new row may have the zeros that it began with.
        self._contested |= (self.packed[added] >= self._floors).any(axis=0)
        rankings, self._is_changed = {}, grown(self._is_changed, len(items.names))
        self._is_changed[rows] = True
        for column in self._contested.nonzero()[0].tolist():
            leaders = self._leaders.setdefault(self.labels[column], Leaders(top))
            if change := leaders.update(self.packed[:, column], rows, self._is_changed, items, removed):
                rankings[self.labels[column]] = change
            self._floors[column] = leaders.floor
        self._is_changed[rows] = False
        changes = Changes(rows, self._changed.nonzero()[0], added, removed, rankings, sorted(self._dropped))
        self._changed[:], self._contested[:], self._dropped = False, False, set()
        return changes

    def _pins(self, rows: Ints) -> Floats:
        """The log-odds that verdicts impose, or 0. Empty if there are none."""
        if not self._contents.verdicts.mentions(rows).any():
            return np.zeros((0, 0), np.float32)
        signs = self._contents.verdicts.signs(rows, self._contents.columns)
        pins = signs * np.float32(PINNED)
        for group in self._contents.groups:
            cells = np.flatnonzero((signs[:, group] > 0).any(axis=1))[:, None], group
            pins[cells] = np.where(signs[cells], pins[cells], _RULED_OUT)
        return pins


@kernel
def _pack(
    packed: Floats,
    rows: Ints,
    log_odds: Floats,
    reached: Bools,
    pins: Floats,
    alive: Bools,
    floors: Floats,
    flags: tuple[Bools, Bools],
) -> Ints:
    """Write the rows, flag the columns that changed and those whose leaders may have, and give the changed rows."""
    changed, contested = flags
    bits, line = packed.view(np.uint32), np.empty(packed.shape[1], np.float32)
    line_bits, written, count = line.view(np.uint32), np.empty(len(rows), np.int64), 0
    for at in range(len(rows)):
        row, differs = rows[at], False
        for column in range(len(line)):
            value, flag = log_odds[at, column], reached[at, column]
            if not abs(value) <= _SURE:
                value = 0 if np.isnan(value) else np.sign(value) * min(_SURE + np.log1p(abs(value) - _SURE), SUREST)
            if len(pins) and pins[at, column]:
                value, flag = pins[at, column], True
            line[column] = value if alive[row] else np.nan
            line_bits[column] = line_bits[column] >> 1 << 1 | (flag and alive[row])
            if line_bits[column] != bits[row, column]:
                differs, changed[column] = True, True
                contested[column] |= line[column] >= floors[column] or packed[row, column] >= floors[column]
                bits[row, column] = line_bits[column]
        written[count] = row
        count += differs
    return written[:count]
