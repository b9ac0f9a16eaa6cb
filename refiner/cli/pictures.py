"""A folder of image files as events that carry the pixels as they are. Workers decode them."""

from collections.abc import Callable, Iterator

from refiner.cli.common import progress
from refiner.cli.feeding import Fed, all_refused, refused
from refiner.errors import BadImage, NoExtractor
from refiner.events import Event, Image, Thumbnail


def image_events(offered: Callable[[], set[str] | None], folder: str, specs: tuple[str, ...]) -> Iterator[Event]:
    """A model that the workers lack is refused first, since its view would have every later image rejected too."""
    from refiner.features.extractors import configuration, extractors_named

    extractors = extractors_named(specs)
    if (known := offered()) is not None and (specs or not known):
        for view, extractor in extractors.items():
            if extractor.model not in known:
                raise NoExtractor(
                    f"no worker can make the view {view!r} with {extractor.model!r}. Workers need the "
                    f"`{extractor.extra}` extra, and --extractor for any model that is not built in"
                )
    if specs:
        yield configuration(extractors)
    yield from (Image(id, data) for id, data in _read(folder))


def thumbnail_events(folder: str) -> Iterator[Fed]:
    return ((folder, Thumbnail(id, data)) for id, data in _read(folder))


def _read(folder: str) -> Iterator[tuple[str, bytes]]:
    from refiner.features.folder import list_images
    from refiner.features.pixels import read_image

    files = list_images(folder)
    data = None
    with progress(folder, len(files)) as advance:
        for id, path in files:
            try:
                yield id, (data := read_image(path))
            except BadImage as error:
                refused(id, str(error))
            advance(1)
    if data is None:
        raise all_refused(folder)
