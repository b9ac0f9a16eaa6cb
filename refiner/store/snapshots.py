"""Snapshots in a directory or object store: NumPy's .npz, which is a zip with a checksum for each array."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import fsspec
import msgspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem
from msgspec import Struct
from numpy.typing import NDArray

from refiner.errors import BadName, BadSetup, BadSnapshot
from refiner.store import positions

FORMAT = 1

Arrays = Iterable[tuple[str, NDArray[Any]]]

_HEADER = "header.json"
_WITNESS = "published"
_FILE = re.compile(r"([0-9]+-[0-9]+)\.([0-9]+)\.([0-9]+)\.npz")


class Header(Struct):
    format: int
    uid: str
    position: str
    events: int  # how many the collection had read by then
    arrays: list[str]


class Stored(NamedTuple):
    """A snapshot's file. The epoch and serial tell apart two of one position."""

    position: str
    epoch: int
    serial: int

    @property
    def file(self) -> str:
        return f"{self.position}.{self.epoch}.{self.serial}.npz"


class Shelf:
    """The snapshots of one collection, in `ROOT/NAME/UID/`."""

    def __init__(self, url: str, name: str, uid: str) -> None:
        self._files, root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._uid = uid
        self._parent = f"{root.rstrip('/')}/{name}"
        self.folder = f"{self._parent}/{uid}"

    def newest_first(self) -> list[Stored]:
        matches = filter(None, map(_FILE.fullmatch, self._names(self.folder)))
        found = [Stored(match[1], int(match[2]), int(match[3])) for match in matches]
        return sorted(found, key=lambda stored: (positions.order(stored.position), stored), reverse=True)

    def write(self, stored: Stored, events: int, arrays: Arrays) -> int:
        """Write a snapshot durably and read it back. Gives its size."""
        path = f"{self.folder}/{stored.file}"
        self._files.makedirs(self.folder, exist_ok=True)
        try:
            with self._files.open(path, "wb") as file:
                pack(file, self._uid, stored.position, events, arrays)
            self._sync(path)
            with self._files.open(path, "rb") as file, _reading(), zipfile.ZipFile(file) as archive:
                if broken := archive.testzip():
                    raise BadSnapshot(f"{broken} did not read back as it was written")
        except Exception:
            self.remove(stored)
            raise
        return int(self._files.size(path))

    @contextmanager
    def open(self, stored: Stored) -> Iterator[Snapshot]:
        with _reading():
            file = self._files.open(f"{self.folder}/{stored.file}", "rb")
        with file:
            snapshot = Snapshot(file)
            if (snapshot.header.uid, snapshot.header.position) != (self._uid, stored.position):
                raise BadSnapshot("it is of another collection or position than its name says")
            yield snapshot

    def remove(self, stored: Stored) -> None:
        with suppress(FileNotFoundError):
            self._files.rm_file(f"{self.folder}/{stored.file}")

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            self._files.rm(self.folder, recursive=True)

    def predecessors(self) -> list[str]:
        """The unique ids of other collections of this name that have left files here."""
        return [uid for uid in self._names(self._parent) if uid != self._uid]

    def witness(self, position: str) -> None:
        """Note outside Redis how far publishing has come, so that a Redis that forgets can be found out."""
        self._files.makedirs(self.folder, exist_ok=True)
        self._files.pipe_file(f"{self.folder}/{_WITNESS}", position.encode())

    def witnessed(self) -> str:
        with suppress(OSError, UnicodeDecodeError, BadName):
            position: str = self._files.cat_file(f"{self.folder}/{_WITNESS}").decode()
            positions.order(position)
            return position
        return positions.START

    def _names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return [path.rstrip("/").rpartition("/")[2] for path in self._files.ls(folder, detail=False)]
        return []

    def _sync(self, path: str) -> None:
        """An object store has done this by the time a file is closed."""
        if isinstance(self._files, LocalFileSystem):
            for part in [Path(path), *Path(path).parents[:3]]:
                descriptor = os.open(part, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


def require_usable(url: str) -> None:
    try:
        files, root = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise BadSetup(f"cannot keep snapshots there: {error}") from error
    if isinstance(files, LocalFileSystem):
        Path(root).mkdir(mode=0o700, parents=True, exist_ok=True)


def shelved(url: str) -> set[tuple[str, str]]:
    """The name and unique id of every collection that has published through workers that keep snapshots here."""
    files, root = fsspec.url_to_fs(url, use_listings_cache=False)
    paths = (PurePosixPath(path) for path in files.find(root, maxdepth=3))
    return {(path.parent.parent.name, path.parent.name) for path in paths if path.name == _WITNESS}


def pack(file: IO[bytes], uid: str, position: str, events: int, arrays: Arrays) -> None:
    names = []
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays:
            names.append(name)
            with archive.open(f"{len(names)}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        archive.writestr(_HEADER, msgspec.json.encode(Header(FORMAT, uid, position, events, names)))


class Snapshot(Mapping[str, NDArray[Any]]):
    """An open snapshot. Each array is read, and checked, when it is asked for."""

    def __init__(self, file: IO[bytes]) -> None:
        with _reading():
            self._archive = zipfile.ZipFile(file)
            self.header = msgspec.json.decode(self._archive.read(_HEADER), type=Header)
        if self.header.format != FORMAT:
            raise BadSnapshot(f"it has format {self.header.format}, which needs a later release of refiner")
        self._members = {name: f"{number}.npy" for number, name in enumerate(self.header.arrays, 1)}

    def __getitem__(self, name: str) -> NDArray[Any]:
        member_name = self._members[name]
        with _reading(), self._archive.open(member_name) as member:
            array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # the checksum is only compared at a member's end
                raise BadSnapshot(f"the array {name!r} is longer than its header says")
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


@contextmanager
def _reading() -> Iterator[None]:
    """Damaged bytes surface as almost any error of zipfile, NumPy or the store."""
    try:
        yield
    except Exception as error:
        raise BadSnapshot(f"{type(error).__name__}: {error}") from error
