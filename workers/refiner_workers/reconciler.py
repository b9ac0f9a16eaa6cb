"""Looks at what Redis shows, and issues the jobs that are missing. Any number may run at once; none keeps truth."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress

import structlog
from redis import Redis
from redis.exceptions import ExecAbortError, OutOfMemoryError

from refiner.settings import Settings
from refiner.store import health, images, keys, placement, sessions, snapshots, status
from refiner.store.placement import Place
from refiner.store.snapshots import Shelf
from refiner_workers import queues

logger = structlog.get_logger()

SERVE = "serve_collection"
EMBED = "embed_images"
IMAGE_QUEUE = "images"
ROUND_SECONDS = 0.5
_REISSUE_SECONDS = 1
_SWEEP_SECONDS = 2
_CALM_SECONDS = 2  # after placing a collection, so that one that keeps failing does not drag others to and fro
_MOVABLE_ITEMS = 100_000  # moving a larger collection would pause it for longer than evenness is worth


class Reconciler:
    def __init__(self, client: Redis, settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._unowned_since: dict[tuple[str, str], float] = {}
        self._misnamed: set[str] = set()
        self._sweep_at = self._calm_at = 0.0

    def reconcile(self) -> None:
        workers = self.retire_dead()
        places = placement.survey(self._client, self._names(), room=not health.memory(self._client).crowded)
        load = Counter(dict.fromkeys(workers, 0))
        load.update(place.assigned for place in places if place.assigned in load)
        for place in places:
            if place.assigned not in load:
                self._place(place, load)
        self._reissue([place for place in places if place.assigned in load and place.assigned != place.owner])
        self._even_out(places, load)
        self._call_embedder([place.name for place in places])
        if time.monotonic() >= self._sweep_at:
            self._sweep_dropped()

    def report_forgotten(self) -> None:
        """A collection that Redis has lost altogether has no owner to notice it."""
        shelved = snapshots.shelved(self._settings.snapshots_url)
        names, dropped = status.names(self._client), placement.dropped(self._client)
        for name in sorted({name for name, _ in shelved.difference(dropped)}.difference(names)):
            remedy = "restore it with `refiner restore`, or delete its folder among the snapshots"
            logger.error("redis lacks a collection that it once held", collection=name, remedy=remedy)

    def retire_dead(self) -> list[str]:
        """End the sessions of workers that are gone, and give those that are left."""
        workers = sessions.roll_call(self._client)
        for worker, alive in workers.items():
            if not alive:
                logger.info("worker gone", worker=worker)
                queues.remove(queues.queue(self._client, worker))
                sessions.end(self._client, worker)
        return [worker for worker, alive in workers.items() if alive]

    def _names(self) -> list[str]:
        members = status.members(self._client)
        misnamed = {name for name in members if not keys.is_name(name)}
        for name in misnamed - self._misnamed:
            logger.error("not a collection's name, so not served", name=name[:80], key=keys.COLLECTIONS)
        self._misnamed = misnamed
        return [name for name in members if name not in misnamed]

    def _place(self, place: Place, load: Counter[str]) -> None:
        """With its present owner if that lives, or else with the least loaded worker that will have it."""
        for worker in sorted(load, key=lambda worker: (worker != place.owner, load[worker])):
            if self._assign(place, worker):
                load[worker] += 1
                self._calm_at = time.monotonic() + _CALM_SECONDS
                return

    def _even_out(self, places: list[Place], load: Counter[str]) -> None:
        """Move one small, quiet collection from the fullest worker to the emptiest."""
        moving = any(place.assigned != place.owner for place in places if place.assigned)
        if not load or moving or time.monotonic() < self._calm_at:
            return
        (fullest, most), (emptiest, least) = load.most_common()[0], load.most_common()[-1]
        movable = [place for place in places if place.owner == fullest and place.items <= _MOVABLE_ITEMS]
        if most - least > 1 and movable:
            self._assign(min(movable, key=lambda place: (place.backlog, place.items)), emptiest)

    def _assign(self, place: Place, worker: str) -> bool:
        if assigned := placement.assign(self._client, place, worker):
            self._issue(place.name, worker)
        return assigned

    def _reissue(self, unowned: list[Place]) -> None:
        """A job is taken to be lost once its worker's queue is empty and the collection still has no owner."""
        now, before = time.monotonic(), self._unowned_since
        self._unowned_since = {(p.name, p.assigned): before.get((p.name, p.assigned), now) for p in unowned}
        overdue = [pair for pair, since in self._unowned_since.items() if now - since >= _REISSUE_SECONDS]
        idle = {worker for worker in {worker for _, worker in overdue} if not queues.queue(self._client, worker).count}
        for name, worker in overdue:
            if worker in idle:
                self._issue(name, worker)
                self._unowned_since[name, worker] = now

    def _issue(self, name: str, worker: str) -> None:
        with suppress(OutOfMemoryError, ExecAbortError):  # the worker then finds its assignments by itself
            queues.issue(queues.queue(self._client, worker), SERVE, name)

    def _call_embedder(self, names: list[str]) -> None:
        """A job runs while there is work, so one more is always kept queued for any embedder that is idle."""
        queue = queues.queue(self._client, IMAGE_QUEUE)
        if images.due(self._client, names) and not queue.count:
            with suppress(OutOfMemoryError, ExecAbortError):  # embedders then look for work by themselves
                queues.issue(queue, EMBED)

    def _sweep_dropped(self) -> None:
        self._sweep_at = time.monotonic() + _SWEEP_SECONDS
        if dropped := placement.dropped(self._client):
            for name, uid in dropped:
                Shelf(self._settings.snapshots_url, name, uid).clear()
            placement.forget_dropped(self._client)
