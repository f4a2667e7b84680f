"""Batches from data that is in memory: matrices, frames and lists of documents."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._io.batch import Batch, position_names
from pu_svm._io.frames import is_frame, to_table, typed_batch
from pu_svm._io.limits import MAX_FEATURE_INDEX
from pu_svm.exceptions import InputError


def index_matrix(X: Any) -> sparse.csr_matrix:
    """`X` as readers give matrices: its first column is libSVM's index 1."""
    if X.shape[1] > MAX_FEATURE_INDEX:
        raise InputError(f"more columns than the limit of {MAX_FEATURE_INDEX:,}")
    X = sparse.csr_matrix(X.astype(float))
    X.check_format(full_check=True)
    X.sum_duplicates()
    shape = (X.shape[0], MAX_FEATURE_INDEX + 1)
    return sparse.csr_matrix((X.data, X.indices + 1, X.indptr), shape=shape)


def rows_from_memory(X: Any, as_matrix: bool, first_row: int = 1) -> Batch:
    """`as_matrix` says whether a plain array is a matrix of features, or a table with no header."""
    if as_matrix and not isinstance(X, Mapping):
        X = X if sparse.issparse(X) else np.asarray(X, float)
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, not {X.ndim}")
        return Batch("X", first_row + np.arange(X.shape[0]), matrix=index_matrix(X))
    if not (named := is_frame(X)):
        cells = X.toarray() if sparse.issparse(X) else X
        cells = cells if isinstance(cells, np.ndarray) else np.array(cells, object)
        cells = cells.reshape(len(cells), -1).T
        X = dict(zip(position_names(len(cells)), cells, strict=True))
    return replace(typed_batch("X", to_table(X, with_index=False), first_row), named=named)
