import os

import numpy as np
import pytest
from PIL import Image

from refiner.errors import BadFile
from refiner.features.extractors import extractors_named
from refiner.features.folder import embed_folder, list_images


def draw(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (16, 16), np.uint8)).save(path, "PNG")


def test_a_folder_as_people_keep_it_lists_its_images_alone(tmp_path):
    images = ["007.png", "3fa9", "b/A.JPG", "b/c d,e.Jpeg", "c.jpg?w=640", "scan 10.30.12"]
    for name in [*images, ".cache/x.png", "b/._A.JPG", "__MACOSX/y.png", "007.png~", "007.png.bak"]:
        draw(tmp_path / name)
    for name in ["notes.txt", "Thumbs.db", ".DS_Store", "README"]:
        (tmp_path / name).write_text("stray")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.png")
    assert [id for id, _ in list_images(tmp_path)] == images


def test_linked_folders_are_followed(tmp_path):
    draw(tmp_path / "elsewhere/a.png")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/cats").symlink_to(tmp_path / "elsewhere")
    assert [id for id, _ in list_images(tmp_path / "set")] == ["cats/a.png"]


def test_a_folder_without_images_is_an_error(tmp_path):
    with pytest.raises(BadFile, match="holds no images"):
        list_images(tmp_path)


def test_broken_images_are_refused_by_name_and_the_rest_keep_their_own_vectors(tmp_path):
    good = [f"{number:02}.png" for number in range(70)]
    for number, name in enumerate(good):
        draw(tmp_path / name, seed=number % 7)
    (tmp_path / "05x.jpg").write_bytes(b"not a picture")
    (tmp_path / "40x.png").symlink_to(tmp_path / "gone")
    refused = {}
    batches = list(embed_folder(tmp_path, extractors_named(["cdf97"]), refused.__setitem__))
    assert list(refused) == ["05x.jpg", "40x.png"]
    assert [id for batch in batches for id in batch.ids] == good
    rows = np.concatenate([batch.vectors["cdf97"] for batch in batches])
    assert np.array_equal(rows[7:], rows[:-7])
    assert len(np.unique(rows, axis=0)) == 7
