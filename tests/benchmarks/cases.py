"""Quality cases: `.npz` files of views, sources, verdicts and the truth, as docs/quality.md describes them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from refiner.core.engine import Engine
from refiner.core.sampling import draw
from refiner.events import Configure, Items, Ranking, Scores, Verdicts


@dataclass(frozen=True)
class Case:
    name: str
    views: dict
    scores: dict
    ranks: dict
    verdicts: np.ndarray
    truth: np.ndarray
    exclusive: bool

    @classmethod
    def load(cls, path):
        arrays = dict(np.load(path))

        def named(prefix):
            return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

        truth, exclusive = arrays["truth"], bool(arrays["exclusive"])
        verdicts = arrays.get("verdicts", np.zeros_like(truth))
        return cls(Path(path).stem, named("view."), named("scores."), named("ranks."), verdicts, truth, exclusive)

    @property
    def ids(self):
        return [f"img{row:06}" for row in range(len(self.truth))]

    @property
    def labels(self):
        return [str(column) for column in range(self.truth.shape[1])]

    def engine(self, **settings):
        """Settled, with rows and columns in the case's order."""
        ids, engine = np.array(self.ids), Engine()
        engine.apply(Configure(exclusive=self.exclusive, **settings))
        engine.apply(Items(ids=self.ids, vectors={view: rows.astype("f4") for view, rows in self.views.items()}))
        for label in self.labels:
            engine.apply(Ranking(source="labels", label=label, ids=[]))
        for source, scores in self.scores.items():
            engine.apply(Scores(source=source, ids=self.ids, labels=self.labels, scores=scores.astype("f4")))
        for source, ranks in self.ranks.items():
            for label, places in zip(self.labels, ranks.T, strict=True):
                listed = ids[places > 0][np.argsort(places[places > 0])]
                engine.apply(Ranking(source=source, label=label, ids=listed.tolist()))
        for label, signs in zip(self.labels, self.verdicts.T, strict=True):
            engine.apply(Verdicts(label=label, positive=ids[signs > 0].tolist(), negative=ids[signs < 0].tolist()))
        engine.settle()
        return engine

    def quality(self, scores):
        """Mean average precision over the cells that have a truth and were not given as verdicts."""
        counted = (self.truth >= 0) & (self.verdicts == 0)
        columns = [(self.truth[rows, label], scores[rows, label]) for label, rows in enumerate(counted.T)]
        return float(np.mean([average_precision_score(truth, found) for truth, found in columns if truth.any()]))

    def refined_quality(self, **settings):
        return self.quality(self.engine(**settings).table().scores)


def load_all(folder, names=()):
    return (Case.load(path) for path in sorted(Path(folder).glob("*.npz")) if not names or path.stem in names)


def sample_of(case):
    """What the engine would fit, and the sample's row for each of the case's. The case must fit in one sample."""
    contents = case.engine(method="lgc").contents
    sample = draw(contents)()
    return sample, np.searchsorted(sample.batch.keys, contents.items.keys[: len(case.truth)])
