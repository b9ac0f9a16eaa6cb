"""Threads for the client's blocking calls, in separate lanes so that slow kinds of call cannot starve quick ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from refiner.errors import Overloaded

Result = TypeVar("Result")


class Lane:
    """Calls past the lane's width queue, or with a `refusal` are turned away."""

    def __init__(self, width: int, refusal: str | None = None) -> None:
        self.width = width
        self._limiter = CapacityLimiter(width)
        self._refusal = refusal

    @property
    def full(self) -> bool:
        return self._limiter.available_tokens < 1

    async def run(self, call: Callable[[], Result]) -> Result:
        if self._refusal and self.full:
            raise Overloaded(self._refusal)
        return await to_thread.run_sync(call, limiter=self._limiter, abandon_on_cancel=True)


READS = Lane(16)
WRITES = Lane(8)  # few, because parsing an event takes many times its size in memory
EXPORTS = Lane(2)
PROBES = Lane(4)
QUESTIONS = Lane(64, "too many questions are waiting for an answer; try again shortly")
WAITS = Lane(200)
