"""The options that say where and how scores are written, shared by `refine` and `export`."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from refiner.cli.arrow import load_arrow
from refiner.cli.common import Command
from refiner.cli.inputs import stacked
from refiner.cli.notes import counted, note

if TYPE_CHECKING:
    from refiner.formats.writing import Format
    from refiner.table import ScoreTable

_FORMATS: dict[str, Format] = {
    "": "csv",
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".run": "trec",
    ".trec": "trec",
}


@dataclass(frozen=True)
class Output:
    path: Path
    format: Format
    reached: bool
    threshold: float | None
    depth: int | None

    def write(self, pages: Iterable[ScoreTable]) -> None:
        from refiner.formats.output import output
        from refiner.formats.writing import write_scores

        load_arrow()
        with output(self.path) as stream:
            options: dict[str, Any] = {"reached": self.reached, "threshold": self.threshold, "depth": self.depth}
            written = write_scores(pages, stream, self.format, **options)
        if written.escaped:
            note(
                f"put a ' before {counted(written.escaped, 'cell')} that a spreadsheet would run as a formula; "
                "refiner's readers take it off again, and JSON Lines and Parquet are exact"
            )
        if str(self.path) != "-":
            note(f"wrote {counted(written.items, 'item')} and {counted(written.labels, 'label')} to {self.path}")


def check_writable(path: Path, inputs: Iterable[str] = ()) -> None:
    """Before the work, so that it is not lost to a mistyped folder."""
    if path.is_file() and any(given != "-" and path.samefile(given) for given in inputs):
        raise click.UsageError(f"{path} is also an input, and would be lost; write to another file")
    if not path.exists() and str(path) != "-" and not os.access(path.parent, os.W_OK):
        raise click.UsageError(f"{path} cannot be written: the folder {path.parent} is missing or read-only")


def with_output(command: Command) -> Command:
    """Add the options on writing scores, and pass `output` in their place."""

    @stacked(
        click.option(
            "--out",
            "path",
            type=click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path),
            required=True,
            help="The file to write, or - for standard output. Add .gz to compress it.",
        ),
        click.option(
            "--format",
            type=click.Choice(sorted(set(_FORMATS.values()))),
            help="Needed only where the extension does not tell it.",
        ),
        click.option(
            "--reached", is_flag=True, help="Flag which scores any evidence reaches. A TREC run lists only those."
        ),
        click.option(
            "--threshold", type=float, help="Write each item's labels that score at least this, not its scores."
        ),
        click.option("--depth", type=click.IntRange(1), help="List only so many items for each label of a TREC run."),
    )
    @functools.wraps(command)
    def writing(**options: Any) -> None:
        options["format"] = options["format"] or _format_of(options["path"])
        output = Output(**{field.name: options.pop(field.name) for field in fields(Output)})
        if output.depth and output.format != "trec":
            raise click.UsageError("--depth is for TREC runs only")
        if output.threshold is not None and math.isnan(output.threshold):
            raise click.UsageError("--threshold must be a number")
        check_writable(output.path)
        command(output=output, **options)

    return writing


def _format_of(path: Path) -> Format:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise click.UsageError(f"end --out in one of {', '.join(filter(None, _FORMATS))}, or give --format")
    return _FORMATS[suffix]
