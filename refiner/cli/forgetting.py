"""`refiner delete` and `retract`: taking back what was pushed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from refiner.cli.catching_up import catch_up
from refiner.cli.common import shown, with_client
from refiner.cli.notes import note, some
from refiner.cli.unmatched import unknown_ids
from refiner.errors import NotFound

if TYPE_CHECKING:
    from refiner.client import Client, Collection

_CATCH_UP_SECONDS = 10
_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command()
@click.argument("name")
@click.argument("ids", nargs=-1)
@click.option("--label", "labels", multiple=True, help="A label to delete, for all items.")
@click.option("--view", "views", multiple=True, help="A view to delete, for all items.")
@_yes_option
@with_client
def delete(
    name: str, ids: tuple[str, ...], labels: tuple[str, ...], views: tuple[str, ...], yes: bool, client: Client
) -> None:
    """Delete items, labels or views from a collection.

    Their evidence and verdicts go with them.
    """
    kinds = {"items": ids, "labels": labels, "views": views}
    if not (what := " and ".join(f"the {kind} {some(names)}" for kind, names in kinds.items() if names)):
        raise click.UsageError("give IDS, --label or --view")
    collection = client.collection(name)
    _note_absent(collection, labels, views, ids)  # fails on a misspelt collection, which an event would create
    if not yes:
        click.confirm(shown(f"Delete {what} of {name}, with their evidence and verdicts?"), abort=True)
    _follow(client, collection, collection.delete(ids, labels, views), f"deleted {what}")


@click.command()
@click.argument("name")
@click.argument("source")
@click.option("--label", "labels", multiple=True, help="Forget only what it said about this label.")
@_yes_option
@with_client
def retract(name: str, source: str, labels: tuple[str, ...], yes: bool, client: Client) -> None:
    """Forget what a source said.

    `refiner push NAME --mute SOURCE` takes its say away but keeps its evidence.
    """
    collection = catch_up(client, name, _CATCH_UP_SECONDS)
    _require_source(collection, source)
    _note_absent(collection, labels)
    what = f"what {source!r} said" + (f" about {some(labels)}" if labels else "")
    if not yes:
        click.confirm(shown(f"Forget {what} in {name}?"), abort=True)
    _follow(client, collection, collection.retract(source, labels or None), f"forgot {what}")


def _require_source(collection: Collection, source: str) -> None:
    if source not in (known := [report.name for report in collection.sources()]):
        others = f"the sources are {some(known)}" if known else "it has no sources"
        raise NotFound(f"{collection.name} holds nothing from {source!r}, which was retracted or never sent; {others}")


def _note_absent(
    collection: Collection, labels: Sequence[str], views: Sequence[str] = (), ids: Sequence[str] = ()
) -> None:
    """No error, since deleting twice is harmless; but a misspelt name must not pass for a deletion."""
    if summary := collection.status().summary:
        for kind, absent in (
            ("item", unknown_ids(collection, ids)),
            ("label", [label for label in labels if label not in summary.labels]),
            ("view", [view for view in views if view not in {known.name for known in summary.views}]),
        ):
            if absent:
                note(f"{collection.name} shows no {kind} {some(absent)}; is it misspelt?")


def _follow(client: Client, collection: Collection, position: str, done: str) -> None:
    if client.workers():
        collection.wait(position)
        click.echo(shown(done))
    else:
        note("no worker is running; it takes effect when `refiner serve` starts")
