"""`refiner demo`."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from refiner.cli.common import print_table, progress
from refiner.errors import BadSetup, Unavailable

if TYPE_CHECKING:
    from refiner.client import Client, Collection
    from refiner.demo import Digits

_NAME = "digits"
_PATIENCE_SECONDS = 600


@click.command()
@click.option("--keep", is_flag=True, help="Go on serving the review page afterwards, until Ctrl-C.")
@click.option("--port", type=click.IntRange(1, 65535), show_default="a free one", help="The review page's port.")
def demo(keep: bool, port: int | None) -> None:
    """Refine weak classifiers of handwritten digits, through a private Redis and real workers.

    It needs no download, touches none of your collections, and leaves nothing behind.
    """
    from refiner.client import Client
    from refiner.settings import Settings

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    port = port or _free_port()
    with (
        tempfile.TemporaryDirectory(prefix="refiner-demo-") as folder,
        _serving(folder, port) as serve,
        Client(Settings(data_dir=folder).url, timeout=_PATIENCE_SECONDS) as client,
    ):
        from refiner.demo import LABELS, Digits

        click.echo("Starting Redis and the workers. A first run compiles the numerical kernels, which takes a minute.")
        digits, collection = Digits(), client.collection(_NAME)
        _await_workers(client, serve, folder)
        _refine(collection, digits)
        if not keep:
            click.echo("\n`refiner demo --keep` also serves a page on which to look through the results.")
            return
        with progress("making thumbnails"):
            collection.wait(collection.send_all(digits.thumbnails()), settled=True)
        with suppress(KeyboardInterrupt):
            click.echo(f"\nReview page: http://127.0.0.1:{port}/?collection={_NAME}&label={LABELS[-1]}")
            click.echo(
                f"Commands:    refiner status {_NAME} --data-dir {folder}\nCtrl-C stops it and deletes its data."
            )
            serve.wait()


def _refine(collection: Collection, digits: Digits) -> None:
    import numpy as np

    from refiner.demo import LABELS, SOURCES

    started = time.monotonic()
    with progress("refining"):
        collection.wait(collection.send_all(digits.events()), settled=True)
    click.echo(
        f"Refined {len(digits.ids):,} images from {len(SOURCES)} sources in {time.monotonic() - started:.1f} s. "
        "The true digits were not sent; they only grade the results.\n"
    )
    table, inputs = collection.scores(digits.ids), digits.inputs()
    refined = table.scores[:, [table.labels.index(label) for label in LABELS]]
    reliability = {source.name: source.reliability for source in collection.sources()}
    print_table(
        ["", "mAP", "accuracy", "reliability", "what it is"],
        [
            *((name, *digits.quality(inputs[name]), reliability[name], about) for name, about in SOURCES.items()),
            ("input", *digits.quality(np.mean(list(inputs.values()), axis=0)), None, "the mean of those sources"),
            ("refined", *digits.quality(refined), None, "what refiner publishes"),
        ],
    )


@contextmanager
def _serving(folder: str, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """The user's own REFINER_ variables are withheld, lest they lead the demo to a real Redis or snapshots."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REFINER_")}
    command = [sys.executable, "-P", "-m", "refiner", "serve", "--data-dir", folder, f"--port={port}", "--workers=1"]
    with Path(folder, "serve.log").open("wb") as log:
        serve = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield serve
    finally:
        serve.terminate()
        serve.wait()


def _await_workers(client: Client, serve: subprocess.Popen[bytes], folder: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with progress("starting"):
        while serve.poll() is None and time.monotonic() < deadline:
            with suppress(Unavailable):
                if client.workers():
                    return
            time.sleep(0.1)
    said = Path(folder, "serve.log").read_text(errors="replace")[-2000:].removeprefix("Error: ")
    raise BadSetup(f"the service did not start: {said.strip()}")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
