"""Items with the same vector. One leads them in the index, so that they cannot fill anyone's neighbour list."""

from refiner.core.arrays import Ints, as_rows


class Twins:
    def __init__(self) -> None:
        self._first: dict[int, int] = {}  # fingerprint → a row that has it
        self._groups: dict[int, set[int]] = {}  # fingerprint → all its rows, where there are several

    def update(self, gone: Ints, gone_prints: Ints, came: Ints, came_prints: Ints) -> list[Ints]:
        """The present rows of each changed group that has, or had, more than one."""
        touched = set()
        for row, fingerprint in zip(gone.tolist(), gone_prints.tolist(), strict=True):
            if group := self._groups.get(fingerprint):
                group.remove(row)
                touched.add(fingerprint)
            if not group:
                del self._first[fingerprint]
        for row, fingerprint in zip(came.tolist(), came_prints.tolist(), strict=True):
            if fingerprint in self._first:
                self._groups.setdefault(fingerprint, {self._first[fingerprint]}).add(row)
                touched.add(fingerprint)
            else:
                self._first[fingerprint] = row
                if fingerprint in touched:
                    self._groups[fingerprint].add(row)
        groups = [self._prune(fingerprint) for fingerprint in touched]
        return [as_rows(group) for group in groups if group]

    def _prune(self, fingerprint: int) -> set[int]:
        group = self._groups[fingerprint]
        if len(group) < 2:
            del self._groups[fingerprint]
        if group:
            self._first[fingerprint] = next(iter(group))
        return group
