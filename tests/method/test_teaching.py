"""What a verdict is worth, and the order in which to ask for them."""

import numpy as np
from scipy.special import expit
from sklearn.metrics import average_precision_score

from refiner.core.method.teaching import syllabus, worths


def test_worth_follows_the_gain_in_average_precision_that_a_simulation_shows():
    random = np.random.default_rng(0)
    log_odds = np.linspace(4, -5, 40)
    gains, tried = [], np.arange(0, 40, 3)
    for truth in random.random((150, 40)) < expit(log_odds):
        pinned = [np.where(np.arange(40) == row, 9 * (2 * truth - 1), log_odds) for row in tried]
        gains.append(average_precision_score(np.tile(truth, (len(tried), 1)).T, np.transpose(pinned), average=None))
    assert np.corrcoef(np.mean(gains, axis=0), worths(log_odds)[tried])[0, 1] > 0.9


def test_each_cluster_is_asked_about_before_any_is_asked_twice_and_a_judged_one_last():
    clusters = np.repeat(np.arange(4), [30, 20, 10, 25])
    vectors = np.eye(4)[[*clusters, 0]] + np.random.default_rng(0).normal(0, 0.01, (86, 4))
    order = list(syllabus(np.ones(85), [vectors], judged=1))
    assert sorted(order) == list(range(85))
    assert clusters[order[:3]].tolist() == [3, 1, 2]


def test_items_without_vectors_come_in_order_of_worth():
    worth = np.array([1.0, 3.0, 2.0])
    assert list(syllabus(worth, [], 0)) == list(syllabus(worth, [np.zeros((3, 2))], 0)) == [1, 2, 0]
