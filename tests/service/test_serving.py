"""Starting and stopping, and safe defaults."""

import json
import shutil
import signal
import stat
import subprocess

import psutil
import pytest
from refiner_workers import queues
from refiner_workers.reconciler import SERVE

from refiner import Client
from refiner.store import health
from tests.support.processes import RedisServer, Serve, Workers, free_port, refiner, until


def test_the_private_redis_is_closed_durable_found_and_outlives_a_killed_supervisor(tmp_path):
    data_dir = tmp_path / ("a path too long for a socket, " * 4)
    with Serve(None, data_dir) as serve:
        collection = Client(data_dir=data_dir).collection("c")
        collection.wait(collection.push_ranking("s", "cat", ["a"]))
        socket = (data_dir / "redis" / "redis.sock").resolve()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (socket, socket.parent, data_dir)] == [
            0o600,
            0o700,
            0o700,
        ]
        assert serve.children("redis")[0].net_connections("inet") == []
        assert [each.laddr.ip for each in serve.children("web")[0].net_connections("inet")] == ["127.0.0.1"]
        assert collection.status().durable
        assert "already running" in refiner("serve", "--data-dir", data_dir, "--port", free_port()).stderr

        serve.process.kill()
        position = collection.push_ranking("s", "cat", ["b", "a"])
        serve.start()
        collection.wait(position)
        assert json.loads(refiner("top", "c", "cat", "--json", "--data-dir", data_dir).stdout)[0]["id"] == "b"

        children = psutil.Process(serve.process.pid).children()
        serve.process.send_signal(signal.SIGTERM)
        assert serve.process.wait(30) == 0
        assert not any(child.is_running() for child in children)
    shutil.rmtree(socket.parent)


def test_with_no_redis_on_path_serve_says_how_to_install_one(tmp_path):
    done = refiner("serve", "--data-dir", tmp_path, env={"PATH": str(tmp_path)})
    assert done.returncode == 1 and "apt install redis-server" in done.stderr


def test_a_redis_that_would_evict_is_refused_with_the_remedy(redis_server, tmp_path):
    redis_server.redis.config_set("maxmemory-policy", "allkeys-lru")
    done = refiner("worker", "--redis-url", redis_server.url, "--data-dir", tmp_path, "--workers", 0)
    assert done.returncode == 1 and "CONFIG SET maxmemory-policy noeviction" in done.stderr


@pytest.mark.parametrize(("setting", "value"), [("appendfsync", "everysec"), ("appendonly", "no")])
def test_a_redis_that_is_not_durable_shows_in_status(redis_server, setting, value):
    assert health.durability(redis_server.redis).durable
    redis_server.redis.config_set(setting, value)
    collection = Client(redis_server.url).collection("c")
    collection.configure()
    assert collection.status().durable is False and "appendfsync always" in collection.status().durability


def test_workers_wait_for_a_redis_with_tls_and_a_password_and_never_show_it(tmp_path):
    certificate, key, password = tmp_path / "cert.pem", tmp_path / "key.pem", "open-sesame"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*make, *subject], check=True, capture_output=True)
    tls = "--port", 0, "--tls-port", "{port}", "--tls-cert-file", certificate, "--tls-key-file", key
    url = f"rediss://:{password}@127.0.0.1:{{port}}?ssl_ca_certs={certificate}"
    server = RedisServer(tmp_path / "redis", *tls, "--tls-auth-clients", "no", "--requirepass", password, url=url)
    workers = Workers(server.url, tmp_path / "data").launch()
    try:
        until(lambda: workers.lines("waiting for redis"))
        with server:
            collection = Client(server.url, timeout=240).collection("c")
            collection.wait(collection.push_ranking("s", "cat", ["a"]))
            wrong_url = server.url.replace(password, password + "!")
            wrong = refiner("worker", "--redis-url", wrong_url, "--data-dir", tmp_path, "--workers", 0)
            assert wrong.returncode == 1 and "check the name and password" in wrong.stderr
            assert password not in wrong.stderr + " ".join(workers.owner_of(collection).cmdline())
        until(lambda: workers.lines("leaving"))
    finally:
        workers.kill()
    assert password not in workers.log.read_text()


def test_a_worker_without_the_snapshot_leaves_the_collection_to_one_that_has_it(redis_server, tmp_path):
    collection = Client(redis_server.url).collection("c")
    with Workers(redis_server.url, tmp_path / "first", snapshot_seconds=0.1) as first:
        collection.wait(collection.push_ranking("s", "cat", ["a"]))
        until(lambda: not collection.redis.xlen(collection.keys.events))
    position = collection.push_ranking("s", "dog", ["b"])
    with Workers(redis_server.url, tmp_path / "blind"):
        assert str(tmp_path / "blind") in until(lambda: collection.status().problem)
        assert collection.status().halted and collection.status().backlog == 1
        with first:
            collection.wait(position)
            assert collection.scores(["a", "b"]).labels == ["cat", "dog"]


def test_rq_runs_only_our_functions_and_survives_malformed_jobs(service, collection, tmp_path):
    [worker], marker = service.workers(), tmp_path / "ran"
    queue, redis = queues.queue(collection.redis, worker), collection.redis
    queue.enqueue_call("os.mkdir", [str(marker)])
    with redis.pipeline() as together:
        job = queue.enqueue_call(SERVE, ["nothing"], pipeline=together)
        together.hset(job.key, mapping={"success_callback_name": "os._exit", "failure_callback_name": "os._exit"})
        for number, data in enumerate([b"not json", b"[1]", b"\x80\x04N."]):
            together.hset(f"rq:job:bad{number}", mapping={"data": data, "created_at": "never" * (number % 2)})
            together.rpush(queue.key, f"bad{number}")
        together.execute()
    collection.wait(collection.push_ranking("s", "cat", ["a"]))
    assert not marker.exists() and list(service.workers()) == [worker]
    assert len(service.lines("job refused")) == 4 and not redis.keys("rq:job:bad*")


def test_a_lost_job_is_issued_again(service, collection):
    [worker] = service.workers()
    with collection.redis.pipeline() as together:  # as if a reconciler had died between assigning and issuing
        together.sadd("refiner:collections", collection.name).hset("refiner:_assignments", collection.name, worker)
        together.execute()
    collection.wait(collection.push_ranking("s", "cat", ["a"]))
    assert collection.status().owner == worker
