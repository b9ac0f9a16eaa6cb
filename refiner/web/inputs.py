"""What handlers are given: the client, a collection that has caught up, and the common query parameters."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from litestar.datastructures import State
from litestar.di import NamedDependency, Provide
from litestar.params import PathParameter, QueryParameter

from refiner import limits
from refiner.client import Client, Collection
from refiner.errors import BadEvent, Overloaded, Unavailable
from refiner.web.lanes import READS, WAITS
from refiner.web.problems import Rejected

_LONGEST_WAIT = 300

CollectionName = Annotated[
    str, PathParameter(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$", description="The collection's name.")
]
ItemId = Annotated[str, QueryParameter(min_length=1, max_length=limits.ID_LENGTH, description="An item's id.")]
Label = Annotated[str, QueryParameter(min_length=1, max_length=limits.NAME_LENGTH, description="A label.")]
Only = Annotated[str | None, QueryParameter(min_length=1, max_length=limits.NAME_LENGTH, description="Only this one.")]
OnlyItem = Annotated[str | None, QueryParameter(min_length=1, max_length=limits.ID_LENGTH, description="Only this id.")]
Limit = Annotated[int, QueryParameter(ge=0, le=limits.PAGE, description="At most this many entries.")]
Offset = Annotated[int, QueryParameter(ge=0, le=2**31, description="Skip this many entries.")]
After = Annotated[
    str | None,
    QueryParameter(pattern=r"^[0-9]{1,19}-[0-9]{1,19}$", description="First wait until this position is published."),
]
Settled = Annotated[bool, QueryParameter(description="With `after`: wait for images and estimates to catch up too.")]
Timeout = Annotated[float, QueryParameter(ge=0, le=_LONGEST_WAIT, description="Seconds to wait for `after`.")]

GivenClient = NamedDependency[Client]
Named = NamedDependency[Collection]


async def _client(state: State) -> Client:
    client: Client = state.client
    return client


async def _collection(state: State, name: CollectionName) -> Collection:
    return (await _client(state)).collection(name)


async def _current(
    state: State, name: CollectionName, after: After = None, settled: Settled = False, timeout: Timeout = 30
) -> Collection:
    collection = await _collection(state, name)
    if after is not None:
        try:
            await _wait(collection, after, settled, timeout)
        except BadEvent as error:
            raise Rejected(f"the event at {after} was rejected: {error}") from None
    return collection


async def _wait(collection: Collection, position: str, settled: bool, timeout: float) -> None:
    wait = partial(collection.wait, position, settled=settled)
    if not WAITS.full:
        return await WAITS.run(partial(wait, timeout=timeout))
    try:  # a position that is already published needs no place among the waiters
        await READS.run(partial(wait, timeout=0))
    except Unavailable:
        raise Overloaded("too many requests are waiting for a position; try again shortly") from None


DEPENDENCIES = {"client": Provide(_client), "collection": Provide(_collection), "current": Provide(_current)}
