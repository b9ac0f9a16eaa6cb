"""Vectors from a pretrained vision model, through transformers."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL.Image import Image

from refiner.errors import NoExtractor
from refiner.events import Matrix
from refiner.features.batch import BATCH

_FAST_BFLOAT16 = ("avx512_bf16", "amx_bf16")  # without one of these it is emulated, and slower than float32
_CPU_BATCH = 4  # a larger batch falls out of the cache
_CPU_LANES = BATCH // _CPU_BATCH


def load(source: Path | str) -> Network:
    """`source` is a folder, or `OWNER/NAME[@REVISION]` on the hub. Neither may bring code or pickled weights."""
    name, _, revision = (str(source), "", "") if isinstance(source, Path) else source.partition("@")
    options: dict[str, Any] = {"revision": revision or "main", "trust_remote_code": False}
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
        model, report = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, output_loading_info=True, **options
        )
    except Exception as error:  # the hub, safetensors and transformers each have errors of their own
        raise NoExtractor(f"cannot load {source}: {error}") from None
    # Weights that the checkpoint lacks are drawn at random, so every process would give different vectors.
    missing = sorted(report["missing_keys"])
    if needed := [key for key in missing if not key.startswith("pooler.")]:
        raise NoExtractor(f"{source} lacks weights that its architecture needs, such as {needed[0]}")
    return Network(processor, model, has_pooler=not missing)


class Network:
    def __init__(self, processor: Any, model: Any, *, has_pooler: bool) -> None:
        self._device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self._dtype = _fastest_dtype(self._device)
        self._processor = processor
        self._model = model.to(self._device, self._dtype).eval()
        self._has_pooler = has_pooler
        # Threads that share one product wait for each other at every step, which is ruinous on a busy machine.
        lanes = min(threads := torch.get_num_threads(), _CPU_LANES)
        self._lanes = ThreadPoolExecutor(lanes, initializer=torch.set_num_threads, initargs=(threads // lanes,))
        if self._device.type == "cpu" and self._dtype == torch.bfloat16:
            model.set_attn_implementation("eager")  # torch's fused attention is slower there than the plain products

    def prepare(self, picture: Image) -> Matrix:
        return np.asarray(self._processor(picture)["pixel_values"][0], np.float32)

    def finish(self, batch: Matrix) -> Matrix:
        parts = torch.split(torch.from_numpy(batch), _CPU_BATCH if self._device.type == "cpu" else len(batch))
        vectors: Matrix = torch.cat(list(self._lanes.map(self._features, parts))).float().cpu().numpy()
        return vectors

    def _features(self, pixels: torch.Tensor) -> Any:
        forward = getattr(self._model, "get_image_features", self._model)  # CLIP and its kin also have a text tower
        with torch.inference_mode():
            output = forward(pixel_values=pixels.to(self._device, self._dtype))
        pooled = output.get("pooler_output") if self._has_pooler else None
        features = output.last_hidden_state[:, 0] if pooled is None else pooled
        return features.flatten(1)


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cpu":
        fast = any(map(torch.cpu.get_capabilities().get, _FAST_BFLOAT16))
    else:
        fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if fast else torch.float32
