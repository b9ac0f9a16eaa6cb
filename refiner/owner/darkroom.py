"""The images that wait for their vectors.

Results come late and in any order, yet the collection must end as if each image had been embedded on arrival. So a
waiting image remembers which of its effects later events have overtaken.
"""

from __future__ import annotations

from collections import OrderedDict

import msgspec
from msgspec import Struct

from refiner import events
from refiner.core.engine import Engine
from refiner.errors import BadEvent
from refiner.features.extractors import models_for
from refiner.store.images import Changes, Result, Ticket


class Place(Struct, frozen=True, array_like=True):
    """A position in the log, and how many events there were up to it."""

    position: str
    events: int


class _Waiting(Struct, array_like=True, eq=False):
    ticket: Ticket
    id: str
    before: Place
    views: set[str]  # those that it is still to fill
    thumbnail: bool = True


class Darkroom:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: OrderedDict[str, _Waiting] = OrderedDict()  # by position
        self._by_id: dict[str, list[_Waiting]] = {}  # oldest first
        self._changes = Changes()
        self._told = False

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def before_oldest(self) -> Place | None:
        return next(iter(self._waiting.values())).before if self._waiting else None

    def saved(self) -> bytes:
        return msgspec.json.encode(list(self._waiting.values()))

    def load(self, saved: bytes) -> None:
        for waiting in msgspec.json.decode(saved, type=list[_Waiting]):
            self._open(waiting)

    def admit(self, event: events.Image | events.Thumbnail, position: str, before: Place) -> None:
        recorded = {name: view.model for name, view in self._engine.options.views.items()}
        models = models_for(recorded) if isinstance(event, events.Image) else {}
        self._open(_Waiting(Ticket(position, tuple(models.items())), event.id, before, set(models)))

    def overtake(self, event: events.Event) -> None:
        """Call with each event that the engine has accepted."""
        if isinstance(event, events.Items) and self._waiting:
            for id in self._by_id.keys() & event.ids:
                for waiting in self._by_id[id]:
                    waiting.views -= event.vectors.keys()
        elif isinstance(event, events.Delete):
            self._changes.thumbnails.update(dict.fromkeys(event.ids))
            for waiting in [waiting for id in self._by_id.keys() & event.ids for waiting in self._by_id[id]]:
                self._close(waiting)
            for waiting in self._waiting.values() if event.views else ():
                waiting.views.difference_update(event.views)

    def develop(self, result: Result) -> None:
        """Apply what has not been overtaken. A refused image changes nothing, so an earlier one of its id stands."""
        if not (waiting := self._waiting.get(result.position)):
            return
        siblings = self._by_id[waiting.id]
        earlier = siblings[: siblings.index(waiting)]
        self._close(waiting)
        if result.refusal:
            raise BadEvent(f"image {waiting.id!r}: {result.refusal}")
        if waiting.ticket.models:
            self._engine.apply(_still_wanted(result, waiting))
        if waiting.thumbnail:
            self._changes.thumbnails[waiting.id] = result.thumbnail
        for overtaken in earlier:
            overtaken.views -= waiting.views
            overtaken.thumbnail = False

    def abandon(self, result: Result) -> None:
        if waiting := self._waiting.get(result.position):
            self._close(waiting)

    def take_changes(self) -> Changes:
        """The first call lists every ticket. What a replay changed had been published already."""
        changes, self._changes = self._changes, Changes()
        told, self._told = self._told, True
        if not told:
            changes = Changes(whole=True, opened=[waiting.ticket for waiting in self._waiting.values()])
        changes.waiting = len(self)
        return changes

    def _open(self, waiting: _Waiting) -> None:
        self._waiting[waiting.ticket.position] = waiting
        self._by_id.setdefault(waiting.id, []).append(waiting)
        self._changes.opened.append(waiting.ticket)

    def _close(self, waiting: _Waiting) -> None:
        del self._waiting[waiting.ticket.position]
        self._by_id[waiting.id].remove(waiting)
        if not self._by_id[waiting.id]:
            del self._by_id[waiting.id]
        self._changes.closed.append(waiting.ticket)


def _still_wanted(result: Result, waiting: _Waiting) -> events.Items:
    items = events.decode(result.items)
    if not isinstance(items, events.Items) or items.ids != [waiting.id]:
        raise BadEvent(f"image {waiting.id!r}: the result is not that item's vectors")
    vectors = {view: rows for view, rows in items.vectors.items() if view in waiting.views}
    return events.Items(ids=items.ids, vectors=vectors, models=dict(waiting.ticket.models))
