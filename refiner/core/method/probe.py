"""A linear map from an item's vectors to its labels. It sees the global shape of a class, which neighbours miss."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import Bools, Floats

RIDGE = 3.0  # against features whose variances sum to 1 an item
_DIMENSIONS = 1024  # over all views; wider ones are cut to their main components


@dataclass(frozen=True)
class Probe:
    maps: dict[str, tuple[Floats, Floats]]  # view → its weights, and what they give for its mean vector
    width: int

    def apply(self, vectors: dict[str, Floats], rows: int) -> tuple[Floats, Bools]:
        """The outputs, and as a column whether each item has any vector. A lacking view counts as average."""
        outputs, placed = np.zeros((rows, self.width), np.float32), np.zeros((rows, 1), bool)
        for view, matrix in vectors.items():
            present = has_vector(matrix)
            placed |= present
            if view in self.maps and len(self.maps[view][0]) == matrix.shape[1]:
                weights, offset = self.maps[view]
                outputs += (matrix @ weights - offset) * present
        return outputs, placed

    def beside(self, other: Probe) -> Probe:
        """This one's outputs and then the other's, which has the same views."""
        maps = {
            view: (np.hstack([weights, other.maps[view][0]]), np.hstack([offset, other.maps[view][1]]))
            for view, (weights, offset) in self.maps.items()
        }
        return Probe(maps, self.width + other.width)


class Space:
    """The views side by side, centred, weighted and rotated so that a ridge regression is a division."""

    def __init__(self, vectors: dict[str, Floats], view_weights: dict[str, float], rows: int) -> None:
        self._views: dict[str, tuple[Floats, Floats]] = {}  # view → its mean, and its map into the space
        self.placed = np.zeros((rows, 1), bool)
        blocks, widths = [np.zeros((rows, 0), np.float32)], _widths(vectors)
        total = sum(view_weights.get(view, 0) for view in vectors) or 1
        for view, matrix in sorted(vectors.items()):
            present = has_vector(matrix)
            self.placed |= present
            block, mean, basis = _standardised(matrix, present, widths[view], view_weights.get(view, 0) / total)
            blocks.append(block)
            self._views[view] = mean, basis
        joined = np.hstack(blocks)
        variances, self._rotation = np.linalg.eigh(joined.T @ joined)
        self._variances, self._features = np.maximum(variances, 0), joined @ self._rotation
        self._leverages: dict[float, Floats] = {}

    def regress(self, targets: Floats, coverage: float = 1.0) -> tuple[Floats, Floats]:
        """The coefficients, and each row's prediction with that row left out.

        `coverage` is the share of the targets that hold evidence: the fewer, the more they are shrunk.
        """
        gains = (1 / (self._variances + RIDGE / np.sqrt(coverage))).astype(np.float32)
        if coverage not in self._leverages:
            self._leverages[coverage] = (np.square(self._features) @ gains)[:, None]
        centred = targets - targets.mean(axis=0)
        coefficients = gains[:, None] * (self._features.T @ centred)
        return coefficients, self._features @ coefficients - self._leverages[coverage] * centred

    def probe(self, coefficients: Floats) -> Probe:
        unrotated, maps, start = self._rotation @ coefficients, {}, 0
        for view, (mean, basis) in self._views.items():
            part = unrotated[start : start + (basis.shape[1] if basis.ndim == 2 else len(mean))]
            weights = (basis @ part if basis.ndim == 2 else basis * part).astype(np.float32)
            maps[view], start = (weights, mean @ weights), start + len(part)
        return Probe(maps, coefficients.shape[1])


def has_vector(matrix: Floats) -> Bools:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix) > 0)[:, None]


def _widths(vectors: dict[str, Floats]) -> dict[str, int]:
    """Narrow views are kept whole, and the wide ones share what is left."""
    widths, left = {}, _DIMENSIONS
    for place, view in enumerate(sorted(vectors, key=lambda view: (vectors[view].shape[1], view))):
        widths[view] = min(vectors[view].shape[1], left // (len(vectors) - place))
        left -= widths[view]
    return widths


def _standardised(matrix: Floats, present: Bools, width: int, weight: float) -> tuple[Floats, Floats, Floats]:
    """The view's features, its mean, and the scalar or matrix that takes a centred vector to its features."""
    count = max(int(present.sum()), 1)
    mean = (matrix.sum(axis=0, dtype=np.float64) / count).astype(np.float32)
    centred = (matrix - mean) * present
    variance = float(np.einsum("ij,ij->i", centred, centred).sum(dtype=np.float64)) / count
    varies = variance > 1e-10 * float(mean @ mean)  # else only rounding is left
    scale = np.array(np.sqrt(weight / variance) if varies else 0, np.float32)
    centred *= scale
    if width == matrix.shape[1]:
        return centred, mean, scale
    sketch = np.random.default_rng(0).standard_normal((len(matrix), width), np.float32)
    basis = np.linalg.qr(centred.T @ sketch)[0]
    return centred @ basis, mean, scale * basis
