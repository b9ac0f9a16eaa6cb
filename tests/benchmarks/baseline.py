"""What a good engineer would write instead: FAISS and SciPy, in memory, publishing nothing."""

import faiss
import numpy as np
from scipy.sparse import csr_array, diags_array

K, ALPHA, TOLERANCE = 12, 0.85, 1e-3


class Baseline:
    def __init__(self, dimensions, labels):
        self.index = faiss.IndexHNSWFlat(dimensions, 32)
        self.neighbours, self.distances = np.empty((0, K), np.int64), np.empty((0, K), np.float32)
        self.seeds = self.scores = np.empty((0, labels), np.float32)

    def add(self, vectors, scores):
        self.index.add(vectors)
        distances, neighbours = self.index.search(vectors, K + 1)
        self.neighbours = np.concatenate([self.neighbours, neighbours[:, 1:]])
        self.distances = np.concatenate([self.distances, distances[:, 1:]])
        self.seeds = np.concatenate([self.seeds, scores])
        self.scores = diffuse(self.neighbours, self.distances, self.seeds, np.concatenate([self.scores, scores]))


def diffuse(neighbours, squared_distances, seeds, start):
    count = len(neighbours)
    neighbours = np.where(neighbours < 0, np.arange(count)[:, None], neighbours)
    widths = np.sqrt(squared_distances).mean(axis=1) + 1e-9
    weights = np.exp(-squared_distances / ((widths[:, None] + widths[neighbours]) / 2) ** 2)
    graph = csr_array((weights.ravel(), neighbours.ravel(), np.arange(count + 1) * K), (count, count))
    graph = graph + graph.T
    walk = diags_array(ALPHA / graph.sum(axis=1)) @ graph
    scores, pull = start, (1 - ALPHA) * seeds
    while True:
        scores, before = walk @ scores + pull, scores
        if np.abs(scores - before).max() < TOLERANCE:
            return scores
