"""The demo's collection: scikit-learn's handwritten digits, and weak sources really trained on a few of them."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split

from refiner.events import Configure, Event, Items, Ranking, Scores, Thumbnail

LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SOURCES = {
    "forest": "5 shallow trees",
    "top-half": "logistic regression, top 4 rows",
    "bottom-half": "logistic regression, bottom 4 rows",
    "search": "ranks by likeness to 1 example",
    "broken": "rows out of step with their ids",
}
_TRAINING = 60
_LISTED = 200
Table = NDArray[np.floating[Any]]


class Digits:
    """The images that the sources learn from are left out of the collection. The service never sees `truth`."""

    def __init__(self) -> None:
        pixels, digits = load_digits(return_X_y=True)
        seen, self.pixels, seen_digits, self.truth = train_test_split(
            (pixels / 16).astype(np.float32), digits, train_size=_TRAINING, stratify=digits, random_state=0
        )
        self.ids = [f"digit-{number:04}" for number in range(len(self.truth))]

        def trained(model: Any, part: slice) -> Table:
            probabilities: Table = model.fit(seen[:, part], seen_digits).predict_proba(self.pixels[:, part])
            return probabilities

        self.scores = {
            "forest": trained(RandomForestClassifier(5, max_depth=4, random_state=0), np.s_[:]),
            "top-half": trained(LogisticRegression(), np.s_[:32]),
            "bottom-half": trained(LogisticRegression(), np.s_[32:]),
            "broken": np.roll(trained(LogisticRegression(), np.s_[:]), 1, axis=0),
        }
        examples = seen[np.unique(seen_digits, return_index=True)[1]]
        self.rankings = np.linalg.norm(self.pixels - examples[:, None], axis=2).argsort(axis=1)[:, :_LISTED]

    def events(self) -> Iterator[Event]:
        yield Configure(exclusive=True)
        yield Items(ids=self.ids, vectors={"pixels": self.pixels})
        for source, scores in self.scores.items():
            yield Scores(source=source, ids=self.ids, labels=LABELS, scores=scores.astype(np.float32))
        for label, rows in zip(LABELS, self.rankings, strict=True):
            yield Ranking(source="search", label=label, ids=[self.ids[row] for row in rows])

    def thumbnails(self) -> Iterator[Thumbnail]:
        for id, pixels in zip(self.ids, self.pixels, strict=True):
            ink, png = np.pad(pixels.reshape(8, 8), 2), io.BytesIO()
            Image.fromarray((255 * (1 - ink)).astype(np.uint8)).resize((144, 144), Image.Resampling.BICUBIC).save(
                png, "PNG"
            )
            yield Thumbnail(id=id, image=png.getvalue())

    def inputs(self) -> dict[str, Table]:
        """Each source as a table, in which a ranking falls evenly from 1 to 0."""
        search = np.zeros((len(self.ids), len(LABELS)))
        np.put_along_axis(search.T, self.rankings, np.linspace(1, 0, _LISTED, endpoint=False), axis=1)
        return self.scores | {"search": search}

    def quality(self, scores: Table) -> tuple[float, float]:
        """Mean average precision and accuracy."""
        wanted = self.truth[:, None] == np.arange(len(LABELS))
        return float(average_precision_score(wanted, scores)), float(np.mean(scores.argmax(axis=1) == self.truth))
