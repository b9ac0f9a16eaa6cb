import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from skimage import data

from refiner import limits
from refiner.errors import BadImage
from refiner.features.pixels import THUMBNAIL_SIDE, decode, read_image, thumbnail

CAT = Image.fromarray(data.chelsea())
GREY = np.asarray(CAT.convert("L"))


def saved(image, format, **options):
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def difference(picture, expected):
    return np.abs(np.asarray(picture, float) - np.asarray(expected.convert("RGB"))).mean()


def png_claiming(width, height):
    png = bytearray(saved(Image.new("1", (8, 8)), "PNG"))
    png[16:24] = struct.pack(">II", width, height)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *(("RGB", format) for format in ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "PPM")),
        *[("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("RGBA", "WEBP"), ("LAB", "TIFF")],
    ],
)
def test_colour_survives_each_mode_and_format(mode, format):
    assert difference(decode(saved(CAT.convert(mode), format)), CAT) < 5


def test_a_palette_is_looked_up():
    assert difference(decode(saved(CAT, "GIF")), CAT) < 5


@pytest.mark.parametrize(
    ("pixels", "format"),
    [
        (GREY, "PNG"),
        (GREY.astype("u2") * 257, "PNG"),
        ((GREY.astype("u2") * 257).astype(">u2"), "TIFF"),
        (GREY.astype("u2") * 16, "TIFF"),
        (GREY.astype("i4") * 257, "TIFF"),
        (GREY.astype("f4") / 255, "TIFF"),
    ],
    ids=["8 bits", "16 bits", "16 bits, big-endian", "12 bits in 16", "16 bits in 32", "float"],
)
def test_grey_of_any_depth_looks_the_same(pixels, format):
    assert difference(decode(saved(Image.fromarray(pixels), format)), Image.fromarray(GREY)) < 1


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_rotation_is_applied(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert difference(decode(saved(CAT.transpose(Image.Transpose.ROTATE_90), format, exif=exif)), CAT) < 5


@pytest.mark.parametrize(("mode", "options"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})])
def test_transparent_parts_are_white(mode, options):
    assert decode(saved(Image.new(mode, (9, 9)), "PNG", **options)).getpixel((4, 4)) == (255, 255, 255)


def test_a_large_photograph_and_a_sliver_come_out_small():
    assert decode(saved(CAT.resize((4096, 3072)), "JPEG")).size == (1024, 768)
    assert decode(saved(Image.new("L", (60_000, 1)), "PNG")).size == (8, 1)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not an image"),
        (b"<html>404</html>", "not an image"),
        (saved(CAT, "EPS"), "not an image"),
        (saved(CAT, "JPEG")[:4000], "damaged"),
        (saved(CAT, "PNG")[:4000], "damaged"),
        (png_claiming(12_000, 12_000), "over the limit"),
        (png_claiming(100_000, 100_000), "over the limit"),
    ],
    ids=["empty", "html", "postscript", "cut jpeg", "cut png", "huge", "vast"],
)
def test_bad_images_are_refused_with_the_reason(content, reason):
    with pytest.raises(BadImage, match=reason):
        decode(content)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.png").open("wb") as file:
        file.truncate(limits.IMAGE_BYTES + 1)
    with pytest.raises(BadImage, match="over the limit"):
        read_image(tmp_path / "big.png")


def test_a_thumbnail_is_small_and_tells_nothing_of_the_photographer():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "private"
    small = thumbnail(decode(saved(CAT, "JPEG", exif=exif, comment="private")))
    assert max(Image.open(io.BytesIO(small)).size) == THUMBNAIL_SIDE
    assert b"private" not in small


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_each_orientation_is_turned_as_pillow_turns_it(orientation, format):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    file = saved(CAT, format, exif=exif)
    assert difference(decode(file), ImageOps.exif_transpose(Image.open(io.BytesIO(file)))) == 0


def test_odd_metadata_does_not_cost_a_sound_picture():
    turned, resolution_as_text = struct.pack("<HHII", 274, 3, 1, 6), struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + turned + resolution_as_text + bytes(4)
    assert difference(decode(saved(CAT.rotate(90, expand=True), "JPEG", exif=exif)), CAT) < 4
    assert difference(decode(saved(CAT, "PNG", exif=b"Exif\0\0garbage!")), CAT) == 0


def test_a_float_image_a_little_over_one_is_not_black():
    grey = Image.fromarray(np.array([[0, 0.44, 1.1]], np.float32))
    assert np.asarray(decode(saved(grey, "TIFF")))[0, :, 0].tolist() == [0, 102, 255]
