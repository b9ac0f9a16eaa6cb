"""Nearest-neighbour search, a cell at a time: one matrix product serves all the rows that probe the cell.

Each distance is offered to both ends, which is how a new item enters its neighbours' lists at no further cost.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.cells import Cells
from refiner.core.compiled import THREADS, in_parallel, kernel
from refiner.core.vectors import Vectors, decode

_QUERIES_AT_ONCE = 256  # keeps a block of distances in the cache
_FEW_QUERIES = 32  # fewer are not worth waking a thread for


class Lists(NamedTuple):
    """Each row's neighbours, nearest first."""

    rows: Ints  # −1 past the last
    distances: Floats  # squared; infinite past the last
    reach: Floats  # each list's last distance, kept apart so that most candidates cost one read
    marked: Bools  # scratch, all False between calls


def search(vectors: Vectors, cells: Cells, lists: Lists, queries: Ints, probes: Ints) -> Ints:
    """Fill the queries' lists from their probed cells. Gives the other rows whose lists changed."""
    lanes = THREADS if len(queries) >= _FEW_QUERIES else 1
    probed = np.flatnonzero(np.bincount(probes.ravel() + 1)[1:])
    members = [cells.members[cell] for cell in probed.tolist()]
    scan = partial(
        _scan,
        (vectors.codes, vectors.factors, vectors.roots),
        (probed, cells.centroids, np.cumsum([0, *map(len, members)]), np.concatenate(members)),
        (lists.rows, lists.distances, lists.reach, lists.marked),
    )
    # Queries of one home probe much the same cells, so keeping them together makes the blocks large.
    shares = np.array_split(np.argsort(probes[:, 0]), lanes)
    askers = in_parallel(lambda share: _by_cell(queries[share], probes[share], len(cells.members)), shares)
    lists.marked[queries] = True
    changed = []
    for turn in range(lanes):  # in a turn, no two threads share a query or a cell, so none writes another's list
        changed += in_parallel(
            lambda job: scan(*job), [(askers[at], (at + turn) % lanes, lanes) for at in range(lanes)]
        )
    lists.marked[queries] = False
    return np.concatenate(changed)


@kernel
def _by_cell(queries: Ints, probes: Ints, cells: int) -> tuple[Ints, Ints]:
    """The queries of each cell, as offsets into one array."""
    starts = np.zeros(cells + 1, np.int64)
    for cell in probes.ravel():
        starts[cell + 1] += cell >= 0
    starts = np.cumsum(starts)
    filled, askers = starts.copy(), np.empty(probes.size, np.int64)
    for at in range(len(queries)):
        for cell in probes[at]:
            if cell >= 0:
                askers[filled[cell]] = queries[at]
                filled[cell] += 1
    return starts, askers


@kernel
def _scan(
    store: tuple[Ints, Floats, bool],
    index: tuple[Ints, Floats, Ints, Ints],
    lists: tuple[Ints, Floats, Floats, Bools],
    asking: tuple[Ints, Ints],
    first: int,
    step: int,
) -> Ints:
    codes, factors, roots = store
    probed, centroids, member_starts, all_members = index
    asker_starts, all_askers = asking
    changed = [np.int64(0) for _ in range(0)]
    largest = 0
    for at in range(len(probed)):
        largest = max(largest, member_starts[at + 1] - member_starts[at])
    member_space = np.empty((largest, codes.shape[1]), np.float32)
    asker_space = np.empty((min(_QUERIES_AT_ONCE, len(all_askers)), codes.shape[1]), np.float32)
    for at in range(first, len(probed), step):
        cell, members = probed[at], all_members[member_starts[at] : member_starts[at + 1]]
        askers = all_askers[asker_starts[cell] : asker_starts[cell + 1]]
        if not len(askers) or not len(members):
            continue
        member_vectors = member_space[: len(members)]
        decode(codes, factors, roots, members, centroids[cell], member_vectors)
        member_norms = _squared_norms(member_vectors)
        for start in range(0, len(askers), _QUERIES_AT_ONCE):
            block = askers[start : start + _QUERIES_AT_ONCE]
            block_vectors = asker_space[: len(block)]
            decode(codes, factors, roots, block, centroids[cell], block_vectors)
            norms, products = _squared_norms(block_vectors), np.dot(block_vectors, member_vectors.T)
            _offer_block(store, lists, block, norms, members, member_norms, products, changed)
    return np.array(changed)


@kernel
def _offer_block(
    store: tuple[Ints, Floats, bool],
    lists: tuple[Ints, Floats, Floats, Bools],
    askers: Ints,
    asker_norms: Floats,
    members: Ints,
    member_norms: Floats,
    products: Floats,
    changed: list[np.int64],
) -> None:
    codes, factors, roots = store
    rows, distances, reach, searching = lists
    lower_bound = np.float32(0.5 if roots else 1)  # chi-square is at least half the squared distance of the roots
    member_reach = np.empty(len(members), np.float32)
    for b in range(len(members)):
        member_reach[b] = -np.inf if searching[members[b]] else reach[members[b]]
    hits = np.empty(len(members), np.int64)
    for a in range(len(askers)):
        asker, line, norm = askers[a], products[a], asker_norms[a]
        own_reach, count = reach[asker], 0
        for b in range(len(members)):
            line[b] = (norm + member_norms[b] - line[b] - line[b]) * lower_bound
            count += (line[b] < own_reach) | (line[b] < member_reach[b])
        if not count:
            continue
        count = 0
        for b in range(len(members)):  # without a branch, which would be mispredicted
            hits[count] = b
            count += (line[b] < own_reach) | (line[b] < member_reach[b])
        for b in hits[:count]:
            member = members[b]
            if member == asker:
                continue
            distance = _chi_square(codes, factors, asker, member) if roots else max(line[b], np.float32(0))
            if distance < reach[asker]:
                _insert(rows, distances, reach, asker, member, distance)
            if distance < member_reach[b] and _insert(rows, distances, reach, member, asker, distance):
                member_reach[b] = reach[member]
                changed.append(member)


@kernel
def _insert(rows: Ints, distances: Floats, reach: Floats, row: int, other: int, distance: np.float32) -> bool:
    at, present = rows.shape[1] - 1, False
    for slot in range(rows.shape[1]):
        present |= rows[row, slot] == other
    if present:
        return False
    while at and distances[row, at - 1] > distance:
        rows[row, at], distances[row, at] = rows[row, at - 1], distances[row, at - 1]
        at -= 1
    rows[row, at], distances[row, at] = other, distance
    reach[row] = distances[row, -1]
    return True


@kernel
def _squared_norms(vectors: Floats) -> Floats:
    norms = np.empty(len(vectors), np.float32)
    for at in range(len(vectors)):
        total = np.float32(0)
        for d in range(vectors.shape[1]):
            total += vectors[at, d] * vectors[at, d]
        norms[at] = total
    return norms


@kernel
def _chi_square(codes: Ints, factors: Floats, one: int, other: int) -> np.float32:
    """½ Σ (a − b)² / (a + b), which stands in for a squared distance."""
    total = np.float32(0)
    for d in range(codes.shape[1]):
        a, b = abs(np.float32(codes[one, d])) * factors[one], abs(np.float32(codes[other, d])) * factors[other]
        total += (a - b) * (a - b) / (a + b + np.float32(1e-30))
    return np.float32(total / 2)
