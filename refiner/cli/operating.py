"""Looking after collections: `collections`, `drop`, `rejected`, `resend` and `doctor`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from refiner.cli.common import json_option, print_json, print_table, shown, with_client, with_snapshots
from refiner.errors import BadEvent, NotFound

if TYPE_CHECKING:
    from refiner.client import Client, Collection
    from refiner.store.rejections import Rejection

_EVENT_SHOWN = 80


@click.command()
@json_option
@with_client
def collections(client: Client, as_json: bool) -> None:
    """List the collections."""
    found = [client.collection(name).status() for name in client.collections()]
    header = ["name", "items", "backlog", "rejected", "owner"]
    rows = [[getattr(status, column) for column in header] for status in found]
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table(header, rows)


@click.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_client
def drop(client: Client, name: str, yes: bool) -> None:
    """Delete collection NAME for good, with its scores, evidence, verdicts and snapshots."""
    collection = client.collection(name)
    items = collection.status().items
    if not yes:
        click.confirm(f"Delete {name} and its {items:,} items for good?", abort=True)
    collection.drop()
    click.echo(f"dropped {name}")


@click.command()
@click.argument("name")
@click.option("--limit", "-n", type=click.IntRange(min=1), default=20, help="How many to show.")
@json_option
@with_client
def rejected(client: Client, name: str, limit: int, as_json: bool) -> None:
    """Show the latest bad events of collection NAME, and why each was set aside."""
    found = [
        {"position": each.position, "reason": each.reason, "event": _text(each), "truncated": each.truncated}
        for each in client.collection(name).rejected(limit)
    ]
    if as_json:
        print_json(found)
    else:
        rows = [(each["position"], each["reason"], str(each["event"])[:_EVENT_SHOWN]) for each in found]
        print_table(["position", "reason", "event"], rows)


@click.command()
@click.argument("name")
@click.argument("positions", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every rejected event that is still kept.")
@with_client
def resend(client: Client, name: str, positions: tuple[str, ...], everything: bool) -> None:
    """Send rejected events again, once their cause is mended.

    They take effect now, over anything newer that they touch. One that is still bad is rejected anew.
    """
    from refiner.store.positions import order
    from refiner.store.rejections import KEPT

    if everything == bool(positions):
        raise click.UsageError("give the positions that `refiner rejected` shows, or --all")
    collection = client.collection(name)
    kept = {each.position: each for each in collection.rejected(KEPT)}
    if missing := set(positions) - kept.keys():
        raise NotFound(f"{name} keeps no rejected event at {shown(min(missing))}")
    chosen = [kept[position] for position in sorted(set(positions) or kept, key=order)]
    if left := sum(not _resent(collection, rejection) for rejection in chosen):
        raise BadEvent(f"{left:,} of {len(chosen):,} events were not sent; mend them at their producer")
    if not chosen:
        click.echo(f"{name} keeps no rejected events")


@click.command()
@click.option("--clear-lost", metavar="NAME", help="First clear that collection's report that Redis lost events.")
@json_option
@with_snapshots
@with_client
def doctor(client: Client, snapshots_url: str, clear_lost: str | None, as_json: bool) -> None:
    """Check Redis, the workers and every collection, and say what to do. Exits with 1 on any problem."""
    from refiner.doctor import examine

    if clear_lost:
        client.collection(clear_lost).clear_lost()
    findings = examine(client, snapshots_url)
    if as_json:
        print_json(findings)
    else:
        print_table(["", "check", "finding"], [(each.level, each.subject, each.detail) for each in findings])
    sys.exit(1 if any(each.level == "problem" for each in findings) else 0)


def _resent(collection: Collection, rejection: Rejection) -> bool:
    try:
        click.echo(f"{rejection.position} sent again as {collection.resend(rejection)}")
    except BadEvent as error:
        click.echo(shown(f"{rejection.position} not sent: {error}"), err=True)
        return False
    return True


def _text(rejection: Rejection) -> str:
    return rejection.fields.get(b"json", b"").decode(errors="replace")
