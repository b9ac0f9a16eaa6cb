"""The kNN graph of a collection, over all its views."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from refiner.core.adjacency import Adjacency
from refiner.core.arrays import Bools, Floats, Ints, union
from refiner.core.vectors import Vectors
from refiner.core.view import View


class Graph:
    def __init__(self) -> None:
        self.views: dict[str, View] = {}  # in the order of the adjacency's columns
        self.edges = Adjacency()
        self._size = 0

    def reserve(self, rows: int) -> None:
        self._size = rows
        self.edges.reserve(rows)
        for view in self.views.values():
            view.reserve(rows)

    def add_view(self, name: str, view: View) -> None:
        """Vectors that the view already holds are linked at the next refresh."""
        self.views[name] = view
        self.edges.add_view()
        view.reserve(self._size)
        view.pending.add(np.flatnonzero(view.vectors.peaks))

    def drop_view(self, name: str) -> Vectors:
        self.edges.drop_view(list(self.views).index(name))
        return self.views.pop(name).vectors

    def forget(self, rows: Ints) -> None:
        for view in self.views.values():
            view.put(rows, np.zeros((len(rows), view.vectors.dimension), np.float32))

    def refresh(self, keys: Ints) -> Ints:
        """Link what is pending, and give the rows whose edges changed."""
        affected = []
        for number, view in enumerate(self.views.values()):
            if view.pending:
                changed = view.refresh(keys, partial(self.edges.around, number, marked=view.lists.marked))
                affected.append(self.edges.update(number, changed, view.lists, view.shares))
        return union(*affected)

    def has_vector(self, rows: Ints) -> Bools:
        found = np.zeros(len(rows), bool)
        for view in self.views.values():
            found |= view.vectors.peaks[rows] > 0
        return found

    def vectors(self, rows: Ints) -> dict[str, Floats]:
        return {name: view.vectors.searched(rows) for name, view in self.views.items()}

    def matrices(self, rows: Ints) -> dict[str, csr_array]:
        return {name: self.edges.matrix(number, rows) for number, name in enumerate(self.views)}


def graphs_of(vectors: dict[str, Floats], keys: Ints, neighbours: int) -> dict[str, csr_array]:
    """A one-off graph over vectors as searched."""
    graph, rows = Graph(), np.arange(len(keys))
    graph.reserve(len(rows))
    for name, searched in vectors.items():
        graph.add_view(name, view := View(Vectors(searched.shape[1], "l2"), neighbours, thorough=False))
        view.put(rows, searched)
    graph.refresh(keys)
    return graph.matrices(rows)
