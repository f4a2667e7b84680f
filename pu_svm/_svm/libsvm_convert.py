"""Converts between a fitted `WeightedSVC`, which is passed as `svm`, and libSVM's model."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pu_svm._base.atomic import StrPath
from pu_svm._base.calibration import Sigmoid
from pu_svm._base.types import Matrix
from pu_svm._io.frames import index_matrix
from pu_svm._io.limits import MAX_ESTIMATOR_WIDTH
from pu_svm._svm.libsvm_model import LibsvmModel, read_libsvm_model, write_libsvm_model
from pu_svm.exceptions import InputError


def to_libsvm_model(
    svm: BaseEstimator, vectors: Matrix = None, reverse: bool = False
) -> LibsvmModel:
    """`vectors`, if given, replace the support vectors. `reverse` lists `classes_[0]` first."""
    check_is_fitted(svm)
    labels = svm.classes_.tolist()
    if not all(isinstance(v, int | float) and v == int(v) and abs(v) < 2**31 for v in labels):
        raise InputError(f"libSVM's labels are 32-bit integers, but these are {labels}")
    sign = -1 if reverse else 1
    coef = sign * svm.dual_coef_[0]
    if svm.kernel_.name == "precomputed":
        vectors = sparse.csr_matrix(svm.support_[:, None] + 1.0)
    elif vectors is None and svm.kernel_.name == "linear":
        coef, vectors = np.ones(1), index_matrix(sign * svm.coef_)  # w, as the only vector
    elif vectors is None:
        vectors = index_matrix(svm.support_vectors_)
    curve = svm.calibrator_
    platt = None if curve is None else (-curve.slope, -sign * curve.intercept)
    order = (int(labels[0]), int(labels[1])) if reverse else (int(labels[1]), int(labels[0]))
    return LibsvmModel(svm.kernel_, order, -sign * float(svm.intercept_[0]), coef, vectors, platt)


def from_libsvm_model(model: LibsvmModel, vectors: Matrix, svm: BaseEstimator) -> None:
    """Set the fitted attributes of `svm`. `vectors` are the model's, in the columns of `svm`."""
    kernel = model.kernel
    sign = 1 if model.labels[0] > model.labels[1] else -1
    order = np.argsort(sign * model.coef > 0, kind="stable")
    coef = sign * model.coef[order]
    svm.set_params(kernel=kernel.name, degree=kernel.degree, coef0=kernel.coef0)
    svm.set_params(gamma=kernel.gamma or "scale", probability=model.platt is not None)
    svm.classes_ = np.sort(model.labels)
    svm.class_weight_ = np.ones(2)
    svm.kernel_ = kernel
    svm.calibrator_ = model.platt and Sigmoid(-model.platt[0], -sign * model.platt[1])
    svm.support_ = np.arange(len(coef), dtype=np.int32)  # the file does not say which rows
    svm.n_support_ = np.array([(coef <= 0).sum(), (coef > 0).sum()], np.int32)
    svm.dual_coef_ = coef[None, :]
    svm.intercept_ = np.array([-sign * model.rho])
    svm.n_iter_ = np.array([0])
    svm.solver_ = "libsvm"
    svm.fit_status_ = 0
    svm.tolerance_ = 1e-9  # so that scoring trades no precision for speed
    if kernel.name == "precomputed":
        svm.support_ = (model.vectors.data[order] - 1).astype(np.int32)
    elif kernel.name == "linear":
        svm.coef_ = (vectors[order].T @ coef)[None, :]
    else:
        svm.support_vectors_ = sparse.csr_array(vectors[order])


def to_libsvm(svm: BaseEstimator, path: StrPath) -> None:
    write_libsvm_model(to_libsvm_model(svm), path)


def from_libsvm(svm: BaseEstimator, path: StrPath, zero_based: bool) -> None:
    model = read_libsvm_model(path)
    vectors = model.vectors
    if model.kernel.name != "precomputed":
        indices = vectors.indices - (0 if zero_based else 1)
        if indices.min(initial=0) < 0:
            raise InputError(f"{path}: the model uses feature index 0; pass zero_based=True")
        if (width := int(indices.max(initial=0)) + 1) > MAX_ESTIMATOR_WIDTH:
            raise InputError(
                f"{path}: has {width:,} features, above the limit of {MAX_ESTIMATOR_WIDTH:,} for"
                " an estimator; pu-svm svm-predict can use it"
            )
        vectors = sparse.csr_array(
            (vectors.data, indices, vectors.indptr), (len(model.coef), width)
        )
    from_libsvm_model(model, vectors, svm)
