"""The Redis that `serve` runs when it is given none: durable, and reachable only by this user on this machine."""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from redis import RedisError

from refiner.errors import BadSetup
from refiner.settings import Settings
from refiner.store.connection import connect
from refiner_workers.children import Child

_SOCKET_PATH_BYTES = 100  # what every platform's socket address can hold
_LOCK_SECONDS = 2  # a `serve` that was just killed may take a moment to let go
_ORPHAN_SECONDS = 60
_OPTIONS = {"port": "0", "unixsocketperm": "600", "appendonly": "yes", "appendfsync": "always", "save": ""}


class PrivateRedis(Child):
    def __init__(self, settings: Settings) -> None:
        super().__init__("redis")
        if not (program := shutil.which("redis-server") or shutil.which("valkey-server")):
            raise BadSetup(
                "neither redis-server nor valkey-server is on PATH. Install one (`sudo apt install redis-server`, "
                "`sudo dnf install valkey` or `brew install redis`), or give --redis-url"
            )
        self._program, self._socket = program, settings.private_socket
        self._folder = self._socket.parent
        self._folder.mkdir(parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        self._serving = (self._folder / "serve.lock").open("wb")
        if not _locked(self._serving, _LOCK_SECONDS):
            raise BadSetup(f"`refiner serve` is already running on {settings.data_dir}; give another --data-dir")
        # Redis inherits this lock, so that two can never write to one append-only file.
        self._files = (self._folder / "redis.lock").open("wb")
        self._stop_orphan(settings)
        self._shorten_socket()

    def _start(self) -> subprocess.Popen[bytes]:
        options = {**_OPTIONS, "unixsocket": str(self._socket.resolve()), "logfile": "redis.log", "loglevel": "warning"}
        arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
        lock = [self._files.fileno()]
        return subprocess.Popen([self._program, *arguments], cwd=self._folder, stdin=subprocess.DEVNULL, pass_fds=lock)

    def _stop_orphan(self, settings: Settings) -> None:
        """A supervisor that was killed leaves its Redis running, and producers writing to it."""
        deadline = time.monotonic() + _ORPHAN_SECONDS
        while not _locked(self._files, 0.1):
            if time.monotonic() > deadline:
                raise BadSetup(f"an earlier Redis still holds {self._folder} and does not stop; end that process")
            with suppress(RedisError), connect(settings.url, timeout=5) as orphan:
                orphan.shutdown()

    def _shorten_socket(self) -> None:
        """Where the path is too long for a socket, make it a link to a short one, which clients follow."""
        target = self._socket.resolve()
        if len(bytes(target)) <= _SOCKET_PATH_BYTES and _is_private(target.parent):
            return
        self._socket.unlink(missing_ok=True)
        self._socket.symlink_to(Path(tempfile.mkdtemp(prefix="refiner-"), self._socket.name))


def _is_private(folder: Path) -> bool:
    return folder.is_dir() and folder.stat().st_uid == os.getuid() and not folder.stat().st_mode & 0o077


def _locked(file: IO[bytes], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.02)
    return False
