"""Recoveries whose outcome says more than the fault campaign checks."""

import shutil
from itertools import islice

import pytest

from refiner import events
from refiner.errors import BadEvent, Unavailable
from refiner.store import keys, placement
from tests.service.cluster import Cluster, counter, flip_a_bit
from tests.service.workload import LABELS, Model, Workload
from tests.support.processes import until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), snapshot_seconds=0.2, lease_seconds=2) as cluster:
        yield cluster


@pytest.fixture
def saved(cluster, request):
    """A collection whose whole log has been trimmed behind its snapshots."""
    collection = cluster.client.collection(request.node.originalname[-60:].strip("_"))
    workload = Workload(seed=0, size=200)
    collection.history_sent = [*workload.opening(), *islice(workload, 20), events.Configure()]
    collection.wait(collection.send_all(collection.history_sent), settled=True)
    await_trim(cluster, collection)
    yield collection
    if collection.name in cluster.client.collections():
        placement.drop(collection.redis, collection.keys)


def await_trim(cluster, collection):
    until(lambda: not collection.redis.xlen(collection.keys.events) and len(cluster.files(collection)) == 2)


def evict(collection):
    """Make the owner let go, which is quicker than killing it and leads to the same recovery."""
    collection.redis.hdel(collection.keys.status, "owner", "epoch")


def test_the_event_id_window_survives_a_restart(saved):
    evict(saved)
    saved.wait(saved.send_all(saved.history_sent[:5]), settled=True)
    assert counter(saved, "duplicates") == 5
    Model(saved.history_sent).check(saved)


def test_with_both_snapshots_gone_it_says_so_and_publishes_nothing_partial(cluster, saved):
    before, files = saved.top(LABELS[0]), {path: path.read_bytes() for path in cluster.files(saved)}
    newer, older = files
    flip_a_bit(newer)
    older.unlink()
    evict(saved)
    position = saved.push_ranking("late", LABELS[0], ["new"])
    until(lambda: saved.status().halted)
    with pytest.raises(Unavailable, match="restore a backup"):
        saved.wait(position, timeout=0)
    assert saved.top(LABELS[0]) == before
    older.write_bytes(files[older])
    saved.wait(position)
    assert (saved.status().halted, saved.status().problem) == (False, None)


def test_an_idle_collection_replaces_a_snapshot_that_it_has_lost(cluster, saved):
    flip_a_bit(damaged := cluster.files(saved)[0])
    evict(saved)
    until(lambda: damaged not in (files := cluster.files(saved)) and len(files) == 2)


def test_a_log_trimmed_by_someone_else_is_not_served_as_whole(cluster, saved):
    saved.redis.hincrby(saved.keys.status, "events", 1)
    saved.redis.hset(saved.keys.status, "position", saved.redis.xadd(saved.keys.events, {"json": "gone"}, maxlen=0))
    evict(saved)
    until(lambda: "trimmed the stream" in (saved.status().problem or ""))


def test_a_deleted_item_leaves_the_snapshots_and_the_log(cluster, saved):
    def traces():
        files = b"".join(path.read_bytes() for path in cluster.files(saved))
        return (b"private-id" in files) + ("private-id" in str(saved.redis.xrange(saved.keys.events)))

    saved.push_verdicts(LABELS[0], positive=["private-id"])
    await_trim(cluster, saved)
    assert traces()
    saved.wait(saved.delete(["private-id"]))
    until(lambda: not traces())


def test_dropping_deletes_the_snapshots(cluster, saved):
    folder = cluster.files(saved)[0].parent
    placement.drop(saved.redis, saved.keys)
    until(lambda: not folder.exists())


def test_an_event_that_raises_each_time_is_rejected_and_later_replays_skip_it(saved):
    position = saved.push_ranking("exception", LABELS[0], ["never an item"])
    after = events.Verdicts(LABELS[1], positive=[saved.top(LABELS[1])[0].id])
    saved.send(after)
    with pytest.raises(BadEvent, match="crashed or hung"):
        saved.wait(position)
    failures = counter(saved, "failures")
    evict(saved)
    saved.wait(saved.configure(), settled=True)
    Model([*saved.history_sent, after]).check(saved)
    assert (counter(saved, "failures"), saved.status().rejected) == (failures, 1)


