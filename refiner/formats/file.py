"""An input file: how it is opened, what the user said about it, and how its faults are named."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from refiner.errors import BadFile

_GZIP = b"\x1f\x8b"
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Hints:
    """What the user says where a file does not. `labels` hands one label to each file that needs one."""

    labels: Iterator[str] = field(default_factory=lambda: iter(()))
    columns: Mapping[str, str] = field(default_factory=dict)  # role → a column's name
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"


@dataclass
class InputFile:
    """`name` is the file as the user gave it; `path` differs where a pipe had to be saved first."""

    path: Path
    hints: Hints = field(default_factory=Hints)
    on_note: Callable[[str], None] = lambda _: None
    name: str = ""
    progress: Callable[[], float] = lambda: 0.0  # the share read so far, set by whoever is reading
    columns_seen: set[str] = field(default_factory=set)  # with `took_label`, shows which hints were of no use
    took_label: bool = False

    def __post_init__(self) -> None:
        self.name = self.name or str(self.path)

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def magic(self) -> bytes:
        with self.binary() as stream:
            return bytes(stream.read(8))

    @cached_property
    def sample(self) -> list[str]:
        """The first lines: enough to tell the format and find a header, and few enough to be quick."""
        lines: list[str] = []
        with self.text() as text:
            for line in islice(text, _SAMPLE_LINES):
                lines.append(line)
                if len(lines) > 8 and sum(map(len, lines)) > _SAMPLE_CHARACTERS:
                    break
        return lines

    @cached_property
    def label(self) -> str:
        """The label of a file that names none."""
        if (label := next(self.hints.labels, None)) is None:
            raise self.error("it names no label; give one with --label, or its column with --column label=NAME")
        self.took_label = True
        return label

    def error(self, cause: str, where: str = "") -> BadFile:
        return BadFile(self._about(cause, where))

    def note(self, text: str, where: str = "") -> None:
        self.on_note(self._about(text, where))

    @contextmanager
    def binary(self) -> Iterator[Any]:
        """The file's bytes as an Arrow stream, unzipped if need be."""
        try:
            with pa.OSFile(str(self.path)) as raw:
                size, zipped = max(raw.size(), 1), raw.read(2) == _GZIP
                raw.seek(0)
                self.progress = partial(_share_read, raw, size)
                yield pa.CompressedInputStream(raw, "gzip") if zipped else raw
        except UnicodeError as error:
            raise self.not_text() from error
        except OSError as error:
            raise self.error(f"it cannot be read: {error}") from error

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        with self.binary() as stream:
            yield io.TextIOWrapper(stream, self.hints.encoding, newline="")

    @contextmanager
    def seekable(self) -> Iterator[Any]:
        """For Parquet and zip archives, whose index is at the end."""
        with self.binary() as stream:
            yield stream if stream.seekable() else pa.BufferReader(stream.read_buffer())

    def not_text(self, sign: str = "") -> BadFile:
        encoding = self.hints.encoding.upper().removesuffix("-SIG")
        advice = "save it as UTF-8, or name its encoding (--encoding cp1252, --encoding utf-16)"
        return self.error(f"{sign}it is not {encoding} text; {advice}")

    def _about(self, text: str, where: str) -> str:
        return f"{self.name}, {where}: {text}" if where else f"{self.name}: {text}"


def _share_read(raw: Any, size: int) -> float:
    try:
        return float(raw.tell() / size)
    except (ValueError, OSError):  # the thread that reads ahead has closed it
        return 1.0
