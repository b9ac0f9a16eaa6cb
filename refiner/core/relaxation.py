"""The compiled steps of propagation, on one block of channels."""

from __future__ import annotations

from typing import Any

import numpy as np

from refiner.core.arrays import Floats, Ints
from refiner.core.compiled import inlined, kernel
from refiner.core.lanes import largest, load, magnitude, spread, store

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
    worst = np.float32(0)
    for row in rows:
        residual, size = _residual(matrix, seeds, values, load(alphas, 0), load(gains, 0), row)
        store(values, row, load(values, row) + residual * spread(_OVER_RELAXATION))
        worst = max(worst, size)
    return float(worst)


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
    moved, floor = queue[:0], np.float32(1)
    while len(queue) and visits > 0:
        now, later = queue[:visits], queue[visits:]
        pushed, waiting, floor = _push_round(matrix, seeds, values, alphas, gains, bounds, now, share, floor)
        moved, queue, visits = np.concatenate((moved, pushed)), np.concatenate((later, waiting)), visits - len(now)
        if not len(pushed) and not len(later):
            break
    return moved, queue


@kernel
def _push_round(
    matrix: Matrix,
    seeds: Floats,
    values: Floats,
    alphas: Floats,
    gains: Floats,
    bounds: Floats,
    rows: Ints,
    share: float,
    floor: np.float32,
) -> tuple[Ints, Ints, np.float32]:
    starts, counts, columns, weights, left, right, _ = matrix
    alpha, most = alphas.max(), len(rows) + 1
    for row in rows:
        for view in range(counts.shape[1]):
            most += counts[row, view]
    pushed, waiting, pushes, waits = np.empty(len(rows), np.int64), np.empty(most, np.int64), 0, 0
    for row in rows:
        size = bounds[row]
        if size > floor:
            residual, size = _residual(matrix, seeds, values, load(alphas, 0), load(gains, 0), row)
        if size <= floor:
            bounds[row], waiting[waits] = size, row
            waits += size > 1
            continue
        store(values, row, load(values, row) + residual)
        floor, bounds[row], pushed[pushes] = max(floor, np.float32(share * size)), 0, row
        pushes += 1
        for view in range(starts.shape[1]):
            sent, start = alpha * size * right[row, view], np.uint64(starts[row, view])
            for entry in range(start, start + np.uint64(counts[row, view])):
                other = np.uint32(columns[entry])
                before = bounds[other]
                bounds[other], waiting[waits] = before + sent * weights[entry] * left[other, view], other
                waits += (before <= 1) & (bounds[other] > 1)
    return pushed[:pushes], waiting[:waits], floor


@inlined
def _residual(matrix: Matrix, seeds: Floats, values: Floats, alphas: Any, gains: Any, row: int) -> tuple[Any, Any]:
    """(1−α)Y + αPF − F on one row, and its size in tolerances."""
    starts, counts, columns, weights, left, right, symmetric = matrix
    around = spread(0)
    for view in range(starts.shape[1]):
        total, start = spread(0), np.uint64(starts[row, view])
        for entry in range(start, start + np.uint64(counts[row, view])):
            other = np.uint32(columns[entry])
            weight = weights[entry] * right[other, view] if symmetric else weights[entry]
            total = total + spread(weight) * load(values, other)
        around = around + spread(left[row, view]) * total
    seed, value = load(seeds, row), load(values, row)
    residual = seed + alphas * (around - seed) - value
    return residual, max(largest((magnitude(residual) - spread(_ROUNDING) * magnitude(value)) * gains), np.float32(0))
