"""The web process: the routes put together, and served until SIGTERM."""

from __future__ import annotations

from functools import cache
from typing import Any

import uvicorn
from litestar import Litestar, Router, get
from litestar.datastructures import State
from litestar.types import ASGIApp

from refiner.client import Client
from refiner.settings import Settings
from refiner.web import (
    asking,
    door,
    exporting,
    guard,
    inputs,
    monitoring,
    openapi,
    pages,
    problems,
    reading,
    reviewing,
    writing,
)

_QUESTION_BYTES = 16 << 20  # events and images have their own limits
_ANSWER_SECONDS = 30
_GRACE_SECONDS = 2  # after SIGTERM, for requests under way


def run(settings: Settings) -> None:
    guard.check_exposure(settings.host, settings.token)
    with Client(settings.url, timeout=_ANSWER_SECONDS) as client:
        uvicorn.run(
            application(client, settings.token),
            host=settings.host,
            port=settings.port,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,  # queries hold people's ids, and now and then a token put in the wrong place
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )


def application(client: Client, token: str | None) -> ASGIApp:
    app = Litestar(
        [_api(), specification, *pages.ROUTES],
        state=State({"client": client}),
        exception_handlers={Exception: problems.respond},
        request_max_body_size=_QUESTION_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    return door.guarded(app, token)


@get("/openapi.json", sync_to_thread=True)
def specification() -> dict[str, Any]:
    return _document()


@cache
def _document() -> dict[str, Any]:
    return openapi.document(_api())


def _api() -> Router:
    groups = {
        "write": writing.ROUTES + reviewing.ROUTES,
        "read": reading.ROUTES,
        "ask": asking.ROUTES,
        "export": exporting.ROUTES,
    }
    per_collection = [
        Router("/v1/collections/{name:str}", route_handlers=routes, tags=[tag]) for tag, routes in groups.items()
    ]
    monitors = Router("/", route_handlers=monitoring.ROUTES, tags=["monitor"])
    return Router(
        "/", route_handlers=[reading.collections, *per_collection, monitors], dependencies=inputs.DEPENDENCIES
    )
