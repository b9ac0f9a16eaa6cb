"""An output file that appears whole or not at all."""

from __future__ import annotations

import gzip
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from refiner.errors import BadFile


@contextmanager
def output(path: Path) -> Iterator[BinaryIO]:
    """`-` is standard output, and a name that ends in .gz is compressed."""
    try:
        with _destination(path) as stream:
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream) as zipped:
                    yield cast(BinaryIO, zipped)
            else:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadFile(f"{path} cannot be written: {error.strerror or error}") from error


@contextmanager
def _destination(path: Path) -> Iterator[BinaryIO]:
    if str(path) in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
    else:
        with _replacing(path.resolve()) as stream:
            yield stream


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".refiner-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
