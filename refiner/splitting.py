"""Cutting a large event into several that together mean the same."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from refiner.events import Event, Items, Scores

PART_BYTES = 8 << 20  # Redis serves no one else while it copies and syncs an entry
PART_IDS = 50_000


def split(event: Event) -> Iterator[Event]:
    """Items and scores are cut by rows. A malformed event is left whole, to be refused as it was given."""
    match event:
        case Items():
            arrays = list(event.vectors.values())
        case Scores() if event.scores is not UNSET:
            arrays = [event.scores]
        case _:
            yield event
            return
    if any(np.ndim(rows) != 2 or len(rows) != len(event.ids) for rows in arrays):
        yield event
        return
    step = max(1, min(PART_IDS, PART_BYTES // max(1, sum(4 * np.shape(rows)[1] for rows in arrays))))
    for start in range(0, max(1, len(event.ids)), step):
        rows = slice(start, start + step)
        event_id = f"{event.event_id}:{start}" if event.event_id and start else event.event_id
        if isinstance(event, Items):
            vectors = {view: matrix[rows] for view, matrix in event.vectors.items()}
            yield replace(event, ids=event.ids[rows], vectors=vectors, event_id=event_id)
        else:
            yield replace(event, ids=event.ids[rows], scores=arrays[0][rows], event_id=event_id)
