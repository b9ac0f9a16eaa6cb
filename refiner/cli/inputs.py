"""The options that name input files, shared by `refine`, `push` and `evaluate`."""

from __future__ import annotations

import codecs
import functools
import shutil
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from refiner.cli.arrow import load_arrow
from refiner.cli.common import Command
from refiner.cli.extracting import extractor_option
from refiner.cli.notes import note, some
from refiner.formats.names import ROLES

if TYPE_CHECKING:
    from refiner.formats.file import InputFile

Opener = Callable[[str], "InputFile"]

FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


class Named(NamedTuple):
    """A file, and the source or view that it fills."""

    name: str
    path: str


@dataclass(frozen=True)
class Inputs:
    ids: str | None
    vectors: tuple[Named, ...]
    images: str | None
    extractor: tuple[str, ...]
    tags: str | None
    scores: tuple[Named, ...]
    ranking: tuple[Named, ...]
    verdicts: tuple[str, ...]

    @property
    def has_items(self) -> bool:
        return bool(self.vectors or self.images or self.tags)

    @property
    def has_evidence(self) -> bool:
        return bool(self.scores or self.ranking or self.verdicts)

    @property
    def paths(self) -> list[str]:
        named = [each.path for each in (*self.vectors, *self.scores, *self.ranking)]
        return [path for path in (self.ids, self.tags, *self.verdicts, *named) if path]


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """The decorators as one, so that --help lists their options in the order given."""
    return lambda command: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def _named_files(flag: str, kind: str, default_name: Callable[[str], str], help: str) -> Callable[[Command], Command]:
    def parse(context: click.Context, option: click.Parameter, values: Iterable[str]) -> tuple[Named, ...]:
        files: list[Named] = []
        for value in values:
            name, _, path = value.partition("=")
            if not (name and path) or Path(value).exists():
                name, path = default_name(value), value
                if name in (earlier.name for earlier in files):
                    raise click.BadParameter(f"two files would both be {name!r}; name each, as in {kind}=FILE")
            files.append(
                Named(name, str(FILE.convert(path if Path(path).exists() else _expanded(path), option, context)))
            )
        return tuple(files)

    return click.option(flag, metavar=f"[{kind}=]FILE", multiple=True, callback=parse, help=help)


def _expanded(path: str) -> str:
    """Shells leave the ~ in `name=~/file` alone."""
    return str(Path.home() / path[2:]) if path.startswith("~/") else path


def _stem(path: str) -> str:
    return Path(path.removesuffix(".gz")).stem


def _columns(_: click.Context, __: click.Parameter, values: Iterable[str]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if any(role not in ROLES or not name for role, _, name in pairs):
        raise click.BadParameter(f"write ROLE=NAME, where ROLE is one of {', '.join(ROLES)}")
    return {role: name for role, _, name in pairs}


def _delimiter(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in ("tab", r"\t") else value
    if value is not None and (len(value.encode()) != 1 or value in '"\r\n'):
        raise click.BadParameter("give one ASCII character, or `tab`")
    return value


def _encoding(_: click.Context, __: click.Parameter, value: str) -> str:
    try:
        "".encode(value)
    except LookupError:
        raise click.BadParameter(f"{value!r} is not a known text encoding") from None
    return "utf-8-sig" if codecs.lookup(value).name == "utf-8" else value


def with_opener(command: Command) -> Command:
    """Add the options on how to read files, and pass `open_file` in their place."""

    @stacked(
        click.option(
            "--label",
            multiple=True,
            help="The label of a file that names none. Repeat it to give such files one each, in the order above.",
        ),
        click.option(
            "--column",
            metavar="ROLE=NAME",
            multiple=True,
            callback=_columns,
            help=f"Which column has a role ({', '.join(ROLES)}), in the files that have such a column.",
        ),
        click.option("--delimiter", metavar="CHAR", callback=_delimiter, help="CSV's delimiter, if it is misjudged."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is ambiguous."),
        click.option("--encoding", metavar="NAME", default="utf-8", callback=_encoding, help="Of all text files."),
    )
    @functools.wraps(command)
    def reading(
        label: tuple[str, ...],
        column: dict[str, str],
        delimiter: str | None,
        decimal: str | None,
        encoding: str,
        **options: Any,
    ) -> None:
        context = click.get_current_context()
        labels = cycle(label) if len(label) == 1 else iter(label)

        opened: list[InputFile] = []

        def open_file(path: str) -> InputFile:
            from refiner.formats.file import Hints, InputFile

            load_arrow()
            if path == "-" and any(file.name == "-" for file in opened):
                raise click.UsageError("standard input can be read only once; give `-` for one file")
            hints = Hints(labels, column, delimiter, decimal, encoding)
            opened.append(InputFile(_rereadable(path, context), hints, note, path))
            return opened[-1]

        command(open_file=open_file, **options)
        _note_idle_hints(opened, label, column.values())

    return reading


def _note_idle_hints(files: list[InputFile], labels: tuple[str, ...], columns: Iterable[str]) -> None:
    """A hint that changed nothing means that some file was not read as the user thinks."""
    seen = {name.casefold() for file in files for name in file.columns_seen}
    if absent := [name for name in columns if name.casefold() not in seen]:
        note(f"--column had no effect, as no file has a column named {some(absent)}")
    if idle := labels[sum(file.took_label for file in files) :]:
        note(f"--label {some(idle)} had no effect: it is only for a file that names no label of its own")


def _rereadable(path: str, context: click.Context) -> Path:
    """Readers look at a file more than once, so a pipe is saved first."""
    if path != "-" and Path(path).is_file():
        return Path(path)
    saved = context.with_resource(tempfile.NamedTemporaryFile())  # noqa: SIM115  click closes it
    with click.open_file(path, "rb") as pipe:
        shutil.copyfileobj(pipe, saved)
    saved.flush()
    return Path(saved.name)


def with_inputs(command: Command) -> Command:
    """Add the options that name input files, and pass `inputs` in their place."""

    @stacked(
        click.option("--ids", type=FILE, help="The ids of a vector file's rows, one on each line."),
        _named_files("--vectors", "VIEW", lambda _: "vectors", "A view's vectors: .npy, .npz, Parquet or CSV."),
        click.option(
            "--images",
            type=click.Path(exists=True, file_okay=False),
            help="A folder of images. An image's id is its path within the folder.",
        ),
        extractor_option,
        click.option("--tags", type=FILE, help="Users' tags (id,tags), as the view `tags`."),
        _named_files("--scores", "SOURCE", _stem, "A source's scores, wide or long: CSV, TSV, JSON Lines or Parquet."),
        _named_files(
            "--ranking",
            "SOURCE",
            _stem,
            "A source's rankings: a TREC run, ranx JSON, an Elasticsearch, OpenSearch or Solr reply, or a list of ids.",
        ),
        click.option(
            "--verdicts", type=FILE, multiple=True, help="Verdicts: id,label,verdict (1 or 0), or TREC qrels."
        ),
    )
    @functools.wraps(command)
    def gathered(**options: Any) -> None:
        command(inputs=Inputs(**{field.name: options.pop(field.name) for field in fields(Inputs)}), **options)

    return gathered
