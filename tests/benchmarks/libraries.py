"""One-off refinement in memory, beside other libraries: python -m tests.benchmarks.libraries [SIZE]

Needs `pip install pynndescent`. Compilation is left out of both its time and ours.
"""

import sys
import time

from pynndescent import NNDescent
from sklearn.semi_supervised import LabelSpreading

import refiner
from tests.benchmarks import fashion
from tests.benchmarks.baseline import K, diffuse


def ours(data):
    return refiner.refine(data.vectors, data.scores, exclusive=True).scores


def pynndescent_and_scipy(data):
    neighbours, distances = NNDescent(data.vectors, n_neighbors=K + 1, n_jobs=-1).neighbor_graph
    return diffuse(neighbours[:, 1:], distances[:, 1:] ** 2, data.scores, data.scores)


def label_spreading(data):
    model = LabelSpreading(kernel="knn", n_neighbors=K, alpha=0.85, n_jobs=-1)
    return model.fit(data.vectors, data.scores.argmax(axis=1)).label_distributions_


if __name__ == "__main__":
    small, large = fashion.load(5000), fashion.load(int(sys.argv[1]) if sys.argv[1:] else 70_000)
    for pipeline in ours, pynndescent_and_scipy, label_spreading:
        pipeline(small)
        started = time.perf_counter()
        accuracy = (pipeline(large).argmax(axis=1) == large.truth).mean()
        print(f"{pipeline.__name__:22} {time.perf_counter() - started:6.2f} s; accuracy {accuracy:.4f}")
