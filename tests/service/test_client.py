"""The Python client, and the commands that only read."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from refiner import Client, events, splitting
from refiner.errors import BadEvent, BadName, BadQuestion, BadSetup, NotFound, Overloaded, Unavailable
from tests.support.processes import refiner


def test_the_client_imports_no_engine():
    code = "import sys; from refiner import Client; print({'faiss', 'numba', 'scipy', 'rq'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_pages_of_a_ranking_join_up_past_the_sorted_set_despite_ties(collection):
    ids = [f"i{number}" for number in range(700)]
    collection.configure(top=100)
    scores = np.random.default_rng(0).integers(1, 5, (700, 1)) / 5
    collection.wait(collection.push_scores("s", ids, ["cat"], scores), settled=True)
    listed = [item for offset in range(0, 800, 70) for item in collection.top("cat", 70, offset)]
    assert sorted(item.id for item in listed) == sorted(ids)
    assert [item.score for item in listed] == sorted(collection.scores(ids).scores[:, 0], reverse=True)
    assert collection.top("cat", 0) == []


def test_waiting_reports_a_rejected_part_of_a_split_array(collection, monkeypatch):
    monkeypatch.setattr(splitting, "PART_IDS", 2)
    collection.configure(views={"v": {"metric": "chi2"}})
    position = collection.add_items(np.array(list("abcde")), {"v": [[-1], [1], [1], [1], [1]]})
    with pytest.raises(BadEvent, match="negative"):
        collection.wait(position)
    assert [id for page in collection.pages() for id in page.ids] == list("cde")


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda c: c.add_items(["a"], {"v": [[1, 2], [3, 4]]}), "a row for each"),
        (lambda c: c.add_items(["a"], {"v": [[np.nan]]}), "not finite"),
        (lambda c: c.add_items(["a", "b"], {"v": [[1], [1, 2]]}), "rows of numbers"),
        (lambda c: c.add_items([7], {"v": [[1]]}), "Expected `str`"),
        (lambda c: c.delete("abc"), "single text"),
        (lambda c: c.configure(exclusiv=True), "unknown field"),
    ],
)
def test_a_bad_event_is_refused_before_anything_is_sent(service, collection, call, reason):
    with pytest.raises(BadEvent, match=reason):
        call(collection)
    assert collection.name not in service.client.collections()


def test_what_does_not_exist_is_named(collection):
    for call in (collection.status, lambda: collection.top("cat"), lambda: collection.explain("a", "cat")):
        with pytest.raises(NotFound, match="no collection"):
            call()
    collection.wait(collection.push_ranking("s", "cat", ["a"]))
    with pytest.raises(NotFound, match="no item 'b'"):
        collection.scores(["a", "b"])
    with pytest.raises(NotFound, match="dog"):
        collection.explain("a", "dog")
    with pytest.raises(BadQuestion, match="ends at"):
        collection.wait("99999999999999-0")
    with pytest.raises(BadName):
        collection.wait("soon")


def test_questions_from_many_threads_each_get_their_own_answer(collection):
    ids = [str(number) for number in range(30)]
    collection.wait(collection.push_ranking("s", "cat", ids))
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda id: collection.explain(id, "cat").id, ids)) == ids
    assert collection.status().events == 1


def test_producers_are_held_back_before_redis_fills_even_with_no_worker(redis_server):
    redis_server.redis.config_set("maxmemory", limit := 20 << 20)
    collection = Client(redis_server.url, timeout=0).collection("c")
    with pytest.raises(Overloaded, match="maxmemory"):
        for _ in range(100):
            collection.add_items(map(str, range(1000)), {"v": np.ones((1000, 100))})
    assert redis_server.redis.info("memory")["used_memory"] < 0.8 * limit
    assert collection.delete(["1"]) == collection.end()


def test_a_send_rides_out_a_restart_of_redis(redis_server):
    collection = Client(redis_server.url).collection("c")
    collection.configure()
    redis_server.kill()
    with ThreadPoolExecutor(1) as thread:
        sent = thread.submit(collection.send, events.Delete(["a"]))
        redis_server.start()
        assert sent.result() == collection.end()
    with pytest.raises(Unavailable, match="whether it has an owner"):
        collection.wait(collection.end(), timeout=0)


def test_a_missing_service_or_a_bad_address_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.delenv("REFINER_REDIS_URL", raising=False)
    with pytest.raises(Unavailable, match="start `refiner serve`"):
        Client(data_dir=tmp_path).collection("c").configure()
    with pytest.raises(BadSetup, match="must look like"):
        Client("localhost:6379")
    with pytest.raises(BadName):
        Client(data_dir=tmp_path).collection("a:b")


def test_top_and_status_print_for_people_and_for_scripts(service, collection):
    collection.wait(collection.push_ranking("s", "cat", ["b\x1b[2J", "a"]), settled=True)
    env = {"REFINER_REDIS_URL": service.url}
    assert refiner("top", collection.name, "cat", env=env).stdout.splitlines()[1].split()[:2] == ["1", r"b\x1b[2J"]
    [second] = json.loads(refiner("top", collection.name, "cat", "--offset", 1, "--json", env=env).stdout)
    assert second["id"] == "a"
    assert "items without a vector: 2" in refiner("status", collection.name, env=env).stdout
    status = json.loads(refiner("status", collection.name, "--json", env=env).stdout)
    assert (status["without_vector"], status["durable"]) == (2, True)
    missing = refiner("status", "nothing", env=env)
    assert (missing.returncode, "no collection 'nothing'" in missing.stderr) == (1, True)
