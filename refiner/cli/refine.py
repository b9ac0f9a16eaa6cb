"""`refiner refine`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from refiner.cli.configuring import with_settings
from refiner.cli.inputs import Inputs, Opener, with_inputs, with_opener
from refiner.cli.outputs import Output, check_writable, with_output

if TYPE_CHECKING:
    from refiner.events import Configure


@click.command()
@with_inputs
@with_opener
@with_settings
@with_output
def refine(inputs: Inputs, open_file: Opener, settings: Configure, output: Output) -> None:
    """Refine scores and rankings in files, with no Redis.

    \b
    refiner refine --images photos --scores cnn=predictions.csv --exclusive --out refined.csv
    refiner refine --ids ids.txt --vectors clip=rows.npy --ranking web=web.run --out refined.run

    The options that take NAME=FILE can be repeated. A source with no name is named after its file.
    """
    check_writable(output.path, inputs.paths)
    from refiner.cli.offline import settled_engine

    output.write([settled_engine(inputs, settings, open_file).table()])
