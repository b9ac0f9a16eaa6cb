"""What the commands share: finding the service, and printing."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
import msgspec

from refiner.settings import Settings, default_data_dir

Command = Callable[..., None]

redis_url_option = click.option(
    "--redis-url",
    envvar="REFINER_REDIS_URL",
    show_envvar=True,
    metavar="URL",
    help="redis://, rediss:// or unix://. Without it, the private Redis in the data directory is used.",
)
data_dir_option = click.option(
    "--data-dir",
    envvar="REFINER_DATA_DIR",
    show_envvar=True,
    type=click.Path(file_okay=False),
    default=default_data_dir,
    show_default="refiner, in the user's data directory",
    help="Where snapshots and the private Redis are kept.",
)
snapshots_option = click.option(
    "--snapshots",
    envvar="REFINER_SNAPSHOTS",
    show_envvar=True,
    metavar="URL",
    help="A directory or fsspec URL that all workers share, in place of one in the data directory.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def with_client(command: Command) -> Command:
    """Add --redis-url and --data-dir to a command, and pass it `client` in their place."""

    @redis_url_option
    @data_dir_option
    @functools.wraps(command)
    def connected(redis_url: str | None, data_dir: str, **options: Any) -> None:
        from refiner.client import Client  # here, so that --help and file mode do not import Redis

        with Client(redis_url, data_dir) as client:
            command(client=client, **options)

    return connected


def with_snapshots(command: Command) -> Command:
    """Above `with_client`: add --snapshots, and pass `snapshots_url`, which follows --data-dir by default."""

    @snapshots_option
    @functools.wraps(command)
    def located(snapshots: str | None, data_dir: str, **options: Any) -> None:
        url = Settings(snapshots=snapshots, data_dir=data_dir).snapshots_url
        command(snapshots_url=url, data_dir=data_dir, **options)

    return located


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns aligned with spaces and never cut short, so that ids can be copied and piped."""
    from rich.cells import cell_len, set_cell_size

    lines = [list(header), *([shown(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*filter(None, lines), strict=True)]
    for number, line in enumerate(lines):
        if line:
            text = "  ".join(map(set_cell_size, line, widths)).rstrip()
            click.secho(text, bold=True if number == 0 else None)


def shown(value: object) -> str:
    """A value as a terminal should see it. Control characters in users' text are spelt out, not obeyed."""
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.4f}"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value))


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal. Call what it gives with each amount done."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(shown(description)), total=total)
        yield lambda amount: bar.advance(task, amount)
