"""The one place where Redis clients are made and Lua scripts are run."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hiredis
import redis
from redis import Redis
from redis.exceptions import NoScriptError, OutOfMemoryError

from refiner.errors import BadSetup, Overloaded, Unavailable

Argument = bytes | memoryview | str | int | float
Command = tuple[Argument, ...]


def connect(url: str, timeout: float = 60) -> Redis:
    """A client that replies in bytes and never retries by itself, since a write that timed out may have landed."""
    try:
        return Redis.from_url(url, protocol=2, socket_timeout=timeout, socket_connect_timeout=5, max_connections=1000)
    except ValueError:
        # The parser's own message can quote part of a password.
        raise BadSetup("the Redis URL must look like redis://HOST:PORT, rediss://HOST:PORT or unix://PATH") from None


def address(client: Redis) -> str:
    """Where the client connects, without its password."""
    options = client.get_connection_kwargs()
    return str(options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}")


@contextmanager
def explained(client: Redis) -> Iterator[None]:
    """Turn redis-py's errors into ours."""
    try:
        yield
    except redis.RedisError as error:
        raise explain(client, error) from error


def explain(client: Redis, error: redis.RedisError) -> Unavailable | BadSetup:
    where = f"Redis at {address(client)}"
    match error:
        case OutOfMemoryError():
            return Overloaded(f"{where} is full; wait for the workers to catch up, or raise its maxmemory")
        case redis.AuthenticationError() | redis.exceptions.NoPermissionError():
            return BadSetup(f"{where} refused this user ({error}); check the name and password in the URL")
        case redis.ResponseError() if "user executing the script" in str(error) or "ACL failure" in str(error):
            return BadSetup(f"{where} does not let this user do that; connect as one that may use all refiner: keys")
        case redis.ConnectionError() | redis.TimeoutError():
            return Unavailable(f"cannot reach {where} ({error}); start `refiner serve`, or give --redis-url")
    return Unavailable(f"{where} answered: {error}")


class Script:
    """A Lua script. It may run while Redis is full, because that is when its work is needed to make room."""

    def __init__(self, body: str, writes: bool = True) -> None:
        self._source = f"#!lua flags=no-cluster,{'allow-oom' if writes else 'no-writes'}\n{body}"
        self._sha = hashlib.sha1(self._source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, client: Redis, keys: list[str], *arguments: Argument) -> Any:
        try:
            return raw(client, "EVALSHA", self._sha, len(keys), *keys, *arguments)
        except NoScriptError:
            return raw(client, "EVAL", self._source, len(keys), *keys, *arguments)


def call(client: Redis, *command: Argument) -> Any:
    """Run a command by name, and give its reply untyped."""
    return client.execute_command(*command)  # type: ignore[no-untyped-call]


def raw(client: Redis, *command: Argument) -> Any:
    """Run a command and give Redis's own reply. redis-py's work on each argument would double the cost of a commit."""
    connection: Any = client.connection_pool.get_connection()
    try:
        _send(connection, command)
        return connection.read_response()
    finally:
        client.connection_pool.release(connection)


def _send(connection: Any, command: Any) -> None:
    connection.send_packed_command([hiredis.pack_command(command)])


class Line:
    """A connection of its own, for a command whose reply comes later."""

    def __init__(self, client: Redis) -> None:
        self._connection: Any = client.connection_pool.get_connection()

    def send(self, *command: Argument) -> None:
        _send(self._connection, command)

    def receive(self, seconds: float) -> Any:
        """The next reply as Redis sent it, or None. Redis's own timeouts are only good to a tenth of a second."""
        return self._connection.read_response() if self._connection.can_read(seconds) else None

    def call(self, *command: Argument) -> Any:
        self.send(*command)
        return self._connection.read_response()


def together(client: Redis, *commands: Command) -> list[Any]:
    """Run commands in one round trip."""
    pipeline = client.pipeline(transaction=False)
    for command in commands:
        call(pipeline, *command)
    return pipeline.execute()
