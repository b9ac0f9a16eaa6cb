"""Each named method agrees with its equations, solved densely."""

import numpy as np
import pytest
from scipy.linalg import solve_sylvester

from refiner.core import method
from refiner.core.method import fmbg, tag
from refiner.core.propagation import solve
from tests.method.samples import CLASSES, PIXELS, TRUTH, sample, votes

COUNT, MU = 150, 0.2
ONE_VIEW = {"pixels": PIXELS[:COUNT]}
TWO_VIEWS = {"top": PIXELS[:COUNT, :32], "bottom": PIXELS[:COUNT, 32:] * (np.arange(COUNT) % 7 > 0)[:, None]}
FIRST = np.arange(COUNT)[:, None] < 40
POSITIVES, SIGNS = TRUTH[:COUNT] * FIRST, (2 * TRUTH[:COUNT] - 1) * FIRST


def laplacian(graph):
    weights = graph.toarray().astype(float)
    roots = np.sqrt(weights.sum(axis=1)).clip(1e-9)
    return np.eye(len(weights)) - weights / np.outer(roots, roots)


def kernel(given):
    return np.linalg.inv(np.eye(COUNT) + laplacian(given.graphs["pixels"]) / MU)


def regularised(labels, degrees):
    weighted = labels * degrees[:, None]
    return weighted / weighted.sum(axis=0)


def field_of(model, given):
    return solve(given.graphs, model.walk, model.local(given.batch)[0])


def assert_close(found, expected):
    """Within the solver's tolerance."""
    assert np.abs(found - expected).max() < 0.02 * np.abs(expected).max()


def test_lgc_solves_its_equation():
    scores = np.where(FIRST, np.nan, np.random.default_rng(0).random(SIGNS.shape))
    given = sample({"model": scores}, verdicts=SIGNS, views=ONE_VIEW, groups=False, method="lgc", mu=MU)
    assert_close(field_of(method.fit(given), given), kernel(given) @ np.where(FIRST, SIGNS, 2 * scores - 1))


@pytest.fixture
def without_minimisation(monkeypatch):
    monkeypatch.setattr(tag, "BATCHES", 1)
    monkeypatch.setattr(tag, "BUDGET", 0)


def test_tag_gives_each_class_the_same_weight(without_minimisation):
    given = sample(verdicts=SIGNS, views=ONE_VIEW, groups=False, method="tag", mu=MU)
    z = regularised(SIGNS > 0, given.batch.degrees) - regularised(SIGNS < 0, given.batch.degrees)
    assert_close(field_of(method.fit(given), given), kernel(given) @ z)


def test_tag_superposes_a_new_label(without_minimisation):
    """Between fits the column is λF + γK[:, s], short of the factor λ, which does not change its order."""
    new, label, more = 100, CLASSES[100], POSITIVES.copy()
    more[new, label] = 1
    before, after = (sample(verdicts=signs, views=ONE_VIEW, method="tag", mu=MU) for signs in (POSITIVES, more))
    model, degrees = method.fit(before), before.batch.degrees
    total = degrees @ POSITIVES[:, label]
    kept, added = total / (total + degrees[new]), degrees[new] / (total + degrees[new])
    expected = kept * field_of(model, before)[:, label] + added * kernel(before)[:, new]
    assert_close(kept * field_of(model, after)[:, label], expected)
    assert_close(field_of(method.fit(after), after)[:, label], expected)


def test_alternating_minimisation_labels_the_item_and_class_of_least_gradient():
    given = sample(verdicts=POSITIVES, views=ONE_VIEW, method="tag", mu=MU)
    expected = POSITIVES.copy()
    for _ in range(6):
        z = regularised(expected, given.batch.degrees)
        gradient = np.where(expected.any(axis=1, keepdims=True), np.inf, MU * (z - kernel(given) @ z))
        expected[np.unravel_index(gradient.argmin(), gradient.shape)] = 1
    found = tag.minimise(given, method.fit(given).walk, POSITIVES.astype(np.float32), batches=6, size=1)
    assert (found == expected).all()


def test_alternating_minimisation_keeps_to_its_budget_and_is_mostly_right():
    given = sample(verdicts=TRUTH * (np.arange(len(TRUTH)) < 40)[:, None], method="tag")
    added = method.fit(given).labelled(given.batch)[40:]
    assert added.sum() == pytest.approx(tag.BUDGET * len(TRUTH), abs=tag.BATCHES)
    assert (added * TRUTH[40:]).sum() > 0.8 * added.sum()


def test_tag_filters_unreliable_labels_but_never_a_verdict(without_minimisation):
    noisy, verdicts = votes(0.3), np.zeros(TRUTH.shape)
    verdicts[0, (CLASSES[0] + 1) % 10] = 1
    given = sample({"crowd": noisy}, verdicts=verdicts, method="tag")
    kept = method.fit(given).labelled(given.batch)
    assert (kept[0] == verdicts[0]).all()
    assert (kept * TRUTH).sum() > 0.9 * (noisy * TRUTH).sum()
    assert (kept * (1 - TRUTH)).sum() < 0.05 * (noisy * (1 - TRUTH)).sum()


def test_fmbg_solves_equation_8_with_the_view_weights_of_equation_9():
    r, eta = 1.5, 0.3
    given = sample(verdicts=SIGNS, views=TWO_VIEWS, groups=False, method="fmbg", mu=MU, eta=eta, r=r)
    laplacians, shares = [laplacian(graph) for graph in given.graphs.values()], np.array([0.5, 0.5])

    def solved(shares, labels_laplacian):
        fused = sum(share**r * one for share, one in zip(shares, laplacians, strict=True))
        return solve_sylvester(fused + MU * np.eye(COUNT), eta * labels_laplacian, MU * SIGNS)

    expected = solved(shares, np.zeros((10, 10)))
    labels_laplacian = fmbg.label_laplacian(expected)
    for _ in range(30):
        shares = np.array([np.trace(expected.T @ one @ expected) for one in laplacians]) ** (-1 / (r - 1))
        expected = solved(shares := shares / shares.sum(), labels_laplacian)
    model = method.fit(given)
    assert list(model.walk.view_weights.values()) == pytest.approx(shares**r / (shares**r).sum(), abs=0.02)
    assert_close(field_of(model, given) @ model.out_of, expected)


def test_the_label_graph_joins_labels_that_share_items():
    together = np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])
    assert fmbg.label_laplacian(together) == pytest.approx(np.array([[1, -1, 0], [-1, 1, 0], [0, 0, 0]]))
