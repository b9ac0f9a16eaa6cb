"""A collection's settings, as the `configure` events so far have left them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from refiner.events import Configure, Method, Metric


class SourceSettings(Struct, frozen=True):
    lower_is_better: bool = False
    trust: float | None = None
    muted: bool = False


class ViewSettings(Struct, frozen=True):
    metric: Metric = "cosine"
    dimension: int | None = None
    model: str | None = None


class Options(Struct, frozen=True):
    exclusive: bool | list[list[str]] = False
    sources: dict[str, SourceSettings] = {}
    views: dict[str, ViewSettings] = {}
    method: Method = "auto"
    neighbours: int = 12
    top: int = 1000
    mu: float | None = None  # these three are the papers' constants; None leaves each to the method
    eta: float | None = None
    r: float | None = None

    def source(self, name: str) -> SourceSettings:
        return self.sources.get(name, SourceSettings())

    def view(self, name: str) -> ViewSettings:
        return self.views.get(name, ViewSettings())

    def merged(self, event: Configure) -> Options:
        merged = msgspec.convert(_merge(msgspec.to_builtins(self), msgspec.to_builtins(event)), Options)
        stated = {name: source for name, source in merged.sources.items() if source != SourceSettings()}
        return msgspec.structs.replace(merged, sources=stated)

    def groups(self, labels: Iterable[str]) -> list[list[str]]:
        """These labels' exclusive groups."""
        present = dict.fromkeys(labels)
        named = [list(present)] if self.exclusive is True else self.exclusive or []
        return [[label for label in group if label in present] for group in named]


def _merge(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merge(old.get(key), value) for key, value in new.items()}
    return new
