"""Sources of every kind and every fault are read rightly, and reported in plain words."""

import numpy as np
import pytest
from scipy.special import expit

from refiner.core import method
from refiner.core.options import SourceSettings
from tests.method.samples import (
    BLURRED,
    CLASSES,
    COUNT,
    TRUTH,
    classifier,
    noisy_probabilities,
    quality,
    refined,
    reports,
    sample,
    some_verdicts,
    votes,
)

GOOD = noisy_probabilities(2.0)
POOR_GRAPH = {"blurred": BLURRED}
EVENTS = np.arange(COUNT) // 50
LATE = (EVENTS >= 14)[:, None]


@pytest.mark.parametrize(
    ("kind", "scores"),
    [
        ("probabilities", GOOD),
        ("percentages", 100 * GOOD),
        ("logits", np.log(GOOD) + 3),
        ("similarities", 0.3 + 0.01 * np.log(GOOD)),
        ("distances", -np.log(GOOD)),
        ("votes", votes(0.3)),
        ("votes", 2 * votes(0.3) - 1),
        ("positive-only list", np.where(votes(0.3), 1, np.nan)),
        ("probabilities", np.where(np.sort(GOOD)[:, [-3]] <= GOOD, GOOD, np.nan)),
    ],
)
def test_every_scale_is_recognised_and_refined(kind, scores):
    given = sample({"source": scores}, sources={"source": SourceSettings(lower_is_better=kind == "distances")})
    assert reports(given)["source"].kind == kind
    assert quality(refined(given)) > 0.98


@pytest.mark.parametrize("groups", [True, False], ids=["exclusive", "independent"])
@pytest.mark.parametrize(
    ("word", "broken"),
    [
        ("chance", np.random.default_rng(0).random(TRUTH.shape)),
        ("stuck", np.tile(np.eye(10)[3], (COUNT, 1))),
        ("stuck", np.full(TRUTH.shape, 0.5)),
        ("inverted", 1 - noisy_probabilities(2.0, seed=5)),
        ("mislabelled", np.roll(noisy_probabilities(2.0, seed=5), 1, axis=1)),
    ],
)
def test_a_broken_source_is_named_and_does_no_harm(word, broken, groups):
    sound = {"a": GOOD, "b": noisy_probabilities(2.0, seed=1)}
    alone, joined = (sample(scores, views=POOR_GRAPH, groups=groups) for scores in (sound, sound | {"broken": broken}))
    found = reports(joined)
    assert word in found["broken"].reason
    assert found["broken"].reliability < 0.2 < 0.5 < found["a"].reliability
    assert quality(refined(joined)) > quality(refined(alone)) - 0.01


def test_copies_of_a_poor_source_do_not_outvote_a_good_one():
    given = sample({"good": votes(0.15)} | dict.fromkeys("abcd", votes(0.6, seed=1)), views=POOR_GRAPH)
    assert (refined(given).argmax(axis=1) == CLASSES).mean() > (votes(0.15).argmax(axis=1) == CLASSES).mean() - 0.01
    assert "a copy of" in reports(given)["b"].reason


def test_dozens_of_sparse_voters_are_told_apart():
    random, rates = np.random.default_rng(0), [0.1, 0.4, 1.0] * 12
    crowd = {
        f"w{n:02}": np.where(random.random((COUNT, 1)) < 0.06, votes(wrong, n), np.nan) for n, wrong in enumerate(rates)
    }
    given = sample(crowd)
    good, fair, useless = np.reshape([report.reliability for report in reports(given).values()], (12, 3)).T
    assert good.mean() > fair.mean() + 0.15
    assert fair.min() > useless.max()
    assert quality(refined(given)) > 0.97


def test_reliability_is_learnt_for_each_label():
    patchy = np.where(np.arange(10) < 5, votes(0.05), votes(1.0))
    by_label = list(reports(sample({"patchy": patchy, "other": GOOD}, groups=False))["patchy"].labels.values())
    assert min(by_label[:5]) > max(by_label[5:]) + 0.3


def test_one_strong_classifier_is_found_among_weak_ones_that_agree():
    weak = {f"weak{count}": classifier(count, (16, 48)) for count in (60, 70, 80)}
    found = refined(sample(weak | {"strong": classifier()}, verdicts=some_verdicts(50), views=POOR_GRAPH))
    assert quality(found) > quality(classifier()) - 0.002


