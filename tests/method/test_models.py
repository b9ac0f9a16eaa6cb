"""What the engine relies on, for every method."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from refiner.core import method
from refiner.core.model import Batch
from refiner.core.options import SourceSettings
from tests.method.samples import PIXELS, TRUTH, classifier, places, read_out, refined, sample, some_verdicts, votes

every_method = pytest.mark.parametrize("name", ["auto", "lgc", "tag", "fmbg"])
SEEDS = 100
MIXED = [[0, 2, 4], [7, 8]]


def rich_sample(name, order=slice(None), groups=MIXED):
    scores = {"model": classifier(80)[:, order], "crowd": np.where(PIXELS[:, [20]] > 0.5, votes(0.3), np.nan)[:, order]}
    rankings, verdicts = {"search": places(classifier(), 60)[:, order]}, some_verdicts(20)[:, order]
    views = {"top": PIXELS[:, :32], "bottom": PIXELS[:, 32:]}
    return sample(scores, rankings=rankings, verdicts=verdicts, views=views, groups=groups, method=name)


def only_rows(batch, rows):
    opinions = []
    for said in batch.opinions:
        kept = np.isin(said.rows, rows)
        at = np.searchsorted(rows, said.rows[kept])
        opinions.append(replace(said, rows=at, values=said.values[kept], serials=said.serials[kept]))
    vectors = {view: matrix[rows] for view, matrix in batch.vectors.items()}
    return Batch(batch.keys[rows], opinions, batch.verdicts[rows], vectors, batch.degrees[rows])


def odd_sample(name, seed):
    """Small, lopsided and full of gaps."""
    random = np.random.default_rng(seed)
    shape = rows, labels = random.choice([0, 1, 2, 3, 20, 130]), random.choice([0, 1, 2, 3, 5])
    makers = [
        lambda: random.random(shape),
        lambda: random.integers(2, size=shape),
        lambda: np.full(shape, random.choice([0, 0.5, 1, -3, 7])),
        lambda: random.normal(size=shape) * 10.0 ** random.integers(-40, 38),
        lambda: random.random(shape) ** 50,
    ]

    def gapped(table):
        return np.where(random.random(shape) < random.choice([0, 0, 0.5, 0.95, 1]), np.nan, table)

    scores = {f"s{n}": gapped(makers[random.integers(5)]()) for n in range(random.integers(4))}
    rankings = {f"s{n}": places(random.random(shape), random.integers(rows + 1)) for n in range(random.integers(3))}
    verdicts = random.choice([1, -1, -1], shape) * (random.random(shape) < random.choice([0, 0.05, 1]))
    groups = [[], [np.arange(labels)], [np.arange(labels)[:2]]][random.integers(3)]
    for group in groups:
        verdicts[:, group] *= ((verdicts[:, group] > 0).cumsum(axis=1) <= 1) | (verdicts[:, group] < 0)
    present = random.random((rows, 1)) < random.choice([0, 0.5, 1])
    views = {
        f"v{n}": present * (1 + random.integers(2) * random.normal(size=(rows, 3))) for n in range(random.integers(3))
    }
    settings = {"s0": SourceSettings(lower_is_better=bool(random.integers(2)), trust=random.choice([None, 0, 1]))}
    return sample(
        scores,
        rankings=rankings,
        verdicts=verdicts,
        views=views,
        groups=groups,
        method=name,
        serials=np.arange(rows) // 10,
        sources=settings,
    )


@every_method
def test_odd_samples_give_finite_scores_without_a_warning(name):
    for seed in range(SEEDS):
        given = odd_sample(name, seed)
        with warnings.catch_warnings(action="error"):
            for model in (method.fit(given), method.initial(given.labels, given.groups, given.options)):
                log_odds, reached = read_out(model, given)
                assert (
                    log_odds.shape
                    == reached.shape
                    == model.own_log_odds(given.batch).shape
                    == given.batch.verdicts.shape
                )
                assert np.isfinite(log_odds).all(), seed
                assert all(0 <= report.reliability <= 1 for report in model.sources), seed


@every_method
def test_a_row_is_treated_the_same_in_any_batch(name):
    given, rows = rich_sample(name), np.array([3, 500, 501])
    model = method.fit(given)
    for part, whole in zip(model.local(only_rows(given.batch, rows)), model.local(given.batch), strict=True):
        assert part.dtype == np.float32
        assert part == pytest.approx(whole[rows], abs=1e-4)


@every_method
@pytest.mark.parametrize("groups", [True, False], ids=["exclusive", "independent"])
def test_the_order_of_the_labels_does_not_matter(name, groups):
    forwards, backwards = (refined(rich_sample(name, slice(None, None, step), groups)) for step in (1, -1))
    assert np.abs(forwards - backwards[:, ::-1]).mean() < 0.02


@every_method
@pytest.mark.parametrize("groups", [True, False], ids=["exclusive", "independent"])
def test_a_label_added_after_the_fit_follows_its_first_verdict(name, groups):
    first = np.flatnonzero(TRUTH[:, 9])[0]
    scores, verdicts = np.c_[classifier()[:, :9], np.full(len(TRUTH), np.nan)], np.zeros(TRUTH.shape)
    verdicts[first, 9] = 1
    given = sample({"model": scores}, verdicts=verdicts, groups=groups, method=name)
    model = method.fit(sample({"model": scores[:, :9]}, groups=groups, method=name)).extended(
        given.labels, given.groups
    )
    log_odds = read_out(model, given)[0][:, 9]
    assert log_odds[given.graphs["pixels"][[first]].indices].mean() > np.quantile(log_odds, 0.9)


@every_method
@pytest.mark.parametrize("groups", [True, False], ids=["exclusive", "independent"])
def test_an_island_without_evidence_is_not_reached(name, groups):
    vectors = np.repeat(np.eye(3), 30, axis=0) + np.random.default_rng(0).normal(0, 0.02, (90, 3))
    verdicts = np.zeros((90, 2))
    verdicts[0], verdicts[30] = (1, -1), (-1, 1)
    given = sample(verdicts=verdicts, views={"view": vectors}, groups=groups, method=name)
    reached = read_out(method.fit(given), given)[1]
    assert reached[:60].all()
    assert not reached[60:].any()


@pytest.mark.parametrize("groups", [True, False], ids=["exclusive", "independent"])
def test_a_lone_source_without_vectors_keeps_its_order(groups):
    found = refined(sample({"model": classifier()}, views={}, groups=groups))
    for given, scores in zip(classifier().T, found.T, strict=True):
        assert np.diff(scores[np.argsort(given)]).min() > -0.01


@pytest.mark.parametrize("scores", [[9, 2, 5], [0.9, 0.2, 0.5], [-1, -7, -4]])
def test_three_scores_keep_their_order(scores):
    assert refined(sample({"model": np.array(scores)[:, None]}, views={}))[:, 0].argsort().tolist() == [1, 2, 0]


def test_an_item_without_a_vector_is_read_from_its_own_evidence():
    vectors = PIXELS.copy()
    vectors[:100] = 0
    given = sample({"model": classifier(80)}, views={"pixels": vectors})
    model = method.fit(given)
    log_odds, reached = read_out(model, given)
    assert log_odds[:100] == pytest.approx(model.own_log_odds(given.batch)[:100], abs=1e-4)
    assert reached[:100].all()


@pytest.mark.parametrize("seed", range(10))
def test_a_handful_of_items_keep_their_order(seed):
    random = np.random.default_rng(seed)
    scores = random.permutation(np.linspace(0.1, 0.9, seed + 2))[:, None]
    vectors = random.normal(size=(len(scores), 4)) * (np.arange(len(scores)) > 0)[:, None]
    assert (refined(sample({"model": scores}, views={"view": vectors})).argsort(axis=0) == scores.argsort(axis=0)).all()


@pytest.mark.parametrize("views", [{}, {"pixels": PIXELS}], ids=["no vectors", "vectors"])
@pytest.mark.parametrize("length", [1, 2, 1199])
def test_a_sound_list_stays_ahead_of_the_items_outside_it(length, views):
    ranking = places(classifier()[:, :1], length)
    found = refined(sample(rankings={"search": ranking}, views=views))
    assert found[np.isfinite(ranking)].min() > found[np.isnan(ranking)].max()


def test_a_label_that_nothing_speaks_of_takes_no_items_from_its_rivals():
    with_idle = expit(refined(sample({"crowd": np.insert(votes(0.3), 4, np.nan, axis=1)})))
    assert np.abs(np.delete(with_idle, 4, axis=1) - expit(refined(sample({"crowd": votes(0.3)})))).mean() < 0.003
