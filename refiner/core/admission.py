"""The checks on an event that depend on the collection. They all come before any change."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from refiner import limits
from refiner.core.options import Options
from refiner.errors import BadEvent
from refiner.events import Items

if TYPE_CHECKING:
    from refiner.core.contents import Contents


def check_room(contents: Contents, new_items: int, labels: list[str], source: str | None = None) -> None:
    width = len(contents.columns) + sum(label not in contents.columns for label in labels)
    if width > limits.LABELS:
        raise BadEvent(f"the collection would have {width:,} labels; the limit is {limits.LABELS:,}")
    if (cells := (len(contents.items) + new_items) * width) > limits.CELLS:
        raise BadEvent(
            f"the collection would have {cells:,} scores (items times labels); the limit is {limits.CELLS:,}"
        )
    crowded = source is not None and len(contents.evidence.sheets) >= limits.SOURCES
    if crowded and len(contents.evidence.sources() | {source}) > limits.SOURCES:
        raise BadEvent(f"the collection already has the most sources allowed, {limits.SOURCES:,}; retract some")


def check_items(options: Options, event: Items) -> None:
    if len(options.views.keys() | event.vectors.keys()) > limits.VIEWS:
        raise BadEvent(f"the collection would have more than {limits.VIEWS} views")
    for name, vectors in event.vectors.items():
        view, model = options.view(name), event.models.get(name)
        if view.dimension not in (None, vectors.shape[1]):
            raise BadEvent(f"view {name!r} has {view.dimension} dimensions, but these vectors have {vectors.shape[1]}")
        if model and view.model not in (None, model):
            raise BadEvent(f"view {name!r} holds vectors of {view.model!r}, which cannot be mixed with {model!r}")
        if view.metric == "chi2" and (negative := (vectors < 0).any(axis=1)).any():
            raise BadEvent(f"view {name!r} uses chi-square, but {event.ids[negative.argmax()]!r} has a negative number")


def check_options(contents: Contents, new: Options) -> None:
    if len(new.views) > limits.VIEWS or len(new.sources) > limits.SOURCES:
        raise BadEvent(f"the limits are {limits.VIEWS} views and {limits.SOURCES:,} sources")
    for name, view in contents.graph.views.items():
        old, wanted = contents.options.view(name), new.view(name)
        if wanted.dimension != old.dimension:
            raise BadEvent(f"view {name!r} has {old.dimension} dimensions; delete the view to change that")
        if old.model not in (None, wanted.model):
            raise BadEvent(f"view {name!r} holds vectors of {old.model!r}; delete the view to change its model")
        if wanted.metric == "chi2" != old.metric and np.min(view.vectors.codes, initial=0) < 0:
            raise BadEvent(f"view {name!r} has negative numbers, so it cannot use chi-square")
