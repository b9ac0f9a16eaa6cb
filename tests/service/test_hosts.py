"""Two worker hosts and a Redis, each in a network namespace of its own."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from itertools import islice

import pytest

from refiner import Client, events
from tests.service.workload import Model, Workload
from tests.support.processes import REFINER, RedisServer, Workers, until

PREFIX = f"refiner-test-{os.getpid()}-"


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


def inside(name):
    return ["ip", "netns", "exec", PREFIX + name]


def set_link(host, state):
    ip("-n", PREFIX + "hub", "link", "set", f"to-{host}", state)


@pytest.fixture
def network():
    """Gives the address of the hub as each host sees it. Nothing is joined to this machine's own network."""
    with ExitStack() as stack:
        for name in ("hub", "a", "b"):
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", PREFIX + name]).returncode:
                pytest.skip("network namespaces need root and iproute2")
            stack.callback(ip, "netns", "delete", PREFIX + name)
        for number, host in enumerate("ab"):
            hub, far, link = PREFIX + "hub", PREFIX + host, f"to-{host}"
            ip("-n", hub, "link", "add", link, "type", "veth", "peer", "name", "uplink", "netns", far)
            ip("-n", hub, "address", "add", f"10.77.{number}.1/24", "dev", link)
            ip("-n", far, "address", "add", f"10.77.{number}.2/24", "dev", "uplink")
            ip("-n", far, "link", "set", "uplink", "up")
            set_link(host, "up")
        yield {"a": "10.77.0.1", "b": "10.77.1.1"}


def test_a_collection_survives_a_partition_and_then_the_loss_of_a_host(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    listen = "--bind", *network.values(), "--protected-mode", "no", "--unixsocket", folder / "redis.sock"
    program = [*inside("hub"), "redis-server"]
    server = RedisServer(folder / "redis", *listen, url=f"unix://{folder}/redis.sock", program=program)
    with server, ExitStack() as stack:
        client, hosts = Client(server.url, timeout=120), {}
        flags = {"snapshots": folder / "shared", "lease_seconds": 2, "snapshot_seconds": 0.2}
        for name, hub in network.items():
            hosts[name] = Workers(
                f"redis://{hub}:{server.port}", folder / name, program=inside(name) + REFINER, **flags
            )
            hosts[name].client = client
            stack.callback(hosts[name].launch().kill)
        collection, workload = client.collection("c"), Workload(seed=0)
        history, stream = workload.opening(), iter(workload)
        collection.send_all(history)

        def publish_more():
            """Gives the host that did."""
            history.extend(more := [*islice(stream, 30), events.Configure()])
            collection.wait(collection.send_all(more), settled=True)
            return until(lambda: next((n for n, h in hosts.items() if collection.status().owner in h.workers()), None))

        until(lambda: all(host.ready() for host in hosts.values()), 240)
        first = publish_more()
        until(lambda: not collection.redis.xlen(collection.keys.events))  # so that a takeover needs the snapshot
        set_link(first, "down")
        second = publish_more()
        assert second != first
        set_link(first, "up")
        until(hosts[first].ready)
        set_link(second, "down")  # a machine that loses power closes no connection
        hosts[second].kill()
        assert publish_more() == first
        Model(history).check(collection)
