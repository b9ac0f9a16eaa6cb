"""`image` events through a real Redis and real workers."""

import io

import msgspec
import numpy as np
import pytest
from PIL import Image
from refiner_workers.embedding import STRIKES
from skimage import data

from refiner import events
from refiner.errors import BadEvent, Unavailable
from refiner.store import images
from tests.features.pictures import grey_of, picture
from tests.support.processes import RedisServer, Workers, refiner, until

CHEAP = {"cdf97": {"model": "cdf97", "metric": "l2"}}
SLOW = {"sift": {"model": "sift", "metric": "chi2"}}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """An owner and no embedder, so that images wait until a test brings one."""
    folder = tmp_path_factory.mktemp("images")
    with RedisServer(folder / "redis") as server, Workers(server.url, folder / "data", snapshot_seconds=0.1) as workers:
        yield workers


def embedder(host, tmp_path, **flags):
    return Workers(host.url, tmp_path / "embedder", workers=0, embedders=1, lease_seconds=2, **flags)


def views(collection, settled):
    """Items per view. The summary may follow the marks by a moment, so this waits for the expected value."""
    return until(lambda: {view.name: view.items for view in collection.status().summary.views} == settled)


def test_photographs_are_ranked_from_their_pixels_with_no_set_up(collection):
    for name in ("chelsea", "rocket"):
        photograph = Image.fromarray(getattr(data, name)())
        for number in range(4):
            photograph.rotate(3 * number).save(jpeg := io.BytesIO(), "JPEG")
            collection.add_image(f"{name}/{number}", jpeg.getvalue())
    collection.wait(collection.push_verdicts("cat", ["chelsea/0"], ["rocket/0"]), settled=True, timeout=240)
    assert {item.id for item in collection.top("cat", 4)} == {f"chelsea/{number}" for number in range(4)}
    assert views(collection, {"dinov2-small": 8})
    with pytest.raises(BadEvent, match="cannot be mixed"):
        rows = {"dinov2-small": np.ones((1, 384))}
        collection.wait(collection.send(events.Items(["x"], rows, models={"dinov2-small": "another/model"})))


def test_a_broken_image_is_rejected_by_name_and_changes_nothing(collection):
    collection.configure(views=CHEAP)
    collection.add_image("a", picture(100))
    broken = [collection.add_image(id, picture(200)[:300]) for id in "ab"]
    collection.redis.xadd(collection.keys.events, {"json": "a later rejection, made sooner"})
    collection.wait(collection.add_image("c", picture(50)), settled=True)
    with pytest.raises(BadEvent, match="image 'b': the image is damaged"):
        collection.wait(broken[1], settled=True)
    rejected = {each.position: each.fields for each in collection.rejected()}
    assert [rejected[position][b"image"] for position in broken] == [picture(200)[:300]] * 2
    assert [jpeg and grey_of(jpeg) for jpeg in collection.thumbnails("abc")] == [100, None, 50]
    assert views(collection, {"cdf97": 2})


def test_an_event_cannot_make_a_worker_load_a_folder(collection, tmp_path):
    collection.configure(views={"deep": {"model": str(tmp_path)}})
    with pytest.raises(BadEvent, match="not allowed here"):
        collection.wait(collection.add_image("a", picture(100)), settled=True)


def test_an_item_that_comes_as_vectors_can_have_a_thumbnail_until_it_is_deleted(collection):
    collection.add_items(["a"], {"own": [[1, 2]]})
    collection.wait(collection.add_thumbnail("a", picture(100)), settled=True)
    assert grey_of(collection.thumbnail("a")) == 100
    assert views(collection, {"own": 1})
    collection.wait(collection.delete(["a"]))
    assert collection.thumbnail("a") is None


