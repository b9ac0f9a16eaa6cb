"""The Redis contract, driven as a producer in any language would drive it."""

import json

import numpy as np
import pytest

from refiner import events, limits
from refiner.errors import BadEvent, NotFound
from refiner.store import placement, rejections
from refiner.store.positions import order
from tests.service.workload import Model, Workload, check_rankings, whole_table
from tests.support.processes import until

ODD = ["007", "NA", "x,y", "#1", "a/b", "a:b*", " ", "é\n\"'", "\0", "1e3", "null", "🐈"]


def send(collection, event, **binary):
    collection.redis.sadd("refiner:collections", collection.name)
    fields = {name.replace("__", ":"): np.asarray(rows, "<f4").tobytes() for name, rows in binary.items()}
    return collection.redis.xadd(f"refiner:{collection.name}:events", {"json": json.dumps(event), **fields}).decode()


def status(collection):
    return {k.decode(): v.decode() for k, v in collection.redis.hgetall(f"refiner:{collection.name}:status").items()}


def ranked(collection, label):
    return [id.decode() for id in collection.redis.zrevrange(f"refiner:{collection.name}:ranking:{label}", 0, -1)]


def test_a_ranking_alone_is_published_with_its_marks(collection):
    position = send(collection, {"type": "ranking", "source": "web", "label": "cat", "ids": ["b", "a"]})
    collection.wait(position, settled=True)
    assert ranked(collection, "cat") == ["b", "a"]
    until(lambda: status(collection)["without_vector"] == "2")
    shown = {name: status(collection)[name] for name in ("position", "settled", "backlog", "accepting")}
    assert shown == {"position": position, "settled": position, "backlog": "0", "accepting": "1"}
    updates = [fields for _, fields in collection.redis.xrange(f"refiner:{collection.name}:updates")]
    assert updates[-1][b"position"].decode() == updates[-1][b"settled"].decode() == position
    assert json.loads(updates[0][b"labels"]) == ["cat"]


def test_json_and_binary_numbers_give_the_same_scores(service, collection):
    random, ids = np.random.default_rng(0), [str(number) for number in range(60)]
    vectors, scores = random.normal(size=(60, 4)).astype("f4"), random.random((60, 2)).astype("f4")
    items, said = {"type": "items", "ids": ids}, {"type": "scores", "source": "s", "ids": ids, "labels": ["a", "b"]}
    binary = service.client.collection(collection.name + "-binary")
    send(collection, items | {"vectors": {"v": vectors.tolist()}})
    collection.wait(send(collection, said | {"scores": scores.tolist()}), settled=True)
    send(binary, items, vectors__v=vectors)
    binary.wait(send(binary, said, scores=scores), settled=True)
    assert np.abs(collection.scores(ids).scores - binary.scores(ids).scores).mean() < 0.01


def test_any_mix_of_events_leaves_exactly_what_was_sent(collection):
    workload = Workload(seed=5, size=600)
    history = [*workload.opening(), *(event for event, _ in zip(workload, range(300), strict=False))]
    for event in history:
        position = collection.send(event)
    collection.wait(collection.send(last := events.Items(list(workload.truth)[:1], {"view": np.ones((1, 16))})))
    collection.wait(collection.end(), settled=True)
    assert order(collection.status().position) > order(position)
    Model([*history, last]).check(collection)


def test_ids_and_labels_are_opaque_text(collection):
    for label in ODD:
        collection.push_ranking("x,y", label, ODD)
    collection.wait(collection.end(), settled=True)
    assert all(ranked(collection, label) == ODD for label in ODD)
    assert (table := whole_table(collection)).ids == table.labels == ODD
    assert np.array_equal(collection.scores(ODD[::-1]).scores, table.scores[::-1])


def test_the_packed_layout_reads_as_documented(collection):
    ids, labels = [f"i{number}" for number in range(300)], [f"l{number}" for number in range(20)]
    collection.wait(collection.push_scores("s", ids, labels, np.random.default_rng(0).random((300, 20))), settled=True)
    layout, redis = status(collection), collection.redis
    prefix = f"refiner:{collection.name}:packed:{layout['generation']}"
    row, column = int(redis.hget(f"{prefix}:rows", "i290")), json.loads(layout["labels"]).index("l17")
    assert json.loads(redis.get(f"{prefix}:ids:{row // 256}"))[row % 256] == "i290"
    start = row % 256 * 64 + column % 16 * 4
    log_odds = np.frombuffer(redis.getrange(f"{prefix}:scores:{column // 16}:{row // 256}", start, start + 3), "<f4")
    assert 1 / (1 + np.exp(-float(log_odds[0]))) == redis.zscore(f"refiner:{collection.name}:ranking:l17", "i290")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"json": "{"}, "truncated"),
        ({"other": "x"}, "no `json` field"),
        ({"json": b"\xff"}, "malformed"),
        ({"json": '{"type":"items","ids":["a"],"vectors":{"v":[[1,2,3]]}}'}, "dimensions"),
        ({"json": '{"type":"verdicts","label":"cat","positive":["a"],"negative":["a"]}'}, "more than one"),
        ({"json": json.dumps({"type": "delete", "ids": ["a" * (limits.ID_LENGTH + 1)]})}, "length"),
    ],
)
def test_a_bad_event_is_set_aside_and_both_marks_pass_it(collection, fields, reason):
    collection.add_items(["a"], {"v": [[1, 2]]})
    collection.wait(collection.push_ranking("s", "cat", ["a"]), settled=True)
    before = collection.top("cat")
    position = collection.redis.xadd(collection.keys.events, fields).decode()
    with pytest.raises(BadEvent, match=reason):
        collection.wait(position, settled=True)
    [(_, entry)] = collection.redis.xrange(f"refiner:{collection.name}:rejected")
    assert entry[b"position"].decode() == position
    assert {name.encode() for name in fields} <= entry.keys()
    assert (collection.top("cat"), collection.status().rejected) == (before, 1)


