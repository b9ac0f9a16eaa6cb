import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from skimage import data

from refiner.errors import NoExtractor
from refiner.features.batch import Embedder
from refiner.features.extractors import DEFAULT_MODEL, Catalogue, extractors_named
from tests.support.processes import Workers, refiner, until

PICTURES = [Image.fromarray(photo()) for photo in (data.chelsea, data.astronaut, data.coffee)]
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TINY_VISION = TINY | {"image_size": 32, "patch_size": 16}


def vectors(*specs):
    embedder = Embedder(extractors_named(list(map(str, specs))))
    (rows,) = embedder.finish({str(n): embedder.prepare(p) for n, p in enumerate(PICTURES)}).vectors.values()
    return rows


def save(folder, model):
    model.save_pretrained(folder)
    transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def classifier():
    return transformers.ViTForImageClassification(transformers.ViTConfig(**TINY_VISION))


def test_the_default_agrees_with_plain_transformers():
    processor = transformers.AutoImageProcessor.from_pretrained(DEFAULT_MODEL)
    with torch.inference_mode():
        expected = transformers.AutoModel.from_pretrained(DEFAULT_MODEL)(**processor(PICTURES, return_tensors="pt"))
    assert torch.cosine_similarity(torch.tensor(vectors()), expected.pooler_output).min() > 0.998


@pytest.mark.parametrize(
    "make",
    [
        classifier,
        lambda: transformers.ResNetModel(transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])),
        lambda: transformers.CLIPModel(
            transformers.CLIPConfig(text_config=TINY, vision_config=TINY_VISION, projection_dim=16)
        ),
    ],
    ids=["a classifier, saved without its pooler", "convolutional", "two towers"],
)
def test_a_local_model_gives_the_same_vectors_each_time_it_is_loaded(tmp_path, make):
    rows = vectors(save(tmp_path, make()))
    assert rows.shape == (3, 16)
    assert np.array_equal(rows, vectors(tmp_path))
    assert not np.allclose(rows[0], rows[1])


def test_a_folder_is_recorded_by_its_contents(tmp_path):
    first, other = save(tmp_path / "first", classifier()), save(tmp_path / "other", classifier())
    copy = shutil.copytree(first, tmp_path / "copy")
    named = extractors_named([str(first), str(copy), f"deep={other}"])
    assert named["first"].model == named["copy"].model != named["deep"].model


def test_pickled_weights_are_refused(tmp_path):
    (save(tmp_path, classifier()) / "model.safetensors").unlink()
    torch.save(classifier().state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(NoExtractor, match="pickled"):
        vectors(tmp_path)


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    save(tmp_path, classifier())
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text('{"model_type":"own","auto_map":{"AutoConfig":"own.C","AutoModel":"own.M"}}')
    with pytest.raises(NoExtractor, match="custom code"):
        vectors(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_name_from_an_event_is_loaded_only_if_the_operator_gave_it(tmp_path):
    folder = save(tmp_path, classifier())
    (local,) = extractors_named([str(folder)]).values()
    for model in (str(folder), local.model, "someone/model"):
        with pytest.raises(NoExtractor, match="--extractor"):
            Catalogue().for_views({"view": model})
    assert Catalogue([str(folder)]).for_views({"view": local.model}) == {"view": local}


def test_two_models_cannot_share_a_view():
    with pytest.raises(NoExtractor, match="VIEW=NAME"):
        extractors_named(["one/small", "other/small"])


def test_workers_embed_with_a_folder_that_their_operator_allows(redis_server, tmp_path):
    folder = save(tmp_path / "model", classifier())
    (tmp_path / "photos").mkdir()
    PICTURES[0].save(tmp_path / "photos/cat.png")
    with Workers(redis_server.url, tmp_path / "data", embedders=1, extractor=folder) as workers:
        options = "--images", tmp_path / "photos", "--extractor", shutil.copytree(folder, tmp_path / "copy"), "--wait"
        done = refiner("push", "pets", *options, "--redis-url", redis_server.url)
        assert done.returncode == 0, done.stderr
        (view,) = until(lambda: workers.client.collection("pets").status().summary.views)
    assert (view.name, view.dimension, view.items) == ("copy", 16, 1)
