"""Which verdict would teach the most."""

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.odds import Independent

_LEAN = 0.5  # log-odds; a positive also settles its rivals, and tells more than a negative about where the label lies


def worth(refined: Floats, given: Floats, degrees: Floats) -> Floats:
    """Each item's priority for one label, from its refined and input log-odds (NaN where silent) and its degree.

    A verdict teaches as much as it is in doubt, the more so where it would also settle a quarrel between the sources
    and the neighbours, and it reaches further from a well-connected item.
    """
    chances = Independent().chances
    leaning = chances(refined - _LEAN)
    quarrel = np.nan_to_num(np.abs(chances(refined) - chances(given)))
    return np.asarray(leaning * (1 - leaning) * (1 + quarrel) * np.sqrt(1 + degrees))
