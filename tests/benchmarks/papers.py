"""The papers' experiments: FMBG's views and label graph, and TAG's top-20 error against the number of verdicts.

Usage: python -m tests.benchmarks.papers MULTI_LABEL_CASE RANKING_CASE, each an `.npz` file.
"""

import argparse
from dataclasses import replace

import numpy as np

from refiner.core.options import Options
from tests.benchmarks.cases import Case, sample_of
from tests.method.samples import refined

TOP, VERDICTS, DRAWS = 20, (0, 2, 4, 10, 20), 3


def fmbg_experiment(case):
    sample, rows = sample_of(case)

    def show(title, graphs, **options):
        found = refined(replace(sample, graphs=graphs, options=Options(**options)))
        print(f"| {title} | {case.quality(found[rows]):.3f} |", flush=True)

    for view, graph in sample.graphs.items():
        show(f"`{view}` alone", {view: graph}, method="lgc")
    show("Fused, equal weights", sample.graphs, method="lgc")
    show("Fused, learnt weights", sample.graphs, method="fmbg", eta=0)
    show("The same with the label graph at η = 0.11", sample.graphs, method="fmbg", eta=0.11)
    show("The paper's constants (μ = 0.1, η = 0.11, r = 1.1)", sample.graphs, method="fmbg", mu=0.1, eta=0.11, r=1.1)
    show("`fmbg`, constants chosen from the data", sample.graphs, method="fmbg")
    show("The default method", sample.graphs)


def tag_experiment(case):
    """Verdicts fall on random members of each list. The top is taken among the members that never get one."""
    sample, rows = sample_of(replace(case, verdicts=np.zeros_like(case.verdicts)))
    usable = (case.truth >= 0).sum(axis=0) >= 2 * TOP + max(VERDICTS)
    errors = {}
    for seed in range(DRAWS):
        turns = np.where(case.truth >= 0, np.random.default_rng(seed).random(case.truth.shape), 2).argsort(0).argsort(0)
        rest = (case.truth >= 0) & (turns >= max(VERDICTS))

        def top_error(scores, rest=rest):
            top = np.argsort(-np.where(rest, scores, -np.inf), axis=0)[:TOP]
            return 1 - np.take_along_axis(case.truth, top, axis=0)[:, usable].mean()

        errors.setdefault("input", []).append([top_error(-next(iter(case.ranks.values())))] * len(VERDICTS))
        for method in ("tag", "auto"):
            errors.setdefault(method, []).append([])
            for count in VERDICTS:
                verdicts = np.zeros(case.truth.shape, np.int8)
                verdicts[rows] = np.where((turns < count) & (case.truth >= 0), 2 * case.truth - 1, 0)
                given = replace(sample, batch=replace(sample.batch, verdicts=verdicts), options=Options(method=method))
                errors[method][-1].append(top_error(refined(given)[rows]))
    print(f"{usable.sum()} lists; verdicts a list: {VERDICTS}")
    for method, draws in errors.items():
        print(f"| {method} | {' | '.join(f'{error:.1%}' for error in np.mean(draws, axis=0))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multi_label", type=Case.load)
    parser.add_argument("ranking", type=Case.load)
    args = parser.parse_args()
    fmbg_experiment(args.multi_label)
    tag_experiment(args.ranking)


if __name__ == "__main__":
    main()
