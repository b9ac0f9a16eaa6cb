"""`refiner push`."""

from __future__ import annotations

from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import click

from refiner.cli.catching_up import stored_distances
from refiner.cli.common import json_option, print_json, with_client
from refiner.cli.configuring import with_settings
from refiner.cli.inputs import Inputs, Opener, with_inputs, with_opener

if TYPE_CHECKING:
    from refiner.client import Client
    from refiner.events import Configure


@click.command()
@click.argument("name")
@with_inputs
@click.option(
    "--thumbnails",
    type=click.Path(exists=True, file_okay=False),
    help="A folder of images for the review page only, for items whose vectors you bring yourself.",
)
@with_opener
@with_settings
@click.option(
    "--wait/--no-wait",
    default=None,
    help="Wait until the scores have settled, or return once Redis has the events. "
    "By default, a push of up to 500,000 values is followed for at most 30 s.",
)
@click.option("--check", is_flag=True, help="Read the files and report on them, but send nothing.")
@json_option
@with_client
def push(
    name: str,
    inputs: Inputs,
    thumbnails: str | None,
    open_file: Opener,
    settings: Configure,
    wait: bool | None,
    check: bool,
    as_json: bool,
    client: Client,
) -> None:
    """Send files or settings to the collection NAME, creating it if need be.

    \b
    refiner push flowers --images photos
    refiner push flowers --scores cnn=predictions.csv --exclusive
    refiner push flowers --ranking web=reply.json --label rose

    The options that take NAME=FILE can be repeated. Pushing a file again is harmless.
    """
    from refiner.cli.feeding import feed
    from refiner.cli.pictures import image_events, thumbnail_events
    from refiner.cli.sending import Push

    pushing = Push(client, name)
    from_pixels = partial(image_events, (lambda: None) if check else client.extractors)
    distances = stored_distances(client, name) if inputs.ranking and not check else []
    fed = feed(inputs, settings, open_file, from_pixels, distances)
    events = chain(fed, thumbnail_events(thumbnails) if thumbnails else ())
    if check:
        pushing.check(events)
    else:
        pushing.send(events)
    if not pushing.tallies:
        raise click.UsageError("there is nothing to push: give files or settings")
    if not as_json:
        pushing.print_tallies("read" if check else "pushed")
    try:
        if not check:
            pushing.follow(wait, settings)
    finally:
        if as_json:
            print_json(pushing.report())
