"""Telling a long step from a hung one."""

from __future__ import annotations

import threading
import time

_ITEMS_PER_ALLOWANCE = 100_000
_LABELS_PER_ALLOWANCE = 50


class Watchdog:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadlines: dict[int, float] = {}
        self._waited_out = False

    def begin(self, items: int = 0, labels: int = 0) -> None:
        """This thread starts a step on a collection of this size."""
        self._deadlines[threading.get_ident()] = time.monotonic() + self._allowance(items, labels)

    def still_waiting(self, since: float, items: int, labels: int) -> None:
        """This thread has just looked again for a step that runs on another, which tells the watchdog nothing."""
        self._waited_out |= time.monotonic() > since + self._allowance(items, labels)

    def rest(self) -> None:
        self._deadlines.pop(threading.get_ident(), None)

    @property
    def hung(self) -> bool:
        return self._waited_out or any(deadline < time.monotonic() for deadline in list(self._deadlines.values()))

    def _allowance(self, items: int, labels: int) -> float:
        return self._seconds * (1 + items / _ITEMS_PER_ALLOWANCE * max(1, labels / _LABELS_PER_ALLOWANCE))
