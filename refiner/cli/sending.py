"""Sending a push's events, and telling the user what became of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import click
import numpy as np
from msgspec import UNSET

from refiner.cli.common import progress, shown
from refiner.cli.feeding import Fed, blamed_on
from refiner.cli.notes import counted, note
from refiner.cli.unmatched import note_unmatched_ids, note_unmatched_names
from refiner.client import Client
from refiner.errors import BadEvent, Unavailable
from refiner.events import Configure, Event, Image, Items, Ranking, Scores, Thumbnail, Verdicts, checked
from refiner.formats.ahead import ahead
from refiner.splitting import split
from refiner.store.rejections import Rejection

_HELD_BYTES = 32 << 20  # read before anything is sent, so that all but large files go whole or not at all
_SMALL = 500_000  # scores, vectors, images and so on, in a push that is followed by default
_ID_BYTES = 64  # about what an id takes in memory
_FOLLOW_SECONDS = 30
_REFUSALS_SHOWN = 20
_FOREVER = 1e9


class Push:
    def __init__(self, client: Client, name: str) -> None:
        self._client, self._collection = client, client.collection(name)
        self.tallies: dict[str, Counter[str]] = {}
        self._origins: dict[str, str] = {}  # by position
        self._images: set[str] = set()  # their positions
        self._outcome: dict[str, Any] = {"published": False}

    def check(self, fed: Iterable[Fed]) -> None:
        for origin, event in fed:
            with blamed_on(origin):
                self._count(origin, checked(event))

    def send(self, fed: Iterator[Fed]) -> None:
        try:
            for origin, event in chain(_held(fed), ahead(fed)):
                for part in split(event):
                    self._send(origin, part)
        except BaseException:
            if self.tallies:
                self.print_tallies("already pushed")
                note("the push stopped there; once the cause is mended it can be repeated whole, with no harm")
            else:
                note("nothing was pushed")
            raise

    def print_tallies(self, verb: str) -> None:
        for origin, tally in self.tallies.items():
            amounts = ", ".join(counted(count, noun) for noun, count in tally.items())
            click.echo(shown(f"{verb} {origin}: {amounts}" if amounts else f"{verb} {origin}"), err=verb != "pushed")

    def follow(self, wait: bool | None, settings: Configure) -> None:
        """Rejections and ids without an image are known only once the collection's owner has read the events."""
        is_small = sum(tally.total() for tally in self.tallies.values()) <= _SMALL
        if wait is not False and not self._client.workers():
            note("no worker is running; the events are kept in Redis until `refiner serve` starts")
            if not wait:
                return
        if (is_small if wait is None else wait) and self._published(bool(wait)):
            self._report_outcome(settings)
        else:
            name = self._collection.name
            note(f"the service is at work; `refiner status {name}` will count rejections and ids that match no image")

    def report(self) -> dict[str, Any]:
        return {"position": next(reversed(self._origins), None), "files": self.tallies, **self._outcome}

    def _send(self, origin: str, event: Event) -> None:
        with blamed_on(origin):
            position = self._collection.send(event)
        self._origins[position] = origin
        if isinstance(event, Image | Thumbnail):
            self._images.add(position)
        self._count(origin, event)

    def _count(self, origin: str, event: Event) -> None:
        self.tallies.setdefault(origin, Counter()).update(_amounts(event))

    def _published(self, patiently: bool) -> bool:
        last, seconds = next(reversed(self._origins)), _FOREVER if patiently else _FOLLOW_SECONDS
        try:
            with progress("waiting for the service"), suppress(BadEvent):  # all rejections are read afterwards
                self._collection.wait(last, settled=patiently or bool(self._images), timeout=seconds)
        except Unavailable:
            return False
        return True

    def _report_outcome(self, settings: Configure) -> None:
        status = self._collection.status()
        latest = self._collection.rejected(len(self._origins) + 100) if status.rejected else []
        ours = [rejection for rejection in reversed(latest) if rejection.position in self._origins]
        self._outcome = {"published": True, "rejected": len(ours), "without_vector": status.without_vector}
        if status.summary:
            note_unmatched_names(status.summary, settings)
            note_unmatched_ids(status.summary)
        self._report_rejections(ours)

    def _report_rejections(self, rejections: list[Rejection]) -> None:
        """A few broken images do not fail a push, as the rest go on. Anything else does."""
        images = [each for each in rejections if each.position in self._images]
        for each in images[:_REFUSALS_SHOWN]:
            note(f"left out {each.reason}")
        if len(images) > _REFUSALS_SHOWN:
            note(f"left out {len(images):,} images in all; `refiner rejected {self._collection.name}` lists them")
        failures = {
            self._origins[each.position]: each.reason for each in rejections if each.position not in self._images
        }
        if images and len(images) == len(self._images):
            failures[self._origins[images[0].position]] = "none of its images could be used"
        if failures:
            raise BadEvent("; ".join(f"the service rejected {origin}: {reason}" for origin, reason in failures.items()))


def _held(fed: Iterator[Fed]) -> list[Fed]:
    held, size = [], 0
    for origin, event in fed:
        held.append((origin, event))
        if (size := size + _weight(event)) > _HELD_BYTES:
            break
    return held


def _amounts(event: Event) -> dict[str, int]:
    match event:
        case Items():
            return {"vector" if event.vectors else "id": len(event.ids)}
        case Scores(scores=scores) if scores is not UNSET:
            return {"score": int(np.count_nonzero(~np.isnan(scores)))}
        case Ranking():
            return {"ranking": 1, "id": len(event.ids)}
        case Verdicts():
            return {"verdict": len(event.positive) + len(event.negative)}
        case Image() | Thumbnail():
            return {"image": 1}
    return {}


def _weight(event: Event) -> int:
    match event:
        case Items():
            return _ID_BYTES * len(event.ids) + sum(rows.nbytes for rows in event.vectors.values())
        case Scores():
            return len(event.ids) * (_ID_BYTES + 4 * len(event.labels))
        case Image() | Thumbnail():
            return len(event.image)
    return _ID_BYTES * sum(_amounts(event).values())
