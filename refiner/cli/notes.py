"""Remarks for the user, on standard error, apart from a command's output."""

import sys
from collections.abc import Iterable
from itertools import islice

from refiner.cli.common import shown

_EXAMPLES = 5


def note(text: str) -> None:
    print(shown(text), file=sys.stderr)  # not click.echo, which would write across a progress bar


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str], more: bool = False) -> str:
    """A few of the names, for a message."""
    listed = list(islice(names, _EXAMPLES + 1))
    return ", ".join(map(repr, listed[:_EXAMPLES])) + (", …" if more or len(listed) > _EXAMPLES else "")
