"""What a collection holds, and how each event changes it. Nothing here depends on estimates."""

from __future__ import annotations

from enum import IntEnum

import msgspec
import numpy as np

from refiner import events
from refiner.core.admission import check_items, check_options, check_room
from refiner.core.arrays import Ints, RowSet, as_rows, union
from refiner.core.drift import Drift
from refiner.core.evidence import Evidence
from refiner.core.graph import Graph
from refiner.core.items import Registry
from refiner.core.model import Batch
from refiner.core.options import Options
from refiner.core.vectors import Vectors
from refiner.core.verdicts import Ruling, Rulings
from refiner.core.view import View
from refiner.errors import BadEvent

_FEW_ITEMS = 1000  # among so few, any change can move the estimates, and a fit takes milliseconds


class Upheaval(IntEnum):
    """How much of the present solution a change has voided."""

    NONE = 0
    SOLUTION = 1  # a new label or view: the estimates still serve
    ESTIMATES = 2


class Contents:
    def __init__(self) -> None:
        self.options = Options()
        self.items, self.graph, self.drift = Registry(), Graph(), Drift()
        self.evidence, self.verdicts = Evidence(self.drift), Rulings(self.drift)
        self.columns: dict[str, int] = {}
        self.groups: list[Ints] = []  # the columns of each exclusive group
        self.serial = 0
        self.without_vector: set[int] = set()
        self.touched = RowSet()  # rows whose own data changed
        self.upheaval = Upheaval.NONE

    def apply(self, event: events.Event, at: int) -> None:
        match event:
            case events.Items():
                self._put_items(event)
            case events.Scores():
                self._put_scores(event)
            case events.Ranking():
                rows = self._admit(list(dict.fromkeys(event.ids)), [event.label], event.source)
                self._revisit(self.evidence.set_ranking(event.source, event.label, rows, self.serial))
            case events.Verdicts():
                self._put_verdicts(event, at)
            case events.Delete():
                self._delete(event)
            case events.Retract():
                self._revisit(self.evidence.forget_labels(event.labels, event.source))
            case events.Configure():
                self._configure(self.options.merged(event))
            case _:
                raise BadEvent("an image must be embedded before it reaches the engine")
        if len(self.items) <= _FEW_ITEMS and self.touched:
            self.drift.add("items")
        self.serial += 1

    def link(self, touched: Ints) -> Ints:
        """Bring the graph up to date with the touched rows, and give the rows whose edges changed."""
        bare = self.items.alive[touched] & ~self.graph.has_vector(touched)
        if self.without_vector:
            self.without_vector.difference_update(touched.tolist())
        self.without_vector.update(touched[bare].tolist())
        return self.graph.refresh(self.items.keys)

    def regroup(self) -> None:
        """Follow the exclusive groups. A label with no evidence is no rival, as if it had never been named."""
        heard = self.evidence.labels(lambda source: not self.options.source(source).muted) | set(self.verdicts.by_label)
        named = self.options.groups(label for label in self.columns if label in heard)
        groups = [as_rows(map(self.columns.__getitem__, group)) for group in named if len(group) > 1]
        if not self.upheaval and list(map(list, groups)) != list(map(list, self.groups)):
            self._upheave(Upheaval.ESTIMATES)
        self.groups = groups

    def rivals(self, label: str) -> set[str]:
        groups = self.options.groups([*self.columns, label])
        return next((set(group) - {label} for group in groups if label in group), set())

    def batch(self, rows: Ints, with_vectors: bool = True) -> Batch:
        opinions = self.evidence.opinions(rows, self.columns)
        return Batch(
            keys=self.items.keys[rows],
            opinions=[said for said in opinions if not self.options.source(said.source).muted],
            verdicts=self.verdicts.signs(rows, self.columns),
            vectors=self.graph.vectors(rows) if with_vectors else {},
            degrees=self.graph.edges.degrees[rows].sum(axis=1),
        )

    def _admit(self, ids: list[str], labels: list[str], source: str | None = None) -> Ints:
        """The ids' rows, after making whatever items and labels are new."""
        new = self.items.missing(ids)
        check_room(self, len(new), labels, source)
        for label in labels:
            if label not in self.columns:
                self.columns[label] = len(self.columns)
                self._upheave(Upheaval.SOLUTION)
        if new:
            rows = self.items.add(new)
            self.touched.add(rows)
            self.graph.reserve(len(self.items.names))
            if len(new) == len(ids):
                return rows
        return self.items.rows(ids)

    def _put_items(self, event: events.Items) -> None:
        if not event.ids:
            return
        check_items(self.options, event)
        rows = self._admit(event.ids, [])
        self.items.declared[rows] = True
        for name, vectors in event.vectors.items():
            if name not in self.graph.views or event.models.get(name) not in (None, self.options.view(name).model):
                fixed = events.ViewOptions(dimension=vectors.shape[1], model=event.models.get(name, msgspec.UNSET))
                self.options = self.options.merged(events.Configure(views={name: fixed}))
            if name not in self.graph.views:
                self.open_view(name, Vectors(vectors.shape[1], self.options.view(name).metric))
            self.graph.views[name].put(rows, vectors)
        self.touched.add(rows)
        self.drift.add("items", len(rows) / len(self.items))

    def open_view(self, name: str, vectors: Vectors) -> None:
        self.graph.add_view(name, View(vectors, self.options.neighbours))
        self._upheave(Upheaval.SOLUTION)

    def _put_scores(self, event: events.Scores) -> None:
        if not event.ids or event.scores is msgspec.UNSET:
            return
        rows, scores = self._admit(event.ids, event.labels, event.source), event.scores
        if len(union(rows)) < len(rows):  # the last row of a repeated id stands
            rows, last = np.unique(rows[::-1], return_index=True)
            scores = scores[::-1][last]
        self.touched.add(self.evidence.set_scores(event.source, rows, event.labels, scores, self.serial))
        if not scores.size or np.isnan(scores).any():
            self._drop_unmentioned(rows)

    def _put_verdicts(self, event: events.Verdicts, at: int) -> None:
        given = [*event.positive, *event.negative]
        rows = self._admit(given, [event.label] if given else [])
        cleared, rivals = self.items.known(event.clear), self.rivals(event.label)
        wishes = [True] * len(event.positive) + [False] * len(event.negative) + [None] * len(cleared)
        for row, positive in zip([*rows.tolist(), *cleared.tolist()], wishes, strict=True):
            replaced = [event.label, *(self.verdicts.positives(row, rivals) if positive else [])]
            standing = [ruling for label in replaced if (ruling := self.verdicts.get(row, label))]
            if event.own_only and any(ruling.by != event.by for ruling in standing):
                continue
            for label in replaced if positive is None else replaced[1:]:
                self.verdicts.clear(row, label)
            if positive is not None:
                self.verdicts.put(row, event.label, Ruling(positive, event.by, at))
        self._revisit(union(rows, cleared))

    def _delete(self, event: events.Delete) -> None:
        if len(rows := union(self.items.known(event.ids))):
            self.items.declared[rows] = False
            self.graph.forget(rows)
            self.verdicts.forget_items(rows)
            self.drift.add("items", len(rows) / len(self.items))
            self._revisit(union(rows, self.evidence.forget_items(rows)))
        if labels := self.columns.keys() & event.labels:
            self.columns = {label: at for at, label in enumerate(name for name in self.columns if name not in labels)}
            self._revisit(union(self.evidence.forget_labels(list(labels)), *map(self.verdicts.forget_label, labels)))
            self._upheave(Upheaval.ESTIMATES)
        for name in self.graph.views.keys() & event.views:
            self.graph.drop_view(name)
            self.touched.add(self.items.living())
            self._upheave(Upheaval.ESTIMATES)
        kept = {name: view for name, view in self.options.views.items() if name not in event.views}
        self.options = msgspec.structs.replace(self.options, views=kept)

    def _configure(self, options: Options) -> None:
        check_options(self, options)
        old, self.options = self.options, options
        for name in list(self.graph.views):
            if (old.neighbours, old.view(name).metric) != (options.neighbours, options.view(name).metric):
                vectors = self.graph.drop_view(name)
                vectors.metric = options.view(name).metric
                vectors.describe(self.items.living())
                self.open_view(name, vectors)
                self._upheave(Upheaval.ESTIMATES)
        for group in options.groups(self.columns) if old.exclusive != options.exclusive else []:
            self.touched.add(self.verdicts.keep_latest_positives(set(group)))
        if msgspec.structs.replace(old, top=options.top, views=options.views) != options:
            self._upheave(Upheaval.ESTIMATES)

    def _revisit(self, rows: Ints) -> None:
        self.touched.add(rows)
        self._drop_unmentioned(rows)

    def _drop_unmentioned(self, rows: Ints) -> None:
        """An item that only evidence brought goes with the last of it."""
        if len(rows := rows[~self.items.declared[rows]]):
            unmentioned = rows[~self.evidence.mentions(rows) & ~self.verdicts.mentions(rows)]
            self.items.remove(unmentioned)
            self.touched.add(unmentioned)

    def _upheave(self, upheaval: Upheaval) -> None:
        self.upheaval = max(self.upheaval, upheaval)
        self.drift.add("structure")
