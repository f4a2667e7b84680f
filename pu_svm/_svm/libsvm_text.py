"""Rows in libSVM's text format, as its data files and its model files hold them.

In the matrices here, column j is the feature index j.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pu_svm import _core
from pu_svm._base.messages import quote
from pu_svm._base.source import Source
from pu_svm._base.types import Floats, Integers
from pu_svm.exceptions import InputError

MAX_FEATURE_INDEX = 2**31 - 2


class LibsvmRows(NamedTuple):
    """The rows of one block of text."""

    labels: Floats  # A missing label is NaN.
    matrix: sparse.csr_matrix
    lines: Integers  # These are the rows' line numbers in the file.
    query_ids: Integers  # A row with none has -1.
    comments: list[str] | None  # This is None if no row has one.


def parse_rows(
    source: Source, blocks: Iterable[bytes], first_line: int = 1
) -> Iterator[LibsvmRows]:
    """`blocks` are whole lines of `source`, from the line `first_line` on."""
    for block in blocks:
        parsed = _core.parse_libsvm_text(block, MAX_FEATURE_INDEX)
        if parsed["error"]:
            token = f" (at {quote(parsed['error_token'])})" if parsed["error_token"] else ""
            raise source.error(parsed["error"] + token, first_line + parsed["n_lines"])
        labels = parsed["labels"]
        if len(labels):
            matrix = sparse.csr_matrix(
                (parsed["values"], parsed["indices"], parsed["row_starts"]),
                shape=(len(labels), MAX_FEATURE_INDEX + 1),
            )
            comments, spans = None, parsed["comments"].reshape(-1, 2)
            if np.diff(spans).any():
                comments = [block[start:end].decode() for start, end in spans.tolist()]
            lines = first_line + parsed["lines"]
            yield LibsvmRows(labels, matrix, lines, parsed["query_ids"], comments)
        first_line += parsed["n_lines"]


def index_matrix(X: np.ndarray | sparse.spmatrix) -> sparse.csr_matrix:
    """`X`, with its first column at libSVM's index 1."""
    if X.shape[1] > MAX_FEATURE_INDEX:
        raise InputError(f"more columns than the limit of {MAX_FEATURE_INDEX:,}")
    shape = (X.shape[0], MAX_FEATURE_INDEX + 1)
    if isinstance(X, np.ndarray):  # This is several times as fast as SciPy's conversion.
        values = np.asarray(np.ma.filled(X.astype(float), np.nan))
        filled = values != 0
        indices = np.broadcast_to(np.arange(1, X.shape[1] + 1, dtype=np.int32), X.shape)[filled]
        starts = np.append(0, filled.sum(axis=1).cumsum())
        return sparse.csr_matrix((values[filled], indices, starts), shape=shape)
    X = sparse.csr_matrix(X.astype(float))
    X.check_format(full_check=True)
    X.sum_duplicates()
    return sparse.csr_matrix((X.data, X.indices + 1, X.indptr), shape=shape)
