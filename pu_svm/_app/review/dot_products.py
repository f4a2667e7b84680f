"""The dot products between the rows that a review trains on, kept from one verdict to the next.

A verdict adds a row or two to the training rows, so nearly all of their products are known already.
A product is always summed over the columns in rising order, so it is the same to the last bit
whenever it was computed. The ranking thus does not depend on what was kept.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pu_svm._base.types import Floats, Integers

# With more products than this for each entry of the rows, the rows themselves are quicker to use.
# This also bounds the memory, at twice that of the rows.
MOST_PRODUCTS_PER_ENTRY = 4
FEW_ROWS = 32  # Up to so many new rows are multiplied sooner one at a time than all at once.


class _Kept(NamedTuple):
    rows: Integers
    products: Floats


class DotProducts:
    def __init__(self) -> None:
        self._kept: _Kept | None = None

    def among(self, rows: Integers, X: sparse.csr_matrix) -> Floats | None:
        """X times its transpose, or None if X is too tall for that to pay.

        `rows` has a number for each row of X, by which it is known again.
        """
        kept, self._kept = self._kept, None
        if len(rows) ** 2 > MOST_PRODUCTS_PER_ENTRY * X.nnz:
            return None
        products = np.empty((len(rows), len(rows)), X.dtype)
        is_new = np.ones(len(rows), bool)
        if kept is not None:
            runs = _shared_runs(rows, kept.rows)
            for lines, kept_lines in runs:
                is_new[lines] = False
                for columns, kept_columns in runs:
                    products[lines, columns] = kept.products[kept_lines, kept_columns]
        new = np.flatnonzero(is_new)
        products[new] = _with_every_row(X, new)
        products[:, new] = products[new].T
        self._kept = _Kept(rows, products)
        return products


def _shared_runs(rows: Integers, earlier: Integers) -> list[tuple[slice, slice]]:
    """Each run of rows that is in both lists, as its place in the one and in the other.

    The training rows keep their order, so the runs are few, and whole blocks can be copied.
    """
    _, here, there = np.intersect1d(rows, earlier, assume_unique=True, return_indices=True)
    order = np.argsort(here)
    places = np.column_stack([here, there])[order]
    breaks = np.flatnonzero((np.diff(places, axis=0) != 1).any(axis=1)) + 1
    starts = [(*run[0].tolist(), len(run)) for run in np.split(places, breaks) if len(run)]
    return [(slice(own, own + n), slice(other, other + n)) for own, other, n in starts]


def _with_every_row(X: sparse.csr_matrix, some: Integers) -> Floats:
    """A line for each of some rows, with its products with all the rows."""
    if len(some) > FEW_ROWS:
        return (X[some] @ X.T).toarray()
    lines = np.empty((len(some), X.shape[0]), X.dtype)
    for line, row in zip(lines, some, strict=True):
        entries = slice(X.indptr[row], X.indptr[row + 1])
        dense = np.zeros(X.shape[1], X.dtype)
        dense[X.indices[entries]] = X.data[entries]
        line[:] = X @ dense
    return lines
