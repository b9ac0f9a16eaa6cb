"""The name of every Redis key. docs/redis.md says what each holds."""

from __future__ import annotations

import re

from refiner.errors import BadName

COLLECTIONS = "refiner:collections"
# No collection's name starts with an underscore, so these cannot clash with its keys.
WORKERS = "refiner:_workers"
ASSIGNMENTS = "refiner:_assignments"
DROPPED = "refiner:_dropped"
EXTRACTORS = "refiner:_extractors"
IMAGE_BELL = "refiner:_image_bell"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def session(worker: str) -> str:
    """Both the key whose expiry ends a worker's leases, and the channel that shows it is connected."""
    return f"refiner:_worker:{worker}"


def inbox(worker: str) -> str:
    return f"refiner:_worker:{worker}:inbox"


def reply(question_id: str) -> str:
    return f"refiner:_reply:{question_id}"


class Keys:
    """One collection's keys, all of which start with `prefix`."""

    def __init__(self, name: str) -> None:
        if not is_name(name):
            raise BadName(
                f"{name[:80]!r} cannot name a collection: use 1 to 64 of A-Z a-z 0-9 _ . - "
                "and start with a letter or digit"
            )
        self.name = name
        self.prefix = prefix = f"refiner:{name}:"
        self.events = prefix + "events"
        self.status = prefix + "status"
        self.updates = prefix + "updates"
        self.rejected = prefix + "rejected"
        self.summary = prefix + "summary"
        self.metrics = prefix + "metrics"
        self.history = prefix + "history"
        self.skipped = prefix + "skipped"
        self.thumbnails = prefix + "thumbnails"
        self.tickets = prefix + "tickets"
        self.strikes = prefix + "strikes"
        self.rejected_late = prefix + "rejected_late"
        self.staging = prefix + "staging"

    def ranking(self, label: str) -> str:
        return f"{self.prefix}ranking:{label}"

    def declined(self, worker: str) -> str:
        return f"{self.prefix}declined:{worker}"

    def packed(self, generation: str) -> str:
        """The prefix of one generation of the packed scores."""
        return f"{self.prefix}packed:{generation}:"

    def rows(self, generation: str) -> str:
        return self.packed(generation) + "rows"

    def ids(self, generation: str, page: int) -> str:
        return f"{self.packed(generation)}ids:{page}"

    def score_pages(self, generation: str, block: int) -> str:
        """The prefix to which a page's number is added."""
        return f"{self.packed(generation)}scores:{block}:"
