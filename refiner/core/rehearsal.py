"""A tiny collection that takes an engine through all its compiled code."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from refiner import events, questions

if TYPE_CHECKING:
    from refiner.core.engine import Engine


def rehearse(engine: Engine) -> None:
    random, ids, labels = np.random.default_rng(0), [str(number) for number in range(80)], ["a", "b", "c"]
    script: list[events.Event] = [
        events.Items(ids=ids, vectors={"view": random.random((len(ids), 4), np.float32)}),
        events.Scores(source="model", ids=ids, labels=labels, scores=random.random((len(ids), 3), np.float32)),
        events.Configure(exclusive=True),
        events.Ranking(source="search", label="a", ids=ids[:9]),
        events.Verdicts(label="a", positive=ids[:1], negative=ids[1:2]),
        events.Delete(ids=ids[-1:]),
    ]
    for event in script:
        engine.apply(event)
        engine.settle()
        engine.take_changes()
    engine.answer(questions.Predict(vectors={"view": [1, 2, 3, 4]}))
