"""How a process is set up. A collection's own settings travel in `configure` events."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import quote

import platformdirs
from msgspec import Struct, field


def default_data_dir() -> str:
    return os.environ.get("REFINER_DATA_DIR") or platformdirs.user_data_dir("refiner")


class Settings(Struct, frozen=True, kw_only=True):
    """Each field is also a flag of `refiner serve`, and a variable such as REFINER_DATA_DIR."""

    redis_url: str | None = None  # None means the private Redis in `data_dir`
    data_dir: str = field(default_factory=default_data_dir)
    snapshots: str | None = None  # a directory or fsspec URL that all workers share; None means one in `data_dir`
    host: str = "127.0.0.1"
    port: int = 8470
    token: str | None = None
    workers: int = 2  # processes that own collections; with two, one is warm when the other dies
    embedders: int = 1  # processes that turn pixels into vectors
    extractor: tuple[str, ...] = ()  # models and folders that embedders may load, beyond the built-in ones
    lease_seconds: float = 8  # how long a paused or cut-off worker keeps its collections
    hang_seconds: float = 60  # how long one step may take, beyond an allowance for the collection's size
    snapshot_seconds: float = 300  # the longest that an event waits for a snapshot
    log_level: str = "info"

    @property
    def url(self) -> str:
        """The Redis to use. It may hold a password, so log only `store.connection.address(...)`."""
        return self.redis_url or f"unix://{quote(str(self.private_socket.resolve()))}"

    @property
    def private_socket(self) -> Path:
        return Path(self.data_dir, "redis", "redis.sock").absolute()

    @property
    def snapshots_url(self) -> str:
        return self.snapshots or str(Path(self.data_dir, "snapshots").absolute())
