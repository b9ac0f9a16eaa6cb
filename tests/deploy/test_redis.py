"""The shipped Redis configuration and ACL, with the real service running under them."""

import subprocess

import pytest
from redis.exceptions import AuthenticationError, NoPermissionError, ResponseError

from refiner import Client
from refiner.store.connection import connect
from tests.features.pictures import grey_of, picture
from tests.support.processes import Group, Workers, environment, free_port, refiner


class ShippedRedis(Group):
    def __init__(self, deploy, folder):
        passwords = environment(REDIS_SERVICE_PASSWORD="for-refiner", REDIS_PRODUCER_PASSWORD="for-producer")
        (folder / "users.acl").write_bytes(subprocess.check_output([deploy / "redis/users"], env=passwords))
        self.port = free_port()
        moved = ["--port", self.port, "--dir", folder, "--aclfile", folder / "users.acl"]
        super().__init__(["redis-server", deploy / "redis/redis.conf", *moved], folder / "redis.log")

    def url(self, user):
        return f"redis://{user}:for-{user}@127.0.0.1:{self.port}"

    def ready(self):
        return connect(self.url("refiner")).ping()


@pytest.fixture(scope="module")
def server(deploy, tmp_path_factory):
    with ShippedRedis(deploy, tmp_path_factory.mktemp("shipped")) as server:
        yield server


def test_the_service_and_a_producer_can_do_their_work_and_it_survives_a_restart(server, tmp_path):
    (tmp_path / "cats.txt").write_text("b\na\n")
    with Workers(server.url("refiner"), tmp_path / "data", embedders=1, snapshot_seconds=0.1) as workers:
        collection = Client(server.url("producer")).collection("pets")
        collection.configure(views={"plain": {"model": "cdf97"}})
        collection.wait(collection.add_image("a", picture(100)), settled=True)
        ranking = "--ranking", f"web={tmp_path / 'cats.txt'}", "--label", "cat"
        for arguments in [
            ("push", "pets", *ranking, "--redis-url", server.url("producer")),
            ("export", "pets", "--out", tmp_path / "out.csv", "--redis-url", server.url("producer")),
            ("doctor", "--redis-url", server.url("refiner"), "--data-dir", tmp_path / "data"),
            ("backup", "pets", "-o", tmp_path / "b", "--redis-url", workers.url, "--data-dir", tmp_path / "data"),
            ("restore", "copy", tmp_path / "b", "--redis-url", workers.url, "--data-dir", tmp_path / "data"),
            ("drop", "copy", "--yes", "--redis-url", workers.url),
        ]:
            done = refiner(*arguments)
            assert done.returncode == 0, done.stdout + done.stderr
        assert "does not let this user" in refiner("suspects", "pets", "--redis-url", server.url("producer")).stderr
        assert workers.client.collection("pets").explain("a", "cat").said[0].place == 2
        assert [line for line in workers.lines() if line["level"] != "info"] == []
        assert "for-refiner" not in workers.log.read_text()
    server.kill()
    server.start()
    assert [item.id for item in collection.top("cat")] == ["b", "a"]
    assert grey_of(collection.thumbnail("a")) == 100


@pytest.mark.parametrize(
    "command",
    [
        "DEL refiner:pets:events",
        "XTRIM refiner:pets:events MAXLEN 0",
        "SREM refiner:collections pets",
        "SADD refiner:_workers w",
        "HSET refiner:pets:status position 9-9",
        "ZADD refiner:pets:ranking:cat 1 x",
        "XADD refiner:pets:updates * a b",
        "RPUSH rq:queue:refiner-images job",
        "GET another:application",
        "CONFIG SET appendonly no",
        "FLUSHALL",
    ],
)
def test_a_producer_can_change_nothing_else(server, command):
    producer = connect(server.url("producer"))
    with pytest.raises(NoPermissionError):
        producer.execute_command(*command.split())
    with pytest.raises(ResponseError, match=r"(?i)executing the script|acl failure|not allowed"):
        producer.eval("return redis.call(unpack(ARGV))", 0, *command.split())


def test_nobody_gets_in_without_a_password(server):
    for who in ("", "default:guess@", "producer:guess@"):
        with pytest.raises(AuthenticationError):
            connect(f"redis://{who}127.0.0.1:{server.port}").ping()
