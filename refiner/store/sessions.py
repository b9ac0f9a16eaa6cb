"""A worker's session: all its leases last exactly as long as this one key, which it keeps renewing.

The worker also subscribes to a channel of the same name. A killed worker's connection closes at once, so its
collections need not wait for the key to expire; a paused or cut-off worker's do.
"""

from __future__ import annotations

from redis import Redis

from refiner.store import keys
from refiner.store.connection import Line, Script, call, together

# KEYS: session, workers. ARGV: worker, milliseconds.
_BEGIN = Script("""
redis.call('SET', KEYS[1], '', 'PX', ARGV[2])
redis.call('SADD', KEYS[2], ARGV[1])
""")

# KEYS: session, workers, inbox. ARGV: worker.
_END = Script("""
redis.call('DEL', KEYS[1], KEYS[3])
redis.call('SREM', KEYS[2], ARGV[1])
""")


class Session:
    def __init__(self, client: Redis, worker: str, seconds: float) -> None:
        self.worker = worker
        self._client = client
        self._milliseconds = int(seconds * 1000)
        self._presence = Line(client)
        self._presence.call("SUBSCRIBE", keys.session(worker))
        _BEGIN(client, [keys.session(worker), keys.WORKERS], worker, self._milliseconds)

    def renew(self) -> bool:
        """False once the session is over. It never comes back, since others may have acted on its end."""
        return bool(self._client.pexpire(keys.session(self.worker), self._milliseconds))


def end(client: Redis, worker: str) -> None:
    _END(client, [keys.session(worker), keys.WORKERS, keys.inbox(worker)], worker)


def roll_call(client: Redis) -> dict[str, bool]:
    """Each registered worker, and whether it is alive."""
    workers = sorted(worker.decode() for worker in call(client, "SMEMBERS", keys.WORKERS))
    if not workers:
        return {}
    names = [keys.session(worker) for worker in workers]
    renewed, listeners = together(client, ("MGET", *names), ("PUBSUB", "NUMSUB", *names))
    return {
        worker: key is not None and count > 0
        for worker, key, count in zip(workers, renewed, listeners[1::2], strict=True)
    }


def live(client: Redis) -> list[str]:
    return [worker for worker, alive in roll_call(client).items() if alive]
