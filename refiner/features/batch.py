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

    def vectors(self, batch: list[Prepared]) -> dict[str, Matrix]:
        return {view: steps.finish(np.stack([each[view] for each in batch])) for view, steps in self._steps.items()}

    def finish(self, by_id: Mapping[str, Prepared]) -> Items:
        return Items(ids=list(by_id), vectors=self.vectors(list(by_id.values())), models=self._models)
