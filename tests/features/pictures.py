"""Pictures that tests can tell apart by their thumbnails."""

import io

import numpy as np
from PIL import Image


def picture(grey, seed=0):
    noise = np.random.default_rng(seed).integers(-10, 11, (64, 64))
    out = io.BytesIO()
    Image.fromarray((grey + noise).astype(np.uint8)).save(out, "PNG")
    return out.getvalue()


def grey_of(thumbnail):
    """To the nearest ten."""
    return round(np.asarray(Image.open(io.BytesIO(thumbnail), formats=["JPEG"])).mean(), -1)
