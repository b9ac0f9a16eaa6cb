"""One thread takes turns among all the collections that a worker owns."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import NoReturn, TypeVar

import redis
import structlog
from redis import Redis

from refiner.errors import LeaseLost, StateMissing, Unavailable
from refiner.service import Owner
from refiner.store import health, leases
from refiner.store.asking import Asked
from refiner.store.keys import Keys
from refiner.store.leases import Lease
from refiner.store.log import Reader
from refiner_workers.watchdog import Watchdog

logger = structlog.get_logger()

_Result = TypeVar("_Result")

_TIDY_SECONDS = 0.5
_POLL_SECONDS = 0.002  # while an engine waits for its own thread
_MISSING_SECONDS = 5  # before this worker looks again for state that it could not find
_FAILED_SECONDS = 0.5


class Rota:
    def __init__(self, client: Redis, worker: str, watchdog: Watchdog) -> None:
        self._client, self._worker, self._watchdog = client, worker, watchdog
        self._reader = Reader(client, worker)
        self._owners: dict[str, Owner] = {}
        self._arrivals: SimpleQueue[Owner] = SimpleQueue()
        self._waiting_since: float | None = None

    def add(self, owner: Owner) -> None:
        """Any thread may call this."""
        self._arrivals.put(owner)
        self._reader.ring()

    def run(self) -> NoReturn:
        """Ends only with an error from Redis."""
        try:
            self._take_turns()
        finally:
            for owner in self._owners.values():
                with suppress(OSError):
                    owner.testify()

    def _take_turns(self) -> NoReturn:
        patience, tidy_at = 0.0, 0.0
        while True:
            self._watchdog.begin()
            self._receive(patience)
            if time.monotonic() >= tidy_at:
                self._tidy()
                tidy_at = time.monotonic() + _TIDY_SECONDS
            worked = [self._turn(owner, Owner.upkeep) for owner in list(self._owners.values()) if owner.busy]
            self._watch_fits(any(worked))
            patience = 0 if any(worked) else _POLL_SECONDS if worked else max(0, tidy_at - time.monotonic())

    def _watch_fits(self, progressed: bool) -> None:
        """Fits take turns on one thread, so only a time in which none ends shows a hang."""
        if progressed or not (sizes := [owner.size for owner in self._owners.values() if owner.fitting]):
            self._waiting_since = None
        else:
            self._waiting_since = self._waiting_since or time.monotonic()
            self._watchdog.still_waiting(self._waiting_since, *max(sizes))

    def give_up(self, collection: Keys, error: Exception) -> None:
        """Hand back a collection whose state cannot be had or trusted. Whoever takes it next recovers it anew."""
        if isinstance(error, redis.ConnectionError | redis.TimeoutError):
            raise error
        if isinstance(error, StateMissing):
            logger.error("collection left alone", collection=collection.name, reason=str(error))
            leases.decline(self._client, collection, self._worker, str(error), _MISSING_SECONDS, halted=True)
        else:
            logger.error("collection failed", collection=collection.name, exc_info=error)
            problem = f"its owner failed, and is recovering: {type(error).__name__}: {error}"[:1000]
            leases.decline(self._client, collection, self._worker, problem, _FAILED_SECONDS, halted=False)

    def _receive(self, patience: float) -> None:
        while not self._arrivals.empty():
            owner = self._arrivals.get()
            self._owners[owner.lease.keys.name] = owner
        owners = {owner.cursor: owner for owner in self._owners.values()}
        found, questions = self._reader.read(list(owners), patience)
        for cursor, entries in found.items():
            if cursor in owners:
                self._turn(owners[cursor], Owner.receive, entries)
        for asked in questions:
            self._answer(asked)

    def _answer(self, asked: Asked) -> None:
        if not (owner := self._owners.get(asked.collection)):
            asked.put_off(self._client)
            return
        self._watchdog.begin(*owner.size)
        try:
            owner.answer(asked)
        except redis.RedisError:
            raise
        except Exception as error:  # a question changes nothing, so the state still stands
            logger.exception("question failed", collection=asked.collection)
            asked.refuse(self._client, Unavailable(f"the owner could not answer: {type(error).__name__}: {error}"))

    def _tidy(self) -> None:
        if not self._owners:
            return
        for lease in leases.lapsed(self._client, [owner.lease for owner in self._owners.values()]):
            _let_go(lease)
            del self._owners[lease.keys.name]
        crowded = health.memory(self._client).crowded
        for owner in list(self._owners.values()):
            self._turn(owner, Owner.tidy, crowded)

    def _turn(self, owner: Owner, step: Callable[..., _Result], *arguments: object) -> _Result | None:
        self._watchdog.begin(*owner.size)
        try:
            return step(owner, *arguments)
        except LeaseLost:
            _let_go(owner.lease)
        except Exception as error:
            self.give_up(owner.lease.keys, error)
        del self._owners[owner.lease.keys.name]
        return None


def _let_go(lease: Lease) -> None:
    logger.info("collection passed on", collection=lease.keys.name)
    lease.release()
