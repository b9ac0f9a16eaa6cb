"""The API while Redis is full or away, and while no worker answers."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor

from refiner.store import health
from refiner.web.lanes import WAITS
from tests.support.processes import until
from tests.web.calling import call

EVENT = {"type": "verdicts", "label": "cat", "positive": ["a"]}


def nearly_fill(redis):
    redis.config_set("maxmemory", int(1.3 * health.memory(redis).used))


def waiters(redis_server):
    return redis_server.redis.info("clients")["blocked_clients"]


def test_back_pressure_is_a_429_that_writes_nothing_but_lets_deletes_pass(web_alone, redis_server):
    redis, events = redis_server.redis, f"{web_alone.http}/v1/collections/pets/events"
    redis.hset("refiner:pets:status", "accepting", 0)
    asked_to_wait = call(events, EVENT)
    redis.delete("refiner:pets:status")
    nearly_fill(redis)
    for reply in (asked_to_wait, call(events, EVENT)):
        assert (reply.status, reply.headers["Retry-After"]) == (429, "1")
    assert not redis.exists("refiner:pets:events")
    assert call(events, {"type": "delete", "ids": ["a"]}).status == 200


def test_a_click_is_acknowledged_without_its_page_while_no_worker_answers(web_alone, redis_server):
    answer = call(f"{web_alone.http}/v1/collections/pets/browse", EVENT, label="cat").json
    ((position, _),) = redis_server.redis.xrange("refiner:pets:events")
    assert answer == {"position": position.decode(), "listing": None}


def test_long_waits_neither_starve_other_requests_nor_hold_up_stopping(web_alone, redis_server):
    pets = f"{web_alone.http}/v1/collections/pets"
    after = call(f"{pets}/events", EVENT).json["position"]
    status, error = call(f"{pets}/status", after=after, timeout=0.01).error
    assert status == 503 and after in error

    with ThreadPoolExecutor(WAITS.width) as pool:
        waits = [pool.submit(call, f"{pets}/status", after=after, timeout=300) for _ in range(WAITS.width)]
        until(lambda: waiters(redis_server) == WAITS.width)
        assert call(f"{pets}/events", EVENT).status == 200
        assert call(f"{pets}/status", after="0-0").json["backlog"] == 2
        assert call(f"{pets}/status", after=after).status == 429
        assert not any(wait.done() for wait in waits)
        web_alone.signal(signal.SIGTERM)
        web_alone.process.wait(30)


def test_an_upload_that_is_cut_short_writes_nothing_and_is_not_logged_as_a_failure(web_alone, redis_server):
    with socket.create_connection(("127.0.0.1", web_alone.port)) as upload:
        head = b"POST /v1/collections/pets/images?id=a HTTP/1.1\r\nContent-Length: 99\r\nExpect: 100-continue\r\n"
        upload.sendall(head + b"Host: localhost\r\n\r\n")
        assert b"100 Continue" in upload.recv(100)  # so the handler is reading
        upload.sendall(b"half")
    assert call(f"{web_alone.http}/v1/collections").json == {"collections": []}
    web_alone.signal(signal.SIGTERM)
    web_alone.process.wait(30)
    assert "request failed" not in web_alone.log.read_text()


def test_probes_and_metrics_tell_what_is_missing(web_alone, redis_server):
    for probe in ("healthz", "readyz"):
        assert call(f"{web_alone.http}/{probe}").error == (503, "no worker is running yet")
    redis_server.kill()
    for route in ("healthz", "readyz", "v1/collections"):
        status, error = call(f"{web_alone.http}/{route}").error
        assert status == 503 and "Redis" in error
    assert b"refiner_redis_up 0.0" in call(f"{web_alone.http}/metrics").body
    redis_server.start()
    assert call(f"{web_alone.http}/v1/collections").json == {"collections": []}


def test_a_nearly_full_redis_is_healthy_but_not_ready(closed_service):
    redis = closed_service.client.redis
    limit = redis.config_get("maxmemory")["maxmemory"]
    nearly_fill(redis)
    try:
        assert call(f"{closed_service.http}/healthz").status == 200
        assert call(f"{closed_service.http}/readyz").error == (503, "Redis is nearly full")
    finally:
        redis.config_set("maxmemory", limit)
    assert call(f"{closed_service.http}/readyz").status == 200
