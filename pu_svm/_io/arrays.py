"""Rows from data that is in memory: matrices, data frames and lists of documents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._io.batch import Batch, position_names, text_array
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


def to_column(values: Any) -> np.ndarray:
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.dtype.kind in "biuf":
        return array.astype(np.int8) if array.dtype == bool else array
    if array.dtype.kind in "MS":
        array = array.astype(str)
    texts = ("" if value is None else str(value).strip() for value in array.tolist())
    return text_array("" if text in ("nan", "NaT", "<NA>") else text for text in texts)


def rows_from_memory(X: Any, as_matrix: bool, first_row: int = 1) -> Batch:
    """`as_matrix` says whether a plain array is a matrix of features, or a table with no header."""
    columns: dict[str, np.ndarray] = {}
    matrix = None
    named = isinstance(X, Mapping) or (hasattr(X, "columns") and not as_matrix)
    if named:
        columns = {str(name): to_column(X[name]) for name in getattr(X, "columns", X)}
    elif as_matrix:
        X = X if sparse.issparse(X) else np.asarray(X, float)
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, not {X.ndim}")
        matrix = index_matrix(X)
    else:
        table = X.toarray() if sparse.issparse(X) else X
        table = table if isinstance(table, np.ndarray) else np.array(table, object)
        table = table.reshape(len(table), -1)
        columns = dict(zip(position_names(table.shape[1]), map(to_column, table.T), strict=True))
    lengths = {len(column) for column in columns.values()} if matrix is None else {matrix.shape[0]}
    if len(lengths) != 1:
        raise ValueError("X must have columns, all of one length")
    return Batch(
        "X", first_row + np.arange(lengths.pop()), columns, matrix, named=named or as_matrix
    )
