from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

from pu_svm import PUSVC, _core
from pu_svm._learners import neighbours
from pu_svm._svm.kernel import Kernel, simd_level

from samples import blobs, documents, hide


def graph_of(X, kernel, used):
    return neighbours.neighbour_graph(X, Kernel(kernel, gamma=0.1), used, seed=0, threads=1)


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "euclidean"), ("linear", "cosine")])
def test_the_graph_averages_over_the_nearest_used_rows(kernel, metric):
    X, used = blobs(300)[0], np.arange(300) % 3 > 0
    distances = cdist(X[used], X[used], metric)
    links = distances.argsort(axis=1).argsort(axis=1)
    links = 1 * ((links > 0) & (links <= neighbours.N_NEIGHBOURS))
    graph = graph_of(X, kernel, used).toarray()
    assert_allclose(graph[used][:, used], (links + links.T) / (links + links.T).sum(1)[:, None])
    assert not graph[~used].any()


@pytest.mark.parametrize("far", [0, 1e5], ids=["float", "double"])
@pytest.mark.parametrize("n", [7, 64, 1000, 2500])
def test_the_search_meets_every_pair_with_any_number_of_threads(simd, n, far):
    X = blobs(n, 5)[0] + far * (np.arange(n) % 2)[:, None]
    search = partial(_core.nearest_rows, X, Kernel("rbf", gamma=0.1), 2, simd_level())
    distances = cdist(X, X)
    found = np.take_along_axis(distances, search(1), axis=1)
    assert_allclose(found, np.sort(distances)[:, 1:3], atol=1e-3)
    assert_array_equal(search(3), search(1))


def test_dense_and_sparse_rows_break_ties_alike():
    X, used = sparse.csr_array(documents()[0] > 0, dtype=float), np.ones(400, dtype=bool)
    graphs = [graph_of(rows, "linear", used).toarray() for rows in (X, X.toarray())]
    assert_array_equal(*graphs)


def test_smoothing_improves_the_ranking_where_labels_are_few(monkeypatch):
    X, digit = load_digits(return_X_y=True)
    y = digit % 2

    def mean_auc():
        models = (PUSVC(kernel="rbf").fit(X, hide(y, 0.06, seed)) for seed in range(4))
        return np.mean([roc_auc_score(y, model.held_out_margin_) for model in models])

    smoothed = mean_auc()
    monkeypatch.setattr(neighbours, "FEWEST_ROWS", np.inf)
    assert smoothed > mean_auc() + 0.005


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_labeled_rows_first_among_many_copies_leak_nothing():
    X = np.random.default_rng(0).integers(2, size=(3000, 5))
    s = np.arange(3000) < 300
    assert roc_auc_score(s, PUSVC(kernel="rbf").fit(X, s).held_out_margin_) < 0.56
