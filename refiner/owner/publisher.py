"""Publishing what changed in the engine. A small change is one write; a large one goes in slices, marks last."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec
import numpy as np

from refiner.core.arrays import union
from refiner.core.engine import Engine
from refiner.core.scoreboard import Changes
from refiner.store import packing
from refiner.store.connection import Command
from refiner.store.leases import Lease
from refiner.store.packing import Group, Pages
from refiner.store.scores import BLOCK_COLUMNS, blocks_for

UPDATES = 1000  # entries kept in the `updates` stream

_SLICE_ARGUMENTS = 20_000  # Redis runs this many in about 10 ms, during which it serves no reader
_SLICE_BYTES = 1 << 20


class Publisher:
    def __init__(self, lease: Lease, engine: Engine) -> None:
        self._lease, self._engine = lease, engine
        self._pages: Pages | None = None
        self._generations = 0
        self._rows = 0
        self._labels: list[str] = []
        self._unannounced: set[str] = set()
        self.settled = lease.found.settled

    def publish(self, position: str, settled: str, alongside: list[Command]) -> None:
        """Write the changed scores and rankings, and with the last of them the marks and `alongside`."""
        pending: list[Command] = []
        arguments = size = 0
        for group in self._groups(self._engine.take_changes()):
            if arguments > _SLICE_ARGUMENTS or size > _SLICE_BYTES:
                self._lease.commit(pending)
                pending, arguments, size = [], 0, 0
            pending += group
            arguments += sum(map(len, group))
            size += sum(len(command[-1]) for command in group if isinstance(command[-1], bytes))
        self._lease.commit([*pending, *alongside, *self._announce(position, settled)], position)
        self.settled = settled

    def _groups(self, changes: Changes) -> Iterator[Group]:
        keys, labels = self._lease.keys, self._engine.labels
        self._unannounced.update(changes.rankings, changes.dropped_labels, (labels[c] for c in changes.columns))
        pages = self._pages if labels[: len(self._labels)] == self._labels else None
        if pages:
            yield from self._amend(pages, changes)
        else:
            self._generations += 1
            self._pages = Pages(keys, f"{self._lease.found.epoch}.{self._generations}")
            yield from self._lay_out(self._pages)
        for label, change in changes.rankings.items():
            if change.whole:
                yield from packing.replace_ranking(keys, label, change.ids, change.scores)
            else:
                yield packing.amend_ranking(keys, label, change.ids, change.scores, change.dropped)
        yield self._describe(anew=not pages)

    def _lay_out(self, pages: Pages) -> Iterator[Group]:
        """Rows or columns may have moved, so readers keep the old generation until this one is whole."""
        names, packed = self._engine.items.names, self._engine.packed
        rows = np.arange(len(names))
        return pages.write(names, packed, rows, list(range(blocks_for(packed.shape[1]))), rows)

    def _amend(self, pages: Pages, changes: Changes) -> Iterator[Group]:
        names, packed = self._engine.items.names, self._engine.packed
        new_columns = range(len(self._labels), packed.shape[1])
        blocks = sorted({column // BLOCK_COLUMNS for column in (*changes.columns.tolist(), *new_columns)})
        renamed = union(changes.added_rows, np.fromiter(changes.removed.values(), np.int64))
        rows = np.arange(len(names)) if new_columns else union(changes.rows, renamed)
        yield from pages.forget(list(changes.removed))
        yield from pages.write(names, packed, rows, blocks, renamed)

    def _describe(self, anew: bool) -> Group:
        """Tell readers how to read the pages. A label is listed only once its column is written."""
        assert self._pages
        status, labels = self._lease.keys.status, self._engine.labels
        group: Group = []
        if anew or self._rows != len(self._engine.items.names):
            self._rows = len(self._engine.items.names)
            group.append(("HSET", status, "rows", self._rows))
        if anew or len(self._labels) != len(labels):
            self._labels = list(labels)
            group.append(("HSET", status, "labels", msgspec.json.encode(labels), "generation", self._pages.generation))
        return group + self._pages.sweep(self._lease.client, labels) if anew else group

    def _announce(self, position: str, settled: str) -> Group:
        if (position, settled) == (self._lease.position, self.settled):
            return []
        keys, labels = self._lease.keys, msgspec.json.encode(sorted(self._unannounced))
        self._unannounced.clear()
        update = "position", position, "settled", settled, "labels", labels
        return [("HSET", keys.status, "settled", settled), ("XADD", keys.updates, "MAXLEN", "~", UPDATES, "*", *update)]
