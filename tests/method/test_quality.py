"""The default method improves weak input and leaves strong input as good as it was."""

import numpy as np
import pytest
from scipy.special import expit

from refiner.core import method
from tests.method.samples import (
    BLURRED,
    CLASSES,
    COUNT,
    NOISE,
    PIXELS,
    TRUTH,
    classifier,
    noisy_probabilities,
    places,
    quality,
    read_out,
    refined,
    sample,
    some_verdicts,
    votes,
)

HARM = 0.002
GRAPHS = {"good": PIXELS, "poor": BLURRED, "useless": NOISE}
both_kinds_of_labels = pytest.mark.parametrize("groups", [True, False], ids=["exclusive", "independent"])


@both_kinds_of_labels
@pytest.mark.parametrize("graph", GRAPHS)
def test_a_strong_classifier_is_not_harmed(graph, groups):
    found = refined(sample({"model": classifier()}, views={"view": GRAPHS[graph]}, groups=groups))
    assert quality(found) > quality(classifier()) - HARM


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_strong_ranking_is_not_harmed(graph):
    ranking = places(classifier(), 200)
    found = refined(sample(rankings={"search": ranking}, views={"view": GRAPHS[graph]}, groups=False))
    assert quality(found) > quality(-ranking) - HARM


def only(cells, scores):
    return np.where(cells, scores, np.nan)


HITS = {
    "over a half": only(classifier() > 0.5, classifier()),
    "over a tenth": only(classifier() > 0.1, classifier()),
    "best label": only(classifier() == classifier().max(axis=1, keepdims=True), classifier()),
    "best three": only(classifier() >= np.sort(classifier())[:, [-3]], classifier()),
    "positives": only(classifier() > 0.5, 1),
    "similarities": only(classifier() > 0.5, 0.2 + classifier() / 10),
}


@both_kinds_of_labels
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("hits", HITS)
def test_a_source_that_sends_only_its_hits_is_not_harmed(hits, graph, groups):
    found = refined(sample({"model": HITS[hits]}, views={"view": GRAPHS[graph]}, groups=groups))
    assert quality(found) > quality(HITS[hits]) - HARM
    assert np.mean((expit(found) - TRUTH)[np.isfinite(HITS[hits])] ** 2) < 0.08


@pytest.mark.parametrize("graph", GRAPHS)
def test_one_querys_hits_stay_ahead_of_the_rest(graph):
    hits, truth = HITS["similarities"][:, [3]], TRUTH[:, [3]]
    found = refined(sample({"search": hits}, views={"view": GRAPHS[graph]}, groups=False))
    assert quality(found, truth) > quality(hits, truth) - HARM


@pytest.mark.parametrize("labels", [1, 10])
@pytest.mark.parametrize("scores", [np.log(classifier()) + 50, 1 + 4 * votes(0.1)], ids=["similarities", "ratings"])
def test_scores_of_random_cells_are_not_taken_for_hits(scores, labels):
    given = only(np.random.default_rng(0).random(TRUTH.shape) < 0.2, scores)[:, :labels]
    assert quality(refined(sample({"source": given}, groups=False)), TRUTH[:, :labels]) > 0.9


@pytest.mark.parametrize("graph", GRAPHS)
def test_votes_are_not_harmed(graph):
    assert quality(refined(sample({"crowd": votes(0.3)}, views={"view": GRAPHS[graph]}))) > quality(votes(0.3))


@both_kinds_of_labels
@pytest.mark.parametrize("noisy", [votes(0.4), noisy_probabilities(1.5)], ids=["votes", "probabilities"])
def test_noise_that_the_vectors_do_not_share_is_removed(noisy, groups):
    assert quality(noisy) < 0.6
    assert quality(refined(sample({"noisy": noisy}, groups=groups))) > 0.96


def test_a_classifier_that_sees_a_quarter_of_each_image_is_much_improved():
    weak = classifier(columns=(24, 40))
    assert 1 - quality(refined(sample({"weak": weak}))) < (1 - quality(weak)) / 2


