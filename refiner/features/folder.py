"""A folder of image files to `items` events."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from refiner.errors import BadFile, BadImage
from refiner.events import Items
from refiner.features.batch import BATCH, Embedder, Prepared
from refiner.features.extractors import Extractor
from refiner.features.pixels import decode, read_image

OnRefused = Callable[[str, str], object]  # takes the id and the reason

_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".jp2"),
    *(".heic", ".heif", ".jxl"),  # not readable, but people should hear of these by name
}
_EXTENSION = re.compile(r"\.\d?[A-Za-z][\w~]*")  # unlike the end of `scan 10.30.12` or `a.jpg?w=640`
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}


def list_images(folder: Path | str) -> list[tuple[str, Path]]:
    """Every image under the folder, sorted, with its relative path as its id. Hidden and stray files are left out."""
    root = Path(folder)
    if not root.is_dir():
        raise BadFile(f"{root} is not a folder")
    images = sorted((_printable(path.relative_to(root)), path) for path in _walk(root, ()) if _is_image(path))
    if not images:
        raise BadFile(f"{root} holds no images")
    return images


def embed_folder(folder: Path | str, extractors: Mapping[str, Extractor], on_refused: OnRefused) -> Iterator[Items]:
    return embed_files(list_images(folder), extractors, on_refused)


def embed_files(
    files: Sequence[tuple[str, Path]], extractors: Mapping[str, Extractor], on_refused: OnRefused
) -> Iterator[Items]:
    """Threads decode the next batch while the model runs on this one."""
    embedder = Embedder(extractors)

    def prepare(path: Path) -> Prepared:
        return embedder.prepare(decode(read_image(path)))

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:

        def begin(start: int) -> dict[str, Future[Prepared]]:
            return {id: pool.submit(prepare, path) for id, path in files[start : start + BATCH]}

        ahead = begin(0)
        for start in range(0, len(files), BATCH):
            current, ahead = ahead, begin(start + BATCH)
            if prepared := _collect(current, on_refused):
                yield embedder.finish(prepared)


def _collect(futures: Mapping[str, Future[Prepared]], on_refused: OnRefused) -> dict[str, Prepared]:
    prepared = {}
    for id, future in futures.items():
        try:
            prepared[id] = future.result()
        except BadImage as error:
            on_refused(id, str(error))
    return prepared


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    """Follows links, as data sets are often put together from them, but not round a loop."""
    if (real := folder.resolve()) in ancestors:
        return
    try:
        paths = [path for path in folder.iterdir() if path.name[0] != "." and path.name not in _SYSTEM_FOLDERS]
    except OSError as error:
        raise BadFile(f"cannot list {folder}: {error.strerror}") from None
    for path in paths:
        if path.is_dir():
            yield from _walk(path, (*ancestors, real))
        elif path.is_file() or not path.exists():  # a dangling link is refused by name; a pipe would never end
            yield path


def _is_image(path: Path) -> bool:
    if _EXTENSION.fullmatch(path.suffix):
        return path.suffix.lower() in _SUFFIXES
    try:
        return bool(read_image(path))  # downloads are often saved under a bare hash
    except BadImage:
        return False


def _printable(path: Path) -> str:
    """A name that is not UTF-8 could not travel in an event."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")
