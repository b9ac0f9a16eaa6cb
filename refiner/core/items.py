"""Item ids and their rows."""

from __future__ import annotations

import numpy as np
from xxhash import xxh3_64_intdigest

from refiner.core.arrays import Bools, Ints, RowSet, as_rows, grown
from refiner.errors import NotFound


class Registry:
    """A deleted item's row is used again, so memory follows the collection's size and not its history."""

    def __init__(self) -> None:
        self.names: list[str | None] = []
        self.keys: Ints = np.zeros(0, np.int64)  # hashes, for choices that must not depend on the order of arrival
        self.alive: Bools = np.zeros(0, bool)
        self.declared: Bools = np.zeros(0, bool)  # came in an `items` event, so it stays when its evidence goes
        self._rows: dict[str, int] = {}
        self._free: list[int] = []
        self._added = RowSet()
        self._removed: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def get(self, name: str) -> int | None:
        return self._rows.get(name)

    def row(self, name: str) -> int:
        if (row := self._rows.get(name)) is None:
            raise NotFound(f"there is no item {name!r}")
        return row

    def known(self, names: list[str]) -> Ints:
        """The rows of those that exist."""
        return as_rows(row for row in map(self._rows.get, names) if row is not None)

    def missing(self, names: list[str]) -> list[str]:
        return list(dict.fromkeys([name for name in names if name not in self._rows]))

    def rows(self, names: list[str]) -> Ints:
        return np.fromiter(map(self._rows.__getitem__, names), np.int64, len(names))

    def named(self, rows: Ints) -> list[str]:
        return list(map(self.names.__getitem__, rows.tolist()))  # type: ignore[arg-type]

    def living(self) -> Ints:
        return np.flatnonzero(self.alive[: len(self.names)])

    def add(self, names: list[str]) -> Ints:
        reused = [self._free.pop() for _ in range(min(len(names), len(self._free)))]
        rows = np.append(as_rows(reused), np.arange(len(self.names), len(self.names) + len(names) - len(reused)))
        for row, name in zip(reused, names, strict=False):
            self.names[row] = name
        self.names += names[len(reused) :]
        self._enrol(names, rows)
        return rows

    def restore(self, names: list[str | None], declared: Bools) -> None:
        self.names, self._free = names, [row for row, name in enumerate(names) if name is None]
        rows = np.delete(np.arange(len(names)), self._free)
        self._enrol(self.named(rows), rows)
        self.declared[: len(names)] = declared

    def remove(self, rows: Ints) -> None:
        for row, name in zip(rows.tolist(), self.named(rows), strict=True):
            del self._rows[name]
            self.names[row] = None
            self._removed.setdefault(name, row)
            self._free.append(row)
        self.keys[rows], self.alive[rows], self.declared[rows] = 0, False, False

    def take_changes(self) -> tuple[Ints, dict[str, int]]:
        """The rows that got an id, and the ids that left theirs."""
        added, removed, self._removed = self._added.take(), self._removed, {}
        return added[self.alive[added]], removed

    def _enrol(self, names: list[str], rows: Ints) -> None:
        self._rows.update(zip(names, rows.tolist(), strict=True))
        size = len(self.names)
        self.keys, self.alive = grown(self.keys, size), grown(self.alive, size)
        self.declared = grown(self.declared, size)
        self.keys[rows] = np.fromiter(map(xxh3_64_intdigest, map(str.encode, names)), np.uint64).view(np.int64)
        self.alive[rows] = True
        self._added.add(rows)
