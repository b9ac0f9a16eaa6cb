"""One model, applied to the whole collection."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints, RowSet, grown, slices, union
from refiner.core.compiled import THREADS, in_turns
from refiner.core.contents import Contents
from refiner.core.model import Batch, Model
from refiner.core.propagation import Field

_SLICE_NUMBERS = 600_000  # a slice's scores and vectors fit the cache, and take a few milliseconds
_BROWSED = 4  # labels whose inputs stay at hand, beside the newest


class Solution:
    def __init__(self, contents: Contents, model: Model, browsed: Iterable[str] = ()) -> None:
        self.model, self.field = model, Field(model.walk)
        self._contents = contents
        self._own: Floats | None = None
        self._touched, self._rewired = RowSet(), RowSet()
        self._inputs: dict[str, Floats] = {label: np.zeros(0, np.float32) for label in browsed}

    def note(self, touched: Ints, rewired: Ints) -> None:
        """These rows' own data, and those rows' edges, have changed."""
        self._touched.add(touched)
        self._rewired.add(rewired)

    def follow(self) -> Ints:
        """Take in what was noted, and give the rows whose scores may have changed."""
        return union(self._absorb(), self.field.follow())

    def successor(self, model: Model) -> Solution:
        """Not yet built. It does not start from this field, which would leave traces of evidence that is gone."""
        return Solution(self._contents, model, self._inputs.keys() & self._contents.columns.keys())

    def building(self) -> Iterator[None]:
        """Solve from the start, in slices, taking in whatever is noted between them."""
        for rows in self.steps():
            self.note(rows, rows)
            self._absorb()
            self.field.start_from(rows, self.field.seeds(rows))
            yield
        self._absorb()
        for _ in self.field.sweeping():
            yield
            self._absorb()
        while not self.field.converged:
            self.field.finish_slice()
            if not self.field.converged:
                yield
                self._absorb()

    def log_odds(self, rows: Ints) -> tuple[Floats, Bools]:
        assert self._own is not None
        return self.model.readout(self.field.seeds(rows), self._own.take(rows, axis=0), self.field.values(rows))

    def inputs(self, label: str) -> Floats:
        """Every row's log-odds from its own sources alone; NaN where they are silent."""
        size = len(self._contents.items.names)
        if label not in self._inputs:
            self._inputs = dict(list(self._inputs.items())[-_BROWSED:]) | {label: np.zeros(0, np.float32)}
            for rows in self.slices(np.arange(size)):
                self._keep_inputs(rows, self._contents.batch(rows, with_vectors=False))
        return self._inputs[label][:size]

    def steps(self) -> list[Ints]:
        """All rows, a slice for each thread at a time."""
        return self.slices(np.arange(len(self._contents.items.names)), THREADS)

    def slices(self, rows: Ints, together: int = 1) -> list[Ints]:
        dimensions = sum(view.vectors.dimension for view in self._contents.graph.views.values())
        return slices(rows, together * max(_SLICE_NUMBERS // (4 * self.field.channels + dimensions // 2 + 1), 64))

    def _absorb(self) -> Ints:
        graph, size = self._contents.graph, len(self._contents.items.names)
        touched, rewired = self._touched.take(), self._rewired.take()
        self.field.reserve(size)
        self.field.set_edges(graph.edges, list(graph.views), rewired)
        if self.model.uses_degrees:
            touched = union(touched, rewired)
        for rows, (batch, seeds, own) in in_turns(self._local, self.slices(touched)):
            alive = self._contents.items.alive[rows, None]
            self.field.set_seeds(rows, seeds * alive)
            self._own = grown(own[:0] if self._own is None else self._own, size)
            self._own[rows] = own
            if self._inputs:
                self._keep_inputs(rows, batch)
        return touched

    def _local(self, rows: Ints) -> tuple[Batch, Floats, Floats]:
        batch = self._contents.batch(rows)
        return batch, *self.model.local(batch)

    def _keep_inputs(self, rows: Ints, batch: Batch) -> None:
        given, size = self.model.own_log_odds(batch), len(self._contents.items.names)
        for label, column in self._inputs.items():
            self._inputs[label] = column = grown(column, size)
            column[rows] = given[:, self._contents.columns[label]]
