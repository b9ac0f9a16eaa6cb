"""A position is the id of an entry in a collection's event stream, such as 1700000000000-0."""

from __future__ import annotations

import re

from refiner.errors import BadName

START = "0-0"

_POSITION = re.compile(r"([0-9]{1,20})-([0-9]{1,20})")


def order(position: str) -> tuple[int, int]:
    """What to compare positions by: milliseconds since 1970, then a sequence number."""
    if (parts := _POSITION.fullmatch(position)) and max(pair := (int(parts[1]), int(parts[2]))) < 2**64:
        return pair
    raise BadName(f"{position[:80]!r} is not a position, which looks like 1700000000000-0")


def milliseconds(position: str) -> int:
    return order(position)[0]


def following(position: str) -> str:
    """The least position after this one."""
    time, sequence = order(position)
    return f"{time}-{sequence + 1}"
