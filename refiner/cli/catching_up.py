"""Letting a collection finish what it was sent, so that a command run right after a push sees that push."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from refiner.cli.common import progress
from refiner.cli.notes import counted, note
from refiner.errors import BadEvent, NotFound, Unavailable

if TYPE_CHECKING:
    from refiner.client import Client, Collection

_SETTING_SECONDS = 10

wait_option = click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=60,
    help="How long to wait for the events sent so far to settle. After that, the published scores are used.",
)


def catch_up(client: Client, name: str, seconds: float) -> Collection:
    collection = client.collection(name)
    status = collection.status()
    if status.backlog or status.settled != status.position:
        patience = seconds if client.workers() and not status.halted else 0
        try:
            with progress("waiting for the service"), suppress(BadEvent):
                collection.wait(collection.end(), settled=True, timeout=patience)
        except Unavailable:
            status = collection.status()
            if status.summary is None:
                raise Unavailable(f"nothing of {name!r} is published yet; see `refiner status {name}`") from None
            behind = f"{counted(status.backlog, 'event')} behind" if status.backlog else "not settled yet"
            note(f"using the last published scores, which are {behind}; see `refiner status {name}`")
    return collection


def stored_distances(client: Client, name: str) -> list[str]:
    """The sources that are set to `lower_is_better`. A push must know, as it puts rankings in order itself."""
    collection = client.collection(name)
    try:
        status = collection.status()
    except NotFound:
        return []
    if status.backlog:
        try:
            with suppress(BadEvent):
                collection.wait(collection.end(), timeout=_SETTING_SECONDS if client.workers() else 0)
        except Unavailable:
            note("earlier pushes are still unread, so a --lower-is-better among them does not order these rankings")
        status = collection.status()
    return status.summary.lower_is_better if status.summary else []
