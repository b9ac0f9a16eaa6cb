"""Routes that append to a collection's log."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from litestar import Request, post
from msgspec import Struct

from refiner import events, limits
from refiner.client import Collection
from refiner.errors import BadEvent
from refiner.web.inputs import ItemId, Named
from refiner.web.lanes import WRITES


class Accepted(Struct):
    position: str


async def _send(collection: Collection, event: Callable[[], events.Event]) -> Accepted:
    """Under back-pressure the producer gets a 429 and does the waiting, so that its body is not held here."""
    return Accepted(await WRITES.run(lambda: collection.send(event(), timeout=0)))


async def send_json(collection: Collection, request: Request[Any, Any, Any]) -> Accepted:
    body = await request.body()
    return await _send(collection, lambda: events.decode({b"json": body}))


async def _image_file(request: Request[Any, Any, Any]) -> bytes:
    body = await request.body()
    if request.content_type[0] == "multipart/form-data" and body.startswith(b"--"):
        raise BadEvent("send the image file itself as the body, not a form: in curl, `--data-binary @FILE`")
    return body


@post("/events", status_code=200, request_max_body_size=limits.JSON_BYTES)
async def send_event(collection: Named, request: Request[Any, Any, Any]) -> Accepted:
    """Append one event, creating the collection if need be. Pass the position as `after` to read its effect."""
    return await send_json(collection, request)


@post("/images", status_code=200, request_max_body_size=limits.IMAGE_BYTES)
async def send_image(collection: Named, request: Request[Any, Any, Any], id: ItemId) -> Accepted:
    """Add or replace an item from an image file, sent as the body. It is embedded by the time of `settled`."""
    body = await _image_file(request)
    return await _send(collection, lambda: events.Image(id, body))


@post("/thumbnail", status_code=200, request_max_body_size=limits.IMAGE_BYTES)
async def send_thumbnail(collection: Named, request: Request[Any, Any, Any], id: ItemId) -> Accepted:
    """Give the review page a picture of an item that comes as vectors. The body is an image file of any size."""
    body = await _image_file(request)
    return await _send(collection, lambda: events.Thumbnail(id, body))


ROUTES = [send_event, send_image, send_thumbnail]
