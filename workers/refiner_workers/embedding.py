"""The worker process that turns pixels into vectors and thumbnails. It owns nothing, so it may die at any moment."""

from __future__ import annotations

import os
import time
from itertools import groupby
from typing import NoReturn

import structlog

from refiner import events
from refiner.errors import BadEvent, BadImage, LeaseLost, NoExtractor
from refiner.features import pixels
from refiner.features.batch import BATCH, Embedder, Prepared
from refiner.features.extractors import Catalogue
from refiner.settings import Settings
from refiner.store import images, status
from refiner.store.images import Claim, Result, Ticket
from refiner.store.keys import Keys
from refiner_workers import queues
from refiner_workers.children import leave, reachable, start_vital
from refiner_workers.reconciler import EMBED, IMAGE_QUEUE
from refiner_workers.watchdog import Watchdog

logger = structlog.get_logger()

STRIKES = 4  # an image that this many embedders did not survive is rejected
_NICENESS = 5  # on a shared machine, publishing comes first
_BATCH_ALLOWANCE = 5  # in `hang_seconds`, since a large model on a CPU is slow
_RELOAD_SECONDS = 10  # between attempts to load a model


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = reachable(settings)
        self._catalogue = Catalogue(settings.extractor)
        self._watchdog = Watchdog(settings.hang_seconds * _BATCH_ALLOWANCE)
        self._claim: Claim | None = None
        self._failures: dict[tuple[tuple[str, str], ...], tuple[float, str]] = {}

    def run(self) -> NoReturn:
        images.offer(self._client, self._catalogue.installed())
        start_vital(self._renew)
        queues.work(self._settings.url, IMAGE_QUEUE, {EMBED: self.embed_images}, self.embed_images)

    def embed_images(self) -> None:
        """The RQ job: a batch from each collection in turn, for as long as that gets anything done."""
        try:
            while sum(map(self._take_batch, images.due(self._client, status.names(self._client)))):
                pass
        except Exception as error:
            leave(error)  # a fresh process frees whatever the model held, on a GPU too

    def _take_batch(self, collection: Keys) -> int:
        self._claim = claim = Claim(self._client, collection, BATCH, self._settings.lease_seconds)
        if claim.strikes >= STRIKES:
            done = _refuse(claim, claim.tickets, f"an embedder crashed or hung on it {STRIKES} times; see its log")
        else:
            done = sum(self._embed(claim, list(alike)) for _, alike in groupby(claim.tickets, lambda t: t.models))
        self._claim = None
        return done

    def _embed(self, claim: Claim, tickets: list[Ticket]) -> int:
        """The tickets want the same views. Gives how many are done."""
        try:
            embedder = self._load(tickets[0].models)
        except NoExtractor as error:
            if {model for _, model in tickets[0].models} - (images.offered(self._client) or set()):
                return _refuse(claim, tickets, str(error))
            claim.put_off(tickets, str(error))  # the hub may come back, or another machine has the model
            return 0
        claim.strike(tickets)
        self._watchdog.begin()
        claim.finish(self._results(claim.collection, tickets, embedder))
        self._watchdog.rest()
        return len(tickets)

    def _load(self, models: tuple[tuple[str, str], ...]) -> Embedder:
        retry_at, reason = self._failures.get(models, (0, ""))
        if time.monotonic() >= retry_at:
            try:
                return Embedder(self._catalogue.for_views(dict(models)))
            except NoExtractor as error:
                logger.error("cannot embed", reason=(reason := str(error)))
                self._failures[models] = time.monotonic() + _RELOAD_SECONDS, reason
        raise NoExtractor(reason)

    def _results(self, collection: Keys, tickets: list[Ticket], embedder: Embedder) -> dict[Ticket, Result]:
        results: dict[Ticket, Result] = {}
        ready: list[tuple[Ticket, str, Prepared]] = []
        for ticket in tickets:
            try:
                if not (event := images.waiting_event(self._client, collection, ticket)):
                    raise BadImage("its bytes are no longer in the log; send it again")
                picture = pixels.decode(event.image)
            except BadEvent as error:
                results[ticket] = Result(ticket.position, refusal=str(error))
            else:
                results[ticket] = Result(ticket.position, pixels.thumbnail(picture))
                ready.append((ticket, event.id, embedder.prepare(picture)))
        vectors = embedder.vectors([prepared for *_, prepared in ready]) if ready else {}
        for row, (ticket, id, _) in enumerate(ready):
            items = events.Items(ids=[id], vectors={view: rows[row : row + 1] for view, rows in vectors.items()})
            results[ticket] = results[ticket]._replace(items=events.encode(items))
        return results

    def _renew(self) -> None:
        while not self._watchdog.hung:
            if claim := self._claim:
                claim.renew()
            time.sleep(self._settings.lease_seconds / 5)
        raise LeaseLost("this embedder is hung")


def _refuse(claim: Claim, tickets: list[Ticket], reason: str) -> int:
    claim.finish({ticket: Result(ticket.position, refusal=reason) for ticket in tickets})
    return len(tickets)


def run(settings: Settings) -> NoReturn:
    os.nice(_NICENESS)
    Worker(settings).run()
