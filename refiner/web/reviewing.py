"""The route behind a click on the review page, which writes and reads in one round trip."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from litestar import Request, post
from msgspec import Struct

from refiner.errors import RefinerError
from refiner.questions import Listing
from refiner.web.asking import PAGING, Page
from refiner.web.inputs import Named
from refiner.web.lanes import QUESTIONS
from refiner.web.writing import send_json

_PATIENCE_SECONDS = 0.25  # for each of the two waits, since they hold up the word that the event is saved


class Reviewed(Struct):
    position: str
    listing: Listing | None


@post("/browse", status_code=200, dependencies=PAGING)
async def send_and_browse(collection: Named, request: Request[Any, Any, Any], page: Page) -> Reviewed:
    """Append one event, and give the page of items that shows it. If `listing` is null, ask for it with `after`."""
    position, listing = (await send_json(collection, request)).position, None

    def browse() -> Listing:
        collection.wait(position, timeout=_PATIENCE_SECONDS)
        return collection.ask(page, _PATIENCE_SECONDS)

    with suppress(RefinerError):  # the event is in the log, so the answer must not be a failure
        listing = await QUESTIONS.run(browse)
    return Reviewed(position, listing)


ROUTES = [send_and_browse]
