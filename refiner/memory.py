"""Refinement in one call, with no Redis: for notebooks and scripts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from refiner import events, limits
from refiner.core.engine import Engine
from refiner.errors import BadEvent
from refiner.table import ScoreTable


def refine(
    vectors: ArrayLike | Mapping[str, ArrayLike] | None,
    scores: ArrayLike | Mapping[str, ArrayLike] | None = None,
    *,
    ids: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    rankings: Mapping[str, Mapping[str, Sequence[str]]] | None = None,
    verdicts: Mapping[str, Mapping[str, bool]] | None = None,
    **settings: Any,
) -> ScoreTable:
    """Refined scores, in the order of `ids` and `labels`, which default to "0", "1", and so on.

    vectors: items × dimensions, or view → that.
    scores: items × labels (NaN is silent), or source → that.
    rankings: source → label → ids, best first.
    verdicts: label → id → whether it is positive.
    settings: those of a `configure` event, such as `exclusive=True`.
    """
    views, sources = _named(vectors, "vectors"), _named(scores, "scores")
    tables = [*views.values(), *sources.values()]
    ids = _names(ids, len(tables[0]) if tables else 0)
    labels = _names(labels, next((table.shape[1] for table in sources.values()), 0))
    if wrong := [name for name, table in (*views.items(), *sources.items()) if len(table) != len(ids)]:
        raise BadEvent(f"{wrong[0]!r} needs a row for each of the {len(ids)} ids")
    if len(set(ids)) < len(ids):
        raise BadEvent("an id appears twice")

    engine = Engine()
    configure = msgspec.json.encode(settings | {"type": "configure"}, enc_hook=lambda number: number.tolist())
    engine.apply(events.decode({b"json": configure}))
    for event in _table_events(ids, labels, views, sources):
        engine.apply(events.checked(event))
    for source, lists in (rankings or {}).items():
        for label, ranked in lists.items():
            engine.apply(events.checked(events.Ranking(source=source, label=str(label), ids=_names(ranked, 0))))
    for label, given in (verdicts or {}).items():
        signs = np.array(list(given.values()), float)  # None and NaN are no verdict
        positive, negative = (_names(list(compress(given, side)), 0) for side in (signs > 0, signs <= 0))
        engine.apply(events.checked(events.Verdicts(label=str(label), positive=positive, negative=negative)))
    engine.settle()
    return engine.table()


def _named(given: ArrayLike | Mapping[str, ArrayLike] | None, default: str) -> dict[str, events.Matrix]:
    named = given if isinstance(given, Mapping) else {} if given is None else {default: given}
    tables = {name: np.asarray(table, np.float32) for name, table in named.items()}
    return {name: table[:, None] if table.ndim == 1 else table for name, table in tables.items()}


def _names(given: Sequence[str] | None, count: int) -> list[str]:
    return list(map(str, range(count) if given is None else given))


def _table_events(
    ids: list[str], labels: list[str], views: dict[str, events.Matrix], sources: dict[str, events.Matrix]
) -> Iterator[events.Event]:
    width = sum(table.shape[-1] for table in (*views.values(), *sources.values()))
    step = max(limits.EVENT_BYTES // 64 // (width + 16), 1)
    for start in range(0, len(ids), step):
        part = slice(start, start + step)
        yield events.Items(ids=ids[part], vectors={name: table[part] for name, table in views.items()})
        for source, table in sources.items():
            yield events.Scores(source=source, ids=ids[part], labels=labels, scores=table[part])
    for label in labels:  # an empty list makes the label, in its place, and says nothing
        yield events.Ranking(source="labels", label=label, ids=[])