def test_a_step_longer_than_the_lease_keeps_it(cluster, saved):
    recoveries = counter(saved, "recoveries")
    cluster.arm("long_step")
    saved.wait(saved.configure())
    assert counter(saved, "recoveries") == recoveries


def test_a_worker_whose_fit_hangs_is_replaced_and_the_scores_settle(tmp_path):
    with Cluster(tmp_path, hosts=1, hang_seconds=6, lease_seconds=2) as cluster:
        collection, workload = cluster.client.collection("stuck"), Workload(seed=0, size=200)
        collection.wait(collection.send_all(workload.opening()), settled=True)
        first = collection.status().owner
        cluster.arm("hung_fit")
        collection.wait(collection.push_scores("late", ["one more"], LABELS[:1], [[0.5]]), settled=True)
        assert collection.status().owner != first


def test_a_full_redis_does_not_stop_a_takeover_or_the_trim_that_empties_it(cluster, saved):
    cluster.server.redis.config_set("maxmemory", 1)
    try:
        position = cluster.server.redis.eval(
            "#!lua flags=allow-oom\nreturn redis.call('XADD', KEYS[1], '*', 'json', ARGV[1])",
            *(1, saved.keys.events, '{"type":"configure"}'),
        )
        cluster.kill_worker(saved)
        saved.wait(position.decode())
        await_trim(cluster, saved)
        assert not saved.status().accepting and len(saved.top(LABELS[0])) == 100
    finally:
        cluster.server.redis.config_set("maxmemory", 0)
    until(lambda: saved.status().accepting)


def test_a_redis_that_lost_its_tail_is_reported_and_the_snapshot_brings_it_back(cluster, saved, tmp_path):
    files = cluster.server.folder / "appendonlydir"
    shutil.copytree(files, tmp_path / "replica")
    late = events.Verdicts(LABELS[0], negative=[saved.top(LABELS[0])[0].id])
    saved.wait(position := saved.send(late))
    await_trim(cluster, saved)
    cluster.server.kill()
    shutil.rmtree(files)
    shutil.copytree(tmp_path / "replica", files)
    cluster.server.start()
    assert position in until(lambda: saved.status().lost)
    assert counter(saved, "lost_tails") == 1
    saved.wait(saved.configure(), settled=True)
    Model([*saved.history_sent, late]).check(saved)


def test_a_redis_that_lost_everything_is_reported(cluster, saved):
    cluster.server.kill()
    shutil.rmtree(cluster.server.folder / "appendonlydir")
    cluster.server.start()
    reports = until(lambda: cluster.hosts[0].lines("redis lacks a collection that it once held"))
    until(lambda: saved.name in str(cluster.hosts[0].lines(reports[0]["event"])))
    saved.wait(saved.configure())
    assert "began empty" in saved.status().lost


def test_collections_are_shared_evenly_and_all_stay_fresh(cluster):
    many = [cluster.client.collection(f"many{number}") for number in range(20)]
    for collection, position in [(each, each.push_ranking("s", "cat", [each.name])) for each in many]:
        collection.wait(position)
    cluster.kill_worker(many[0])

    def even():
        owners = [collection.status().owner for collection in many]
        return None not in owners and len(set(owners)) == 2 and owners.count(owners[0]) == 10

    until(even)
    for collection in many:
        collection.wait(collection.push_ranking("s", "dog", [collection.name]))
        assert [item.id for item in collection.top("cat")] == [collection.name]
        placement.drop(collection.redis, collection.keys)


def test_dead_workers_leave_no_records(cluster):
    redis = cluster.server.redis
    cluster.heal()
    until(lambda: redis.scard(keys.WORKERS) == 2)
    live = cluster.client.workers()
    patterns = "rq:queue:*", "rq:wip:*", "rq:workers:*", "refiner:_worker:*"
    left = [key.decode() for pattern in patterns for key in redis.keys(pattern)]
    assert [key for key in left if not any(worker in key for worker in live)] == []
    assert [key for key in redis.keys("rq:job:*") if redis.ttl(key) == -1] == []
