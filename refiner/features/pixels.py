"""Image files to upright RGB pictures, as a viewer would show them."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from refiner import limits
from refiner.errors import BadImage

# Pillow knows more, but some run other programs (EPS) and the rest are too rare to trust with strangers' bytes.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM", "JPEG2000")
THUMBNAIL_SIDE = 192  # thumbnails live in Redis, so every kilobyte counts
_ENOUGH_SIDE = 512  # no extractor needs more pixels than this along the shorter side
_LONGEST_ASPECT = 8  # a sliver would grow without bound when a model scales its shorter side up
_WHITES = (1, 255, 4095, 65535)  # what white is in float images, and in 8, 12 and 16 bits
_OVERSHOOT = 16  # a filter leaves a float image a little over 1, which as 8 bits would be black
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")  # on damaged EXIF
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # limits.IMAGE_PIXELS decides


def read_image(path: Path) -> bytes:
    """A file's bytes, if its size and header allow that it is an image."""
    try:
        if path.stat().st_size > limits.IMAGE_BYTES:
            raise BadImage(f"the file is over the limit of {limits.IMAGE_BYTES >> 20} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise BadImage(f"the file cannot be read: {error.strerror}") from None
    with _opened(data):
        return data


def decode(data: bytes) -> Image.Image:
    """The picture in RGB, turned as its EXIF says, on white where it is transparent, and no larger than needed."""
    with _opened(data) as image:
        image.draft(None, (_ENOUGH_SIDE, _ENOUGH_SIDE))
        picture = _rgb(_middle(_upright(image)))
        return picture.reduce(max(1, min(picture.size) // _ENOUGH_SIDE))


def thumbnail(picture: Image.Image) -> bytes:
    """A small JPEG that carries none of the original's metadata."""
    small = picture.copy()
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    small.info.clear()
    out = io.BytesIO()
    small.save(out, "JPEG", quality=70, optimize=True)
    return out.getvalue()


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except UnidentifiedImageError:
        raise BadImage(f"not an image in a known format ({', '.join(FORMATS)})") from None
    except Image.DecompressionBombError:
        raise BadImage(f"the image is over the limit of {limits.IMAGE_PIXELS:,} pixels") from None
    except Exception as error:  # decoders raise many kinds of error on damaged data
        raise BadImage(f"the image is damaged: {error}") from None


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also rewrites the other tags, and fails on the odd ones that cameras write."""
    image.load()  # which turns a TIFF, and takes its tag away
    try:
        turn = _TURNS[image.getexif()[ExifTags.Base.Orientation]]
    except Exception:  # no tag, or damaged metadata around sound pixels
        return image
    return image.transpose(turn)


def _middle(image: Image.Image) -> Image.Image:
    longest = min(image.size) * _LONGEST_ASPECT
    left, top = (max(0, side - longest) // 2 for side in image.size)
    return image.crop((left, top, image.width - left, image.height - top)) if left or top else image


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit picture white."""
    grey = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    peak = float(grey.max())
    overshoots = image.mode == "F" and 1 < peak < _OVERSHOOT
    grey *= 255 / (peak if overshoots else next((white for white in _WHITES if peak <= white), peak))
    return Image.fromarray(grey.clip(0, 255, out=grey).round(out=grey).astype(np.uint8))
