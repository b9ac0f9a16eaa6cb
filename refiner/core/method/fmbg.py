"""The fused multimodal bi-relational graph: (Σ a_g^r L_g + μI) F + η F L_c = μY, with view weights a that sum to 1.

In the eigenbasis of the label Laplacian L_c, the channel of eigenvalue λ is a symmetric walk with
α = A/(A + μ + ηλ), where A = Σ a_g^r, on the labels shrunk by μ/(μ + ηλ).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from refiner.core.arrays import Floats
from refiner.core.method import lgc
from refiner.core.method.face_value import MU
from refiner.core.model import Sample, Walk
from refiner.core.propagation import solve

LABEL_NEIGHBOURS = 5
_ALTERNATIONS = 20
_SETTLED = 0.003  # the change in a view's weight at which they stop
_MOST_LABELS = 2000  # the eigenbasis is cubic in them; more go without a label graph
# A constant that is not set is chosen among these, by how well it ranks held-out labels. The first wins a tie.
_EXPONENTS = (2.0, 1.3, 1.1)
_COUPLINGS = (0.0, 0.3, 1.1)  # η/μ; the paper's is the last


@dataclass(frozen=True)
class Problem:
    graphs: dict[str, csr_array]
    labels: Floats  # Y
    mu: float | None  # None keeps α at the paper's, however the weights fall
    r: float
    eta: float | None = None
    coupling: float = 0.0  # η/μ, where η is not set


@dataclass(frozen=True)
class Solved:
    shares: dict[str, float]  # a
    walk: Walk
    into: Floats | None
    out_of: Floats | None
    field: Floats  # F


def fit(sample: Sample) -> lgc.Diffusion:
    model, options = lgc.fit(sample), sample.options
    if not sample.graphs:
        return model
    problem = Problem(sample.graphs, model.reading.soft_labels(sample.batch), options.mu, options.r or 2, options.eta)
    if options.r is None and len(sample.graphs) > 1:
        problem = _best([replace(problem, r=r) for r in _EXPONENTS], sample)
    if options.eta is None and len(sample.labels) > 1:
        problem = _best([replace(problem, coupling=coupling) for coupling in _COUPLINGS], sample)
    solved = alternate(problem)
    return replace(model, walk=solved.walk, into=solved.into, out_of=solved.out_of)


def alternate(problem: Problem) -> Solved:
    """Solve for F and for the view weights in turn, from equal weights."""
    solved = solve_given(problem, dict.fromkeys(problem.graphs, 1 / len(problem.graphs)), None)
    coupled = (problem.eta or problem.coupling) and problem.labels.shape[1] <= _MOST_LABELS
    spectrum = np.linalg.eigh(label_laplacian(solved.field)) if coupled else None
    for _ in range(_ALTERNATIONS):
        before = solved.shares
        solved = solve_given(problem, view_shares(problem.graphs, solved.field, problem.r), spectrum)
        if all(abs(share - before[view]) < _SETTLED for view, share in solved.shares.items()):
            break
    return solved


def solve_given(problem: Problem, shares: dict[str, float], spectrum: tuple[Floats, Floats] | None) -> Solved:
    """Equation 8, for these view weights and this eigendecomposition of the label Laplacian."""
    powers = {view: share**problem.r for view, share in shares.items()}
    total = sum(powers.values())
    mu = problem.mu or MU * total
    eta = problem.coupling * mu if problem.eta is None else problem.eta
    stiffness = mu + eta * (spectrum[0].clip(0) if spectrum else np.zeros(problem.labels.shape[1]))
    weights = {view: power / total for view, power in powers.items()}
    walk = Walk((total / (total + stiffness)).astype(np.float32), weights, symmetric=True)
    if spectrum is None:
        return Solved(shares, walk, None, None, solve(problem.graphs, walk, problem.labels))
    into, out_of = (spectrum[1] * mu / stiffness).astype(np.float32), spectrum[1].T.astype(np.float32)
    return Solved(shares, walk, into, out_of, solve(problem.graphs, walk, problem.labels @ into) @ out_of)


def view_shares(graphs: dict[str, csr_array], field: Floats, r: float) -> dict[str, float]:
    """Equation 9: a_g ∝ tr(Fᵀ L_g F)^(−1/(r−1))."""
    traces = []
    for graph in graphs.values():
        scaled = field * _inverse_roots(graph.sum(axis=1))[:, None]
        traces.append(max(float(np.vdot(field, field) - np.vdot(scaled, graph @ scaled)), 1e-30))
    shares = (min(traces) / np.array(traces)) ** (1 / (r - 1))
    return dict(zip(graphs, (shares / shares.sum()).tolist(), strict=True))


def label_laplacian(field: Floats) -> Floats:
    """Each label is joined to the few most alike by cosine.

    They are compared on their spread positives, since scarce labels seldom fall on the same item.
    """
    columns = np.maximum(field, 0).astype(np.float64)
    columns *= _inverse_roots(np.square(columns).sum(axis=0))
    likeness = columns.T @ columns
    np.fill_diagonal(likeness, 0)
    near = likeness >= np.sort(likeness)[:, [-min(LABEL_NEIGHBOURS, len(likeness))]]
    edges = likeness * (near | near.T)
    roots = _inverse_roots(edges.sum(axis=1))
    return np.asarray(np.diag(roots > 0) - roots[:, None] * edges * roots)


def _best(candidates: list[Problem], sample: Sample) -> Problem:
    """The one that puts a third of the items' labels, hidden from it, highest."""
    labels, hidden = candidates[0].labels, sample.batch.keys % 3 == 0
    wanted = (labels - labels.mean(axis=0))[hidden]

    def merit(problem: Problem) -> float:
        field = alternate(replace(problem, labels=labels * ~hidden[:, None])).field[hidden]
        places = (-field).argsort(axis=0).argsort(axis=0)
        return -float(np.vdot(wanted, np.log1p(places)))

    return max(candidates, key=merit)


def _inverse_roots(values: Floats) -> Floats:
    return np.asarray(np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0))
