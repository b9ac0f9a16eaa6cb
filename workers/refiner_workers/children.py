"""Child processes, from both ends. A socket joins each to the supervisor, and carries its settings and its pulse."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import msgspec
import redis
import structlog

from refiner.errors import RefinerError
from refiner.settings import Settings
from refiner.store.connection import connect

logger = structlog.get_logger()

STOP_SECONDS = 3  # between SIGTERM and SIGKILL
_PULSE_SECONDS = 1
_START_SECONDS = 60  # allowed before the first pulse
_BRIEF_LIFE_SECONDS = 1  # a child is not started more often than this


class Child:
    """A process that is started again whenever it ends."""

    def __init__(self, role: str) -> None:
        self.role = role
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = -float("inf")

    def tend(self) -> None:
        if self._process and (status := self._process.poll()) is not None:
            logger.warning("child ended", role=self.role, pid=self._process.pid, status=status)
            self._process = None
        if not self._process and time.monotonic() - self._started_at >= _BRIEF_LIFE_SECONDS:
            self._started_at = time.monotonic()
            try:
                self._process = self._start()
            except OSError as error:
                logger.error("child not started", role=self.role, reason=str(error))
            else:
                logger.info("child started", role=self.role, pid=self._process.pid)

    def terminate(self) -> None:
        if self._process:
            self._process.terminate()

    def reap(self, deadline: float) -> None:
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(max(0, deadline - time.monotonic()))
            self._process.kill()
            self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        raise NotImplementedError


class PythonChild(Child):
    """It is killed if its pulse stops, as when it is paused or stuck while holding the interpreter."""

    def __init__(self, role: str, settings: Settings) -> None:
        super().__init__(role)
        self._settings = settings
        self._line: socket.socket | None = None
        self._heard_at = 0.0

    def tend(self) -> None:
        super().tend()
        if self._process and self._line:
            with suppress(BlockingIOError, ConnectionError):
                if self._line.recv(4096, socket.MSG_DONTWAIT):
                    self._heard_at = time.monotonic()
            if time.monotonic() - self._heard_at > self._settings.hang_seconds:
                logger.error("child hung", role=self.role, pid=self._process.pid)
                self._process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        if self._line:
            self._line.close()
        self._line, theirs = socket.socketpair()
        self._heard_at = time.monotonic() + _START_SECONDS
        with theirs:
            # Settings hold secrets, so they travel neither in arguments nor in the environment.
            self._line.sendall(msgspec.json.encode(self._settings) + b"\n")
            command = [sys.executable, "-P", "-m", "refiner_workers", self.role]
            # glibc keeps freed memory apart for each thread, unless it is told to share.
            return subprocess.Popen(command, stdin=theirs.fileno(), env={"MALLOC_ARENA_MAX": "1", **os.environ})


def join_parent() -> Settings:
    """In a child: read the settings, and from now on keep the pulse and stop if the supervisor dies."""
    line = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    with line.makefile("rb") as file:
        settings = msgspec.json.decode(file.readline(), type=Settings)
    threading.Thread(target=_pulse, args=[line], daemon=True).start()
    return settings


def reachable(settings: Settings) -> redis.Redis:
    """Wait in silence: the supervisor says why Redis cannot be reached."""
    while True:
        try:
            client = connect(settings.url)
            client.ping()
        except redis.RedisError:
            time.sleep(0.1)
        else:
            return client


def start_vital(task: Callable[[], object]) -> None:
    """Run a task on a thread that the process cannot do without."""
    threading.Thread(target=run_vital, args=[task], daemon=True).start()


def run_vital(task: Callable[[], object]) -> None:
    try:
        task()
    except Exception as error:
        leave(error)


def leave(error: Exception) -> NoReturn:
    """End the process at once, whatever its other threads are doing."""
    if isinstance(error, redis.RedisError | RefinerError):
        logger.warning("leaving", reason=str(error))
    else:
        logger.error("leaving", exc_info=error)
    os._exit(1)


def _pulse(line: socket.socket) -> None:
    line.settimeout(_PULSE_SECONDS)
    with suppress(ConnectionError):
        while True:
            with suppress(TimeoutError):
                line.sendall(b".")
                if not line.recv(1):
                    break
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)
