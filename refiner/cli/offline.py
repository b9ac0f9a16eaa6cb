"""File mode: the service's engine, fed from files in this process."""

from __future__ import annotations

import time
from collections.abc import Iterator

import click

from refiner.cli.common import progress
from refiner.cli.feeding import all_refused, blamed_on, feed, refused
from refiner.cli.inputs import Inputs, Opener
from refiner.cli.notes import note
from refiner.cli.unmatched import note_unmatched_ids, note_unmatched_names
from refiner.core.engine import Engine
from refiner.events import Configure, Event, Items, checked


def settled_engine(inputs: Inputs, settings: Configure, open_file: Opener) -> Engine:
    if not inputs.has_evidence:
        raise click.UsageError("there is nothing to refine: give --scores, --ranking or --verdicts")
    _check_sources(inputs, settings)
    engine, now = Engine(), time.time_ns() // 1_000_000
    matched = None
    for origin, event in feed(inputs, settings, open_file, _embedded):
        with blamed_on(origin):
            engine.apply(checked(event), at=now)
        if isinstance(event, Items) and event.vectors:
            matched = matched or event.ids[0]
    with progress("refining"):
        engine.settle()
    summary = engine.summary()
    note_unmatched_names(summary, settings)
    if inputs.has_items:
        note_unmatched_ids(summary, matched)
    else:
        note("with no --images or --vectors, each item is scored from its own evidence alone")
    return engine


def _embedded(folder: str, specs: tuple[str, ...]) -> Iterator[Event]:
    from refiner.features.extractors import configuration, extractors_named
    from refiner.features.folder import embed_files, list_images

    extractors, files = extractors_named(specs), list_images(folder)
    yield configuration(extractors)
    items = None
    with progress("embedding", len(files)) as advance:
        for items in embed_files(files, extractors, refused):
            yield items
            advance(len(items.ids))
    if items is None:
        raise all_refused(folder)


def _check_sources(inputs: Inputs, settings: Configure) -> None:
    """A setting for a misspelt source would do nothing, and the result would look fine."""
    given = [source for source, _ in (*inputs.scores, *inputs.ranking)]
    for name in settings.sources:
        if not any(name == source or name.startswith(f"{source}/") for source in given):
            raise click.UsageError(f"a setting names the source {name!r}, but the sources are {', '.join(given)}")
