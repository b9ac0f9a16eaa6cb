"""Telling the user of what failed to match: ids without an image, labels spelt twice, settings for nothing."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from refiner.cli.notes import note, some
from refiner.errors import NotFound
from refiner.formats.names import plain

if TYPE_CHECKING:
    from refiner.client import Collection
    from refiner.events import Configure
    from refiner.questions import Summary

_LOOKALIKES_SHOWN = 5


def unknown_ids(collection: Collection, ids: Sequence[str]) -> list[str]:
    """Asks by halves, since a look-up names only the first id that it misses."""
    try:
        collection.scores(ids)
    except NotFound:
        half = len(ids) // 2
        return unknown_ids(collection, ids[:half]) + unknown_ids(collection, ids[half:]) if half else list(ids)
    return []


def note_unmatched_ids(summary: Summary, matched: str | None = None) -> None:
    """`matched` is an id that has an image, to show how the two kinds differ."""
    if count := summary.without_vector:
        examples = summary.without_vector_examples
        note(
            f"{count:,} of {summary.items:,} ids {'matches' if count == 1 else 'match'} no image or vector, "
            f"so only their own evidence scores them: {some(examples, count > len(examples))}"
            + (f" (ids that do look like {matched!r})" if matched else "")
        )


def note_unmatched_names(summary: Summary, settings: Configure) -> None:
    groups = settings.exclusive if isinstance(settings.exclusive, list) else []
    for kind, named, known in (
        ("source", settings.sources, {source.name for source in summary.sources}),
        ("view", settings.views, {view.name for view in summary.views if view.items}),
        ("label", [label for group in groups for label in group], set(summary.labels)),
    ):
        if unknown := [name for name in named if name not in known]:
            note(f"a setting names the {kind} {some(unknown)}, which has no data; is it misspelt?")
    for spellings in islice(_lookalikes(summary.labels), _LOOKALIKES_SHOWN):
        note(f"the labels {' and '.join(map(ascii, spellings))} look alike, but count as different labels")


def _lookalikes(labels: list[str]) -> list[list[str]]:
    spellings = defaultdict(list)
    for label in labels:
        spellings[plain(unicodedata.normalize("NFKC", label)) or label].append(label)
    return [alike for alike in spellings.values() if len(alike) > 1]
