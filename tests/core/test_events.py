"""What each event does to a collection, and that a bad one does nothing."""

import json

import numpy as np
import pytest

from refiner import events, limits, questions
from refiner.core.engine import Engine
from refiner.errors import BadEvent


def send(engine, **event):
    engine.apply(events.decode({b"json": json.dumps(event).encode()}), at=5)


def score(engine, item, label):
    engine.settle()
    table = engine.table()
    return table.scores[table.ids.index(item), table.labels.index(label)]


@pytest.fixture
def engine():
    engine = Engine()
    send(engine, type="items", ids=["a", "b", "c"], vectors={"v": [[1, 0], [1, -0.1], [0, 1]]}, models={"v": "m"})
    send(engine, type="scores", source="s", ids=["a", "c"], labels=["x", "y"], scores=[[0.9, 0.1], [0.2, 0.8]])
    engine.settle()
    return engine


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"type": "items", "ids": ["n"], "vectors": {"w": [[1]], "v": [[1, 2, 3]]}}, "has 2 dimensions"),
        ({"type": "items", "ids": ["n"], "vectors": {"v": [[1, None]]}}, "'n' in view 'v' is not finite"),
        ({"type": "items", "ids": ["n"], "vectors": {"v": [[1, 1e300]]}}, "not finite"),
        ({"type": "items", "ids": ["n", "o"], "vectors": {"v": [[1, 2], [1]]}}, "rows differ"),
        ({"type": "items", "ids": ["n"], "vectors": {"v": [[1, 2]]}, "models": {"v": "k"}}, "cannot be mixed"),
        ({"type": "items", "ids": [7]}, "Expected `str`"),
        ({"type": "items", "ids": ["n" * 2000]}, "length"),
        ({"type": "scores", "source": "s", "ids": ["n"], "labels": ["z"], "scores": [[1, 2]]}, "2 columns for 1"),
        ({"type": "scores", "source": "s", "ids": ["n"], "labels": ["z", "z"], "scores": [[1, 2]]}, "twice"),
        ({"type": "verdicts", "label": "z", "positive": ["n"], "negative": ["n"]}, "more than one"),
        ({"type": "verdicts", "label": "z", "postive": ["n"]}, "unknown field `postive`"),
        ({"type": "configure", "exclusive": True, "views": {"v": {"dimension": 3}}}, "delete the view"),
        ({"type": "configure", "views": {"v": {"metric": "chi2"}}}, "negative"),
        ({"type": "configure", "exclusive": [["x", "y"], ["y", "z"]]}, "twice"),
        ({"type": "nonsense"}, "nonsense"),
    ],
)
def test_a_bad_event_names_its_cause_and_changes_nothing(engine, event, cause):
    before = {name: array.tobytes() for name, array in engine.capture()}
    with pytest.raises(BadEvent, match=cause):
        send(engine, **event)
    assert {name: array.tobytes() for name, array in engine.capture()} == before


def test_a_collection_past_its_limit_refuses_more(engine, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 8)
    with pytest.raises(BadEvent, match="limit is 8"):
        send(engine, type="ranking", source="r", label="x", ids=["n", "o"])
    assert len(engine.items) == 3


def test_evidence_before_its_vector_is_published_and_counted(engine):
    send(engine, type="scores", source="s", ids=["n", "o"], labels=["x", "y"], scores=[[0.9, 0.1], [0.1, 0.9]])
    assert score(engine, "n", "x") > score(engine, "o", "x")
    assert engine.summary().without_vector == 2
    send(engine, type="items", ids=["n", "o"], vectors={"v": [[1, 1], [0, 0]]})
    engine.refresh()
    assert engine.summary().without_vector_examples == ["o"]


def test_an_item_that_nothing_reaches_is_flagged(engine):
    send(engine, type="items", ids=["lone"])
    engine.settle()
    table = engine.table()
    assert dict(zip(table.ids, table.reached[:, 0], strict=True)) == {"a": True, "b": True, "c": True, "lone": False}


def test_a_verdict_pins_until_it_is_cleared(engine):
    before = score(engine, "a", "x")
    send(engine, type="verdicts", label="x", negative=["a"], positive=["c"], by="me")
    assert (score(engine, "a", "x"), score(engine, "c", "x")) == (0, 1)
    assert questions.Verdict("c", "x", True, "me", 5) in engine.answer(questions.ListVerdicts())
    send(engine, type="verdicts", label="x", clear=["a", "c", "stranger"])
    assert score(engine, "a", "x") == pytest.approx(before, abs=0.01)
    assert len(engine.items) == 3


