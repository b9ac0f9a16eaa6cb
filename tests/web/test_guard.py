"""The token, and keeping other web sites out."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from refiner.errors import BadSetup
from refiner.web.guard import check_exposure
from tests.web.calling import TOKEN, call

EVENT = {"type": "configure"}
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_listening_beyond_loopback_needs_a_token(host):
    for token in (None, ""):
        with pytest.raises(BadSetup, match="REFINER_TOKEN"):
            check_exposure(host, token)
    check_exposure(host, TOKEN)


def test_every_route_with_data_needs_the_token(closed_service):
    paths = call(f"{closed_service.http}/openapi.json").json["paths"]
    open_paths = {
        path
        for path, methods in paths.items()
        for method in methods
        if call(closed_service.http + path.format(name="pets"), b"{}" if method == "post" else None).status != 401
    }
    assert open_paths == {"/healthz", "/readyz"}
    assert call(f"{closed_service.http}/page/../v1/collections").status == 404


def test_only_the_right_token_passes_and_none_is_logged(closed_service):
    url = f"{closed_service.http}/v1/collections"
    for wrong in (f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Bearer", f"Basic {TOKEN}", "Bearer é"):
        assert call(url, headers={"Authorization": wrong}).status == 401
    assert call(url, token=TOKEN).headers["WWW-Authenticate"] == "Bearer"
    assert call(url, headers=BEARER).status == 200
    assert call(url, headers=BEARER | {"Host": "refiner.example"}).status == 200
    assert TOKEN[:-1] not in closed_service.log.read_text()


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example:8470"},
    ],
    ids=str,
)
def test_a_request_from_another_site_neither_reads_nor_writes(service, collection, api, headers):
    assert api("events", EVENT, headers=headers).status == 403
    assert call(f"{service.http}/v1/collections", headers=headers).status == 403
    assert collection.name not in service.client.collections()


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8470", "127.0.0.1:1", "[::1]:8470"])
def test_any_name_of_loopback_is_served(service, host):
    assert call(f"{service.http}/v1/collections", headers={"Host": host, "Origin": f"http://{host}"}).status == 200


@pytest.fixture
def other_site(tmp_path):
    """An empty site on another port of this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


def test_another_site_in_a_real_browser_cannot_write_read_or_frame(service, collection, browser, other_site):
    attempts = """async ([root, name]) => {
      const outcome = (request) => request.then(() => "answered", () => "blocked");
      const post = { method: "POST", mode: "no-cors", body: '{"type": "configure"}' };
      const frame = Object.assign(document.createElement("iframe"), { src: root });
      await new Promise((loaded) => document.body.append(Object.assign(frame, { onload: loaded })));
      return [
        await outcome(fetch(`${root}/v1/collections/${name}/events`, post)),
        await outcome(fetch(`${root}/v1/collections`)),
      ];
    }"""
    with browser.new_page() as page:
        page.goto(other_site)
        assert page.evaluate(attempts, [service.http, collection.name]) == ["blocked", "blocked"]
        assert page.frames[1].locator("#grid").count() == 0
    assert collection.name not in service.client.collections()
