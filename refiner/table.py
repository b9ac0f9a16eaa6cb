"""Scores as readers get them, and the four bytes that hold one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

PINNED = 1000.0  # the log-odds of a verdict, which reads back as exactly 1 or 0


@dataclass(frozen=True)
class ScoreTable:
    """A row per id and a column per label. `reached` is False where no evidence bears on a score."""

    ids: list[str]
    labels: list[str]
    scores: NDArray[np.float64]
    reached: NDArray[np.bool_]

    @classmethod
    def unpack(cls, ids: list[str], labels: list[str], packed: NDArray[np.float32]) -> ScoreTable:
        return cls(ids, labels, probabilities(packed), is_reached(packed))


def probabilities(packed: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    """A packed score is float32 log-odds, since float32 probabilities would tie near 1."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-packed.astype(np.float64))))


def is_reached(packed: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The lowest bit of a packed score is set when evidence reaches it."""
    return (packed.view(np.uint32) & 1).astype(bool)