def test_in_an_exclusive_group_a_positive_replaces_the_earlier_one(engine):
    send(engine, type="configure", exclusive=[["x", "y"]])
    for label in ("x", "other", "y"):
        send(engine, type="verdicts", label=label, positive=["a"])
    assert {verdict.label for verdict in engine.answer(questions.ListVerdicts())} == {"other", "y"}
    assert score(engine, "a", "x") < 1e-9


def test_own_only_leaves_other_authors_verdicts(engine):
    send(engine, type="verdicts", label="x", positive=["a"], by="one")
    send(engine, type="verdicts", label="x", positive=["b"], by="two")
    send(engine, type="verdicts", label="x", clear=["a", "b"], by="two", own_only=True)
    assert [verdict.id for verdict in engine.answer(questions.ListVerdicts())] == ["a"]


def test_a_repeated_id_keeps_its_best_place_and_a_delete_closes_the_gap(engine):
    send(engine, type="ranking", source="r", label="x", ids=["a", "b", "a", "c"])
    send(engine, type="delete", ids=["b"])
    places = [said.place for item in "ac" for said in engine.answer(questions.Explain(item, "x")).said]
    assert places == [1, None, 2, None]


def test_deleting_a_label_or_a_view_forgets_it(engine):
    send(engine, type="delete", labels=["x"], views=["v"])
    engine.refresh()
    assert (engine.labels, engine.take_changes().dropped_labels) == (["y"], ["x"])
    assert engine.summary().without_vector == 3
    send(engine, type="items", ids=["a"], vectors={"v": [[1, 2, 3]]})
    assert score(engine, "c", "y") > score(engine, "a", "y")


def test_a_muted_source_is_kept_but_not_heard(engine):
    send(engine, type="configure", sources={"s": {"muted": True}})
    assert score(engine, "a", "x") == pytest.approx(score(engine, "c", "x"))
    send(engine, type="configure", sources={"s": {"muted": False}})
    assert score(engine, "a", "x") > score(engine, "c", "x")


def test_a_small_event_stays_local():
    random, ids = np.random.default_rng(0), [str(number) for number in range(30_001)]
    vectors, scores = random.normal(size=(len(ids), 6)), random.dirichlet([0.3] * 3, len(ids))
    engine = Engine()
    for rows in (slice(-1), slice(-1, None)):
        engine.take_changes()
        engine.apply(events.checked(events.Items(ids=ids[rows], vectors={"v": vectors[rows]})))
        engine.apply(events.checked(events.Scores(source="s", ids=ids[rows], labels=[*"xyz"], scores=scores[rows])))
        engine.settle()
    assert 0 < len(engine.take_changes().rows) < 1000


def test_labels_that_become_exclusive_keep_the_latest_positive(engine):
    for label in "yxy":
        send(engine, type="verdicts", label=label, positive=["a"])
    send(engine, type="configure", exclusive=True)
    assert [verdict.label for verdict in engine.answer(questions.ListVerdicts())] == ["y"]


def test_a_label_whose_evidence_is_gone_takes_nothing_from_its_group(engine):
    send(engine, type="configure", exclusive=True)
    before = score(engine, "b", "x")
    send(engine, type="verdicts", label="typo", positive=["a"])
    assert score(engine, "b", "x") != before
    send(engine, type="verdicts", label="typo", clear=["a"])
    assert score(engine, "b", "x") == pytest.approx(before)


def test_an_item_that_scores_a_half_enters_the_ranking(engine):
    send(engine, type="configure", method="lgc")
    engine.settle()
    engine.take_changes()
    send(engine, type="items", ids=["lone"])
    engine.refresh()
    assert "lone" in engine.take_changes().rankings["x"].ids


@pytest.mark.parametrize(
    ("late", "matters"),
    [
        ({"type": "scores", "source": "s", "ids": ["1"], "labels": ["x"], "scores": [[1]]}, True),
        ({"type": "scores", "source": "s", "ids": ["1"], "labels": ["x"], "scores": [[0.5]]}, True),
        ({"type": "verdicts", "label": "x", "positive": ["1"]}, True),
        ({"type": "verdicts", "label": "x", "negative": ["1"]}, False),
        ({"type": "configure", "sources": {"s": {"muted": False}}}, False),
    ],
)
def test_the_first_of_its_sort_renews_the_estimates(late, matters):
    engine, ids = Engine(), [str(number) for number in range(2000)]
    send(engine, type="scores", source="s", ids=ids, labels=["x"], scores=[[0]] * len(ids))
    send(engine, type="verdicts", label="x", negative=ids[-100:])
    engine.settle()
    send(engine, **late)
    assert engine.contents.drift.matters == matters
