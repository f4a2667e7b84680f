"""Every field of format version 1. To add to it, raise the version and keep reading the old."""

from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._base.calibration import Isotonic, Sigmoid
from pu_svm._features.file_model import FileModel
from pu_svm._features.preparation import Preparation
from pu_svm._pu.biased import BiasedSVC
from pu_svm._pu.ceiling import Ceiling
from pu_svm._pu.diagnostics import Findings
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario
from pu_svm._pu.svc import PUSVC
from pu_svm._storage.encoding import Kind
from pu_svm._storage.features import FEATURE_KINDS
from pu_svm._svm.kernel import Kernel
from pu_svm._svm.svc import WeightedSVC

Array = np.ndarray
Calibrator = Sigmoid | Isotonic | Ceiling

_SVM_OPTIONS = (
    *("kernel", "degree", "gamma", "coef0", "solver", "tol", "cache_size", "max_iter"),
    *("n_threads", "random_state", "verbose", "cv", "nystroem"),
)
_ESTIMATOR = {
    "classes_": Array,
    "n_features_in_": int,
    "feature_names_in_": Array,
    "n_iter_": Array,
}
_PU_ESTIMATOR = _ESTIMATOR | {"pos_label_": Any, "estimator_": WeightedSVC, "n_fits_": int}
# What a case-control fit without a prior lacks.
GIVEN_A_PRIOR = {
    "c_": float,
    "prior_": float,
    "hidden_proba_": Array,
    "n_hidden_": float,
    "n_clipped_": int,
    "_shift": float,
}

KINDS = [
    Kind(
        "WeightedSVC",
        WeightedSVC,
        _ESTIMATOR
        | dict.fromkeys(["class_weight_", "support_", "n_support_", "dual_coef_"], Array)
        | {
            "intercept_": Array,
            "coef_": Array,
            "support_vectors_": Array | sparse.csr_array,
            "kernel_": Kernel,
            "calibrator_": Sigmoid | None,
            "solver_": str,
            "fit_status_": int,
            "_tolerance": float,
        },
        optional=frozenset({"n_features_in_", "feature_names_in_", "coef_", "support_vectors_"}),
        options=(*_SVM_OPTIONS, "C", "probability", "class_weight"),
        attributes={"_tolerance": "tolerance_"},
    ),
    Kind(
        "PUSVC",
        PUSVC,
        _PU_ESTIMATOR
        | {
            "label_estimator_": WeightedSVC,
            "label_calibrator_": Calibrator,
            "calibrator_": Calibrator | None,
            "c_estimates_": dict[str, float],
            "held_out_margin_": Array,
            "review_": dict[str, float] | None,
            "telltale_features_": Array,
            "C_": float,
            "_sample": Sample,
            "_scenario": Scenario,
            "_label_margins": Array,
            "_row_weights": Array,
            "_informed_curve": Ceiling | None,
            "_resolution": float,
            "_confidence": float,
            "_findings": Findings,
        }
        | GIVEN_A_PRIOR,
        optional=frozenset({"feature_names_in_", *GIVEN_A_PRIOR}),
        options=(
            *_SVM_OPTIONS,
            *("C", "method", "calibration", "label_frequency", "class_weight", "pos_label"),
            *("scenario", "prior", "confidence", "max_unlabeled"),
        ),
    ),
    Kind(
        "BiasedSVC",
        BiasedSVC,
        _PU_ESTIMATOR | {"scores_": Array, "best_params_": dict[str, float], "best_score_": float},
        optional=frozenset({"feature_names_in_"}),
        options=(*_SVM_OPTIONS, "C_unlabeled", "ratios", "pos_label"),
    ),
    Kind("kernel", Kernel, {"name": str, "gamma": float, "coef0": float, "degree": int}),
    Kind("sigmoid", Sigmoid, {"slope": float, "intercept": float}),
    Kind("ceiling", Ceiling, {"c": float, "positive": Sigmoid}),
    Kind(
        "scenario",
        Scenario,
        {"name": str, "n_labeled": float, "n_unlabeled": float}
        | dict.fromkeys(["c", "prior"], float | None),
    ),
    Kind(
        "findings",
        Findings,
        {"texts": dict[str, str], "features": Array, "feature_names": tuple[str, ...]},
    ),
    Kind(
        "sample",
        Sample,
        dict.fromkeys(["labels", "labeled", "weights", "confirmed", "rejected"], Array)
        | {"groups": Array | None, "stands_for": float},
    ),
    Kind("isotonic", Isotonic, dict.fromkeys(["margins", "probabilities"], tuple[float, ...])),
    Kind(
        "FileModel",
        FileModel,
        {
            "estimator": PUSVC | BiasedSVC | WeightedSVC,
            "preparation": Preparation,
            "threshold": float | None,
            "positive_values": list[str],
        },
    ),
    *FEATURE_KINDS,
]
