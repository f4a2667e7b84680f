"""What libSVM's svm-train and svm-predict do, on our solver."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold

from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.encoders.numeric import DENSE_SHARE, MatrixIndices
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.cells import AmbiguousNumber, split_number
from pu_svm._app.io.readers.plain_text import read_libsvm
from pu_svm._base.arrays import append_column, pad_columns
from pu_svm._base.atomic import StrPath
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.source import Source
from pu_svm._base.types import Matrix
from pu_svm._svm.libsvm_model import LibsvmModel, from_libsvm_model, to_libsvm_model
from pu_svm._svm.svc import WeightedSVC
from pu_svm.exceptions import InputError


def read_weight_file(path: StrPath, n_rows: int) -> np.ndarray:
    """The weight file of libSVM's weighted variant: one non-negative number a line."""
    source = Source(path)
    weights = array("d")
    for line, text in source.lines():
        text = text.strip()
        if not text:
            continue
        try:
            found = split_number(text, None if "," in text else ".")
        except AmbiguousNumber:
            found = None
        weight, unit = found or (math.nan, "")
        if unit or not 0 <= weight < math.inf:
            raise source.error(f"expected one weight of 0 or more, found {quote(text)}", line)
        weights.append(weight)
    if len(weights) != n_rows:
        raise source.error(f"has {count_of(len(weights), 'weight')} for {count_of(n_rows, 'row')}")
    return np.array(weights)


def _read_batches(path: str) -> Iterator[Batch]:
    source = Source(path)
    batch = None
    for batch in read_libsvm(source):
        yield batch
    if batch is None:
        raise source.no_rows()


def _used_columns(matrix: sparse.csr_matrix) -> tuple[MatrixIndices, sparse.csr_matrix]:
    """The indices in use, and `matrix` with only those columns."""
    used = MatrixIndices(np.unique(matrix.indices) if matrix.nnz else np.ones(1, np.int32))
    return used, used.read(Batch("", np.arange(matrix.shape[0]), matrix=matrix), Differences())


def _kernel_rows(batch: Batch, width: int) -> np.ndarray:
    """Indices 1 to `width` of the rows of a precomputed kernel."""
    matrix = batch.matrix
    row_of_entry = np.repeat(np.arange(len(batch)), np.diff(matrix.indptr))
    wanted = (matrix.indices >= 1) & (matrix.indices <= width)
    short = np.bincount(row_of_entry[wanted], minlength=len(batch)) < width
    if short.any():
        raise batch.error(int(short.argmax()), f"a precomputed kernel needs all of 1: to {width}:")
    return matrix.data[wanted].reshape(len(batch), width)


def _class_labels(batch: Batch) -> np.ndarray:
    labels = batch.columns["label"].to_numpy()
    is_whole = (labels % 1 == 0) & (np.abs(labels) < 2**31)
    if not is_whole.all():
        raise batch.error(int(is_whole.argmin()), "a class label must be a whole number")
    return labels.astype(int)


def _serial_numbers(batch: Batch) -> np.ndarray:
    """Index 0 of the rows of a precomputed kernel."""
    matrix = batch.matrix
    starts = matrix.indptr[:-1]
    numbered = np.diff(matrix.indptr) > 0
    numbered[numbered] = matrix.indices[starts[numbered]] == 0
    serials = np.zeros(len(batch))
    serials[numbered] = matrix.data[starts[numbered]]
    bad = (serials < 1) | (serials > matrix.indices.max(initial=0)) | (serials % 1 != 0)
    if bad.any():
        cause = "a precomputed row must start with 0:<its serial number>"
        raise batch.error(int(bad.argmax()), cause)
    return serials.astype(int)


