"""Checks that the parts of a loaded model agree, before any of them reaches the core."""

from dataclasses import astuple
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm import _core
from pu_svm._base.calibration import Isotonic, Sigmoid
from pu_svm._features.file_model import FileModel
from pu_svm._learners.blend import BlendModel
from pu_svm._learners.logistic import LinearModel
from pu_svm._learners.svm import SvmModel
from pu_svm._learners.trees import TreeModel
from pu_svm._pu.base import PUEstimator
from pu_svm._pu.ceiling import Ceiling
from pu_svm._pu.estimator import ElkanNotoEstimator
from pu_svm._pu.result import PUResult
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import SCENARIOS, Scenario
from pu_svm._pu.svc import PUSVC
from pu_svm._svm.kernel import Kernel
from pu_svm._svm.machine import resolve_threads
from pu_svm._svm.svc import WeightedSVC


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _check_floats(name: str, array: Any, shape: tuple[int, ...], single: bool = False) -> None:
    _require(array is not None and array.shape == shape, f"{name} should have shape {shape}")
    values = array.data if sparse.issparse(array) else array
    is_float = values.dtype == np.float64 or (single and values.dtype == np.float32)
    _require(is_float and np.isfinite(values).all(), f"{name} should hold finite floats")


def _check_estimator(model: Any) -> None:
    resolve_threads(model.n_threads)
    labels = model.classes_.tolist()
    _require(model.classes_.shape == (2,) and labels[0] != labels[1], "there should be two classes")
    _require(0 < getattr(model, "n_features_in_", 1) < 2**31, "the number of features is wrong")
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        _require(names.shape == (model.n_features_in_,), "each feature should have one name")
        _require(all(isinstance(name, str) for name in names), "a feature's name is no string")


def _check_svm(svm: WeightedSVC) -> None:
    _require(svm.support_.ndim == 1 and svm.support_.dtype == np.int32, "support_ is no vector")
    n_vectors, kernel = len(svm.support_), svm.kernel_.name
    _check_floats("dual_coef_", svm.dual_coef_, (1, n_vectors))
    _check_floats("intercept_", svm.intercept_, (1,))
    _require(0 < svm.tolerance_ < np.inf, "the tolerance is not positive")
    width = getattr(svm, "n_features_in_", None)
    name = "coef_" if kernel == "linear" else "support_vectors_"
    if kernel == "precomputed":
        inside = (svm.support_ >= 0) & (svm.support_ < (width or 2**31 - 1))
        _require(inside.all(), "support_ points outside the training rows")
        return
    vectors = getattr(svm, name, None)
    _require(vectors is not None and vectors.ndim == 2, f"{name} should be a matrix")
    shape = (1 if kernel == "linear" else n_vectors, width or vectors.shape[1])  # type: ignore[union-attr]
    _require(0 < shape[1] < 2**31, "the number of features is wrong")
    _check_floats(name, vectors, shape, single=kernel != "linear")


def _check_pu(model: Any) -> None:
    _require(model.pos_label_ in model.classes_.tolist(), "pos_label_ is not one of the classes")
    width = model.n_features_in_
    if not isinstance(model, ElkanNotoEstimator):
        _check_width(SvmModel(model.estimator_), width)
        return
    result = model.result_
    for part in (result.g.model, result.ranking.model, result.final_model):
        _require(
            isinstance(part, SvmModel) == isinstance(model, PUSVC), "a part is of another kind"
        )
        _check_width(part, width)
    _check_columns("telltale_features_", result.findings.features, width)


def _check_columns(name: str, columns: Any, width: int) -> None:
    inside = columns.dtype.kind == "i" and ((columns >= 0) & (columns < width)).all()
    _require(inside and columns.ndim == 1, f"{name} points outside the features")


def _check_width(model: Any, width: int) -> None:
    if isinstance(model, BlendModel):
        _check_columns("a blend's table", model.table_columns, width)
        numbers = [model.offset, *(part.factor for part in model.parts)]
        _require(model.parts and np.isfinite(numbers).all(), "a blend is empty, or not finite")
        for part in model.parts:
            _require(part.on_table or isinstance(part.model, SvmModel), "only an SVM takes words")
            _check_width(part.model, len(model.table_columns) if part.on_table else width)
    elif isinstance(model, LinearModel):
        _check_floats("a linear model", np.append(model.coef, model.intercept), (width + 1,))
    else:
        own = model.width if isinstance(model, TreeModel) else model.estimator.n_features_in_
        _require(own == width, "its parts differ in their number of features")


def _check_result(result: PUResult) -> None:
    shape = result.sample.weights.shape
    for values in (result.g.held_out, result.ranking.held_out, result.row_weights):
        _check_floats("each row's margins and weight", values, shape)
    _require(0 < result.confidence < 1 and 0 <= result.resolution < np.inf, "a setting is wrong")
    if (count := result.count) is None:
        _require(result.scenario.case_control, "c is missing")
        return
    _require(0 < count.c <= 1, "c is not in (0, 1]")
    _require(
        np.isfinite([count.prior, count.n_hidden, result.shift]).all(), "a count is not finite"
    )
    _check_floats("hidden_proba_", count.chances, shape)


def _check_sample(sample: Sample) -> None:
    shape = (sample.weights.size,)
    _check_floats("the row weights", sample.weights, shape)
    for marks in (sample.labeled, sample.confirmed, sample.rejected):
        _require(marks.shape == shape and marks.dtype == bool, "the rows' marks are uneven")
    if sample.groups is not None:
        _require(
            sample.groups.shape == shape and sample.groups.dtype.kind == "i",
            "the groups are uneven",
        )
    _require(1 <= sample.sampling_weight < np.inf, "the sampling rate is out of range")
    has_both = sample.labeled_weights.any() and sample.unlabeled_weights.any()
    _require(has_both and (sample.weights >= 0).all(), "the row weights are out of range")


def check_part(part: Any) -> None:
    """Raises ValueError. The parts of a preparation check themselves as they are made."""
    if isinstance(part, WeightedSVC | PUEstimator):
        _check_estimator(part)
        (_check_svm if isinstance(part, WeightedSVC) else _check_pu)(part)
    elif isinstance(part, PUResult):
        _check_result(part)
    elif isinstance(part, Kernel):
        _require(part.name in _core.KERNELS, "the kernel is unknown")
        in_range = 0 <= part.gamma < np.inf and np.isfinite(part.coef0)
        _require(in_range and 0 <= part.degree <= 10_000, "a number of the kernel is out of range")
    elif isinstance(part, Sigmoid):
        _require(np.isfinite(astuple(part)).all(), "a calibration is not finite")
    elif isinstance(part, Ceiling):
        _require(0 < part.c <= 1, "a ceiling is not in (0, 1]")
    elif isinstance(part, Sample):
        _check_sample(part)
    elif isinstance(part, Scenario):
        sizes = (part.n_labeled, part.n_unlabeled)
        _require(
            part.name in SCENARIOS and all(0 < n < np.inf for n in sizes), "the scenario is wrong"
        )
        given = [share for share in (part.c, part.prior) if share is not None]
        _require(all(0 < share <= 1 for share in given), "a given c or prior is not in (0, 1]")
    elif isinstance(part, Isotonic):
        _require(len(part.margins) == len(part.probabilities) > 0, "a calibration is uneven")
        in_range = np.isfinite(part.margins).all() and all(0 < p < 1 for p in part.probabilities)
        _require(in_range, "a calibration is out of range")
    elif isinstance(part, FileModel):
        same = part.preparation.width == getattr(part.estimator, "n_features_in_", None)
        _require(same, "the preparation and the SVM differ in their number of features")
