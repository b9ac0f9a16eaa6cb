"""Routes that read what is published in Redis, and so need no worker."""

from __future__ import annotations

from base64 import b64encode
from functools import partial
from typing import Annotated

from litestar import Response, get, post
from litestar.params import JSONBody
from msgspec import Meta, Struct

from refiner.client import Collection
from refiner.errors import NotFound
from refiner.events import Id
from refiner.questions import SourceReport
from refiner.store.connection import explained
from refiner.store.metrics import Reading
from refiner.store.status import Status, require
from refiner.web.asking import Ranked
from refiner.web.inputs import GivenClient, ItemId, Label, Limit, Named, Offset
from refiner.web.lanes import READS

_SCORED_IDS = 1000
_THUMBNAILS = 500
_EXCERPT_BYTES = 4096


class CollectionList(Struct):
    collections: list[str]


class ItemScores(Struct):
    """By label. `unreached` lists the labels whose score no evidence bears on."""

    id: str
    scores: dict[str, float]
    unreached: list[str]


class ScoresWanted(Struct, forbid_unknown_fields=True):
    ids: Annotated[list[Id], Meta(max_length=_SCORED_IDS)]


class ScoreList(Struct):
    items: list[ItemScores]


class SourceList(Struct):
    sources: list[SourceReport]


class History(Struct):
    history: list[Reading]


class RejectedEvent(Struct):
    position: str
    reason: str
    event: str  # the start of its JSON, which may be malformed


class RejectedList(Struct):
    rejected: list[RejectedEvent]


class ThumbnailsWanted(Struct, forbid_unknown_fields=True):
    ids: Annotated[list[Id], Meta(max_length=_THUMBNAILS)]


class ThumbnailList(Struct):
    thumbnails: list[str | None]


@get("/v1/collections", tags=["read"])
async def collections(client: GivenClient) -> CollectionList:
    """The names of all collections."""
    return CollectionList(await READS.run(client.collections))


@get("/ranking")
async def ranking(current: Named, label: Label, limit: Limit = 100, offset: Offset = 0) -> Ranked:
    """A label's items by refined score, to any depth."""
    return Ranked(await READS.run(partial(current.top, label, limit, offset)))


@get("/scores")
async def item_scores(current: Named, id: ItemId) -> ItemScores:
    """One item's refined score for each label."""
    return (await READS.run(partial(_scores, current, [id])))[0]


@post("/scores", status_code=200)
async def many_scores(current: Named, data: JSONBody[ScoresWanted]) -> ScoreList:
    """Several items' refined scores."""
    return ScoreList(await READS.run(partial(_scores, current, data.ids)))


@get("/status")
async def status(current: Named) -> Status:
    """The marks, backlog and owner, with a summary of the items, labels, views, sources and quality."""
    return await READS.run(current.status)


@get("/sources")
async def sources(current: Named) -> SourceList:
    """Each source's reliability, and why."""
    return SourceList(await READS.run(current.sources))


@get("/history")
async def history(current: Named) -> History:
    """Each source's reliability over time, oldest first."""
    return History(await READS.run(lambda: _existing(current).history()))


@get("/rejected")
async def rejected(current: Named, limit: Limit = 100) -> RejectedList:
    """The latest bad events with their reasons, newest first."""
    return RejectedList(
        [
            RejectedEvent(
                bad.position, bad.reason, bad.fields.get(b"json", b"")[:_EXCERPT_BYTES].decode(errors="replace")
            )
            for bad in await READS.run(partial(current.rejected, limit))
        ]
    )


@get("/thumbnail", media_type="image/jpeg")
async def thumbnail(current: Named, id: ItemId) -> Response[bytes]:
    """An item's picture."""
    if (jpeg := await READS.run(lambda: _existing(current).thumbnail(id))) is None:
        raise NotFound(f"collection {current.name!r} has no picture of {id!r}")
    return Response(jpeg)


@post("/thumbnails", status_code=200)
async def thumbnails(current: Named, data: JSONBody[ThumbnailsWanted]) -> ThumbnailList:
    """Several items' pictures as `data:` URLs, with null where there is none."""
    jpegs = await READS.run(lambda: _existing(current).thumbnails(data.ids))
    return ThumbnailList([f"data:image/jpeg;base64,{b64encode(jpeg).decode()}" if jpeg else None for jpeg in jpegs])


def _existing(collection: Collection) -> Collection:
    """For the reads that would give an empty answer in place of a 404."""
    with explained(collection.redis):
        require(collection.redis, collection.keys)
    return collection


def _scores(collection: Collection, ids: list[str]) -> list[ItemScores]:
    table = collection.scores(ids)
    return [
        ItemScores(
            id,
            dict(zip(table.labels, scores, strict=True)),
            [label for label, is_reached in zip(table.labels, reached, strict=True) if not is_reached],
        )
        for id, scores, reached in zip(table.ids, table.scores.tolist(), table.reached.tolist(), strict=True)
    ]


ROUTES = [ranking, item_scores, many_scores, status, sources, history, rejected, thumbnail, thumbnails]
