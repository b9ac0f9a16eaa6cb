"""Fashion-MNIST (Debian's `dataset-fashion-mnist`) as vectors with one noisy source."""

import gzip
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

FOLDER = Path("/usr/share/datasets/fashion-mnist")
LABELS = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]


class Data(NamedTuple):
    ids: list[str]
    vectors: np.ndarray
    scores: np.ndarray
    truth: np.ndarray


@cache
def pixels():
    """All 70,000 images as rows of 784 bytes, and their classes."""

    def read(kind, header):
        files = (FOLDER / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        return np.concatenate([np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=header) for f in files])

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8).astype(int)


def load(count, dimensions=128, seed=0):
    """Principal components of the pixels. Past 70,000, each further image is a blend of two of one class."""
    random = np.random.default_rng(seed)
    images, truth = pixels()
    centred = np.sqrt(images.astype(np.float32))
    centred -= centred.mean(axis=0)
    real = centred @ np.linalg.eigh(centred[::7].T @ centred[::7])[1][:, ::-1][:, :dimensions]
    rows = np.concatenate([random.permutation(len(real)), random.integers(len(real), size=max(count - len(real), 0))])
    vectors, classes = real[rows[:count]], truth[rows[:count]]
    for kind in range(len(LABELS)):
        blends = len(real) + np.flatnonzero(classes[len(real) :] == kind)
        partners = real[random.choice(np.flatnonzero(truth == kind), len(blends))]
        vectors[blends] += random.uniform(0.2, 0.5, (len(blends), 1)).astype(np.float32) * (partners - vectors[blends])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Data([f"img{row:07}" for row in range(count)], vectors, noisy_scores(classes, random), classes)


def noisy_scores(classes, random, labels=10):
    """Probabilities whose top class is right about six times in ten."""
    odds = np.exp(1.75 * (np.eye(labels)[classes] * 1.75 + random.standard_normal((len(classes), labels))))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
