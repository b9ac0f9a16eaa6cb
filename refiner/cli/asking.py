"""`refiner sources`, `explain`, `suspects` and `rerank`: questions about a live collection."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from refiner import limits
from refiner.cli.common import json_option, print_json, print_table, shown, with_client
from refiner.cli.inputs import FILE, Opener, with_opener
from refiner.cli.notes import note, some
from refiner.cli.unmatched import unknown_ids
from refiner.errors import BadImage

if TYPE_CHECKING:
    from refiner.client import Client, Collection
    from refiner.events import Matrix
    from refiner.questions import Explanation, Said

_LIMIT = click.IntRange(1, limits.PAGE)


@click.command()
@click.argument("name")
@click.option("--per-label", is_flag=True, help="Also print reliability for each label, where the data allows.")
@json_option
@with_client
def sources(name: str, per_label: bool, as_json: bool, client: Client) -> None:
    """Show how reliable each source is, and why.

    Reliability runs from 0 (says nothing about the truth) to 1 (always right).
    """
    reports = sorted(client.collection(name).sources(), key=lambda report: -report.reliability)
    if as_json:
        print_json(reports)
        return
    rows = ([each.name, each.kind, each.cells, each.reliability, each.muted, each.reason] for each in reports)
    print_table(["source", "kind", "cells", "reliability", "muted", "why"], rows)
    if per_label:
        click.echo()
        rows = ([each.name, label, value] for each in reports for label, value in each.labels.items())
        print_table(["source", "label", "reliability"], rows)


@click.command()
@click.argument("name")
@click.argument("id")
@click.argument("label")
@json_option
@with_client
def explain(name: str, id: str, label: str, as_json: bool, client: Client) -> None:
    """Show why the item ID has its score for LABEL."""
    explanation = _to_ask(client, name).explain(id, label)
    if as_json:
        print_json(explanation)
    else:
        _print_explanation(explanation)


@click.command()
@click.argument("name")
@click.argument("label", required=False)
@click.option("--limit", "-n", type=_LIMIT, default=20, help="How many to list.")
@json_option
@with_client
def suspects(name: str, label: str | None, limit: int, as_json: bool, client: Client) -> None:
    """List the inputs most likely to be wrong.

    With a LABEL, only those of that label.
    """
    found = _to_ask(client, name).suspects(label, limit)
    if as_json:
        print_json(found)
        return
    rows = ([each.id, each.label, each.input_score, each.score, each.doubt, _all_said(each.said)] for each in found)
    print_table(["id", "label", "input", "refined", "doubt", "sources"], rows)


@click.command()
@click.argument("name")
@click.argument("ids", nargs=-1)
@click.option("--ranking", type=FILE, help="The ranking as a file, in any form that `push --ranking` takes.")
@click.option("--positive", metavar="ID", multiple=True, help="An item that is a good example.")
@click.option("--negative", metavar="ID", multiple=True, help="An item that is a bad example.")
@click.option(
    "--image",
    "images",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="An image file that is a good example. It need not be in the collection.",
)
@click.option("--extractor", metavar="NAME", multiple=True, help="The collection's model, if it is not a built-in one.")
@click.option("--limit", "-n", type=_LIMIT, help="How many to list.  [default: the whole ranking, or 100]")
@with_opener
@json_option
@with_client
def rerank(
    name: str,
    ids: Sequence[str],
    ranking: str | None,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    images: tuple[Path, ...],
    extractor: tuple[str, ...],
    limit: int | None,
    open_file: Opener,
    as_json: bool,
    client: Client,
) -> None:
    """Refine a one-off ranking, or search by example.

    The ranking is IDS, best first, or a file. The answer comes from the collection's graph, and nothing is stored.

    \b
    refiner rerank flowers --ranking reply.json
    refiner rerank flowers --image rose.jpg --negative tulips/7.jpg
    """
    if ids and ranking:
        raise click.UsageError("give the ranking either as IDS or as --ranking")
    if not (ids or ranking or positive or images):
        raise click.UsageError("give a ranking (IDS or --ranking), or examples (--positive or --image)")
    collection = _to_ask(client, name)
    if ranking:
        from refiner.formats.rankings import read_one_ranking

        ids = read_one_ranking(open_file(ranking))
    vectors = _embedded(collection, images, extractor) if images else None
    found = collection.rerank(ids, positive, negative, vectors, limit or min(len(ids), limits.PAGE) or 100)
    if unknown := unknown_ids(collection, ids):
        note(f"{len(unknown):,} of {len(ids):,} ids match no item, and keep their places: {some(unknown)}")
    if as_json:
        print_json(found)
    else:
        print_table(["id", "score"], ([each.id, each.score] for each in found))


def _to_ask(client: Client, name: str) -> Collection:
    if not client.workers():
        note(f"only a worker can answer, and none is running; waiting {client.timeout:.0f} s for `refiner serve`")
    return client.collection(name)


def _print_explanation(explanation: Explanation) -> None:
    own = explanation.input_score
    alone = "no source speaks of it" if own is None else f"its own evidence gives {own:.4f}"
    click.echo(shown(f"{explanation.id} scores {explanation.score:.4f} for {explanation.label}; {alone}."))
    if verdict := explanation.verdict:
        author = f" by {verdict.by}" if verdict.by else ""
        click.echo(shown(f"A {'positive' if verdict.positive else 'negative'} verdict{author} pins it."))
    if not explanation.reached:
        click.echo("No evidence reaches it, so the score is only the label's base rate.")
    if explanation.said:
        click.echo()
        print_table(["source", "said", "reliability"], ([s.source, _said(s), s.reliability] for s in explanation.said))
    if explanation.neighbours:
        click.echo()
        rows = ([n.id, n.share, n.score, n.verdict, ", ".join(n.views)] for n in explanation.neighbours)
        print_table(["neighbour", "share", "score", "verdict", "views"], rows)


def _said(said: Said) -> str:
    words = [f"{said.score:.4g}" if said.score is not None else "", f"place {said.place}" if said.place else ""]
    return ", ".join(filter(None, words))


def _all_said(said: list[Said], most: int = 4) -> str:
    return "; ".join(f"{each.source}: {_said(each)}" for each in said[:most]) + ("; …" if len(said) > most else "")


def _embedded(collection: Collection, images: Sequence[Path], allowed: Sequence[str]) -> dict[str, Matrix]:
    """The images' vectors, from the same extractors that made the collection's."""
    import numpy as np

    from refiner.features.extractors import recorded
    from refiner.features.folder import embed_files

    def refuse(path: str, reason: str) -> None:
        raise BadImage(f"{path}: {reason}")

    summary = collection.status().summary
    extractors = recorded(summary.views if summary else [], allowed)
    batches = list(embed_files([(str(path), path) for path in images], extractors, refuse))
    return {view: np.vstack([batch.vectors[view] for batch in batches]) for view in extractors}