def test_one_verdict_a_label_is_enough_to_rank_all_items():
    verdicts = np.zeros(TRUTH.shape)
    verdicts[TRUTH.argmax(axis=0), np.arange(10)] = 1
    assert quality(refined(sample(verdicts=verdicts))) > 0.85


def test_a_half_wrong_list_in_random_order_is_sorted_out():
    listed = np.random.default_rng(0).permutation(
        [*np.flatnonzero(CLASSES == 4)[:50], *np.flatnonzero(CLASSES != 4)[:50]]
    )
    ranking = np.full((COUNT, 1), np.nan)
    ranking[listed, 0] = np.arange(1, 101)
    found = refined(sample(rankings={"search": ranking}, groups=False))[listed, 0]
    assert (CLASSES[listed[np.argsort(-found)[:20]]] == 4).all()


def test_the_better_view_gets_the_greater_weight():
    weights = method.fit(sample({"crowd": votes(0.3)}, views={"pixels": PIXELS, "noise": NOISE})).walk.view_weights
    assert weights["noise"] < weights["pixels"] / 10


def test_items_may_lack_a_view():
    left, right = PIXELS[:, :40].copy(), PIXELS[:, 24:].copy()
    left[::3], right[1::3] = 0, 0
    assert quality(refined(sample({"crowd": votes(0.4)}, views={"left": left, "right": right}))) > 0.9


@pytest.mark.parametrize("noisy", [votes(0.5), noisy_probabilities(1.5)], ids=["votes", "probabilities"])
def test_scores_are_calibrated(noisy):
    chances = expit(refined(sample({"noisy": noisy}, views={"view": PIXELS[:, 16:40]}))).ravel()
    bins = (chances * 5).astype(int)
    assert np.abs(np.bincount(bins, chances - TRUTH.ravel())).sum() / COUNT < 0.2


def test_a_rare_label_keeps_its_base_rate_under_noise_that_would_inflate_it():
    kept = (CLASSES > 0) | (np.arange(COUNT) % 4 == 0)
    noisy = votes(0.4, classes=CLASSES[kept])
    rate = expit(refined(sample({"crowd": noisy}, views={"pixels": PIXELS[kept]})))[:, 0].mean()
    assert noisy[:, 0].mean() > 1.7 * TRUTH[kept, 0].mean()
    assert rate == pytest.approx(TRUTH[kept, 0].mean(), rel=0.3)


@both_kinds_of_labels
def test_confident_items_do_not_tie(groups):
    chances = expit(
        refined(sample({name: votes(0.01, seed) for seed, name in enumerate("abcdef")}, groups=groups)).astype(float)
    )
    assert len(np.unique(chances[CLASSES == 0, 0])) > 0.95 * (CLASSES == 0).sum()


@both_kinds_of_labels
@pytest.mark.parametrize("chosen", ["mistakes", "close calls"])
def test_verdicts_on_a_biased_choice_of_items_do_no_harm(chosen, groups):
    given = classifier()
    cells = (given > 0.5) != TRUTH if chosen == "mistakes" else np.abs(given - 0.5) < 0.1
    found = refined(sample({"model": given}, verdicts=cells * (2 * TRUTH - 1), groups=groups))
    rest = ~cells.any(axis=1)
    assert quality(found[rest], TRUTH[rest]) > quality(given[rest], TRUTH[rest]) - HARM


def test_verdicts_take_over_from_a_source_that_knows_nothing():
    assert quality(refined(sample({"random": votes(1.0)}, verdicts=some_verdicts(100)))) > 0.9


