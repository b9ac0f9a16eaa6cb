"""Embedding a folder, beside a plain batched transformers loop over the same model and files.

Usage: python -m tests.benchmarks.embedding FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from refiner.features.extractors import DEFAULT_MODEL, extractors_named
from refiner.features.folder import embed_files, list_images


def plain_loop(dtype):
    processor = AutoImageProcessor.from_pretrained(DEFAULT_MODEL)
    model = AutoModel.from_pretrained(DEFAULT_MODEL, dtype=dtype).eval()

    @torch.inference_mode()
    def embed(files):
        rows = []
        for start in range(0, len(files), 32):
            images = [Image.open(path).convert("RGB") for _, path in files[start : start + 32]]
            rows.append(model(**processor(images, return_tensors="pt").to(dtype)).pooler_output.float().numpy())
        return np.concatenate(rows)

    return embed


def ours():
    extractors = extractors_named()
    return lambda files: np.concatenate([b.vectors["dinov2-small"] for b in embed_files(files, extractors, print)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    files = list_images(args.folder)[: args.images]
    ways = {
        "refiner": ours(),
        "plain, float32": plain_loop(torch.float32),
        "plain, bfloat16": plain_loop(torch.bfloat16),
    }
    best, directions = dict.fromkeys(ways, np.inf), {}
    for embed in ways.values():
        embed(files[:4])
    for _ in range(args.rounds):
        for name, embed in ways.items():
            start = time.perf_counter()
            rows = embed(files)
            best[name] = min(best[name], time.perf_counter() - start)
            directions[name] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    for name, seconds in best.items():
        cosine = (directions[name] * directions["plain, float32"]).sum(axis=1).min()
        print(
            f"{name:16} {len(files) / seconds:6.1f} images/s, {seconds / best['refiner']:.2f} times refiner's time,"
            f" least cosine to float32 {cosine:.4f}"
        )


if __name__ == "__main__":
    main()
