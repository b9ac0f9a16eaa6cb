"""The descriptors of the TAG and FMBG papers, which need no download.

Each is a fixed function of one picture, with nothing learnt from the collection, so that vectors compare across
workers and years. Roots and logarithms stand in for the usual standardising: they keep large terms from ruling L2.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import mahotas
import numpy as np
import pywt
from numpy.typing import NDArray
from PIL.Image import Image, Resampling
from scipy import fft
from skimage.filters import gabor_kernel

from refiner.events import Matrix
from refiner.features.sift import bag_of_words

Grey = NDArray[np.uint8]
Vector = NDArray[np.floating[Any]]

_SIDE = 128
_MARGIN = 16  # mirrored around the picture, so that filters do not wrap from one edge to the other


def gabor(grey: Grey) -> Vector:
    """The mean and deviation of the response at 5 scales and 7 orientations (Manjunath and Ma): 70 numbers."""
    responses = _responses(grey, scales=5, orientations=7)
    return np.sqrt([responses.mean(axis=(1, 2)), responses.std(axis=(1, 2))]).ravel()


def gist(grey: Grey) -> Vector:
    """The mean response at 4 scales and 8 orientations in each cell of a 4 × 4 grid: 512 numbers."""
    cells = _responses(grey, scales=4, orientations=8).reshape(-1, 4, _SIDE // 4, 4, _SIDE // 4)
    means: Vector = cells.mean(axis=(2, 4))
    return np.sqrt(means).ravel()


def cdf97(grey: Grey) -> Vector:
    """The minimum, maximum, mean, median and deviation of the detail's size at 3 CDF 9/7 levels: 15 numbers."""
    _, *levels = pywt.wavedec2(grey.astype(np.float32), "bior4.4", level=3)
    sizes = [np.linalg.norm(bands, axis=0) for bands in levels]
    return np.log1p([statistic(size) for size in sizes for statistic in (np.min, np.max, np.mean, np.median, np.std)])


def zernike(grey: Grey) -> Vector:
    """The magnitudes of the Zernike moments to degree 12, over the inscribed disc: 49 numbers."""
    side = _SIDE // 2
    small = grey.reshape(side, 2, side, 2).mean(axis=(1, 3)) + 1  # mahotas leaves black pixels out
    centre = (side - 1) / 2
    moments: Vector = mahotas.features.zernike_moments(small, radius=side / 2, degree=12, cm=(centre, centre))
    return np.sqrt(moments)


def haralick(grey: Grey) -> Vector:
    """The co-occurrence statistics of 32 grey levels, averaged over four directions: 13 numbers."""
    statistics: Vector = mahotas.features.haralick(grey >> 3, return_mean=True)
    return np.arcsinh(statistics)


@dataclass(frozen=True)
class Descriptor:
    describe: Callable[[Grey], Vector]

    def prepare(self, picture: Image) -> Matrix:
        return self.describe(np.asarray(picture.convert("L").resize((_SIDE, _SIDE), Resampling.BICUBIC))).astype("f4")

    def finish(self, batch: Matrix) -> Matrix:
        return batch


def load(name: str) -> Descriptor:
    functions = {"gabor": gabor, "cdf97": cdf97, "zernike": zernike, "haralick": haralick, "gist": gist}
    return Descriptor((functions | {"sift": bag_of_words})[name])


def _responses(grey: Grey, scales: int, orientations: int) -> Vector:
    """The size of each Gabor filter's response, with the picture's brightness and contrast taken out."""
    levelled = (grey - grey.mean()) / (grey.std() + 1)
    spectrum = fft.fft2(np.pad(levelled, _MARGIN, "reflect").astype(np.float32))
    filtered = fft.ifft2(spectrum * _filter_bank(scales, orientations), overwrite_x=True)
    sizes: Vector = np.abs(filtered[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
    return sizes


@cache
def _filter_bank(scales: int, orientations: int) -> Vector:
    """Frequency responses from 0.05 to 0.4 cycles a pixel. Dropping the phase centres each kernel."""
    shape = (_SIDE + 2 * _MARGIN,) * 2
    kernels = [
        gabor_kernel(frequency, theta=np.pi * turn / orientations)
        for frequency in np.geomspace(0.05, 0.4, scales)
        for turn in range(orientations)
    ]
    return np.abs([fft.fft2(kernel, shape) for kernel in kernels]).astype(np.float32)
