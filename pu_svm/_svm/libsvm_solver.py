"""The same problem, solved by the libSVM inside scikit-learn on duplicated rows."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse

from pu_svm import _core
from pu_svm._base.arrays import to_dense
from pu_svm._base.parallel import resolve_threads
from pu_svm._base.types import Floats, Matrix
from pu_svm._svm.kernel import Kernel, SvmOptions, simd_level


@dataclass(frozen=True)
class LibsvmSolution:
    coef: Floats
    bias: float
    iterations: int
    status: str
    margins: Floats
    violation: float = float("nan")  # libSVM does not report it.
    method: str = "libsvm"


def solve_with_libsvm(
    X: Matrix, kernel: Kernel, positive: Floats, negative: Floats, options: SvmOptions
) -> LibsvmSolution:
    from sklearn.svm import SVC  # It is slow to import, and few fits need it.

    # Copies of weight zero are left out: SVC would drop them and misnumber its support vectors.
    rows = np.r_[np.flatnonzero(positive), np.flatnonzero(negative)]
    bounds = np.r_[positive[positive > 0], negative[negative > 0]]
    is_positive = np.arange(len(rows)) < np.count_nonzero(positive)
    copies = X[np.ix_(rows, rows)] if kernel.name == "precomputed" else X[rows]
    if sparse.issparse(copies):
        narrow = (copies.data, copies.indices.astype(np.int32), copies.indptr.astype(np.int32))
        copies = sparse.csr_array(narrow, shape=copies.shape)
    settings = asdict(kernel)
    svc = SVC(
        kernel=settings.pop("name"),
        tol=options.tol,
        cache_size=options.cache_size,
        max_iter=options.max_iter,
        **settings,
    ).fit(copies, is_positive, sample_weight=bounds)
    alphas = to_dense(svc.dual_coef_)
    coef = np.bincount(rows[svc.support_], alphas[0], len(positive)).astype(np.float64)
    # libSVM would take longer to score the rows than it took to train on them.
    simd, threads = simd_level(), resolve_threads(options.n_threads)
    if kernel.name == "precomputed":
        product = _core.linear_product(coef, X, simd, threads)
    else:
        product = _core.kernel_product(X, coef, kernel, X, simd, options.tol, threads)
    return LibsvmSolution(
        coef=coef,
        bias=float(svc.intercept_[0]),
        iterations=int(svc.n_iter_[0]),
        status="iteration_limit" if svc.fit_status_ else "converged",
        margins=product + svc.intercept_[0],
    )
