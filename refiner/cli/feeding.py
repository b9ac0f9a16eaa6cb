"""A command's inputs as one run of events."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from refiner.cli.common import progress
from refiner.cli.inputs import Inputs, Opener
from refiner.cli.notes import note
from refiner.errors import BadEvent, BadFile
from refiner.events import Configure, Event, Items, Ranking
from refiner.formats.chunk import ROWS
from refiner.formats.file import InputFile
from refiner.formats.ids import read_ids, read_tags
from refiner.formats.rankings import read_rankings
from refiner.formats.scores import read_scores
from refiner.formats.vectors import read_vectors
from refiner.formats.verdicts import read_verdicts

Fed = tuple[str, Event]  # an event, after the name of the file that it came from
ImageReader = Callable[[str, tuple[str, ...]], Iterable[Event]]  # takes the folder and the extractors' names


def feed(
    inputs: Inputs, settings: Configure, open_file: Opener, read_images: ImageReader, distances: Iterable[str] = ()
) -> Iterator[Fed]:
    """`distances` are the sources for which lower was already set to be better."""
    if settings != Configure():
        yield "the settings", settings
    yield from _items(inputs, open_file)
    declared = [source for source, options in settings.sources.items() if options.lower_is_better is True]
    yield from _evidence(inputs, {*distances, *declared}, open_file)
    if inputs.images:  # last, so that a fault in a file shows before the slow work
        yield from ((inputs.images, event) for event in read_images(inputs.images, inputs.extractor))


@contextmanager
def blamed_on(origin: str) -> Iterator[None]:
    try:
        yield
    except BadEvent as error:
        raise BadEvent(f"{origin}: {error}") from None


def refused(id: str, reason: str) -> None:
    note(f"left out {id}: {reason}")


def all_refused(folder: str) -> BadFile:
    return BadFile(f"{folder}: none of its images could be used")


def with_progress(file: InputFile, events: Iterable[Event]) -> Iterator[Fed]:
    with progress(file.name, total=1) as advance:
        done = 0.0
        for event in events:
            yield file.name, event
            now = file.progress()
            advance(now - done)
            done = now


def _items(inputs: Inputs, open_file: Opener) -> Iterator[Fed]:
    ids = read_ids(open_file(inputs.ids)) if inputs.ids else None
    if inputs.ids and ids and not inputs.vectors:
        yield from ((inputs.ids, Items(ids[start : start + ROWS])) for start in range(0, len(ids), ROWS))
    for view, path in inputs.vectors:
        file = open_file(path)
        yield from with_progress(file, read_vectors(file, view, ids))
    if inputs.tags:
        from refiner.features.tags import tag_items

        file = open_file(inputs.tags)
        yield from with_progress(file, tag_items(read_tags(file).items()))


def _evidence(inputs: Inputs, distances: set[str], open_file: Opener) -> Iterator[Fed]:
    for source, path in inputs.scores:
        file = open_file(path)
        yield from with_progress(file, read_scores(file, source, source in distances))
    ranked: dict[tuple[str, str], str] = {}
    for source, path in inputs.ranking:
        file = open_file(path)
        yield from with_progress(file, _unrepeated(file, read_rankings(file, source, source in distances), ranked))
    for path in inputs.verdicts:
        file = open_file(path)
        yield from with_progress(file, read_verdicts(file))


def _unrepeated(file: InputFile, rankings: Iterable[Ranking], seen: dict[tuple[str, str], str]) -> Iterator[Ranking]:
    for ranking in rankings:
        if earlier := seen.get((ranking.source, ranking.label)):
            raise file.error(
                f"it would replace the ranking of {ranking.label!r} in {earlier}; "
                "give each file its own --label or its own source"
            )
        seen[ranking.source, ranking.label] = file.name
        yield ranking
