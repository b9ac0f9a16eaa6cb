"""Reading on one core while the reader's caller works on another."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_DEPTH = 4  # enough that neither side waits for the other's slow turns


def ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """The same items, none of them None, the next few being made on a thread while one is in use."""
    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, items, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
