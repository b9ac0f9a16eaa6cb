"""Questions, and the one-call function, on scikit-learn's digits with a source that is wrong on purpose."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

import refiner
from refiner import events
from refiner import questions as q
from refiner.core.engine import Engine
from refiner.errors import BadEvent, BadQuestion, NotFound

PIXELS, TRUTH = load_digits(return_X_y=True)
HELD_OUT = 1700
IDS, LABELS = [str(row) for row in range(HELD_OUT)], list("0123456789")
_random = np.random.default_rng(0)
VOTES = np.where(_random.random(HELD_OUT) < 0.3, _random.integers(10, size=HELD_OUT), TRUTH[:HELD_OUT])


def loaded():
    engine = Engine()
    engine.apply(events.Configure(exclusive=True))
    engine.apply(events.checked(events.Items(ids=IDS, vectors={"v": PIXELS[:HELD_OUT]})))
    engine.apply(events.checked(events.Scores(source="crowd", ids=IDS, labels=LABELS, scores=np.eye(10)[VOTES])))
    engine.settle()
    return engine


engine = pytest.fixture(scope="module", name="engine")(lambda: loaded())


def classes(entries):
    return TRUTH[[int(entry.id) for entry in entries]]


def test_refine_corrects_votes_in_one_call():
    table = refiner.refine(PIXELS[:HELD_OUT], np.eye(10)[VOTES], exclusive=True, verdicts={"3": {"0": False}})
    assert (table.ids, table.labels, table.scores[0, 3]) == (IDS, LABELS, 0)
    assert (table.scores.argmax(axis=1) == TRUTH[:HELD_OUT]).mean() > 0.95


def test_refine_names_a_mismatch():
    with pytest.raises(BadEvent, match="'scores' needs a row for each of the 3 ids"):
        refiner.refine(np.eye(3), np.eye(2))
    with pytest.raises(BadEvent, match="exclusiv"):
        refiner.refine(np.eye(3), np.eye(3), exclusiv=True)


def test_suspects_are_the_wrong_votes(engine):
    suspects = engine.answer(q.Suspects(limit=100))
    assert (VOTES[[int(suspect.id) for suspect in suspects]] != classes(suspects)).mean() > 0.95
    assert len(suspects) == 100


def test_an_explanation_gives_the_vote_and_the_neighbours(engine):
    row = int(np.flatnonzero(TRUTH[:HELD_OUT] != VOTES)[0])
    why = engine.answer(q.Explain(str(row), str(VOTES[row])))
    assert [(said.source, said.score) for said in why.said] == [("crowd", 1)]
    assert why.score < why.input_score
    assert classes(why.neighbours)[0] == TRUTH[row]
    with pytest.raises(NotFound, match="no item 'x'"):
        engine.answer(q.Explain("x", "1"))


def test_an_image_outside_the_graph_gets_scores(engine):
    answers = [engine.answer(q.Predict({"v": pixels.tolist()})) for pixels in PIXELS[HELD_OUT:]]
    assert np.mean([int(max(scores, key=scores.get)) for scores in answers] == TRUTH[HELD_OUT:]) > 0.9
    with pytest.raises(BadQuestion, match="64 dimensions"):
        engine.answer(q.Predict({"v": [1.0]}))


def test_rerank_lifts_the_relevant_and_stores_nothing(engine):
    wanted, other = np.flatnonzero(TRUTH[:HELD_OUT] == 4), np.flatnonzero(TRUTH[:HELD_OUT] != 4)
    ids = np.random.default_rng(1).permutation([*wanted[:50], *other[:50]]).astype(str).tolist()
    answer = engine.answer(q.Rerank(ids=[*ids, "stranger"], limit=200))
    assert (classes(answer[:20]) == 4).mean() >= 0.9
    assert (len(answer), answer[-1].id, engine.labels, engine.settled) == (101, "stranger", LABELS, True)


def test_rerank_finds_more_like_the_examples(engine):
    assert (classes(engine.answer(q.Rerank(positive=["6"], limit=50))) == 6).mean() > 0.9
    outside = PIXELS[HELD_OUT:][TRUTH[HELD_OUT:] == 7][:2].tolist()
    assert (classes(engine.answer(q.Rerank(vectors={"v": outside}, limit=50))) == 7).mean() > 0.9


@pytest.mark.parametrize("order", ["refined", "input", "suspect", "informative"])
def test_pages_neither_overlap_nor_skip(engine, order):
    pages = [engine.answer(q.Browse("2", order, offset, 300)) for offset in range(0, HELD_OUT, 300)]
    ids = [card.id for page in pages for card in page.cards]
    assert len(set(ids)) == len(ids) == pages[0].total > 0


def test_verdicts_grade_the_input_against_the_refined_scores():
    engine = loaded()
    assert engine.summary().quality is None
    ones = TRUTH[:300] == 1
    positive, negative = (np.flatnonzero(side).astype(str).tolist() for side in (ones, ~ones))
    engine.apply(events.Verdicts(label="1", positive=positive, negative=negative))
    quality = engine.summary().quality
    assert quality.verdicts == 300
    assert 0 < quality.refined_error < quality.input_error
    listing = engine.answer(q.Browse("1", hide_labelled=True))
    assert (listing.positive, listing.total) == (len(positive), HELD_OUT - 300)


def test_a_verdict_that_is_undone_or_reversed_grades_nothing_even_after_a_restart():
    engine = loaded()
    engine.apply(events.Verdicts(label="1", positive=["1", "2", "3"]))
    engine = Engine.restored(dict(engine.capture()))
    engine.apply(events.Verdicts(label="1", positive=["1"], negative=["2"], clear=["3"]))
    assert engine.summary().quality.verdicts == 1
    engine.apply(events.Verdicts(label="7", positive=["1"]))
    assert engine.summary().quality is None


def test_the_teaching_queue_is_the_same_after_a_restart():
    engine = loaded()
    for at, row in enumerate(np.random.default_rng(0).integers(500, size=900).tolist()):
        engine.apply(events.Verdicts(label=LABELS[(TRUTH[row] + 1 + at % 2) % 10], negative=[str(row)]), at)
        engine.apply(events.Verdicts(label="2", **{"positive" if TRUTH[row] == 2 else "negative": [str(row)]}), at)
    engine.settle()
    restored = Engine.restored(dict(engine.capture()))
    before, after = ({card.id for card in one.answer(q.Browse("2", "informative")).cards} for one in (engine, restored))
    assert len(before & after) >= 55


def test_the_teaching_queue_holds_doubtful_items_and_no_two_copies_of_one():
    engine = loaded()
    first = engine.answer(q.Browse("8", "informative", limit=1)).cards[0].id
    copies, rows = [f"copy{number}" for number in range(5)], [int(first)] * 5
    engine.apply(events.checked(events.Items(ids=copies, vectors={"v": PIXELS[rows]})))
    engine.apply(
        events.checked(events.Scores(source="crowd", ids=copies, labels=LABELS, scores=np.eye(10)[VOTES[rows]]))
    )
    cards = engine.answer(q.Browse("8", "informative", limit=10)).cards
    assert sum(card.id in (first, *copies) for card in cards) <= 1
    scores = engine.table().scores[:, 8]
    assert min(card.score * (1 - card.score) for card in cards) > np.quantile(scores * (1 - scores), 0.85)


def test_the_teaching_queue_pages_alike_whatever_the_page_size(engine):
    whole = engine.answer(q.Browse("2", "informative", limit=280)).cards
    pages = [engine.answer(q.Browse("2", "informative", offset, 70)).cards for offset in range(0, 280, 70)]
    assert [card for page in pages for card in page] == whole
