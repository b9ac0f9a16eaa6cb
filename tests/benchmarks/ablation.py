"""What each part of the default method earns, and how the papers' methods compare.

Usage: python -m tests.benchmarks.ablation CASES_FOLDER [CASE...]
"""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np

from refiner.core.method.blending import Blend
from refiner.core.options import Options
from tests.benchmarks.cases import load_all, sample_of
from tests.method.samples import refined


def nothing(*arguments):
    return None


WITHOUT = {
    "the blend": {"learning.blend": lambda *arguments: Blend()},
    "calibrating sources": {"learning.recalibrate": nothing, "learning.reconsider": nothing},
    "discounting kin": {"grading.source_weights": lambda correlation, *rest: np.ones(len(correlation))},
    "ballots": {"witness.Panel.beliefs": lambda panel, batch, chances: chances},
    "the neighbours' term": {"context.GROUP_SLOPES": (0.0, 2.0), "context.INDEPENDENT_SLOPES": (0.0, 0.45)},
    "the probe": {"context.GROUP_SLOPES": (1.0, 0.0), "context.INDEPENDENT_SLOPES": (0.8, 0.0), "context._ROUGHER": 0},
    "view weights": {"surroundings.weigh_views": lambda *arguments: {}},
    "self-training": {"learning.SCARCE": 0},
    "the verdicts' probe": {"assembly.CORRECTION": 0},
    "the verdicts' factors": {"assembly.multipliers": lambda *arguments: np.ones(4)},
}


def qualities(prepared, changes=None, method="auto"):
    with ExitStack() as stack:
        for name, value in (changes or {}).items():
            stack.enter_context(patch(f"refiner.core.method.{name}", value))
        options = Options(method=method)
        return np.array([case.quality(refined(replace(one, options=options))[rows]) for case, one, rows in prepared])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    prepared = [(case, *sample_of(case)) for case in load_all(args.folder, args.names)]
    whole = qualities(prepared)

    def show(title, found):
        worst, best = (found - whole).argmin(), (found - whole).argmax()
        changes = (f"{prepared[at][0].name} {whole[at]:.3f} → {found[at]:.3f}" for at in (worst, best))
        print(f"| {title} | {geometric_mean((1 - found) / (1 - whole)):.2f} | {' | '.join(changes)} |", flush=True)

    print("| Variant | Error, as a share of the default's | Greatest loss | Greatest gain |")
    for part, changes in WITHOUT.items():
        show(f"Without {part}", qualities(prepared, changes))
    for method in ("lgc", "tag", "fmbg"):
        show(f"`{method}`", qualities(prepared, method=method))


if __name__ == "__main__":
    main()
