"""The same problem, solved by the libSVM inside scikit-learn on duplicated rows."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from pu_svm._base.types import Floats, Rows
from pu_svm._svm.kernel import Kernel


@dataclass(frozen=True)
class LibsvmSolution:
    coef: Floats
    bias: float
    iterations: int
    status: str
    margins: Floats
    violation: float = float("nan")  # libSVM does not report it
    method: str = "libsvm"


def solve_with_libsvm(
    X: Rows, kernel: Kernel, positive: Floats, negative: Floats, options: Any
) -> LibsvmSolution:
    # Copies of weight zero are left out: SVC would drop them and misnumber its support vectors.
    rows = np.r_[np.flatnonzero(positive), np.flatnonzero(negative)]
    bounds = np.r_[positive[positive > 0], negative[negative > 0]]
    is_positive = np.arange(len(rows)) < np.count_nonzero(positive)
    if sparse.issparse(X):
        narrow = (X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32))
        X = sparse.csr_array(narrow, shape=X.shape)
    elif kernel.name == "precomputed":
        X = X[:, rows]
    settings = asdict(kernel)
    svc = SVC(
        kernel=settings.pop("name"),
        tol=options.tol,
        cache_size=options.cache_size,
        max_iter=options.max_iter,
        **settings,
    ).fit(X[rows], is_positive, sample_weight=bounds)
    alphas = svc.dual_coef_.toarray() if sparse.issparse(svc.dual_coef_) else svc.dual_coef_
    margins = np.zeros(len(positive))
    # Scoring is slow here, and only the held-out rows' margins are ever read.
    held_out = np.flatnonzero(positive + negative == 0)
    if held_out.size:
        margins[held_out] = svc.decision_function(X[held_out])
    return LibsvmSolution(
        coef=np.bincount(rows[svc.support_], alphas[0], len(positive)).astype(np.float64),
        bias=float(svc.intercept_[0]),
        iterations=int(svc.n_iter_[0]),
        status="iteration_limit" if svc.fit_status_ else "converged",
        margins=margins,
    )
