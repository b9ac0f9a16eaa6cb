"""One view's vectors, held once, in 16 bits a number."""

from __future__ import annotations

import weakref
from collections.abc import Iterator

import numpy as np

from refiner.core.arrays import Floats, Ints, grown
from refiner.core.compiled import kernel
from refiner.core.lanes import prefetch
from refiner.events import Metric

_FULL_SCALE = 32767
_LARGEST_L2 = 1e15  # squared distances must stay finite in float32
_AHEAD, _CODES_IN_A_LINE = 8, 32
_CHUNK_BYTES = 32 << 20


class Vectors:
    """A row is `codes × peak / 32767`. A peak of zero means that the item lacks the view.

    Searches see a row as the metric needs it: at unit length for cosine, and as square roots for chi-square.
    """

    def __init__(self, dimension: int, metric: Metric) -> None:
        self.dimension, self.metric = dimension, metric
        self.codes: Ints = np.zeros((0, dimension), np.int16)
        self.peaks: Floats = np.zeros(0, np.float32)
        self.factors: Floats = np.zeros(0, np.float32)
        self.fingerprints: Ints = np.zeros(0, np.int64)  # equal for rows at distance zero; 0 where lacking
        self._mixers = np.random.default_rng(0).integers(1 << 62, size=dimension + 1) | 1
        self._copies: weakref.WeakSet[FrozenCodes] = weakref.WeakSet()

    @property
    def roots(self) -> bool:
        return self.metric == "chi2"

    def reserve(self, rows: int) -> None:
        self.codes, self.peaks = grown(self.codes, rows), grown(self.peaks, rows)
        self.factors, self.fingerprints = grown(self.factors, rows), grown(self.fingerprints, rows)

    def put(self, rows: Ints, vectors: Floats) -> None:
        for copy in list(self._copies):
            copy.preserve(rows)
        vectors = np.ascontiguousarray(vectors, np.float32).view()
        vectors.flags.writeable = False  # as from the stream, so that one compiled form serves
        _quantise(vectors, rows, self.codes, self.peaks)
        self.describe(rows)

    def describe(self, rows: Ints) -> None:
        """Bring the factors and fingerprints in line with the codes and the metric."""
        _describe(rows, self.codes, self.peaks, self.metric == "cosine", self._mixers, self.factors, self.fingerprints)

    def searched(self, rows: Ints) -> Floats:
        out = np.empty((len(rows), self.dimension), np.float32)
        decode(self.codes, self.factors, self.roots, rows, np.zeros(self.dimension, np.float32), out)
        return out

    def as_searched(self, vectors: Floats) -> Floats:
        """Outside vectors, in the form of `searched`."""
        scratch, rows = Vectors(self.dimension, self.metric), np.arange(len(vectors))
        scratch.reserve(len(rows))
        scratch.put(rows, vectors)
        return scratch.searched(rows)

    def frozen(self, count: int) -> FrozenCodes:
        self._copies.add(copy := FrozenCodes(self.codes[:count]))
        return copy


class FrozenCodes:
    """The codes as they are now, for another thread to read later. Only rows that change meanwhile are copied."""

    def __init__(self, live: Ints) -> None:
        self._live = live
        self._originals: list[tuple[Ints, Ints]] = []

    def preserve(self, rows: Ints) -> None:
        if len(rows := rows[rows < len(self._live)]):
            self._originals.append((rows, self._live[rows]))

    def chunks(self) -> Iterator[Ints]:
        size = _CHUNK_BYTES // (2 * self._live.shape[1])
        for start in range(0, len(self._live), size):
            chunk = self._live[start : start + size].copy()
            for rows, codes in self._originals[::-1]:
                inside = (rows >= start) & (rows < start + size)
                chunk[rows[inside] - start] = codes[inside]
            yield chunk


@kernel
def decode(codes: Ints, factors: Floats, roots: bool, rows: Ints, origin: Floats, out: Floats) -> None:
    """Write the rows as searched, less `origin`: distances near it then keep their precision."""
    for at in range(len(rows)):
        coming = rows[min(at + _AHEAD, len(rows) - 1)]  # rows lie far apart, so each would wait for memory
        for d in range(0, codes.shape[1], _CODES_IN_A_LINE):
            prefetch(codes, coming * codes.shape[1] + d)
        prefetch(factors, coming)
        code, factor, vector = codes[rows[at]], factors[rows[at]], out[at]
        if roots:
            for d in range(len(code)):
                vector[d] = np.sqrt(abs(np.float32(code[d])) * factor) - origin[d]
        else:
            for d in range(len(code)):
                vector[d] = np.float32(code[d]) * factor - origin[d]


@kernel
def _quantise(vectors: Floats, rows: Ints, codes: Ints, peaks: Floats) -> None:
    for at in range(len(rows)):
        vector, code, peak = vectors[at], codes[rows[at]], np.float32(0)
        for d in range(len(vector)):
            peak = max(peak, abs(vector[d]))
        scale = _FULL_SCALE / np.float64(peak) if peak else 0.0
        for d in range(len(vector)):
            code[d] = np.int16(np.rint(vector[d] * scale))
        peaks[rows[at]] = peak


@kernel
def _describe(rows: Ints, codes: Ints, peaks: Floats, unit: bool, mixers: Ints, factors: Floats, prints: Ints) -> None:
    for row in rows:
        code, squares, mixed = codes[row], 0, 0
        for d in range(len(code)):
            squares += code[d] * code[d]
            mixed += code[d] * mixers[d]
        if not squares:
            factors[row], prints[row] = 0, 0
        elif unit:
            factors[row], prints[row] = 1 / np.sqrt(squares), mixed or 1
        else:
            factors[row] = min(peaks[row], _LARGEST_L2) / _FULL_SCALE
            prints[row] = (mixed + np.float32(peaks[row]).view(np.int32) * mixers[-1]) or 1
