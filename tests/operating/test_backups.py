from types import SimpleNamespace

import numpy as np
import pytest

from refiner.questions import Inputs, ListVerdicts
from tests.features.pictures import grey_of, picture
from tests.support.processes import RedisServer, Workers, until

IDS = [str(number) for number in range(40)]


def sent_scores(collection):
    page = collection.ask(Inputs("cnn"))
    table = np.frombuffer(page.values).reshape(len(page.ids), -1)
    return table[np.ix_([page.ids.index(id) for id in IDS], [page.labels.index(label) for label in ("cat", "dog")])]


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A stopped service. Its collection has two snapshots, an image that waits, and an event that nobody has read."""
    folder, rng = tmp_path_factory.mktemp("origin"), np.random.default_rng(0)
    with RedisServer(folder / "redis") as server:
        with Workers(server.url, folder / "data", snapshot_seconds=0.1) as workers:
            collection = workers.client.collection("pets")
            collection.configure(views={"plain": {"model": "cdf97"}})
            collection.add_items(IDS, {"v": rng.normal(size=(40, 4))})
            collection.push_scores("cnn", IDS, ["cat", "dog"], rng.random((40, 2)))
            judged = collection.push_verdicts("cat", ["1"], ["2"], by="reviewer")
            waiting = collection.add_image("late", picture(100))
            until(lambda: collection.redis.hget(collection.keys.status, "trimmed") == judged.encode())
            until(lambda: collection.status().snapshot == waiting)
            known = {"verdicts": collection.ask(ListVerdicts()), "scores": sent_scores(collection)}
        collection.redis.hset(collection.keys.thumbnails, "1", b"a thumbnail")
        collection.push_ranking("web", "bird", ["3", "4"])
        yield SimpleNamespace(
            where=["--redis-url", server.url, "--data-dir", folder / "data"], data=folder / "data", **known
        )


def snapshots(origin):
    return sorted(origin.data.glob("snapshots/pets/*/*.npz"), key=lambda path: path.stat().st_mtime)


def test_a_backup_restores_on_another_redis_with_all_that_was_acknowledged(run, origin, collection, tmp_path):
    assert run("backup", "pets", "--out", tmp_path / "b", *origin.where).exit_code == 0
    assert run("restore", collection.name, tmp_path / "b").exit_code == 0
    collection.wait(collection.end(), settled=True)
    assert collection.ask(ListVerdicts()) == origin.verdicts
    assert np.array_equal(sent_scores(collection), origin.scores)
    assert collection.explain("4", "bird").said[0].place == 2
    assert (collection.thumbnail("1"), grey_of(collection.thumbnail("late"))) == (b"a thumbnail", 100)
    status = collection.status()
    assert (status.lost, status.problem, status.backlog) == (None, None, 0)
    assert collection.redis.ttl(collection.keys.events) == collection.redis.ttl(collection.keys.thumbnails) == -1
    assert "exists; drop it first" in run("restore", collection.name, tmp_path / "b").stderr


def test_a_bare_snapshot_restores_and_says_which_images_it_lacks(run, origin, collection):
    assert run("restore", collection.name, snapshots(origin)[-1]).exit_code == 0
    collection.wait(collection.configure(), settled=True)
    assert collection.ask(ListVerdicts()) == origin.verdicts
    assert "no longer in the log" in collection.rejected()[0].reason


def test_a_young_collection_needs_no_snapshot(run, collection, tmp_path):
    collection.wait(collection.push_ranking("web", "cat", ["b", "a"]))
    assert run("backup", collection.name, "--out", tmp_path / "b").exit_code == 0
    collection.drop()
    assert run("restore", collection.name, tmp_path / "b").exit_code == 0
    assert [item.id for item in collection.top("cat")] == ["b", "a"]


def test_no_backup_is_written_without_the_snapshots(run, origin, tmp_path):
    result = run("backup", "pets", "--out", tmp_path / "b", *origin.where, "--data-dir", tmp_path / "elsewhere")
    assert result.exit_code == 1 and "--snapshots" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_damaged_snapshot_is_passed_over_for_the_other(run, origin, collection, tmp_path):
    newest = snapshots(origin)[-1]
    sound = newest.read_bytes()
    newest.write_bytes(sound[:200] + bytes(200) + sound[400:])
    try:
        assert run("backup", "pets", "--out", tmp_path / "b", *origin.where).exit_code == 0
    finally:
        newest.write_bytes(sound)
    assert run("restore", collection.name, tmp_path / "b").exit_code == 0
    assert collection.ask(ListVerdicts()) == origin.verdicts


def test_a_damaged_backup_restores_nothing(run, origin, service, collection, tmp_path):
    run("backup", "pets", "--out", file := tmp_path / "b", *origin.where)
    file.write_bytes(file.read_bytes().replace(b"a thumbnail", b"a thumbnale"))
    assert "nothing was restored" in run("restore", collection.name, file).stderr
    assert collection.name not in service.client.collections()
    assert not collection.redis.keys("refiner:restoring*")
    assert not list(service.data_dir.glob(f"snapshots/{collection.name}/*"))
