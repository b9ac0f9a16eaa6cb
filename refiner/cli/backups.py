"""`refiner backup` and `refiner restore`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from refiner.cli.common import progress, with_client, with_snapshots
from refiner.errors import BadFile, BadSnapshot, StateMissing

if TYPE_CHECKING:
    from refiner.client import Client


@click.command()
@click.argument("name")
@click.option("--out", "-o", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The file to write.")
@with_snapshots
@with_client
def backup(client: Client, snapshots_url: str, name: str, out: Path) -> None:
    """Copy collection NAME to one file while it runs, with every event that Redis has acknowledged.

    It reads the snapshots, so give it the same --data-dir or --snapshots as the workers.
    """
    from refiner.formats.output import output
    from refiner.store.backups import back_up
    from refiner.store.connection import explained

    if out.suffix.lower() == ".gz":
        raise click.UsageError("a backup is a zip archive that is read in place, so it cannot be gzipped")
    with explained(client.redis), progress("copying"):
        end = back_up(client.redis, client.collection(name).keys, snapshots_url, lambda: output(out))
    click.echo(f"backed up {name} as far as position {end}", err=True)


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_snapshots
@with_client
def restore(client: Client, snapshots_url: str, name: str, file: Path) -> None:
    """Make a new collection NAME from FILE, which is a backup or a snapshot.

    It writes a snapshot, so give it the same --data-dir or --snapshots as the workers.
    """
    from refiner.store import backups
    from refiner.store.connection import explained

    collection = client.collection(name)
    try:
        with explained(client.redis), progress("restoring"), file.open("rb") as opened:
            backups.restore(client.redis, collection.keys, snapshots_url, opened)
    except BadSnapshot as error:
        raise BadFile(f"{file} is not a whole backup, so nothing was restored ({error})") from None
    except OSError as error:
        raise BadFile(f"nothing was restored: {error}") from None
    with progress("waiting for a worker"):
        while not (status := collection.status()).summary and not status.problem and client.workers():
            time.sleep(0.1)
    if status.problem:
        raise StateMissing(f"{name} is restored, but not served: {status.problem}")
    outcome = f"it has {status.items:,} items" if status.summary else "it will be served once a worker runs"
    click.echo(f"restored {name}; {outcome}")
