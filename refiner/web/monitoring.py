"""Routes for Prometheus, load balancers and supervisors."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import anyio
from litestar import Response, get
from msgspec import Struct
from prometheus_client import generate_latest

from refiner.client import Client
from refiner.errors import BadSetup, Unavailable
from refiner.web.inputs import GivenClient
from refiner.web.lanes import PROBES
from refiner.web.metrics import ServiceCollector

_PROBE_SECONDS = 3


class Health(Struct):
    status: str = "ok"


@get("/metrics", media_type="text/plain")
async def metrics(client: GivenClient) -> Response[bytes]:
    """Prometheus metrics."""
    text = await PROBES.run(partial(generate_latest, ServiceCollector(client)))
    return Response(text, media_type="text/plain; version=0.0.4")


@get("/healthz")
async def healthz(client: GivenClient) -> Health:
    """Whether Redis answers and a worker is running. It needs no token."""
    return await _probe(partial(_sickness, client))


@get("/readyz")
async def readyz(client: GivenClient) -> Health:
    """Whether the service is healthy and Redis has room for more events. It needs no token."""
    return await _probe(lambda: _sickness(client) or _crowding(client))


def _sickness(client: Client) -> str | None:
    return None if client.workers() else "no worker is running yet"


def _crowding(client: Client) -> str | None:
    return "Redis is nearly full" if client.memory().crowded else None


async def _probe(find_fault: Callable[[], str | None]) -> Health:
    try:
        with anyio.fail_after(_PROBE_SECONDS):
            fault = await PROBES.run(find_fault)
    except (Unavailable, BadSetup, TimeoutError):  # their own words give Redis's address, and anyone may ask this
        fault = "Redis does not answer; `refiner doctor` says why"
    if fault:
        raise Unavailable(fault)
    return Health()


ROUTES = [metrics, healthz, readyz]
