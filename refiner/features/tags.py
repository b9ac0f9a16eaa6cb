"""People's tags as a view."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from refiner.events import Items
from refiner.features.extractors import TAGS_MODEL

DIMENSION = 1024
_PLACES = 4  # per tag, so that two tags which collide in one place still differ in the others
_BATCH = 2048


def tag_items(tagged: Iterable[tuple[str, Iterable[str]]], view: str = "tags") -> Iterator[Items]:
    """Vectors whose cosine approximates that of FMBG's binary tag vectors.

    Tags are hashed, not counted into a vocabulary, so a tag first seen next year fits the same view.
    """
    from sklearn.feature_extraction import FeatureHasher

    hasher = FeatureHasher(DIMENSION, input_type="string", dtype=np.float32)
    rows = iter(tagged)
    while batch := list(islice(rows, _BATCH)):
        vectors = hasher.transform(_tokens(tags) for _, tags in batch).toarray()
        yield Items(ids=[id for id, _ in batch], vectors={view: vectors}, models={view: TAGS_MODEL})


def _tokens(tags: Iterable[str]) -> list[str]:
    distinct = {unicodedata.normalize("NFKC", tag).strip().casefold() for tag in tags} - {""}
    return [f"{place}:{tag}" for tag in distinct for place in range(_PLACES)]
