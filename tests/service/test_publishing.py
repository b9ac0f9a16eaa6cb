"""The fence, and what a reader can see between any two of an owner's writes."""

import numpy as np
import pytest

from refiner import Client, events
from refiner.core.engine import Engine
from refiner.errors import LeaseLost
from refiner.owner import publisher
from refiner.store import packing, placement, sessions
from refiner.store.leases import Lease
from refiner.store.sessions import Session
from tests.service.workload import check_rankings, whole_table


@pytest.fixture
def unowned(redis_server):
    collection = Client(redis_server.url).collection("c")
    collection.configure()
    return collection


def take(collection, worker):
    Session(collection.redis, worker, seconds=300)
    [place] = placement.survey(collection.redis, [collection.name], room=True)
    assert placement.assign(collection.redis, place, worker)
    return Lease.acquire(collection.redis, collection.keys, worker)


@pytest.mark.parametrize(
    "lose",
    [
        lambda collection: take(collection, "second"),
        lambda collection: sessions.end(collection.redis, "first"),
        lambda collection: placement.drop(collection.redis, collection.keys),
        lambda collection: collection.redis.hset(collection.keys.status, "position", "0-0"),
    ],
    ids=["taken over", "session ended", "dropped", "redis went back"],
)
def test_a_past_owner_writes_nothing(unowned, lose):
    lease = take(unowned, "first")
    lease.commit([], "1-0")
    lose(unowned)
    with pytest.raises(LeaseLost):
        lease.commit([("SET", "written", 1)], "2-0")
    assert not unowned.redis.exists("written")
    assert unowned.redis.hget(unowned.keys.status, "position") != b"2-0"


def is_positive(id, label):
    return (int(id) * 7 + int(label)) % 3 == 0


def churn(random, ids, labels, unused):
    """Replace some items and labels. Every score is pinned to a value that its id and label decide."""
    gone = set(random.choice(sorted(ids), len(ids) // 3, replace=False).tolist()) if ids else set()
    dropped = set(random.choice(sorted(labels), random.integers(3)).tolist()) if labels else set()
    yield events.Delete(list(gone), list(dropped))
    ids -= gone
    ids |= {next(unused) for _ in range(random.integers(150, 300))}
    labels -= dropped if random.random() < 0.5 else set()  # or else they come straight back, in other columns
    labels |= {next(unused) for _ in range(random.integers(3) if labels else 15)}
    for label in sorted(labels):
        positive = {id for id in ids if is_positive(id, label)}
        yield events.Verdicts(label, sorted(positive), sorted(ids - positive))


def test_a_reader_never_pairs_a_score_with_the_wrong_id_or_label(unowned, monkeypatch):
    monkeypatch.setattr(publisher, "_SLICE_ARGUMENTS", 0)
    monkeypatch.setattr(packing, "_ROWS_PER_GROUP", 1)
    lease, engine, looks = take(unowned, "first"), Engine(), []
    commit = lease.commit

    def commit_and_look(*arguments):
        commit(*arguments)
        table = whole_table(unowned)
        expected = is_positive_table(table)
        assert np.array_equal(table.scores, expected)
        looks.append(table.scores.size)

    monkeypatch.setattr(lease, "commit", commit_and_look)
    publishing, random, ids, labels = publisher.Publisher(lease, engine), np.random.default_rng(0), set(), set()
    unused = map(str, range(10**6))
    for step in range(1, 9):
        for event in churn(random, ids, labels, unused):
            engine.apply(event)
        engine.refresh()
        publishing.publish(f"{step}-0", "0-0", [])
        table = unowned.scores(sorted(ids))
        assert set(table.labels) == labels and np.array_equal(table.scores, is_positive_table(table))
        assert set(whole_table(unowned).ids) == ids
        check_rankings(unowned, table)
    assert np.count_nonzero(looks) > 50


def is_positive_table(table):
    return (np.array(table.ids, int)[:, None] * 7 + np.array(table.labels, int)) % 3 == 0
