"""A seeded stream of events at a steady collection size, and a plain model of what they should leave behind."""

import numpy as np
from msgspec.structs import replace
from sklearn.metrics import average_precision_score

from refiner import ScoreTable, events, questions

LABELS = ["cat", "dog", "x,y", "#1 a/b"]


class Workload:
    def __init__(self, seed, size=400, dimension=16):
        self._random = np.random.default_rng(seed)
        self._centres = self._random.normal(0, 5 / dimension**0.5, (len(LABELS), dimension))
        self._size, self._made, self._serial = size, 0, 0
        self.truth = {}

    def opening(self):
        ids = self._new_ids(self._size)
        return [self._numbered(event) for event in (self._items(ids), self._scores(ids, "model"))]

    def __iter__(self):
        while True:
            yield from map(self._numbered, self._step())

    def mean_average_precision(self, table):
        truth = np.array([self.truth[id] for id in table.ids])
        columns = [table.scores[:, table.labels.index(label)] for label in LABELS]
        return np.mean([average_precision_score(truth == number, column) for number, column in enumerate(columns)])

    def _step(self):
        label = self._random.integers(len(LABELS))
        match self._random.choice(
            ["turnover", "replace", "scores", "verdicts", "ranking"], p=[0.4, 0.1, 0.3, 0.1, 0.1]
        ):
            case "turnover":
                gone, new = self._some(2), self._new_ids(2)
                for id in gone:
                    del self.truth[id]
                return [events.Delete(gone), self._items(new), self._scores(new, "model")]
            case "replace":
                return [self._items(self._some(1))]
            case "scores":
                return [self._scores(self._some(5), "crowd")]
            case "verdicts":
                judged, cleared = self._some(2)
                side = "positive" if self.truth[judged] == label else "negative"
                return [events.Verdicts(LABELS[label], clear=[cleared], by="judge", **{side: [judged]})]
        ranked = sorted(self._some(40), key=lambda id: (self.truth[id] != label) + self._random.normal(0, 0.5))
        return [events.Ranking("search", LABELS[label], ranked)]

    def _numbered(self, event):
        self._serial += 1
        return replace(event, event_id=str(self._serial))

    def _new_ids(self, count):
        ids = [f"{number:03} é" for number in range(self._made, self._made + count)]
        self._made += count
        self.truth.update(zip(ids, self._random.integers(len(LABELS), size=count).tolist(), strict=True))
        return ids

    def _some(self, count):
        ids = list(self.truth)
        return [ids[at] for at in self._random.choice(len(ids), count, replace=False)]

    def _items(self, ids):
        rows = self._random.normal(self._centres[[self.truth[id] for id in ids]])
        return events.Items(ids, {"view": rows.astype(np.float32)})

    def _scores(self, ids, source):
        right = np.eye(len(LABELS))[[self.truth[id] for id in ids]]
        odds = np.exp(1.5 * right + self._random.normal(size=right.shape))
        return events.Scores(source, ids, LABELS, (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32))


class Model:
    """Items, evidence and verdicts as dictionaries. It shares no code with the engine."""

    def __init__(self, history=()):
        self.items, self.cells, self.rankings, self.verdicts = set(), {}, {}, {}
        for event in history:
            self.apply(event)

    def apply(self, event):
        match event:
            case events.Items():
                self.items.update(event.ids)
            case events.Scores():
                for id, row in zip(event.ids, event.scores.tolist(), strict=True):
                    self.cells.setdefault(id, {}).update(
                        ((event.source, label), score) for label, score in zip(event.labels, row, strict=True)
                    )
            case events.Ranking():
                self.rankings[event.label] = event.ids
            case events.Verdicts():
                for ids, verdict in ((event.positive, True), (event.negative, False), (event.clear, None)):
                    for id in ids:
                        self.verdicts.setdefault(id, {})[event.label] = verdict
            case events.Delete():
                for id in event.ids:
                    self.items.discard(id)
                    self.cells.pop(id, None)
                    self.verdicts.pop(id, None)

    def check(self, collection):
        """The collection holds exactly this, and its sorted sets agree with its packed scores."""
        table = whole_table(collection)
        assert sorted(table.ids) == sorted(self.items), "the items differ"
        assert collection.status().without_vector == 0, "vectors are missing"
        for source in {source for cells in self.cells.values() for source, _ in cells}:
            sent = {(id, k): v for id, cells in self.cells.items() for (s, k), v in cells.items() if s == source}
            assert _said(collection, source) == sent, f"the scores of {source} differ"
        places = _said(collection, "search") if self.rankings else {}
        for label, ids in self.rankings.items():
            listed = sorted((id for id, its in places if its == label), key=lambda id: -places[id, label])
            assert listed == [id for id in ids if id in self.items], f"the ranking for {label} differs"
        given = {(id, k): v for id, verdicts in self.verdicts.items() for k, v in verdicts.items() if v is not None}
        held = {(each.id, each.label): each.positive for each in collection.ask(questions.ListVerdicts())}
        assert held == given, "the verdicts differ"
        check_rankings(collection, table)


def whole_table(collection):
    pages = list(collection.pages())
    ids = [id for page in pages for id in page.ids]
    scores, reached = (np.concatenate([getattr(page, part) for page in pages]) for part in ("scores", "reached"))
    return ScoreTable(ids, pages[0].labels, scores, reached)


def check_rankings(collection, table, top=1000):
    for label, column in zip(table.labels, table.scores.T, strict=True):
        packed = dict(zip(table.ids, column.tolist(), strict=True))
        ranked = collection.redis.zrevrange(collection.keys.ranking(label), 0, -1, withscores=True)
        assert [score for _, score in ranked] == sorted(packed.values(), reverse=True)[:top], "a sorted set is stale"
        assert all(packed.get(id.decode()) == score for id, score in ranked), "a sorted set has a wrong member"


def _said(collection, source):
    rows = collection.ask(questions.Inputs(source))
    assert rows.next_offset is None
    values = np.frombuffer(rows.values, "<f8").reshape(len(rows.ids), len(rows.labels))
    return {(rows.ids[i], rows.labels[k]): values[i, k] for i, k in np.argwhere(~np.isnan(values))}
