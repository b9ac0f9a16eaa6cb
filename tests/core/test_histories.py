"""Seeded properties that hold after any mix of events, however it is batched."""

import numpy as np
import pytest
from scipy.sparse import diags_array

from refiner import events, questions
from refiner.core.engine import Engine
from refiner.core.propagation import TOLERANCE
from refiner.table import probabilities
from tests.core.story import LABELS, Story

seeds = pytest.mark.parametrize("seed", range(6))


def live(seed, *first, steps=120):
    """An engine and its story, given out after each refresh, with the slow path half done at random."""
    story, engine = Story(seed), Engine()
    for event in first:
        engine.apply(event)
    for _ in range(steps):
        engine.apply(story.next_event())
        if story.random.random() < 0.7:
            engine.refresh()
            for _ in range(story.random.integers(4)):
                engine.upkeep()
            yield engine, story
    engine.settle()
    yield engine, story


def ended(seed, *first):
    *_, last = live(seed, *first)
    return last


def by_name(table):
    return table.scores[np.argsort(table.ids)][:, np.argsort(table.labels)]


def solved_directly(engine, rows):
    field = engine._solution.field
    graphs = engine.contents.graph.matrices(rows)
    degrees = np.column_stack([graph.sum(axis=1) for graph in graphs.values()])
    left, right = field.factors(list(graphs), degrees.astype(np.float32))
    walk = sum(diags_array(left[:, g]) @ w @ diags_array(right[:, g]) for g, w in enumerate(graphs.values())).toarray()
    columns = zip(field.walk.alphas, field.seeds(rows).T, strict=True)
    return np.column_stack([np.linalg.solve(np.eye(len(rows)) - a * walk, (1 - a) * y) for a, y in columns])


@pytest.mark.parametrize(("seed", "method"), list(enumerate(["auto", "auto", "auto", "lgc", "tag", "fmbg"])))
def test_the_incremental_field_equals_a_direct_solve(seed, method):
    compared = 0
    for step, (engine, _) in enumerate(live(seed, events.Configure(method=method))):
        field, rows = engine._solution.field, engine.items.living()
        if step % 4 or not (field.converged and engine.contents.graph.views and engine.labels):
            continue
        seeds, _ = engine._solution.model.local(engine.contents.batch(rows))
        np.testing.assert_allclose(field.seeds(rows), seeds, rtol=1e-3, atol=1e-4)
        allowed = 2 * TOLERANCE * np.abs(seeds).mean(axis=0) + 1e-6
        assert (np.abs(field.values(rows) - solved_directly(engine, rows)) <= allowed).all()
        compared += 1
    assert compared >= 5


@seeds
def test_the_contents_are_what_the_events_said(seed):
    engine, story = ended(seed)
    assert set(engine.table().ids) == story.present()
    with_vector = {item for (_, item), vector in story.vectors.items() if vector.any()}
    assert engine.summary().without_vector == len(story.present() - with_vector)
    page = engine.answer(questions.Inputs(source="s"))
    table = np.frombuffer(page.values).reshape(len(page.ids), -1)
    cells = {("s", page.ids[row], page.labels[at]): table[row, at] for row, at in np.argwhere(~np.isnan(table))}
    assert cells == {cell: score for cell, score in story.scores.items() if cell[0] == "s"}
    assert {(v.id, v.label): v.positive for v in engine.answer(questions.ListVerdicts())} == story.verdicts


@seeds
def test_the_graph_and_the_settled_scores_do_not_depend_on_the_history(seed):
    engine, story = ended(seed)
    direct = Engine()
    for event in story.retold():
        direct.apply(event)
    direct.settle()
    ids = sorted(story.present())
    for view, graph in engine.contents.graph.matrices(engine.items.rows(ids)).items():
        assert abs(graph - direct.contents.graph.matrices(direct.items.rows(ids))[view]).max() < 1e-3
    assert np.abs(by_name(engine.table()) - by_name(direct.table())).mean() < 0.01


@seeds
def test_a_reader_who_applies_the_changes_holds_the_scores_and_the_top(seed):
    rows, scores, rankings = {}, np.zeros((150, len(LABELS)), np.float32), {}
    for engine, _ in live(seed, events.Configure(top=10)):
        changes = engine.take_changes()
        rows = {name: row for name, row in rows.items() if name not in changes.removed}
        rows.update(zip(engine.items.named(changes.added_rows), changes.added_rows, strict=True))
        cells = np.ix_(changes.rows, changes.columns)
        scores[cells] = engine.packed[cells]
        for label, change in changes.rankings.items():
            kept = {} if change.whole else {i: s for i, s in rankings[label].items() if i not in change.dropped}
            rankings[label] = kept | dict(zip(change.ids, change.scores, strict=True))

        table = engine.table()
        assert rows.keys() == set(table.ids)
        held = probabilities(scores[[rows[name] for name in table.ids], : len(table.labels)])
        np.testing.assert_array_equal(held, table.scores)
        for label, column in zip(table.labels, table.scores.T, strict=True):
            assert sorted(rankings[label].values()) == sorted(column)[-10:]
            assert all(column[table.ids.index(name)] == score for name, score in rankings[label].items())


@seeds
def test_a_restored_engine_goes_on_as_the_first_does(seed):
    engine, story = ended(seed)
    captured, later = engine.capture(), [story.next_event() for _ in range(30)]
    for event in later:  # before the capture is read, as when a snapshot is being written
        engine.apply(event)
        engine.refresh()
    restored = Engine.restored(dict(captured))
    for event in later:
        restored.apply(event)
        restored.refresh()
    engine.settle()
    restored.settle()
    assert sorted(restored.table().ids) == sorted(engine.table().ids)
    assert np.abs(by_name(engine.table()) - by_name(restored.table())).mean() < 0.01


def test_a_capture_holds_the_vectors_of_its_own_moment():
    engine = Engine()
    engine.apply(events.Items(ids=["a", "b"], vectors={"v": np.array([[1, 0], [0, 1]], np.float32)}))
    captured = engine.capture()
    engine.apply(events.Delete(ids=["a"]))
    assert Engine.restored(dict(captured)).contents.graph.vectors(np.arange(2))["v"].tolist() == [[1, 0], [0, 1]]
    after = dict(engine.capture())
    assert b'"a"' not in after["header"].tobytes()
    assert not after["view0.codes0"][0].any()