def test_rejections_are_capped_in_bytes_and_still_counted(collection):
    collection.configure()
    collection.redis.xadd(collection.keys.events, {"json": b"x" * (rejections.EVENT_BYTES + 1)})
    with pytest.raises(BadEvent):
        collection.wait(collection.end())
    assert collection.rejected()[0].truncated
    for _ in range(6):
        collection.redis.xadd(collection.keys.events, {"json": b"x" * (rejections.KEPT_BYTES // 5)})
    until(lambda: collection.status().rejected == 7)
    until(lambda: collection.redis.memory_usage(collection.keys.rejected, samples=0) <= rejections.KEPT_BYTES)


def test_a_late_retry_cannot_undo_a_newer_event(collection):
    first = {"type": "ranking", "source": "s", "label": "cat", "ids": ["a", "b"], "event_id": "once"}
    send(collection, first)
    send(collection, first | {"ids": ["b", "a"], "event_id": "newer"})
    collection.wait(send(collection, first), settled=True)
    assert ranked(collection, "cat") == ["b", "a"]
    assert collection.metrics().counters["duplicates"] == 1


def test_deleting_a_label_removes_its_keys_and_shifts_no_score(collection):
    for label in "abc":
        collection.push_verdicts(label, positive=[label], negative=set("abc") - {label})
    collection.wait(collection.end())
    collection.wait(collection.delete(labels=["a"]), settled=True)
    table = collection.scores(["b", "c"])
    assert (table.labels, table.scores.tolist()) == (["b", "c"], [[1, 0], [0, 1]])
    assert not collection.redis.exists(collection.keys.ranking("a"))
    assert len(collection.redis.keys(f"{collection.keys.prefix}packed:*:rows")) == 1
    with pytest.raises(NotFound, match="no label"):
        collection.top("a")


def test_the_sorted_set_holds_the_configured_number(collection):
    collection.push_ranking("s", "cat", map(str, range(50)))
    collection.wait(collection.configure(top=5), settled=True)
    check_rankings(collection, whole_table(collection), top=5)


def test_a_dropped_name_starts_again_from_nothing(collection):
    collection.wait(collection.push_ranking("s", "old", ["a"]))
    placement.drop(collection.redis, collection.keys)
    assert collection.redis.keys(collection.keys.prefix + "*") == []
    collection.wait(collection.push_ranking("s", "new", ["b"]))
    table = whole_table(collection)
    assert (table.ids, table.labels, collection.status().lost) == (["b"], ["new"], None)


def test_a_producers_mistakes_in_redis_hold_up_no_other_collection(service, collection):
    spoilt = service.client.collection(collection.name + "-spoilt")
    spoilt.redis.set(spoilt.keys.events, "not a stream")
    spoilt.redis.sadd("refiner:collections", spoilt.name, "not a name")
    until(lambda: "is not a stream" in (spoilt.status().problem or ""))
    until(lambda: service.lines("not a collection's name, so not served"))
    collection.wait(collection.push_ranking("s", "cat", ["a"]))
    placement.drop(spoilt.redis, spoilt.keys)
    spoilt.redis.srem("refiner:collections", "not a name")


def test_settled_advances_while_events_keep_coming(collection):
    workload = Workload(seed=6)
    goal, stream = order(collection.send_all(workload.opening())), iter(workload)

    def caught_up():
        collection.send_all(next(stream) for _ in range(20))
        return order(collection.status().settled) > goal

    until(caught_up)


def test_metrics_count_every_event(collection):
    for number in range(3):
        collection.wait(collection.push_ranking("s", "cat", [str(number)]))
    histograms = collection.metrics().histograms
    assert histograms["latency"].buckets[-1][1] == collection.status().events == 3
    assert {"apply", "refresh", "publish"} <= histograms.keys()
    assert "s" in until(lambda: collection.history() and collection.history()[-1].reliability)