@dataclass
class LibsvmProblem:
    """The rows of svm-train's data file, with their labels and weights."""

    matrix: sparse.csr_matrix  # Column j is the file's feature index j.
    X: Matrix  # The solver gets only the columns in use.
    y: np.ndarray
    weights: np.ndarray
    serials: np.ndarray | None = None  # With a precomputed kernel, these are the rows' 0: entries.

    @classmethod
    def read(cls, path: str, weight_path: str | None, precomputed: bool) -> "LibsvmProblem":
        batches = list(_read_batches(path))
        y = np.concatenate([_class_labels(batch) for batch in batches])
        classes = np.unique(y)
        if len(classes) != 2:
            raise InputError(f"{path}: only two classes are supported; found {quote_some(classes)}")
        weights = read_weight_file(weight_path, len(y)) if weight_path else np.ones(len(y))
        matrix = sparse.vstack([batch.matrix for batch in batches], "csr")
        if precomputed:
            serials = np.concatenate([_serial_numbers(batch) for batch in batches])
            X = np.vstack([_kernel_rows(batch, serials.max())[:, serials - 1] for batch in batches])
            return cls(matrix=matrix, X=X, y=y, weights=weights, serials=serials)
        X = _used_columns(matrix)[1]
        if X.nnz >= DENSE_SHARE * np.prod(X.shape):
            X = X.toarray()
        return cls(matrix=matrix, X=X, y=y, weights=weights)

    def configure(self, options: dict[str, object], class_weight: dict[int, float]) -> WeightedSVC:
        """An unfitted SVM with these options, and with libSVM's default for gamma."""
        present = set(self.y.tolist())
        absent = class_weight.keys() - present
        if absent:
            warn(f"no row has the label {quote_some(sorted(absent))} that -w names")
        gamma = options["gamma"] or 1 / max(int(self.matrix.indices.max(initial=0)), 1)
        factors = {label: class_weight.get(label, 1.0) for label in present}
        return WeightedSVC().set_params(**options | {"gamma": gamma, "class_weight": factors})

    def train(self, svm: WeightedSVC) -> LibsvmModel:
        svm.fit(self.X, self.y, self.weights)
        # libSVM lists the labels as they first appear, except that +1 comes before -1.
        first = self.y[self.weights > 0][0]
        reverse = first == svm.classes_[0] and svm.classes_.tolist() != [-1, 1]
        model = to_libsvm_model(svm, self.matrix[svm.support_], reverse)
        if self.serials is not None:
            model.vectors.data[:] = self.serials[svm.support_]
        return model

    def cross_validate(self, svm: WeightedSVC, n_folds: int) -> float:
        """The share of rows that are classified rightly when held out."""
        n_folds = min(n_folds, len(self.y))
        can_stratify = n_folds <= np.unique(self.y, return_counts=True)[1].min()
        kind = StratifiedKFold if can_stratify else KFold
        splitter = kind(n_folds, shuffle=True, random_state=0)
        n_right = 0
        for train, test in splitter.split(self.y, self.y):
            X = self.X if self.serials is None else self.X[:, train]
            present = np.unique(self.y[train][self.weights[train] > 0])
            if len(present) == 1:
                n_right += int((self.y[test] == present[0]).sum())
                continue
            fitted = clone(svm).fit(X[train], self.y[train], self.weights[train])
            n_right += int((fitted.predict(X[test]) == self.y[test]).sum())
        return n_right / len(self.y)


def decisions(model: LibsvmModel, path: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each batch of a data file, its labels and libSVM's decision values."""
    svm = WeightedSVC()
    used, vectors = _used_columns(model.vectors)
    # One more column stands for all the features that no support vector has.
    from_libsvm_model(model, pad_columns(vectors, len(used) + 1), svm)
    sign = 1 if model.labels[0] == svm.classes_[1] else -1
    for batch in _read_batches(path):
        if model.kernel.name == "precomputed":
            X = _kernel_rows(batch, int(svm.support_.max(initial=0)) + 1)
        else:
            differences = Differences()
            known = used.read(batch, differences)
            unseen = differences.unseen_length
            X = append_column(known, np.zeros(len(batch)) if unseen is None else unseen)
        yield batch.columns["label"].to_numpy(), sign * svm.margin(X)
