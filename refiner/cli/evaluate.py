"""`refiner evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from refiner.cli.catching_up import catch_up, wait_option
from refiner.cli.common import data_dir_option, json_option, redis_url_option
from refiner.cli.configuring import with_settings
from refiner.cli.inputs import FILE, Inputs, Opener, with_inputs, with_opener
from refiner.cli.outputs import check_writable

if TYPE_CHECKING:
    from refiner.events import Configure

_PLOTS = (".png", ".svg", ".pdf")


@click.command()
@click.argument("name", required=False)
@click.option(
    "--truth", type=FILE, required=True, help="TREC qrels, id,label,verdict, or id,label for the true labels."
)
@click.option("--k", "cutoffs", type=click.IntRange(1), multiple=True, default=[5, 10, 20, 100], help="Precision at k.")
@click.option("--judged-only", is_flag=True, help="Leave out the items that the truth does not judge, as trec_eval -J.")
@click.option("--per-label", is_flag=True, help="Also print each label's average precision.")
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw precision against recall: PNG, SVG or PDF."
)
@with_inputs
@with_opener
@with_settings
@wait_option
@json_option
@redis_url_option
@data_dir_option
def evaluate(
    name: str | None,
    truth: str,
    cutoffs: tuple[int, ...],
    judged_only: bool,
    per_label: bool,
    plot: Path | None,
    inputs: Inputs,
    open_file: Opener,
    settings: Configure,
    wait: float,
    as_json: bool,
    redis_url: str | None,
    data_dir: str,
) -> None:
    """Compare input and refined quality on given truth.

    The scores are those of the collection NAME or, with no NAME, of the same files that `refine` takes.
    The measures are trec_eval's. Items that were given as verdicts are left out.

    \b
    refiner evaluate flowers --truth truth.csv --plot curves.png
    refiner evaluate --truth qrels.txt --images photos --ranking web=web.run
    """
    from refiner.cli import comparing
    from refiner.evaluation import judgements
    from refiner.events import Configure
    from refiner.formats.verdicts import read_verdicts

    if bool(name) == bool(inputs.paths or inputs.images or settings != Configure()):
        raise click.UsageError("give either a collection's NAME, or files and settings as for `refine`")
    if plot:
        check_writable(plot)
        if plot.suffix.lower() not in _PLOTS:
            raise click.UsageError(f"end --plot in one of {', '.join(_PLOTS)}")
    judged = judgements(read_verdicts(open_file(truth)))
    if name:
        from refiner.client import Client

        with Client(redis_url, data_dir) as client:
            collection = catch_up(client, name, wait)
            subject = comparing.Subject(collection.status().summary, collection.pages(), collection.ask)
            comparison = comparing.compare(subject, judged, cutoffs, judged_only)
    else:
        from refiner.cli.offline import settled_engine

        engine = settled_engine(inputs, settings, open_file)
        subject = comparing.Subject(engine.summary(), [engine.table()], engine.answer)
        comparison = comparing.compare(subject, judged, cutoffs, judged_only)
    comparing.show(comparison, per_label, as_json)
    if plot:
        from refiner.cli.plotting import draw_curves

        draw_curves(comparing.shortlist(comparison), plot)
