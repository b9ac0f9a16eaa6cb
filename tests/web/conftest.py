import socket
import sys

import pytest

from tests.support.processes import Group, Serve, free_port
from tests.web.browser import chromium
from tests.web.calling import TOKEN, add_pets, call


@pytest.fixture
def pets(collection):
    return add_pets(collection)


@pytest.fixture
def api(service, collection):
    """Calls a route of the test's collection."""
    return lambda route, *body, **query: call(
        f"{service.http}/v1/collections/{collection.name}/{route}", *body, **query
    )


@pytest.fixture(scope="session")
def closed_service(tmp_path_factory):
    """A service with a token, on its private Redis."""
    with Serve(None, tmp_path_factory.mktemp("closed") / "data", env={"REFINER_TOKEN": TOKEN}) as serve:
        yield serve


class WebAlone(Group):
    """The web process with no workers behind it."""

    def __init__(self, url, log):
        self.port = free_port()
        self.http = f"http://127.0.0.1:{self.port}"
        imports = "from refiner.settings import Settings; from refiner.web.server import run"
        super().__init__([sys.executable, "-c", f"{imports}; run(Settings(redis_url={url!r}, port={self.port}))"], log)

    def ready(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True


@pytest.fixture
def web_alone(redis_server, tmp_path):
    with WebAlone(redis_server.url, tmp_path / "web.log") as web:
        yield web


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A fresh browser profile. A script error, or a breach of the content policy, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-US") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults
