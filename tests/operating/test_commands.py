import json

from tests.features.pictures import grey_of, picture
from tests.support.processes import RedisServer, free_port


def findings(result):
    return {(each["level"], each["subject"]): each["detail"] for each in json.loads(result.stdout)}


def test_a_collection_is_listed_until_it_is_dropped_and_dropping_asks_first(run, collection):
    collection.wait(collection.add_items(["a"], {"v": [[1, 2]]}))
    assert run("drop", collection.name, input="n\n").exit_code == 1
    assert collection.name in [each["name"] for each in json.loads(run("collections", "--json").stdout)]
    assert run("drop", collection.name, "--yes").exit_code == 0
    assert collection.name not in run("collections").stdout
    assert not collection.redis.keys(f"{collection.keys.prefix}*")
    assert "there is no collection" in run("drop", collection.name, "--yes").stderr


def test_a_rejected_event_is_shown_and_takes_effect_when_resent_after_mending(run, collection):
    collection.add_items(["a"], {"v": [[1, 2]]})
    wide = collection.add_items(["b"], {"v": [[1, 2, 3]]})
    collection.redis.xadd(collection.keys.events, {"json": "\x1b[2J{"})
    collection.wait(collection.delete(views=["v"]))
    shown = run("rejected", collection.name).stdout
    assert wide in shown and "has 2 dimensions" in shown and "\x1b" not in shown

    assert "keeps no rejected event at 1-1" in run("resend", collection.name, wide, "1-1").stderr
    result = run("resend", collection.name, "--all")
    assert result.exit_code == 1 and "1 of 2 events were not sent" in result.stderr
    collection.wait(collection.end())
    assert collection.scores(["b"]).ids == ["b"]
    assert [each["event"] for each in json.loads(run("rejected", collection.name, "--json").stdout)] == ["\x1b[2J{"]


def test_an_image_refused_for_want_of_a_model_is_embedded_when_resent(run, collection):
    collection.configure(views={"deep": {"model": "local:absent"}})
    position = collection.add_image("a", picture(100))
    collection.delete(views=["deep"])
    collection.wait(collection.configure(views={"plain": {"model": "cdf97"}}), settled=True)
    assert run("resend", collection.name, position).exit_code == 0
    collection.wait(collection.end(), settled=True)
    assert grey_of(collection.thumbnail("a")) == 100
    assert not collection.rejected()


def test_doctor_passes_a_sound_service_and_reports_a_loss_until_it_is_cleared(run, collection):
    collection.wait(collection.add_items(["a"], {"v": [[1, 2]]}))
    collection.redis.hset(collection.keys.status, "lost", "events may be lost")
    result = run("doctor", "--json")
    assert result.exit_code == 1 and "--clear-lost" in findings(result)["problem", collection.name]
    found = findings(run("doctor", "--json", "--clear-lost", collection.name))
    assert {("ok", subject) for subject in ("redis", "durability", "workers", collection.name)} <= found.keys()


def test_doctor_names_the_remedy_for_an_unsafe_redis(run, tmp_path):
    with RedisServer(tmp_path, "--appendonly", "no", "--maxmemory-policy", "allkeys-lru") as server:
        server.redis.sadd("refiner:collections", "no spaces")
        result = run("doctor", "--json", "--redis-url", server.url)
    found = findings(result)
    assert result.exit_code == 1
    assert "noeviction" in found["problem", "redis"]
    assert "appendonly yes" in found["problem", "durability"]
    assert {("problem", "workers"), ("problem", "no spaces")} <= found.keys()


def test_doctor_keeps_the_password_of_an_absent_redis_to_itself(run):
    result = run("doctor", "--redis-url", f"redis://:hush@127.0.0.1:{free_port()}")
    assert result.exit_code == 1 and "cannot reach" in result.output and "hush" not in result.output
