"""Input against refined quality, measured on each verdict before it is applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from refiner.core.arrays import Floats
from refiner.questions import Quality
from refiner.table import probabilities

_RECENT = 1000

Graded = tuple[str, str, bool] | int  # a verdict's id, label and sign, or where those were not stored a number


class QualityMeter:
    def __init__(self, errors: Iterable[tuple[Graded, list[float]]] = ()) -> None:
        self.errors = dict(errors)  # squared: the input's, then the refined score's

    def record(self, verdicts: list[tuple[str, str, bool]], given: Floats, refined: Floats) -> None:
        """From log-odds. A verdict counts only where both had an opinion."""
        truth = np.array([positive for _, _, positive in verdicts], float)
        errors = (probabilities(np.column_stack([given, refined])) - truth[:, None]) ** 2
        counted = np.flatnonzero(~np.isnan(errors).any(axis=1))[-_RECENT:].tolist()
        self.errors.update((verdicts[at], errors[at].tolist()) for at in counted)
        self._forget(list(islice(self.errors, max(len(self.errors) - _RECENT, 0))))

    def keep_standing(self, stands: Callable[[str, str, bool], bool], ids: set[str] | None = None) -> None:
        """A slip that was undone or overruled must not grade anything. With `ids`, only theirs are in question."""
        doubted = [one for one in self.errors if not isinstance(one, int) and (ids is None or one[0] in ids)]
        self._forget(verdict for verdict in doubted if not stands(*verdict))

    def _forget(self, verdicts: Iterable[Graded]) -> None:
        for verdict in verdicts:
            self.errors.pop(verdict, None)

    def report(self) -> Quality | None:
        return Quality(len(self.errors), *np.mean([*self.errors.values()], axis=0).tolist()) if self.errors else None
