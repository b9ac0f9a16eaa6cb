"""The worker process that owns collections.

It is built to be killed. Whenever Redis fails or its session ends it exits, and the supervisor starts another.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import socket
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import redis
import structlog

from refiner.core.engine import warm_up
from refiner.errors import LeaseLost
from refiner.owner import recovery
from refiner.service import Owner
from refiner.settings import Settings
from refiner.store import leases, placement
from refiner.store.connection import connect
from refiner.store.keys import Keys
from refiner.store.leases import Lease
from refiner.store.sessions import Session
from refiner.store.snapshots import Shelf
from refiner_workers import queues
from refiner_workers.children import leave, reachable, start_vital
from refiner_workers.reconciler import SERVE
from refiner_workers.rota import Rota
from refiner_workers.watchdog import Watchdog

logger = structlog.get_logger()


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._id = f"{socket.gethostname().partition('.')[0]}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
        self._client = reachable(settings)
        self._watchdog = Watchdog(settings.hang_seconds)
        self._rota = Rota(self._client, self._id, self._watchdog)
        self._background = ThreadPoolExecutor(2, "snapshots")

    def run(self) -> NoReturn:
        url, seconds = self._settings.url, self._settings.lease_seconds
        session = Session(connect(url, timeout=seconds), self._id, seconds)
        start_vital(lambda: self._renew(session))
        start_vital(lambda: queues.work(url, self._id, {SERVE: self.serve_collection}, self._serve_without_rq))
        logger.info("worker ready", worker=self._id)
        self._rota.run()

    def serve_collection(self, name: str) -> None:
        """The RQ job: take the lease and recover, here on RQ's thread, while other collections keep flowing."""
        try:
            self._take(Keys(name))
        except redis.RedisError as error:
            leave(error)  # the lease may be ours without our knowing
        finally:
            self._watchdog.rest()

    def _take(self, collection: Keys) -> None:
        lease = None
        try:
            record = leases.record(self._client, collection)
            recovery.require_visible(self._shelf(collection.name, record.uid), record)
            if lease := Lease.acquire(self._client, collection, self._id):
                shelf, interval = self._shelf(collection.name, lease.found.uid), self._settings.snapshot_seconds
                self._rota.add(Owner(lease, shelf, self._background, interval, self._watchdog.begin))
                logger.info("collection owned", collection=collection.name, worker=self._id, position=lease.position)
        except LeaseLost:
            if lease:
                lease.release()
        except Exception as error:
            self._rota.give_up(collection, error)

    def _shelf(self, name: str, uid: str) -> Shelf:
        return Shelf(self._settings.snapshots_url, name, uid)

    def _serve_without_rq(self) -> None:
        """RQ cannot write to a full Redis, and only an owner can make room in it."""
        for name in placement.assigned_to(self._client, self._id):
            self.serve_collection(name)

    def _renew(self, session: Session) -> None:
        while not self._watchdog.hung:
            if not session.renew():
                raise LeaseLost("this worker was silent for longer than its lease")
            time.sleep(self._settings.lease_seconds / 5)
        faulthandler.dump_traceback()
        raise LeaseLost("this worker is hung; the traceback above shows where")


def run(settings: Settings) -> NoReturn:
    warm_up()
    gc.freeze()  # so that no collection of garbage walks the libraries' objects in the middle of an event
    sys.setswitchinterval(0.0005)  # how long a fit's or a snapshot's thread can keep an event waiting
    Worker(settings).run()
