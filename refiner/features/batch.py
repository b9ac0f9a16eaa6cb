"""A batch of pictures to one `items` event."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from refiner.events import Items, Matrix
from refiner.features.extractors import Extractor

if TYPE_CHECKING:
    from PIL.Image import Image

BATCH = 32
Prepared = dict[str, Matrix]  # by view


class Embedder:
    """Loads its extractors at once, so that a missing one is reported before any image is read."""

    def __init__(self, extractors: Mapping[str, Extractor]) -> None:
        self._steps = {view: extractor.steps for view, extractor in extractors.items()}
        self._models = {view: extractor.model for view, extractor in extractors.items()}

    def prepare(self, picture: Image) -> Prepared:
        return {view: steps.prepare(picture) for view, steps in self._steps.items()}

    def finish(self, prepared: Mapping[str, Prepared]) -> Items:
        """`prepared` is by id."""
        vectors = {
            view: steps.finish(np.stack([inputs[view] for inputs in prepared.values()]))
            for view, steps in self._steps.items()
        }
        return Items(ids=list(prepared), vectors=vectors, models=self._models)
