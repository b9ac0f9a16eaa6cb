"""Which verdict would teach the most."""

import numpy as np
from scipy.special import expit

from refiner.core.arrays import Floats


def worth(refined: Floats, given: Floats, degrees: Floats) -> Floats:
    """Each item's priority for one label, from its refined and input log-odds (NaN where silent) and its degree."""
    chance = expit(refined)
    return np.asarray(chance * (1 - chance) * (1 + degrees))
