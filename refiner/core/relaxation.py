"""The compiled steps of propagation, on one block of channels."""

from __future__ import annotations

import numpy as np

from refiner.core.arrays import Floats, Ints
from refiner.core.compiled import inlined, kernel

LANES = 16  # a fixed width lets the compiler use whole vector registers
_ROUNDING = np.float32(2e-6)  # float32 cannot resolve a residual below this share of its value
_OVER_RELAXATION = np.float32(1.2)  # about halves the sweeps; any value below 2 converges, as W is symmetric

# starts, counts, columns, weights, left factors, right factors, and whether the right ones are other than 1
Matrix = tuple[Ints, Ints, Ints, Floats, Floats, Floats, bool]


@kernel
def replace_seeds(seeds: Floats, masses: Floats, rows: Ints, new: Floats) -> Ints:
    """Keeps each channel's Σ|Y| in step, and gives the rows that differ."""
    changed, count = np.empty(len(rows), np.int64), 0
    for at in range(len(rows)):
        row, differs = rows[at], False
        for lane in range(new.shape[1]):
            differs |= seeds[row, lane] != new[at, lane]
            masses[lane] += np.float64(abs(new[at, lane])) - abs(seeds[row, lane])
            seeds[row, lane] = new[at, lane]
        changed[count] = row
        count += differs
    return changed[:count]


@kernel
def enqueue(bounds: Floats, rows: Ints) -> Ints:
    """Void the rows' bounds, and give those that were not queued yet."""
    fresh, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        fresh[count] = row
        count += bounds[row] <= 1
        bounds[row] = np.inf
    return fresh[:count]


@kernel
def sweep(matrix: Matrix, seeds: Floats, values: Floats, alphas: Floats, gains: Floats, rows: Ints) -> float:
    """One Gauss-Seidel pass. Gives the largest residual met, in tolerances."""
    starts, counts, columns, weights, left, right, symmetric = matrix
    residual, largest = np.empty(LANES, np.float32), np.float32(0)
    for row in rows:
        _gather(starts, counts, columns, weights, left, right, symmetric, values, row, residual)
        size = _measure(seeds, values, alphas, gains, row, residual)
        step = _OVER_RELAXATION if size > 1 else np.float32(1)
        for lane in range(LANES):
            values[row, lane] += step * residual[lane]
        largest = max(largest, size)
    return float(largest)


@kernel
def push(
    matrix: Matrix,
    seeds: Floats,
    values: Floats,
    alphas: Floats,
    gains: Floats,
    bounds: Floats,
    queue: Ints,
    share: float,
    visits: int,
) -> tuple[Ints, Ints]:
    """Push queued rows until each is within tolerance, or within `share` of the largest residual met, or until
    `visits` are spent. Gives the rows that moved (some twice) and the new queue."""
    starts, counts, columns, weights, left, right, symmetric = matrix
    residual, alpha, floor = np.empty(LANES, np.float32), alphas.max(), np.float32(1)
    moved = [np.int64(0) for _ in range(0)]
    busy = True
    while busy:
        busy, waiting = False, [np.int64(0) for _ in range(0)]
        for at in range(len(queue)):
            if visits <= 0:
                return np.array(moved), np.concatenate((queue[at:], np.array(waiting)))
            row = queue[at]
            if bounds[row] > floor:
                busy, visits = True, visits - 1
                _gather(starts, counts, columns, weights, left, right, symmetric, values, row, residual)
                bounds[row] = _measure(seeds, values, alphas, gains, row, residual)
            size = bounds[row]
            if size <= floor:
                if size > 1:
                    waiting.append(row)
                continue
            floor, bounds[row] = max(floor, np.float32(share * size)), 0
            for lane in range(LANES):
                values[row, lane] += residual[lane]
            moved.append(row)
            for view in range(starts.shape[1]):
                sent = alpha * size * right[row, view]
                for entry in range(starts[row, view], starts[row, view] + counts[row, view]):
                    other = columns[entry]
                    before = bounds[other]
                    bounds[other] = before + sent * weights[entry] * left[other, view]
                    if before <= 1 and bounds[other] > 1:
                        waiting.append(np.int64(other))
        queue = np.array(waiting)
    return np.array(moved), queue


@inlined
def _gather(
    starts: Ints,
    counts: Ints,
    columns: Ints,
    weights: Floats,
    left: Floats,
    right: Floats,
    symmetric: bool,
    values: Floats,
    row: int,
    out: Floats,
) -> None:
    """out = (PF)[row]"""
    for lane in range(LANES):
        out[lane] = 0
    for view in range(starts.shape[1]):
        factor = left[row, view]
        for entry in range(starts[row, view], starts[row, view] + counts[row, view]):
            other = np.uint32(columns[entry])
            weight = factor * weights[entry]
            if symmetric:
                weight *= right[other, view]
            for lane in range(LANES):
                out[lane] += weight * values[other, lane]


@inlined
def _measure(seeds: Floats, values: Floats, alphas: Floats, gains: Floats, row: int, residual: Floats) -> np.float32:
    """Turn (PF)[row] into the residual, and give its size in tolerances."""
    size = np.float32(0)
    for lane in range(LANES):
        value = values[row, lane]
        residual[lane] = seeds[row, lane] + alphas[lane] * (residual[lane] - seeds[row, lane]) - value
        size = max(size, (abs(residual[lane]) - _ROUNDING * abs(value)) * gains[lane])
    return size
