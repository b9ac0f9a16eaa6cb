"""A soft-weighted bag of dense SIFT words, in three horizontal bands.

The vocabulary ships with the package, since one learnt from each collection would change what old vectors mean.
`python -m tests.features.make_vocabulary` shows how it was made.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from refiner.events import Matrix

VOCABULARY = Path(__file__).with_name("sift_words.npy")
WORDS = 1000
_BANDS = 3
_STEP = 4
_BORDER = 6
_KEYPOINT_SIZE = 3  # OpenCV describes a patch six times as wide
_RANK_WEIGHTS = 0.5 ** np.arange(4)


def bag_of_words(grey: NDArray[np.uint8]) -> Matrix:
    """Each patch gives its i-th nearest word its similarity / 2^(i−1), for i ≤ 4 (Jiang, Ngo and Yang)."""
    descriptors, heights = dense_sift(grey)
    similarity = descriptors @ _words().T
    patches = np.arange(len(descriptors))
    bands = heights * _BANDS // len(grey)
    histogram = np.zeros((_BANDS, WORDS), np.float32)
    for weight in _RANK_WEIGHTS:
        nearest = similarity.argmax(axis=1)
        np.add.at(histogram, (bands, nearest), weight * similarity[patches, nearest])
        similarity[patches, nearest] = 0
    return histogram.ravel() / (histogram.sum() or 1)


def dense_sift(grey: NDArray[np.uint8]) -> tuple[Matrix, NDArray[np.int_]]:
    """RootSIFT (unit length, or zero on a flat patch) on a regular grid, and the height of each patch."""
    ys, xs = (range(_BORDER, side - _BORDER + 1, _STEP) for side in grey.shape)
    grid = [cv2.KeyPoint(x, y, _KEYPOINT_SIZE, angle=0) for y in ys for x in xs]
    points, descriptors = cv2.SIFT.create().compute(grey, grid)
    shares = descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1)
    return np.sqrt(shares, dtype=np.float32), np.array([int(point.pt[1]) for point in points])


@cache
def _words() -> Matrix:
    words = np.load(VOCABULARY).astype(np.float32)
    unit: Matrix = words / np.linalg.norm(words, axis=1, keepdims=True)
    return unit