def test_verdicts_show_that_a_lone_source_is_inverted():
    given = sample({"source": 1 - classifier()}, verdicts=some_verdicts(30), groups=False)
    assert quality(refined(given)) > 0.97


def test_a_source_that_turns_bad_is_heeded_only_until_then():
    given = sample({"source": np.where(LATE, votes(1.0, seed=3), votes(0.1))}, serials=EVENTS)
    report = reports(given)["source"]
    assert "changed in mid-stream" in report.reason
    assert report.reliability < 0.3
    assert quality(refined(given)) > 0.98


@pytest.mark.parametrize(("kind", "later"), [("percentages", 100 * GOOD), ("logits", np.log(GOOD) + 3)])
def test_a_change_of_scale_loses_nothing(kind, later):
    changed = sample({"source": np.where(LATE, later, GOOD)}, serials=EVENTS, views=POOR_GRAPH)
    assert reports(changed)["source"].kind == kind
    assert quality(refined(changed)) > quality(refined(sample({"source": GOOD}, views=POOR_GRAPH))) - 0.01


@pytest.mark.parametrize("scores", [classifier(), 100 * classifier()[:, :1], votes(0.5)], ids=["all", "one", "votes"])
def test_classes_that_arrive_one_after_another_are_no_change_in_the_source(scores):
    groups = scores.shape[1] > 1
    by_class = refined(sample({"source": scores}, serials=CLASSES, groups=groups))
    assert by_class == pytest.approx(refined(sample({"source": scores}, groups=groups)), abs=1e-4)


@pytest.mark.parametrize("trusted", ["a", "b"])
def test_stated_trust_settles_a_quarrel_that_nothing_else_can(trusted):
    scores = {"a": votes(1.0, seed=1), "b": votes(1.0, seed=2)}
    trust = {name: SourceSettings(trust=0.9 if name == trusted else 0.1) for name in scores}
    assert (
        refined(sample(scores, views={}, sources=trust)).argmax(axis=1) == scores[trusted].argmax(axis=1)
    ).mean() > 0.99


@pytest.mark.parametrize("scores", [np.log(GOOD[:, :1]) + 3, GOOD[:, :1] ** 3 * 40], ids=["logits", "skewed"])
def test_scores_that_arrive_best_first_are_no_change_in_the_source(scores):
    serials = (-scores[:, 0]).argsort().argsort() // 40
    in_order, at_once = (refined(sample({"source": scores}, serials=one, groups=False)) for one in (serials, None))
    assert in_order == pytest.approx(at_once, abs=1e-4)


@pytest.mark.parametrize(
    ("scores", "odd"),
    [(GOOD, -1), (GOOD, 1.5), (GOOD, 100), (GOOD, 3e38), (votes(0.3), 0.5), (np.where(votes(0.3), 1, np.nan), 0)],
)
def test_one_odd_cell_does_not_change_how_the_rest_are_read(scores, odd):
    spoilt = scores.copy()
    spoilt[0, 0] = odd
    clean, found = (expit(refined(sample({"source": one}, serials=EVENTS, groups=False))) for one in (scores, spoilt))
    assert np.abs(found - clean).mean() < 0.005


@pytest.mark.parametrize("chosen", ["best", "hardest"])
def test_verdicts_on_a_chosen_few_do_not_change_how_sources_are_graded(chosen):
    sources = {f"part{start}": classifier(columns=(start, start + 16)) for start in (8, 24, 40)}
    before = refined(sample(sources))
    rows = np.argsort(-before if chosen == "best" else np.abs(before), axis=0)[:15]
    verdicts = np.zeros(TRUTH.shape)
    np.put_along_axis(verdicts, rows, np.take_along_axis(2 * TRUTH - 1, rows, axis=0), axis=0)
    old, new = (
        [witness.slopes.mean() for (witness,) in method.fit(given).parts[0][1].panel.witnesses.values()]
        for given in (sample(sources), sample(sources, verdicts=verdicts))
    )
    assert new == pytest.approx(old, rel=0.25)
