"""Rows that lie close together mostly share a class, and the unlabeled rows show which do.

With few labels the first pass is noisy. Averaging its margins over a graph of nearest neighbours,
and spreading the labels over that graph (Zhou et al. 2004), gives better soft labels.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from pu_svm import _core
from pu_svm._base.arrays import moments
from pu_svm._base.folds import Fold, held_out_margins, training_rows
from pu_svm._base.parallel import resolve_threads
from pu_svm._base.types import Floats, Mask, Matrix
from pu_svm._svm.kernel import Kernel, core_errors, resolve_kernel, simd_level
from pu_svm._svm.svc import WeightedSVC

Graph: TypeAlias = sparse.csr_array

N_NEIGHBOURS = 5
FEWEST_ROWS = 100
# The search is quadratic in the rows, as an exact kernel fit is but a linear one is not.
MOST_ROWS = 20_000
# At each step a row takes this share from its neighbours, and the rest from its first value.
MARGIN_SHARES = (0.7, 0.95)
LABEL_SHARE = 0.97
LABEL_BLENDS = (0.25, 0.5)  # These are the shares of the result that the spread labels may get.
SPREAD_STEPS = 1.2  # After this many steps over (1 - share), a first value has mostly faded.


def neighbour_graph(
    X: Matrix, kernel: Kernel, used: Mask, seed: int, threads: int | None, any_size: bool = False
) -> Graph | None:
    """The matrix that averages over each used row's neighbours, or None if none is worth making.

    Rows are near by distance under the RBF kernel, and otherwise by angle.
    """
    rows = np.flatnonzero(used)
    too_many = not any_size and len(rows) > MOST_ROWS
    if too_many or len(rows) < FEWEST_ROWS or kernel.name == "precomputed":
        return None
    # Ties follow the order of the rows, and files often start with the labeled ones.
    rows = np.random.default_rng([seed, 3]).permutation(rows)
    X = X[rows]
    if kernel.name != "rbf":
        X, kernel = normalize(X.astype(np.float64, copy=False), copy=False), Kernel("linear")
    with core_errors():
        nearest = _core.nearest_rows(
            X, kernel, N_NEIGHBOURS, simd_level(), resolve_threads(threads)
        )
    ends = np.repeat(rows, N_NEIGHBOURS), rows[nearest.ravel()]
    links = sparse.csr_array((np.ones(nearest.size), ends), shape=(len(used), len(used)))
    links = links + links.T
    return sparse.csr_array(links.multiply(1 / np.maximum(links.sum(axis=1), 1)[:, None]))


def plain_graph(X: Matrix, weights: Floats, seed: int, threads: int | None) -> Graph | None:
    """For a learner with no kernel: sparse rows are near by angle, and dense rows by distance."""
    kernel = resolve_kernel(
        WeightedSVC(kernel="linear" if sparse.issparse(X) else "rbf"), X, weights
    )
    return neighbour_graph(X, kernel, weights > 0, seed, threads)


def spread(graph: Graph, values: Floats, share: float) -> Floats:
    """Each row of `values`, smoothed over the graph."""
    smooth = own = np.ascontiguousarray(values.T)
    for _ in range(round(SPREAD_STEPS / (1 - share))):
        smooth = share * (graph @ smooth) + (1 - share) * own
    return smooth.T


def smoothed(
    graph: Graph,
    margins: Floats,
    labeled: Mask,
    weights: Floats,
    folds: list[Fold],
    judge: Callable[[Floats], float],
    resolution: float,
) -> Floats:
    """The best of several strengths of smoothing, of which one is none, by held-out margins.

    `margins` has a row for each fold's model, and last one for the model of all the rows.
    """
    mean, deviation = moments(margins[-1], weights)
    least = resolution + 1e-12

    def rescaled(values: Floats) -> Floats:
        own_mean, own_deviation = moments(values, weights)
        return mean + (values - own_mean) * (deviation + least) / (own_deviation + least)

    def evidence(candidate: Floats) -> float:
        return judge(held_out_margins(candidate, folds))

    averaged = [rescaled(spread(graph, margins, share)) for share in MARGIN_SHARES]
    best = max([margins, *averaged], key=evidence)

    # Each model spreads only the labels that it was trained on.
    labels = training_rows(folds) * (labeled - labeled[weights > 0].mean())
    nearby = rescaled(spread(graph, (graph @ labels.T).T, LABEL_SHARE))
    with_labels = [(1 - share) * best + share * nearby for share in LABEL_BLENDS]
    return max([best, *with_labels], key=evidence)