def test_waiting_images_hold_back_only_settled_and_outlast_snapshots_and_their_owner(host, tmp_path):
    collection = host.client.collection("waiting")
    before = collection.configure(views=CHEAP)
    for id in "abc":
        collection.add_image(id, picture(100))
    collection.add_image("b", picture(200))
    collection.delete(["c"])
    collection.wait(last := collection.push_ranking("web", "cat", ["a"]))
    assert [item.id for item in collection.top("cat")] == ["a"]
    with pytest.raises(Unavailable, match="3 images are still to be embedded"):
        collection.wait(last, settled=True, timeout=0.1)
    until(lambda: collection.redis.hget(collection.keys.status, "trimmed") == before.encode())
    until(lambda: collection.status().snapshot == last)
    host.owner_of(collection).kill()
    with embedder(host, tmp_path):
        collection.wait(last, settled=True)
    assert [jpeg and grey_of(jpeg) for jpeg in collection.thumbnails("abc")] == [100, 200, None]
    assert views(collection, {"cdf97": 2})
    until(lambda: collection.redis.xlen(collection.keys.events) == 0, what="the bytes leave the log")


def test_a_delete_wins_over_a_running_job_and_a_killed_job_is_done_again(host, tmp_path):
    collection = host.client.collection("killed")
    collection.configure(views=SLOW)
    collection.wait(collection.send_all(events.Image(str(number), picture(100, number)) for number in range(70)))
    redis, keys = collection.redis, collection.keys
    with embedder(host, tmp_path) as machine:
        process = until(lambda: machine.children("embedder"))[0]

        def pause_in_mid_job():
            process.suspend()
            for member in redis.hkeys(keys.strikes):
                if redis.zscore(keys.tickets, member) not in (None, np.inf):
                    return images.waiting_event(redis, keys, msgspec.json.decode(member, type=images.Ticket)).id
            return process.resume()

        deleted = until(pause_in_mid_job)
        collection.wait(collection.delete([deleted]))
        process.resume()
        until(lambda: collection.status().images_waiting < 69)
        until(pause_in_mid_job)
        process.kill()
        collection.wait(collection.configure(), settled=True)
    assert views(collection, {"sift": 69})
    assert set(redis.hkeys(keys.thumbnails)) == {b"%d" % number for number in range(70)} - {deleted.encode()}
    assert not collection.rejected()
    assert not redis.exists(keys.tickets, keys.strikes)


def test_an_image_that_no_embedder_survives_is_rejected_alone(host, tmp_path):
    collection = host.client.collection("poisoned")
    collection.configure(views=CHEAP)
    poison = collection.add_image("poison", picture(100))
    collection.wait(last := collection.add_image("good", picture(100)))
    ticket = collection.redis.zrange(collection.keys.tickets, 0, 0)[0]
    collection.redis.hset(collection.keys.strikes, ticket, STRIKES)
    with embedder(host, tmp_path):
        collection.wait(last, settled=True)
    assert [each.position for each in collection.rejected()] == [poison]
    assert views(collection, {"cdf97": 1})


def test_images_wait_for_a_model_that_another_machine_has(host, tmp_path):
    collection = host.client.collection("elsewhere")
    images.offer(collection.redis, ["local:0123"])
    collection.configure(views={"deep": {"model": "local:0123"}})
    collection.add_image("a", picture(100))
    with embedder(host, tmp_path):
        assert "--extractor" in until(lambda: collection.status().image_problem)
    assert (collection.status().images_waiting, collection.rejected()) == (1, [])
    collection.wait(collection.delete(["a"]), settled=True)
    assert collection.status().image_problem is None


def test_more_images_than_redis_holds_pass_through_it(tmp_path):
    padded = [picture(100, number) + bytes(500_000) for number in range(60)]
    with (
        RedisServer(tmp_path / "redis", "--maxmemory", "15mb") as server,
        Workers(server.url, tmp_path / "data", embedders=1) as workers,
    ):
        collection = workers.client.collection("many")
        collection.configure(views=CHEAP)
        last = collection.send_all(events.Image(str(number), image) for number, image in enumerate(padded))
        collection.wait(last, settled=True)
        assert views(collection, {"cdf97": 60})


def test_push_refuses_a_model_that_no_worker_has_before_it_changes_anything(service, collection, tmp_path):
    (tmp_path / "a.png").write_bytes(picture(100))
    until(service.client.extractors)
    done = refiner(
        "push", collection.name, "--images", tmp_path, "--extractor", "mis/typed", "--redis-url", service.url
    )
    assert done.returncode == 1 and "no worker can make the view 'typed'" in done.stderr
    assert collection.name not in service.client.collections()
