"""How the shipped SIFT vocabulary was made: k-means on public-domain and CC0 photographs in scikit-image.

A new vocabulary changes what every `sift` vector means, so it must ship under a new extractor name.
"""

import numpy as np
from PIL import Image
from skimage import data
from sklearn.cluster import KMeans

from refiner.features.sift import VOCABULARY, WORDS, dense_sift

PHOTOGRAPHS = ["astronaut", "brick", "camera", "chelsea", "coffee", "coins", "grass", "gravel", "rocket"]


def patches():
    for name in PHOTOGRAPHS:
        photograph = Image.fromarray(getattr(data, name)()).convert("L")
        for side in (96, 128, 192):
            small = np.asarray(photograph.resize((side, side)))
            for grey in (small, np.ascontiguousarray(small.T)):
                yield dense_sift(grey)[0]


if __name__ == "__main__":
    descriptors = np.concatenate(list(patches()))
    means = KMeans(WORDS, init="random", max_iter=20, n_init=1, random_state=0).fit(
        descriptors[descriptors.any(axis=1)]
    )
    words = means.cluster_centers_
    np.save(VOCABULARY, np.round(255 * words / words.max()).astype(np.uint8))
