"""Compiled kernels, and the threads that run them side by side."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

THREADS = min(numba.config.NUMBA_DEFAULT_NUM_THREADS, 8)  # past this, memory bandwidth is the limit

# Sums may be reordered, so that loops vectorise, but NaN and infinity keep their meaning.
_ARITHMETIC = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Part = TypeVar("_Part")
_Result = TypeVar("_Result")


def kernel(function: _Function) -> _Function:
    """Compile on first use and keep the result on disk."""
    compiled: _Function = numba.njit(cache=True, nogil=True, **_ARITHMETIC)(function)
    return compiled


def inlined(function: _Function) -> _Function:
    """A step of a kernel's inner loop, where a call would cost more than the work."""
    compiled: _Function = numba.njit(inline="always", **_ARITHMETIC)(function)
    return compiled


def in_parallel(work: Callable[[_Part], _Result], parts: Sequence[_Part]) -> list[_Result]:
    if len(parts) < 2:
        return [work(part) for part in parts]
    return list(_pool(os.getpid()).map(work, parts))


def in_turns(work: Callable[[_Part], _Result], parts: Sequence[_Part]) -> Iterator[tuple[_Part, _Result]]:
    """Each part with its result, working no further ahead than the threads need."""
    for start in range(0, len(parts), THREADS):
        turn = parts[start : start + THREADS]
        yield from zip(turn, in_parallel(work, turn), strict=True)


class _OneBlasThread:
    """A context for the engine's work, where BLAS's own threads would spin on the cores that ours need.

    The setting is the whole process's, so it is put back only when the last of our threads leaves.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            self._limit = self._limit or _libraries().limit(limits=1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit = self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS, thread_name_prefix="kernel")


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so that it is found)

    return ThreadpoolController().select(user_api="blas")
