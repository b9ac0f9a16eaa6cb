"""A folder of image files as events that carry the pixels as they are. Workers decode them."""

from collections.abc import Iterator

from refiner.cli.common import progress
from refiner.cli.feeding import Fed, refused
from refiner.errors import BadImage
from refiner.events import Event, Image, Thumbnail


def image_events(folder: str, specs: tuple[str, ...]) -> Iterator[Event]:
    from refiner.features.extractors import configuration, extractors_named

    if specs:
        yield configuration(extractors_named(specs))
    yield from (Image(id, data) for id, data in _read(folder))


def thumbnail_events(folder: str) -> Iterator[Fed]:
    return ((folder, Thumbnail(id, data)) for id, data in _read(folder))


def _read(folder: str) -> Iterator[tuple[str, bytes]]:
    from refiner.features.folder import list_images
    from refiner.features.pixels import read_image

    files = list_images(folder)
    with progress(folder, len(files)) as advance:
        for id, path in files:
            try:
                yield id, read_image(path)
            except BadImage as error:
                refused(id, str(error))
            advance(1)
