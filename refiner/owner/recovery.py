"""Rebuilding a collection's state: the newest sound snapshot, then the log as far as the last owner published."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec
import structlog

from refiner.core.engine import Engine
from refiner.errors import BadEvent, BadSnapshot, StateMissing
from refiner.owner.replica import Replica
from refiner.store import log, placement, poison
from refiner.store.leases import Lease, Record
from refiner.store.positions import START, order
from refiner.store.snapshots import Shelf, Stored

logger = structlog.get_logger()

_REFRESH_WEIGHT = 256 << 20  # applied events are held until a refresh, so a long replay refreshes on the way

Progress = Callable[[int, int], None]  # called before each long step, with the collection's items and labels


class Recovered(NamedTuple):
    replica: Replica
    base: Stored | None  # the snapshot that it started from
    base_events: int
    lacks_spare: bool  # there is no older snapshot to fall back on


def require_visible(shelf: Shelf, record: Record) -> None:
    """A quick look, made before taking the lease so that a worker without the files disturbs nobody."""
    if record.trimmed != START and not _usable(shelf, record):
        raise _missing(shelf, record, "there is none")


def recover(lease: Lease, shelf: Shelf, on_progress: Progress) -> Recovered:
    record = lease.found
    log.require_stream(lease.client, lease.keys)
    on_progress(record.items, len(msgspec.json.decode(record.labels)))
    replica, base = _restore(shelf, record)
    recovered = Recovered(replica, base, replica.events, lacks_spare=[base] == _usable(shelf, record)[-1:])
    if order(replica.position) < order(record.position):
        _replay(lease, replica, on_progress)
        if replica.events != record.events:
            raise StateMissing(
                f"{record.events} events were published, but snapshot and log now hold {replica.events}: something "
                "else has trimmed the stream. Restore a backup, or drop the collection and send it again"
            )
    replica.refresh()
    if record.settled == record.position and not record.backlog:
        replica.engine.settle()  # readers were told that the scores have settled, and marks never go back
    return recovered


def forgotten(lease: Lease, shelf: Shelf, recovered: Recovered) -> str | None:
    """What Redis has lost, if the files show that it once held more than it does."""
    held, restored = lease.found.position, recovered.replica.position
    if order(seen := max(shelf.witnessed(), restored, key=order)) > order(held):
        return (
            f"Redis came back at position {held} after {seen} had been published. "
            f"Events sent after {restored} may be lost; send them again"
        )
    if lease.found.position == START and not lease.found.events:
        dropped = {uid for _, uid in placement.dropped(lease.client)}
        if earlier := [uid for uid in shelf.predecessors() if uid not in dropped]:
            return (
                f"this collection began empty, but the snapshots hold an earlier one of its name ({earlier[0]}) that "
                "was never dropped. If Redis has lost its data, restore a backup or send everything again"
            )
    return None


def joins_log(stored: Stored, record: Record) -> bool:
    return order(stored.position) >= order(record.trimmed)


def _restore(shelf: Shelf, record: Record) -> tuple[Replica, Stored | None]:
    why = "there is none"
    for stored in _usable(shelf, record):
        try:
            with shelf.open(stored) as snapshot:
                return Replica.restored(snapshot), stored
        except BadSnapshot as error:
            logger.warning("snapshot unreadable", file=f"{shelf.folder}/{stored.file}", reason=str(error))
            why = f"{stored.file} is unreadable ({error})"
    if record.trimmed != START:
        raise _missing(shelf, record, why)
    return Replica(Engine()), None


def _replay(lease: Lease, replica: Replica, on_progress: Progress) -> None:
    condemned, refreshed = poison.condemned(lease.client, lease.keys), 0
    for entry in log.between(lease.client, lease.keys, replica.position, lease.found.position):
        if entry.position in condemned:
            replica.skip(entry)
        else:
            with suppress(BadEvent):  # it was set aside when it was first read
                replica.apply(entry)
        on_progress(*replica.size)
        if replica.weight - refreshed > _REFRESH_WEIGHT:
            replica.refresh()
            refreshed = replica.weight


def _usable(shelf: Shelf, record: Record) -> list[Stored]:
    return [stored for stored in shelf.newest_first() if joins_log(stored, record)]


def _missing(shelf: Shelf, record: Record, why: str) -> StateMissing:
    return StateMissing(
        f"the log starts after {record.trimmed}, so a snapshot is needed from {shelf.folder}, and {why}. "
        "Give every worker the same --snapshots; if the files are gone, restore a backup or drop the collection"
    )
