"""`refiner schema`."""

import json

import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of the events."""
    from refiner import events

    click.echo(json.dumps(events.schema(), indent=2))
