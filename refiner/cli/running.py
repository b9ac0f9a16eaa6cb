"""`refiner serve` and `refiner worker`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from refiner.cli.common import Command, data_dir_option, redis_url_option, snapshots_option
from refiner.settings import Settings

_DEFAULTS = Settings()
_SECONDS = click.FloatRange(min=0.1)


def _setting(name: str, kind: Any, help: str, **more: Any) -> Callable[[Command], Command]:
    flag, variable, default = f"--{name.replace('_', '-')}", f"REFINER_{name.upper()}", getattr(_DEFAULTS, name)
    return click.option(flag, type=kind, default=default, envvar=variable, show_envvar=True, help=help, **more)


def _worker_options(command: Command) -> Command:
    options = [
        redis_url_option,
        data_dir_option,
        snapshots_option,
        _setting("workers", click.IntRange(min=0), "Processes that own collections."),
        _setting("embedders", click.IntRange(min=0), "Processes that turn images into vectors and thumbnails."),
        _setting(
            "extractor",
            click.Path(),
            "A hub model or a model's folder that collections may use, beside the built-in ones. Can be repeated.",
            metavar="NAME",
            multiple=True,
        ),
        _setting("lease_seconds", _SECONDS, "How long a paused or cut-off worker keeps its collections."),
        _setting(
            "hang_seconds",
            _SECONDS,
            "How long one step may take, and as long again per 100,000 items of up to 50 labels.",
        ),
        _setting("snapshot_seconds", _SECONDS, "The longest that an event waits for a snapshot."),
        _setting("log_level", click.Choice(["debug", "info", "warning", "error"]), "The least level that is logged."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@_worker_options
@_setting("host", str, "The address to serve HTTP on. Any but loopback needs a token.")
@_setting("port", click.IntRange(1, 65535), "The port of the HTTP API, the review page and /metrics.")
@_setting("token", str, "The secret that HTTP callers must give. Prefer the variable: other users can see flags.")
def serve(**options: Any) -> None:
    """Run the service: workers, the HTTP API and the review page.

    Without --redis-url it also runs a private, durable Redis, which the other commands find by themselves.
    """
    from refiner_workers.supervisor import supervise

    from refiner.web.guard import check_exposure

    settings = Settings(**options)
    check_exposure(settings.host, settings.token)
    supervise(settings, web=True)


@click.command()
@_worker_options
def worker(**options: Any) -> None:
    """Run more workers, on this machine or any other that shares the Redis and the snapshots."""
    from refiner_workers.supervisor import supervise

    supervise(Settings(**options), web=False)
