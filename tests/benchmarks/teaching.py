"""How fast verdicts from the teach-the-most queue raise quality, beside verdicts on random items.

Usage: python -m tests.benchmarks.teaching CASES_FOLDER [CASE...]
"""

import argparse

import numpy as np

from refiner.events import Verdicts
from refiner.limits import PAGE
from refiner.questions import Browse
from tests.benchmarks.cases import load_all

TOTALS = (2, 5, 10, 20, 40)  # verdicts a label
DRAWS = 3  # of the random ones


def from_queue(engine, label, allowed, count, random):
    listing = engine.answer(
        Browse(label=label, order="informative", limit=min(PAGE, 2 * count + int((~allowed).sum())))
    )
    return [row for card in listing.cards if allowed[row := engine.items.get(card.id)]][:count]


def at_random(engine, label, allowed, count, random):
    return random.permutation(np.flatnonzero(allowed))[:count].tolist()


def curve(case, choose, seed=0):
    """The quality of the published scores, in which judged items are pinned, after each total."""
    engine, random, ids = case.engine(), np.random.default_rng(seed), np.array(case.ids)
    open_cells, qualities = (case.truth >= 0) & (case.verdicts == 0), [case.quality(engine.table().scores)]
    for count in np.diff([0, *TOTALS]):
        for column, label in enumerate(case.labels):
            rows = np.array(choose(engine, label, open_cells[:, column], count, random), int)
            open_cells[rows, column], right = False, case.truth[rows, column] == 1
            engine.apply(Verdicts(label=label, positive=ids[rows[right]].tolist(), negative=ids[rows[~right]].tolist()))
            engine.refresh()
        engine.settle()
        qualities.append(case.quality(engine.table().scores))
    return qualities


def show(name, taught, chance):
    queue, random = (" ".join(f"{quality:.4f}" for quality in qualities) for qualities in (taught, chance))
    print(f"{name:24} queue {queue}   random {random}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    print(f"mAP after 0, {', '.join(map(str, TOTALS))} verdicts a label")
    curves = []
    for case in load_all(args.folder, args.names):
        chance = np.mean([curve(case, at_random, seed) for seed in range(DRAWS)], axis=0)
        curves.append([curve(case, from_queue), chance])
        show(case.name, *curves[-1])
    show("mean", *np.mean(curves, axis=0))


if __name__ == "__main__":
    main()
