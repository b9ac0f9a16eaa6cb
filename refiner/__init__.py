"""Refine noisy scores, rankings and votes about images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from refiner.client import Client, Collection
    from refiner.memory import refine
    from refiner.table import ScoreTable

__all__ = ["Client", "Collection", "ScoreTable", "refine"]

_HOMES = {"Client": "client", "Collection": "client", "ScoreTable": "table", "refine": "memory"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a producer does not pay for FAISS nor a notebook for Redis."""
    if name not in _HOMES:
        raise AttributeError(f"module 'refiner' has no attribute {name!r}")
    return getattr(import_module(f"refiner.{_HOMES[name]}"), name)