@both_kinds_of_labels
@pytest.mark.parametrize("source", [classifier(), votes(0.3)], ids=["strong", "noisy"])
def test_a_verdict_moves_its_neighbours_before_any_refit(source, groups):
    before = sample({"source": source}, groups=groups)
    verdicts, label = np.zeros(TRUTH.shape), (CLASSES[0] + 1) % 10
    verdicts[0, label] = 1
    model, nearest = method.fit(before), before.graphs["pixels"][[0]].toarray().argmax()
    old, new = (
        read_out(model, one)[0] for one in (before, sample({"source": source}, verdicts=verdicts, groups=groups))
    )
    assert new[nearest, label] > old[nearest, label] + 0.05


def test_negative_verdicts_do_not_spoil_what_scarce_positives_teach():
    positives = np.zeros(TRUTH.shape)
    positives[TRUTH.argmax(axis=0), np.arange(10)] = 1
    negatives = (np.random.default_rng(0).random(TRUTH.shape) < 0.01) & (TRUTH == 0)
    assert (
        quality(refined(sample(verdicts=positives - negatives))) > quality(refined(sample(verdicts=positives))) - 0.01
    )


@pytest.mark.parametrize("length", [150, 400, COUNT])
@pytest.mark.parametrize("graph", GRAPHS)
def test_long_rankings_in_a_group_are_not_harmed(graph, length):
    ranking = places(classifier(), length)
    assert (
        quality(refined(sample(rankings={"model": ranking}, views={"view": GRAPHS[graph]}))) > quality(-ranking) - HARM
    )


def test_label_smoothing_does_not_hide_how_sure_a_classifier_is():
    plain, smoothed = (refined(sample({"model": given})) for given in (classifier(), 0.8 * classifier() + 0.02))
    assert np.corrcoef(plain.ravel(), smoothed.ravel())[0, 1] > 0.98


def test_rejecting_stray_votes_for_a_label_does_not_count_against_its_true_members():
    noisy, verdicts = votes(0.4), np.zeros(TRUTH.shape)
    verdicts[:, 8] = -noisy[:, 8] * (CLASSES != 8)
    verdicts[:, 8] += (np.arange(COUNT) % 5 == 0) * TRUTH[:, 8]
    rest = verdicts[:, 8] == 0
    before, after = (
        quality(refined(sample({"crowd": noisy}, verdicts=given))[rest, 8], TRUTH[rest, 8])
        for given in (None, verdicts)
    )
    assert after > before - HARM


def test_a_few_more_random_verdicts_do_not_skew_the_base_rates():
    first = np.zeros(TRUTH.shape)
    first[TRUTH.argmax(axis=0), np.arange(10)] = 1
    more = [np.maximum(first, some_verdicts(15, seed)) for seed in range(4)]
    rates = [expit(refined(sample(verdicts=verdicts))).mean(axis=0) for verdicts in more]
    assert np.abs(np.array(rates) - TRUTH.mean(axis=0)).mean() < 0.012


@pytest.mark.parametrize("length", [150, 400])
@pytest.mark.parametrize("graph", GRAPHS)
def test_verdicts_that_correct_both_ends_of_a_list_do_not_overturn_it(graph, length):
    ranking = places(classifier(columns=(8, 40)), length)
    verdicts = np.zeros(TRUTH.shape)
    for label, column in enumerate(ranking.T):
        listed = np.argsort(column)[:length]
        right = TRUTH[listed, label] == 1
        verdicts[listed[right][-2:], label], verdicts[listed[~right][:2], label] = 1, -1
    found = refined(sample(rankings={"search": ranking}, verdicts=verdicts, views={"v": GRAPHS[graph]}, groups=False))
    assert quality(np.where(verdicts, 99 * verdicts, found)) > quality(-ranking) - HARM


def test_positives_that_common_votes_missed_do_not_show_them_inverted():
    truth = (CLASSES[:, None] < 8).astype(float)
    noisy = np.where(np.random.default_rng(0).random(truth.shape) < 0.1, 1 - truth, truth)
    verdicts = np.zeros(truth.shape)
    verdicts[np.flatnonzero(truth > noisy)[:20]] = 1
    assert quality(refined(sample({"crowd": noisy}, verdicts=verdicts, groups=False)), truth) > quality(noisy, truth)
