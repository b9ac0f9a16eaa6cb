"""`refiner serve` and `refiner worker`: keep the children running, and reconcile."""

from __future__ import annotations

import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import redis
import structlog

from refiner.errors import BadSetup
from refiner.features.extractors import Catalogue
from refiner.settings import Settings
from refiner.store import health, placement, snapshots
from refiner.store.connection import address, connect, explain
from refiner.telemetry import configure_logging
from refiner_workers.children import STOP_SECONDS, Child, PythonChild
from refiner_workers.private_redis import PrivateRedis
from refiner_workers.reconciler import ROUND_SECONDS, Reconciler

logger = structlog.get_logger()

_TEND_SECONDS = 0.2
_REDIS_STOP_SECONDS = 20


def supervise(settings: Settings, web: bool) -> None:
    """Run until SIGTERM or SIGINT. Raises BadSetup if the service cannot safely start."""
    configure_logging(settings.log_level)
    try:
        Path(settings.data_dir).mkdir(mode=0o700, parents=True, exist_ok=True)
        snapshots.require_usable(settings.snapshots_url)
    except OSError as error:
        raise BadSetup(f"cannot use the data directory: {error}; give another --data-dir") from error
    Catalogue(settings.extractor)  # a mistyped name is refused here, not by each embedder in turn
    private: list[Child] = [PrivateRedis(settings)] if web and not settings.redis_url else []
    roles = ["worker"] * settings.workers + ["embedder"] * settings.embedders
    if web:
        _require_free_port(settings)
        roles.append("web")
    _Supervisor(settings, private, [PythonChild(role, settings) for role in roles]).run()


class _Supervisor:
    def __init__(self, settings: Settings, private: list[Child], children: list[Child]) -> None:
        self._settings, self._private, self._children = settings, private, children
        self._client = connect(settings.url, timeout=settings.lease_seconds)
        self._stopping = False
        self._refusal: BadSetup | None = None
        self._accepted = False

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup's choice stands
                signal.signal(number, self._stop)
        threading.Thread(target=self._reconcile_for_good, daemon=True).start()
        try:
            while not self._stopping and not self._refusal:
                for child in self._private + self._children:
                    child.tend()
                time.sleep(_TEND_SECONDS)
        finally:
            self._shut_down()
        if self._refusal:
            raise self._refusal

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _shut_down(self) -> None:
        """Workers have nothing to save: all that they have published or read is in Redis."""
        self._stopping = True
        _stop_all(self._children, STOP_SECONDS)
        with suppress(redis.RedisError), connect(self._settings.url, timeout=1) as client:
            Reconciler(client, self._settings).retire_dead()
        _stop_all(self._private, _REDIS_STOP_SECONDS)
        logger.info("stopped")

    def _reconcile_for_good(self) -> None:
        reported = ""
        while not self._stopping and not self._refusal:
            try:
                self._check_redis()
                reported = ""
                self._reconcile_until_error()
            except redis.RedisError as error:
                explained = explain(self._client, error)
                if isinstance(explained, BadSetup) and not self._accepted:
                    self._refusal = explained
                elif reported != str(error) and (self._accepted or not self._private):
                    reported = str(error)
                    logger.warning("waiting for redis", redis=address(self._client), reason=reported)
                time.sleep(0.1)
            except Exception:
                logger.exception("reconciling failed")
                time.sleep(ROUND_SECONDS)

    def _check_redis(self) -> None:
        """An unsafe Redis is refused at the start. Later it is only reported, as stopping would help nobody."""
        self._client.ping()
        try:
            health.require_safe(self._client)
        except BadSetup as error:
            if not self._accepted:
                self._refusal = error
                return
            logger.error("redis is unsafe", reason=str(error))
        self._accepted = True
        logger.info("redis ready", redis=address(self._client))
        if not (durability := health.durability(self._client)).durable:
            logger.warning("redis may lose events", reason=durability.reason)

    def _reconcile_until_error(self) -> None:
        with connect(self._settings.url, timeout=self._settings.lease_seconds) as client:
            watch, reconciler = placement.Watch(client), Reconciler(client, self._settings)
            threading.Thread(target=reconciler.report_forgotten, daemon=True).start()  # a store may be slow, or away
            while not self._stopping and not self._refusal:
                reconciler.reconcile()
                watch.wait(ROUND_SECONDS)


def _stop_all(children: list[Child], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        child.terminate()
    for child in children:
        child.reap(deadline)


def _require_free_port(settings: Settings) -> None:
    """Wait a little, for the web server of a supervisor that was just killed."""
    deadline = time.monotonic() + STOP_SECONDS + 1
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    while True:
        try:
            socket.create_server((settings.host, settings.port), family=family).close()
        except OSError as error:
            if time.monotonic() > deadline:
                raise BadSetup(f"cannot listen on {settings.host}: {error.strerror}; give another --port") from error
            time.sleep(0.1)
        else:
            return
