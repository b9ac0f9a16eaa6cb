"""Samples made from scikit-learn's digits, and a model's scores for them."""

from functools import cache

import numpy as np
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from refiner.core import method
from refiner.core.graph import graphs_of
from refiner.core.model import Batch, Opinions, Sample
from refiner.core.options import Options
from refiner.core.propagation import solve

_digits = load_digits()
_order = np.random.default_rng(0).permutation(len(_digits.target))
_pixels, _classes = _digits.data[_order] / 16, _digits.target[_order]
COUNT = 1200  # the rest train the classifiers
PIXELS, CLASSES = _pixels[:COUNT], _classes[:COUNT]
TRUTH = np.eye(10)[CLASSES]
NOISE = np.random.default_rng(1).normal(size=(COUNT, 16))
BLURRED = PIXELS.reshape(-1, 2, 4, 2, 4).mean(axis=(2, 4)).reshape(COUNT, -1)  # four numbers: a graph that knows little


@cache
def classifier(trained_on=597, columns=(0, 64)):
    seen = slice(*columns)
    fitted = LogisticRegression(C=10, max_iter=500).fit(_pixels[-trained_on:, seen], _classes[-trained_on:])
    return fitted.predict_proba(PIXELS[:, seen])


def votes(wrong, seed=0, classes=CLASSES):
    """That share of them is redrawn at random."""
    random = np.random.default_rng(seed)
    return np.eye(10)[np.where(random.random(len(classes)) < wrong, random.integers(10, size=len(classes)), classes)]


def noisy_probabilities(strength, seed=0):
    """Calibrated, with noise that has nothing to do with the pixels."""
    return softmax(strength * (strength * TRUTH + np.random.default_rng(seed).normal(size=TRUTH.shape)), axis=1)


def places(scores, length):
    order = (-scores).argsort(axis=0).argsort(axis=0) + 1
    return np.where(order <= length, order, np.nan)


def some_verdicts(count, seed=0):
    """On every label of so many random items."""
    verdicts, rows = np.zeros(TRUTH.shape), np.random.default_rng(seed).permutation(COUNT)[:count]
    verdicts[rows] = 2 * TRUTH[rows] - 1
    return verdicts


def sample(scores=None, *, rankings=None, verdicts=None, views=None, groups=True, serials=None, **options):
    """`groups` is True for one exclusive group, False for none, or lists of columns."""
    scores, rankings = scores or {}, rankings or {}
    rows, labels = next(iter([*scores.values(), *rankings.values(), verdicts])).shape
    vectors = {name: _unit(view) for name, view in ({"pixels": PIXELS} if views is None else views).items()}
    serials = np.zeros(rows, int) if serials is None else serials
    opinions = [_opinions(name, table, None, serials) for name, table in scores.items()]
    opinions += [_opinions(name, table, np.isfinite(table).sum(axis=0), serials) for name, table in rankings.items()]
    graphs = graphs_of(vectors, np.arange(rows), 12) if rows else {}
    degrees = sum((graph.sum(axis=1) for graph in graphs.values()), np.zeros(rows, np.float32))
    signs = np.zeros((rows, labels), np.int8) if verdicts is None else verdicts.astype(np.int8)
    columns = [np.arange(labels)] if groups is True else [np.array(group) for group in groups or []]
    batch = Batch(np.arange(rows), opinions, signs, vectors, degrees)
    return Sample(batch, np.ones(rows, np.float32), graphs, list(map(str, range(labels))), columns, Options(**options))


def read_out(model, given):
    """The log-odds, and the reached flags."""
    seeds, own = model.local(given.batch)
    return model.readout(seeds, own, solve(given.graphs, model.walk, seeds))


def refined(given):
    return read_out(method.fit(given), given)[0]


def reports(given):
    return {report.name: report for report in method.fit(given).sources}


def quality(scores, truth=TRUTH):
    """Mean average precision. Silence ranks last."""
    return average_precision_score(truth, np.nan_to_num(scores, nan=-1e9))


def _opinions(name, table, lengths, serials):
    rows = np.flatnonzero(np.isfinite(table).any(axis=1))
    return Opinions(name, rows, np.arange(table.shape[1]), table[rows].astype(np.float32), lengths, serials[rows])


def _unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)).astype(np.float32)
