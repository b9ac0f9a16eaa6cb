"""TAG's experiment from pixels: the top-20 error after a half-wrong ranking and two verdicts each way.

Usage: python -m tests.benchmarks.flowers FOLDER, where FOLDER holds a subfolder of photographs per class.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import xxhash

from refiner.events import Items, Ranking, Verdicts
from refiner.features.extractors import configuration, extractors_named
from refiner.features.folder import embed_folder, list_images

LISTED, JUDGED, TOP = 300, 2, 20


def embedded(folder, extractors):
    """Vectors are kept between runs, since making them takes minutes."""
    key = xxhash.xxh64_hexdigest(repr((str(folder.resolve()), extractors)).encode())
    cache = Path(tempfile.gettempdir()) / f"refiner-flowers-{key}.npz"
    if not cache.exists():
        batches = list(embed_folder(folder, extractors, print))
        rows = {view: np.concatenate([batch.vectors[view] for batch in batches]) for view in extractors}
        np.savez(cache, ids=[id for batch in batches for id in batch.ids], **rows)
    with np.load(cache) as saved:
        return Items(ids=saved["ids"].tolist(), vectors={view: saved[view] for view in extractors})


def evidence(ids, classes, rng):
    """Per class, a ranking in random order, and verdicts on a few of its right and wrong entries."""
    for label in np.unique(classes).tolist():
        right, wrong = (rng.choice(ids[mask], LISTED // 2, False) for mask in (classes == label, classes != label))
        yield Ranking(source="search", label=label, ids=rng.permutation([*right, *wrong]).tolist())
        yield Verdicts(label=label, positive=right[:JUDGED].tolist(), negative=wrong[:JUDGED].tolist())


def top_error(extractors, items, seed):
    """Judged images are left out of the top, where they would be free hits."""
    from refiner.core.engine import Engine

    ids = np.array(items.ids)
    events = list(evidence(ids, np.array([id.split("/")[0] for id in ids]), np.random.default_rng(seed)))
    engine = Engine()
    for event in [configuration(extractors), items, *events]:
        engine.apply(event, at=0)
    engine.settle()
    table, errors = engine.table(), []
    for verdicts in events[1::2]:
        order = np.argsort(-table.scores[:, table.labels.index(verdicts.label)])
        top = [table.ids[row] for row in order if table.ids[row] not in verdicts.positive][:TOP]
        errors.append(np.mean([not id.startswith(f"{verdicts.label}/") for id in top]))
    return np.mean(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    args = parser.parse_args()
    print(f"{len(list_images(args.folder))} photographs; the input's error is 50%")
    for name in ("facebook/dinov2-small", "classic"):
        extractors = extractors_named([name])
        items = embedded(args.folder, extractors)
        errors = [top_error(extractors, items, seed) for seed in range(args.draws)]
        print(f"{name}: top-{TOP} error {np.mean(errors):.1%} over {args.draws} draws (worst {max(errors):.1%})")


if __name__ == "__main__":
    main()
