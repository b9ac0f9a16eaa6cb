"""`refiner export`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from refiner.cli.catching_up import catch_up, wait_option
from refiner.cli.common import with_client
from refiner.cli.outputs import Output, with_output

if TYPE_CHECKING:
    from refiner.client import Client


@click.command()
@click.argument("name")
@with_output
@click.option("--source", help="Write this source's scores as they were sent (1/place for a ranking).")
@wait_option
@with_client
def export(name: str, output: Output, source: str | None, wait: float, client: Client) -> None:
    """Write the scores of the collection NAME to a file.

    \b
    refiner export flowers --out refined.csv
    refiner export flowers --out refined.run --depth 1000
    refiner export flowers --out labels.jsonl --threshold 0.5
    """
    from refiner.paging import input_pages

    collection = catch_up(client, name, wait)
    output.write(collection.pages() if source is None else input_pages(collection.ask, source))
