import hashlib

import numpy as np
import pytest
from PIL import Image
from skimage import data

from refiner import events
from refiner.features.batch import Embedder
from refiner.features.extractors import extractors_named
from refiner.features.sift import VOCABULARY
from refiner.features.tags import tag_items

DIMENSIONS = {"gabor": 70, "cdf97": 15, "zernike": 49, "haralick": 13, "gist": 512, "sift": 3000}


def describe(greys, name="classic"):
    embedder = Embedder(extractors_named([name]))
    return embedder.finish({str(n): embedder.prepare(Image.fromarray(grey)) for n, grey in enumerate(greys)})


def test_each_descriptor_has_the_papers_dimension_and_is_finite_on_flat_and_tiny_pictures():
    items = events.checked(describe([data.camera(), np.zeros((50, 50), "u1"), np.full((1, 1), 255, "u1")]))
    assert {view: rows.shape[1] for view, rows in items.vectors.items()} == DIMENSIONS


@pytest.mark.parametrize("name", ["gabor", "cdf97", "haralick", "gist", "sift"])
def test_a_texture_is_nearest_to_another_part_of_itself(name):
    textures = [data.brick(), data.grass(), data.moon()]
    rows = describe([part for t in textures for part in (t[:256, 128:384], t[256:, 128:384])], name).vectors[name]
    distances = np.linalg.norm(rows[::2, None] - rows[None, 1::2], axis=2)
    assert distances.argmin(axis=1).tolist() == [0, 1, 2]


def test_zernike_moments_tell_shapes_apart_whatever_their_rotation():
    upright, turned, other = describe([data.camera(), np.rot90(data.camera()), data.moon()]).vectors["zernike"]
    assert np.linalg.norm(upright - turned) < 0.05 * np.linalg.norm(upright - other)


def test_a_vector_does_not_depend_on_its_company():
    alone, together = describe([data.camera()]), describe([data.brick(), data.camera()])
    for view in DIMENSIONS:
        assert np.array_equal(alone.vectors[view][0], together.vectors[view][1])


def test_the_vocabulary_that_stored_vectors_rely_on_is_unchanged():
    assert hashlib.sha256(VOCABULARY.read_bytes()).hexdigest().startswith("1eea5ce247efce38")


def test_tag_vectors_have_the_cosine_of_the_tag_sets():
    (first,) = tag_items([("a", ["Cat", "sofa", "cat "]), ("none", [""])])
    (later,) = tag_items([("b", ["cat", "garden"]), ("c", ["boat", "sea"])])
    (a, none), (b, c) = first.vectors["tags"], later.vectors["tags"]
    assert a @ b / (a @ a) == pytest.approx(0.5, abs=0.13)
    assert a @ c / (a @ a) == pytest.approx(0, abs=0.13)
    assert not none.any()
