"""RQ, held to our own jobs: no pickle, no imports by name, no callbacks and no webhooks."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NoReturn

import structlog
from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.exceptions import NoSuchJobError
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty
from rq.worker_registration import REDIS_WORKER_KEYS, WORKERS_BY_QUEUE_KEY

from refiner.store.connection import call, connect

logger = structlog.get_logger()

Functions = Mapping[str, Callable[..., None]]

_JOB_SECONDS = 60  # a job is kept this long if it waits or fails; the reconciler issues what is still needed again
_WORKER_SECONDS = 18  # RQ waits for a job for 15 s less than this, and then writes a heartbeat
_JOB_FIELDS = {b"data", b"origin", b"status", b"created_at", b"enqueued_at"}


def queue(client: Redis, name: str) -> Queue:
    return Queue(f"refiner-{name}", connection=client, serializer=JSONSerializer, death_penalty_class=TimerDeathPenalty)


def issue(to: Queue, function: str, *arguments: str) -> None:
    to.enqueue_call(function, arguments, timeout=-1, ttl=_JOB_SECONDS, result_ttl=0, failure_ttl=_JOB_SECONDS)


def remove(gone: Queue) -> None:
    """Delete a dead worker's queue, with the records that RQ would otherwise keep for good."""
    client, started, workers = gone.connection, gone.started_job_registry, WORKERS_BY_QUEUE_KEY % gone.name
    job_ids = [*gone.job_ids, *gone.intermediate_queue.get_job_ids(), *started.get_job_ids(cleanup=False)]
    for worker in call(client, "SMEMBERS", workers):
        client.srem(REDIS_WORKER_KEYS, worker)
    registries = gone.key, gone.intermediate_queue_key, started.key, gone.failed_job_registry.key, workers
    client.unlink(*registries, *map(Job.key_for, job_ids))
    client.srem(gone.redis_queues_keys, gone.key)


def work(url: str, name: str, functions: Functions, meanwhile: Callable[[], None] = lambda: None) -> NoReturn:
    """Run a queue's jobs for good, on any thread. RQ stops when Redis is full or away; `meanwhile` runs then."""
    job_class = type("Job", (_OurJob,), {"functions": functions})
    while True:
        try:
            with connect(url) as client:  # RQ changes its client's timeout, so it gets a fresh one
                _Worker(
                    [f"refiner-{name}"],
                    connection=client,
                    job_class=job_class,
                    serializer=JSONSerializer,
                    worker_ttl=_WORKER_SECONDS,
                ).work(logging_level="WARNING")
        except RedisError as error:
            logger.debug("rq cannot work", queue=name, reason=str(error))
        meanwhile()
        time.sleep(0.5)


class _OurJob(Job):
    functions: ClassVar[Functions]

    def restore(self, raw_data: Any) -> None:
        """Read only which function to call, and with what. Anything else in the hash has no say."""
        try:
            super().restore({name: value for name, value in raw_data.items() if name in _JOB_FIELDS})
            if self.instance is not None or self.func_name not in self.functions:
                raise ValueError("it names a function that is not ours")
        except Exception as error:
            if raw_data:
                logger.warning("job refused", job=self.id, reason=str(error)[:300])
                self.connection.unlink(self.key)
            raise NoSuchJobError(self.id) from error
        self.timeout, self.result_ttl, self.failure_ttl = -1, 0, _JOB_SECONDS

    @property
    def func(self) -> Callable[..., None]:
        return self.functions[str(self.func_name)]


class _Worker(SimpleWorker):
    """It lives and dies with its process, so it needs neither signals nor RQ's command channel."""

    death_penalty_class = TimerDeathPenalty

    def _install_signal_handlers(self) -> None:
        pass

    def subscribe(self) -> None:
        pass
