"""What libSVM's svm-train and svm-predict do, on our solver."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold

from pu_svm._features.block import DENSE_SHARE
from pu_svm._features.out_of_range import OutOfRange
from pu_svm._features.sources import MatrixIndices
from pu_svm._io.batch import Batch
from pu_svm._io.libsvm_data import read_libsvm
from pu_svm._io.messages import quote_some, warn
from pu_svm._io.source import Source
from pu_svm._io.weights import read_weight_file
from pu_svm._svm.libsvm_convert import from_libsvm_model, to_libsvm_model
from pu_svm._svm.libsvm_model import LibsvmModel
from pu_svm._svm.svc import WeightedSVC
from pu_svm._svm.widths import append_column, pad_columns
from pu_svm.exceptions import InputError


def _read(path: str) -> Iterator[Batch]:
    rows = None
    for rows in read_libsvm(Source(path)):
        yield rows
    if rows is None:
        raise InputError(f"{path}: the file has no data rows")


def _compact(matrix: Any) -> tuple[MatrixIndices, Any]:
    """The indices in use, and `matrix` with only those columns."""
    used = MatrixIndices(np.unique(matrix.indices) if matrix.nnz else np.ones(1, np.int32))
    return used, used.read(Batch("", np.arange(matrix.shape[0]), matrix=matrix), OutOfRange())


def _kernel_rows(rows: Batch, width: int) -> np.ndarray:
    """Indices 1 to `width` of the rows of a precomputed kernel."""
    matrix = rows.matrix
    owners = np.repeat(np.arange(len(rows)), np.diff(matrix.indptr))
    wanted = (matrix.indices >= 1) & (matrix.indices <= width)
    if (short := np.bincount(owners[wanted], minlength=len(rows)) < width).any():
        raise rows.error(int(short.argmax()), f"a precomputed kernel needs all of 1: to {width}:")
    return matrix.data[wanted].reshape(len(rows), width)


def _serial_numbers(rows: Batch) -> np.ndarray:
    matrix = rows.matrix
    starts = matrix.indptr[:-1]
    numbered = np.diff(matrix.indptr) > 0
    numbered[numbered] = matrix.indices[starts[numbered]] == 0
    serials = np.zeros(len(rows))
    serials[numbered] = matrix.data[starts[numbered]]
    if (
        bad := (serials < 1) | (serials > matrix.indices.max(initial=0)) | (serials % 1 != 0)
    ).any():
        raise rows.error(
            int(bad.argmax()), "a precomputed row must start with 0:<its serial number>"
        )
    return serials.astype(int)


@dataclass
class TrainingSet:
    matrix: Any  # as in the file
    X: Any
    y: np.ndarray
    weights: np.ndarray
    serials: np.ndarray | None

    @classmethod
    def read(cls, path: str, weight_path: str | None, precomputed: bool) -> "TrainingSet":
        chunks = list(_read(path))
        for rows in chunks:
            labels = rows.columns["label"]
            if (bad := ~((labels % 1 == 0) & (np.abs(labels) < 2**31))).any():
                raise rows.error(int(bad.argmax()), "a class label must be a whole number")
        y = np.concatenate([rows.columns["label"] for rows in chunks]).astype(int)
        if len(classes := np.unique(y)) != 2:
            raise InputError(f"{path}: only two classes are supported; found {quote_some(classes)}")
        weights = read_weight_file(weight_path, len(y)) if weight_path else np.ones(len(y))
        matrix = sparse.vstack([rows.matrix for rows in chunks], "csr")
        if precomputed:
            serials = np.concatenate([_serial_numbers(rows) for rows in chunks])
            X = np.vstack([_kernel_rows(rows, serials.max())[:, serials - 1] for rows in chunks])
            return cls(matrix, X, y, weights, serials)
        X = _compact(matrix)[1]
        return cls(
            matrix, X.toarray() if X.nnz >= DENSE_SHARE * np.prod(X.shape) else X, y, weights, None
        )

    def configure(self, options: dict[str, Any], class_weight: dict[int, float]) -> WeightedSVC:
        present = set(self.y.tolist())
        if absent := class_weight.keys() - present:
            warn(f"no row has the label {quote_some(sorted(absent))} that -w names")
        gamma = options["gamma"] or 1 / max(int(self.matrix.indices.max(initial=0)), 1)
        factors = {label: class_weight.get(label, 1.0) for label in present}
        return WeightedSVC(**options).set_params(gamma=gamma, class_weight=factors)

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
        splitter = (StratifiedKFold if can_stratify else KFold)(
            n_folds, shuffle=True, random_state=0
        )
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
    """For each chunk of a data file, its labels and libSVM's decision values."""
    svm = WeightedSVC()
    used, vectors = _compact(model.vectors)
    from_libsvm_model(model, pad_columns(vectors, len(used) + 1), svm)
    sign = 1 if model.labels[0] == svm.classes_[1] else -1
    for rows in _read(path):
        if model.kernel.name == "precomputed":
            X = _kernel_rows(rows, int(svm.support_.max(initial=0)) + 1)
        else:
            out_of_range = OutOfRange()
            known, unseen = used.read(rows, out_of_range), out_of_range.unseen_length
            X = append_column(known, np.zeros(len(rows)) if unseen is None else unseen)
        yield rows.columns["label"], sign * svm.margin(X)
