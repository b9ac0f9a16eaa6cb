"""The approximate graph against exact search."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from refiner.core.arrays import slices
from refiner.core.graph import Graph
from refiner.core.vectors import Vectors
from refiner.core.view import View

K = 12


def build(vectors, batch, metric="cosine"):
    graph = Graph()
    graph.reserve(len(vectors))
    graph.add_view("v", View(Vectors(vectors.shape[1], metric), K))
    put(graph, np.arange(len(vectors)), vectors, batch)
    return graph


def put(graph, rows, vectors, batch):
    for part in slices(np.arange(len(rows)), batch):
        graph.views["v"].put(rows[part], vectors[part])
        graph.refresh(np.arange(len(graph.edges.degrees)))


def recall(graph, vectors, among, metric="cosine"):
    queries = among[:: max(len(among) // 200, 1)]
    exact = among[np.argsort(cdist(vectors[queries], vectors[among], metric), axis=1)[:, 1 : K + 1]]
    return (exact[:, :, None] == graph.views["v"].lists.rows[queries][:, None]).any(axis=2).mean()


def shaken_digits(count, seed):
    """Real digits, blended in pairs of one class and with noise, sorted by class."""
    random, (pixels, classes) = np.random.default_rng(seed), load_digits(return_X_y=True)
    pairs = np.concatenate([random.choice(np.flatnonzero(classes == kind), (count // 10, 2)) for kind in range(10)])
    share = random.random((count, 1))
    return np.float32(share * pixels[pairs[:, 0]] + (1 - share) * pixels[pairs[:, 1]] + random.normal(size=(count, 64)))


@pytest.mark.parametrize(("batch", "shuffled"), [(40_000, True), (500, True), (500, False)])
def test_recall_holds_in_bulk_in_batches_and_when_classes_arrive_in_turn(batch, shuffled):
    vectors = shaken_digits(40_000, 0)
    vectors = np.random.default_rng(0).permutation(vectors) if shuffled else vectors
    assert recall(build(vectors, batch), vectors, np.arange(len(vectors))) >= 0.85


def test_recall_holds_after_deletes_and_replacements():
    vectors, random = shaken_digits(30_000, 1), np.random.default_rng(1)
    graph, rows = build(vectors, 30_000), random.permutation(30_000)
    deleted, replaced = np.union1d(rows[:5000], np.arange(3000)), rows[5000:10_000]  # one class goes entirely
    vectors[replaced] = random.permutation(shaken_digits(5000, 2))
    put(graph, replaced, vectors[replaced], 300)
    put(graph, deleted, np.zeros((len(deleted), 64)), 300)
    kept = np.setdiff1d(rows, deleted)
    assert recall(graph, vectors, kept) >= 0.85
    assert np.isin(graph.views["v"].lists.rows[kept], kept).all()
    assert not graph.edges.degrees[deleted].any()


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_burst_of_duplicates_leaves_the_other_items_their_neighbours(noise):
    vectors = shaken_digits(4000, 3)
    copies = vectors[0] + noise * np.random.default_rng(0).normal(size=(3000, 64)).astype(np.float32)
    graph = build(np.concatenate([vectors, copies]), 1000)
    assert recall(graph, vectors, np.arange(1, 4000)) >= 0.95
    assert graph.edges.degrees[:7000].min() > 0
    assert max(map(len, graph.views["v"].cells.members)) < 1000


def chi_square(a, b):
    return ((a - b) ** 2 / (a + b + 1e-30)).sum() / 2


@pytest.mark.parametrize(("metric", "exact", "scale"), [("l2", "euclidean", 1e6), ("chi2", chi_square, 1e-4)])
def test_other_metrics_find_their_own_neighbours_at_any_scale(metric, exact, scale):
    vectors = load_digits().data[:400].astype(np.float32) * scale
    assert recall(build(vectors, 100, metric), vectors, np.arange(400), exact) >= 0.99


def test_weights_follow_the_adaptive_kernel():
    vectors = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    gaps = cdist(vectors, vectors)
    nearest = np.argsort(gaps, axis=1)[:, 1 : K + 1]
    widths = np.take_along_axis(gaps, nearest, axis=1).mean(axis=1)
    listed = np.zeros_like(gaps)
    np.put_along_axis(listed, nearest, 1, axis=1)
    expected = (listed + listed.T) / 2 * np.exp(-((2 * gaps / (widths[:, None] + widths)) ** 2))
    np.testing.assert_allclose(build(vectors, 7, "l2").matrices(np.arange(200))["v"].toarray(), expected, atol=1e-3)


@pytest.mark.parametrize("count", range(1, 6))
@pytest.mark.parametrize("batch", [1, 2])
def test_the_smallest_graphs_link_every_item(count, batch):
    for vectors in np.ones((count, 3)), np.eye(count):
        assert (build(vectors, batch).edges.degrees[:count] > 0).all() == (count > 1)
