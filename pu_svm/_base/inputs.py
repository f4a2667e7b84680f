"""Checks of the data that an estimator is given."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from pu_svm._base.types import Data, Floats, Labels, Mask, Matrix
from pu_svm.exceptions import InputError

# A class with a smaller share of the weight is lost to rounding in a sum over all the rows.
LEAST_CLASS_SHARE = 1e-12


def check_rows(estimator: BaseEstimator, X: Data, *, reset: bool) -> Matrix:
    """X as the core takes it, copied only if need be. Records or checks the column names."""
    if sparse.issparse(X):
        X = _canonical_csr(X)
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        order="C",
        ensure_all_finite=False,
    )
    if not sparse.issparse(X):
        X = np.require(X, requirements=["C", "A"])
    allow_nan = get_tags(estimator).input_tags.allow_nan
    check_finite(X, getattr(estimator, "feature_names_in_", None), allow_nan)
    return X


def _canonical_csr(X: Data) -> Matrix:
    # SciPy's own loops trust a matrix's indices, so these are checked before anything uses them.
    # The checks work on a new object over the same arrays: the caller's matrix is never changed.
    if X.ndim != 2:
        raise InputError(f"Expected a 2D sparse matrix, got one of shape {X.shape}")
    compressed = {"csr": sparse.csr_array, "csc": sparse.csc_array, "bsr": sparse.bsr_array}
    try:
        if X.format in compressed:
            X = compressed[X.format]((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
            if np.any(np.diff(X.indptr) < 0):
                raise InputError("indptr must not decrease")
        else:
            X = X.tocoo()
            X = sparse.coo_array((X.data, (X.row, X.col)), shape=X.shape)
    except ValueError as error:
        raise InputError(f"X is a malformed sparse matrix: {error}") from None
    X = sparse.csr_array(X)
    if not (X.has_canonical_format and X.data.flags.c_contiguous):
        X = X.copy()
        X.sum_duplicates()
    return X


def is_table(X: Data) -> bool:
    """Whether X has two dimensions. A list is judged by its first row."""
    return np.ndim(X[:1] if isinstance(X, list | tuple) else X) == 2


def as_matrix(X: Data) -> Matrix | None:
    """X as the core takes it, or None if it is no table of numbers."""
    if not is_table(X):
        return None
    X = _canonical_csr(X) if sparse.issparse(X) else np.asarray(X)
    if X.dtype.kind not in "biuf":
        return None
    return X.astype(np.float64) if sparse.issparse(X) else np.ascontiguousarray(X, np.float64)


def check_finite(X: Matrix, names: Labels | None = None, allow_nan: bool = False) -> None:
    values = X.data if sparse.issparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):
            return
    bad = np.flatnonzero(np.isinf(values) if allow_nan else ~np.isfinite(values))
    if bad.size == 0:
        return
    if sparse.issparse(X):
        row, column = int(np.searchsorted(X.indptr, bad[0], side="right")) - 1, X.indices[bad[0]]
    else:
        row, column = divmod(int(bad[0]), X.shape[1])
    what = "NaN" if np.isnan(values.flat[bad[0]]) else "infinity"
    name = "" if names is None else f" ({names[column]!r})"
    others = f", and {bad.size - 1} more values that are not finite" if bad.size > 1 else ""
    raise InputError(f"X contains {what} at row {row}, column {column}{name}{others}")


def check_length(name: str, values: Labels, n_rows: int) -> None:
    if values.shape != (n_rows,):
        raise InputError(
            f"{name} must have one entry for each of the {n_rows} rows; got shape {values.shape}"
        )


def check_values(name: str, values: ArrayLike, n_rows: int, at_most: float = np.inf) -> Floats:
    """One finite, non-negative number for each row."""
    checked = np.asarray(values, dtype=np.float64)
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    check_length(name, checked, n_rows)
    bad = np.flatnonzero(~(np.isfinite(checked) & (checked >= 0) & (checked <= at_most)))
    if bad.size:
        value = checked[bad[0]]
        if value < 0:
            cause = "negative"
        elif np.isnan(value):
            cause = "NaN"
        elif np.isinf(value):
            cause = "infinite"
        else:
            cause = f"above {at_most}"
        raise InputError(f"{name} is {cause} at row {bad[0]} (got {value})")
    return checked


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_values("sample_weight", sample_weight, n_rows)
    if not weights.any():
        raise InputError("sample_weight is zero for all rows: some weights must be above zero")
    if weights.max() > np.finfo(np.float64).max / n_rows:
        raise InputError("The sum of sample_weight could overflow: scale the weights")
    return weights


def check_two_classes(y: ArrayLike, n_rows: int, advice: str) -> tuple[Labels, Mask]:
    """The sorted classes, and which rows are of the second. `advice` is for more than two."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None")
    y = np.asarray(column_or_1d(y, warn=True))
    check_length("y", y, n_rows)
    if y.dtype.kind in "fO":
        is_bad = ~np.isfinite(y) if y.dtype.kind == "f" else _missing(y)
        if is_bad.any():
            row = is_bad.argmax()
            raise InputError(f"y contains NaN, infinity or a missing value at row {row}")
    if y.dtype.kind not in "biu":
        check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported, but y has {len(classes)} classes. {advice}"
        )
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}; a fit needs two")
    return classes, y == classes[1]


def _missing(labels: Labels) -> Mask:
    return np.array([not isinstance(v, str) and str(v) in ("None", "nan", "<NA>") for v in labels])


def check_class_totals(positive: Floats, negative: Floats, classes: Labels) -> None:
    total = positive.sum() + negative.sum()
    for label, weights in zip(classes.tolist(), (negative, positive), strict=True):
        if not weights.any():
            raise InputError(
                f"All the weights of class {label!r} are zero, which leaves only one class"
            )
        if weights.sum() / total < LEAST_CLASS_SHARE:
            raise InputError(
                f"The weights of class {label!r} add up to {weights.sum():.3g} of {total:.3g} in "
                "all, which is too little to compute with: scale the weights of that class"
            )
