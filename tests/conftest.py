"""Fixtures for a real Redis and a real `refiner serve`."""

import uuid

import pytest

from refiner.store import placement
from tests.support.processes import RedisServer, Serve


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service for all tests that do it no harm, with `url`, `http`, `client` and `data_dir`."""
    folder = tmp_path_factory.mktemp("service")
    with RedisServer(folder / "redis") as server, Serve(server.url, folder / "data", embedders=1) as serve:
        yield serve


@pytest.fixture
def collection(service):
    """A collection that no other test uses. Its first event creates it."""
    collection = service.client.collection(f"c{uuid.uuid4().hex[:12]}")
    yield collection
    if collection.name in service.client.collections():
        placement.drop(collection.redis, collection.keys)


@pytest.fixture
def redis_server(tmp_path):
    """A Redis of the test's own, with no workers."""
    with RedisServer(tmp_path / "redis") as server:
        yield server
