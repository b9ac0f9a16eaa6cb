"""The options that set a collection's settings, shared by `refine`, `push` and `evaluate`."""

from __future__ import annotations

import csv
import functools
from collections import defaultdict
from typing import Any

import click
import msgspec

from refiner.cli.common import Command
from refiner.cli.inputs import stacked

_options = stacked(
    click.option("--exclusive/--no-exclusive", default=None, help="Whether each item has exactly one of the labels."),
    click.option(
        "--exclusive-group",
        "groups",
        metavar="A,B,…",
        multiple=True,
        help="Labels of which each item has exactly one. Repeat it for several groups.",
    ),
    click.option(
        "--method",
        type=click.Choice(["auto", "lgc", "tag", "fmbg"]),
        help="The default, auto, learns from the data; the others are the papers' methods.",
    ),
    click.option(
        "--metric", metavar="VIEW=METRIC", multiple=True, help="A view's metric: cosine (default), l2 or chi2."
    ),
    click.option("--lower-is-better", metavar="SOURCE", multiple=True, help="A source whose scores are distances."),
    click.option(
        "--trust", metavar="SOURCE=P", multiple=True, help="The prior belief, from 0 to 1, that a source is sound."
    ),
    click.option("--mute", metavar="SOURCE", multiple=True, help="Keep a source's evidence, but give it no say."),
    click.option("--unmute", metavar="SOURCE", multiple=True, help="Give a muted source its say again."),
    click.option(
        "--set",
        "others",
        metavar="JSON",
        help="""Any other settings of the `configure` event, such as '{"neighbours": 20}'.""",
    ),
)


def with_settings(command: Command) -> Command:
    """Add the settings' options, and pass the `configure` event that they make as `settings`."""

    @_options
    @functools.wraps(command)
    def configured(
        exclusive: bool | None,
        groups: tuple[str, ...],
        method: str | None,
        metric: tuple[str, ...],
        lower_is_better: tuple[str, ...],
        trust: tuple[str, ...],
        mute: tuple[str, ...],
        unmute: tuple[str, ...],
        others: str | None,
        **options: Any,
    ) -> None:
        if groups and exclusive is not None:
            raise click.UsageError("--exclusive puts all labels in one group, so give either it or --exclusive-group")
        settings = _parsed(others)
        if groups or exclusive is not None:
            settings["exclusive"] = list(csv.reader(groups, skipinitialspace=True)) or exclusive
        if method:
            settings["method"] = method
        for view, name in _pairs("--metric", "VIEW=METRIC", metric):
            settings["views"][view]["metric"] = name
        for source, belief in _pairs("--trust", "SOURCE=P", trust):
            settings["sources"][source]["trust"] = belief
        for source in lower_is_better:
            settings["sources"][source]["lower_is_better"] = True
        for source in *unmute, *mute:
            settings["sources"][source]["muted"] = source in mute
        command(settings=_event(settings), **options)

    return configured


def _parsed(others: str | None) -> dict[str, Any]:
    from refiner.events import Configure

    try:
        settings: dict[str, Any] = msgspec.to_builtins(msgspec.json.decode(others or "{}", type=Configure))
    except msgspec.DecodeError as error:
        raise click.BadParameter(str(error), param_hint="--set") from None
    return settings | {key: defaultdict(dict, settings.get(key, {})) for key in ("sources", "views")}


def _pairs(flag: str, form: str, values: tuple[str, ...]) -> list[tuple[str, str]]:
    pairs = [value.rpartition("=") for value in values]
    if not all(name and value for name, _, value in pairs):
        raise click.BadParameter(f"write {form}", param_hint=flag)
    return [(name, value) for name, _, value in pairs]


def _event(settings: dict[str, Any]) -> Any:
    from refiner.events import Configure

    try:
        return msgspec.convert(settings, Configure, strict=False)
    except msgspec.ValidationError as error:
        raise click.UsageError(f"a setting is not valid: {error}") from None
