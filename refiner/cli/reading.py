"""`refiner top` and `refiner status`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from refiner.cli.common import json_option, print_json, print_table, shown, with_client

if TYPE_CHECKING:
    from refiner.client import Client
    from refiner.store.status import Status

_LABELS_SHOWN = 20


@click.command()
@click.argument("name")
@click.argument("label")
@click.option("--limit", "-n", type=click.IntRange(min=0), default=20, help="How many items to show.")
@click.option("--offset", type=click.IntRange(min=0), default=0, help="How many to skip first.")
@json_option
@with_client
def top(client: Client, name: str, label: str, limit: int, offset: int, as_json: bool) -> None:
    """Show the best items for LABEL in collection NAME."""
    items = client.collection(name).top(label, limit, offset)
    if as_json:
        print_json(items)
    else:
        rows = [(place, item.id, f"{item.score:.8f}") for place, item in enumerate(items, offset + 1)]
        print_table(["place", "id", "score"], rows)


@click.command()
@click.argument("name", required=False)
@json_option
@with_client
def status(client: Client, name: str | None, as_json: bool) -> None:
    """Show how far collection NAME has come, and what it holds. With no NAME, show every collection."""
    found = [client.collection(each).status() for each in ([name] if name else client.collections())]
    if as_json:
        print_json(found[0] if name else found)
    elif not found:
        click.echo("There are no collections yet. `refiner push` creates one.")
    else:
        for number, each in enumerate(found):
            click.echo("\n" if number else "", nl=False)
            print_table(["collection", each.name], _facts(each))
            _warn(each)


def _facts(found: Status) -> list[tuple[str, object]]:
    facts: list[tuple[str, object]] = [
        ("owner", found.owner or "none; is `refiner serve` or `refiner worker` running?"),
        ("position", found.position),
        ("settled", found.settled),
        ("backlog", found.backlog),
        ("accepting", found.accepting),
        ("events", found.events),
        ("rejected", found.rejected),
        ("snapshot", found.snapshot),
        ("durable", found.durable),
        ("items", found.items),
        ("without_vector", found.without_vector),
        ("images_waiting", found.images_waiting),
    ]
    if summary := found.summary:
        more = len(summary.labels) - _LABELS_SHOWN
        facts += [
            ("labels", ", ".join(summary.labels[:_LABELS_SHOWN]) + (f" and {more} more" if more > 0 else "") or None),
            ("verdicts", summary.verdicts),
            ("views", ", ".join(f"{view.name} ({view.dimension}, {view.metric})" for view in summary.views) or None),
            ("sources", len(summary.sources)),
            ("method", summary.method),
        ]
        if quality := summary.quality:
            errors = f"{quality.input_error:.4f} input, {quality.refined_error:.4f} refined"
            facts.append(("error", f"{errors}, over {quality.verdicts} verdicts"))
    return facts


def _warn(found: Status) -> None:
    warnings = [found.problem, found.image_problem, found.lost, None if found.durable else found.durability]
    if found.summary and (examples := found.summary.without_vector_examples):
        warnings.append(
            f"items without a vector: {found.without_vector:,}, such as {', '.join(map(repr, examples[:3]))}"
        )
    for warning in filter(None, warnings):
        click.secho(f"warning: {shown(warning)}", fg="yellow")
