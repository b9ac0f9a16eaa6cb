"""Random histories of events, and a plain model of what they leave behind."""

import numpy as np

from refiner import events

LABELS = ["a", "b", "c", "d"]
VIEWS = {"one": 8, "two": 5}


class Story:
    def __init__(self, seed, people=150):
        self.random = np.random.default_rng(seed)
        self.ids = [f"i{number}" for number in range(people)]
        self.centres = {view: self.random.normal(size=(len(LABELS), size)) for view, size in VIEWS.items()}
        self.vectors, self.scores, self.rankings, self.verdicts = {}, {}, {}, {}
        self.declared = set()

    def next_event(self):
        steps = [self.items] * 5 + [self.scored] * 4 + [self.ranking, self.judged, self.deleted, self.deleted]
        steps += [self.retracted] * (self.random.random() < 0.3)
        return steps[self.random.integers(len(steps))]()

    def present(self):
        spoken = {item for _, item, _ in self.scores} | {item for item, _ in self.verdicts}
        return self.declared | spoken | {item for ranked in self.rankings.values() for item in ranked}

    def some(self, most=40):
        return self.random.choice(self.ids, self.random.choice([1, 2, most]), replace=False).tolist()

    def classes(self, ids):
        return np.array([int(item[1:]) % len(LABELS) for item in ids])

    def items(self):
        ids, view = self.some(), str(self.random.choice(list(VIEWS)))
        vectors = self.centres[view][self.classes(ids)]
        vectors = vectors + 0.5 * self.random.normal(size=vectors.shape) * (self.random.random((len(ids), 1)) > 0.15)
        vectors = (vectors * (self.random.random((len(ids), 1)) > 0.05)).astype(np.float32)  # twins, and some lacking
        self.declared.update(ids)
        self.vectors.update({(view, item): vector for item, vector in zip(ids, vectors, strict=True)})
        return events.Items(ids=ids, vectors={view: vectors})

    def scored(self):
        ids, source = self.some(), str(self.random.choice(["s", "t"]))
        odds = np.exp(2 * np.eye(len(LABELS))[self.classes(ids)] + self.random.normal(size=(len(ids), len(LABELS))))
        scores = (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
        scores[self.random.random(len(ids)) < 0.1] = np.nan
        for item, line in zip(ids, scores, strict=True):
            self.scores.update({(source, item, label): score for label, score in zip(LABELS, line, strict=True)})
        self.scores = {cell: score for cell, score in self.scores.items() if not np.isnan(score)}
        return events.Scores(source=source, ids=ids, labels=LABELS, scores=scores)

    def ranking(self):
        label = str(self.random.choice(LABELS))
        self.rankings[label] = self.some(20)
        return events.Ranking(source="r", label=label, ids=self.rankings[label])

    def judged(self):
        item, label, kind = self.some()[0], str(self.random.choice(LABELS)), self.random.integers(3)
        if kind == 2 and self.verdicts:
            item, label = next(iter(self.verdicts))
        self.verdicts.pop((item, label), None)
        if kind < 2:
            self.verdicts[item, label] = bool(kind)
        return events.Verdicts(label=label, **{["negative", "positive", "clear"][kind]: [item]})

    def deleted(self):
        ids = self.some(15)
        self.declared -= set(ids)
        self.vectors = {key: vector for key, vector in self.vectors.items() if key[1] not in ids}
        self.scores = {cell: score for cell, score in self.scores.items() if cell[1] not in ids}
        self.verdicts = {key: sign for key, sign in self.verdicts.items() if key[0] not in ids}
        self.rankings = {label: [i for i in ranked if i not in ids] for label, ranked in self.rankings.items()}
        return events.Delete(ids=ids)

    def retracted(self):
        self.scores = {cell: score for cell, score in self.scores.items() if cell[0] != "t"}
        return events.Retract(source="t")

    def retold(self):
        """The shortest history that ends in the same contents."""
        yield from (events.Ranking(source="r", label=label, ids=self.rankings.get(label, [])) for label in LABELS)
        yield events.Items(ids=sorted(self.declared))
        for (view, item), vector in self.vectors.items():
            yield events.Items(ids=[item], vectors={view: vector[None]})
        for (source, item, label), score in self.scores.items():
            yield events.Scores(source=source, ids=[item], labels=[label], scores=np.array([[score]]))
        for (item, label), sign in self.verdicts.items():
            yield events.Verdicts(label=label, **{"positive" if sign else "negative": [item]})
