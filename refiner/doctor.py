"""Checks of a running service. Each finding that is not `ok` says what to do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from refiner.client import Client, Collection
from refiner.errors import BadSetup, NotFound, Unavailable
from refiner.store import health, keys, status
from refiner.store.connection import address, explained
from refiner.store.snapshots import Shelf


class Finding(Struct):
    level: Literal["ok", "warning", "problem"]
    subject: str
    detail: str


def examine(client: Client, snapshots_url: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        with explained(client.redis):
            findings.extend(_redis(client))
            findings.extend(_workers(client))
            for name in status.members(client.redis):
                if not keys.is_name(name):
                    findings.append(Finding("problem", name, f"not a valid name; remove it from {keys.COLLECTIONS}"))
                    continue
                with suppress(NotFound):  # dropped meanwhile
                    findings.extend(_collection(client.collection(name), snapshots_url))
    except (Unavailable, BadSetup) as error:
        findings.append(Finding("problem", "redis", str(error)))
    return findings


def _redis(client: Client) -> Iterator[Finding]:
    try:
        health.require_safe(client.redis)
    except BadSetup as error:
        yield Finding("problem", "redis", str(error))
    else:
        yield Finding("ok", "redis", f"{address(client.redis)} answers, and evicts nothing")
    durable, memory = client.durability(), client.memory()
    yield Finding(
        "ok" if durable.durable else "warning" if durable.durable is None else "problem", "durability", durable.reason
    )
    use = f"Redis uses {memory.used >> 20:,} of {memory.limit >> 20:,} MiB"
    if memory.crowded:
        yield Finding("problem", "memory", f"{use}, so producers wait; raise its maxmemory, or drop a collection")
    else:
        yield Finding("ok", "memory", use)


def _workers(client: Client) -> Iterator[Finding]:
    if workers := client.workers():
        yield Finding("ok", "workers", ", ".join(workers))
    else:
        yield Finding("problem", "workers", "none is running; start `refiner serve` or `refiner worker`")
    extractors = ", ".join(sorted(client.extractors() or ()))
    yield Finding("ok", "extractors", extractors or "none; sending pixels needs the `images` or `classic` extra")


def _collection(collection: Collection, snapshots_url: str) -> list[Finding]:
    found, name = collection.status(), collection.name
    lost = found.lost and f"{found.lost}. `refiner doctor --clear-lost {name}` then clears this"
    findings = [Finding("problem", name, problem) for problem in (found.problem, found.image_problem, lost) if problem]
    shelf = Shelf(snapshots_url, name, found.uid or "")
    warnings = {
        f"no worker owns it, and {found.backlog:,} events wait": not found.owner,
        f"its backlog of {found.backlog:,} events holds producers back": found.backlog and not found.accepting,
        f"{found.rejected:,} events have been rejected; see `refiner rejected {name}`": collection.rejected(1),
        f"{found.images_waiting:,} images wait for an embedder": found.images_waiting,
        f"items without a vector: {found.without_vector:,}; `refiner status {name}` names some": found.without_vector,
        f"its snapshots are not in {shelf.folder}, so no worker here could take it over; check --snapshots": (
            found.snapshot and not shelf.newest_first()
        ),
    }
    findings += [Finding("warning", name, warning) for warning, applies in warnings.items() if applies]
    return findings or [Finding("ok", name, f"{found.items:,} items, owned by {found.owner}")]
