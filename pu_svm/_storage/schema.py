"""Every field of format version 2. To change one, raise the version and upgrade the old."""

from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._base.calibration import Isotonic, Sigmoid
from pu_svm._features.file_model import FileModel
from pu_svm._features.preparation import Preparation
from pu_svm._learners.blend import BlendModel, Part
from pu_svm._learners.logistic import LinearModel
from pu_svm._learners.svm import SvmModel
from pu_svm._learners.trees import TreeModel
from pu_svm._pu.biased import BiasedSVC
from pu_svm._pu.ceiling import Ceiling
from pu_svm._pu.ensemble import PUEnsemble
from pu_svm._pu.findings import Findings
from pu_svm._pu.result import HiddenCount, PUResult, Stage
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario
from pu_svm._pu.svc import PUSVC
from pu_svm._storage.encoding import Kind
from pu_svm._storage.features import FEATURE_KINDS
from pu_svm._svm.kernel import Kernel
from pu_svm._svm.svc import WeightedSVC

Array = np.ndarray
Calibrator = Sigmoid | Isotonic | Ceiling

Model = SvmModel | BlendModel

_SVM_OPTIONS = (
    *("kernel", "degree", "gamma", "coef0", "solver", "tol", "cache_size", "max_iter"),
    *("n_threads", "random_state", "verbose", "cv", "nystroem"),
)
_METHOD_OPTIONS = (
    "method",
    "calibration",
    "label_frequency",
    "scenario",
    "prior",
    "confidence",
    "max_unlabeled",
    "pos_label",
)
_PU_FIELDS = {"positive_label": (Any, "pos_label_"), "n_fits": (int, "n_fits_")}


def _estimator(
    cls: type, options: tuple[str, ...], *optional: str, **fields: tuple[Any, str]
) -> Kind:
    """Each field is given as its type, and the attribute that holds it."""
    fields |= {
        "classes": (Array, "classes_"),
        "n_features_in": (int, "n_features_in_"),
        "feature_names_in": (Array, "feature_names_in_"),
    }
    types, attributes = ({name: pair[k] for name, pair in fields.items()} for k in (0, 1))
    return Kind(
        cls.__name__, cls, types, frozenset({"feature_names_in", *optional}), options, attributes
    )


KINDS = [
    _estimator(
        WeightedSVC,
        (*_SVM_OPTIONS, "C", "probability", "class_weight"),
        *("n_features_in", "coef", "support_vectors"),
        fitted_kernel=(Kernel, "kernel_"),
        fitted_solver=(str, "solver_"),
        class_factors=(Array, "class_weight_"),
        support=(Array, "support_"),
        n_support=(Array, "n_support_"),
        dual_coef=(Array, "dual_coef_"),
        intercept=(Array, "intercept_"),
        coef=(Array, "coef_"),
        support_vectors=(Array | sparse.csr_array, "support_vectors_"),
        calibrator=(Sigmoid | None, "calibrator_"),
        n_iter=(Array, "n_iter_"),
        fit_status=(int, "fit_status_"),
        tolerance=(float, "tolerance_"),
    ),
    _estimator(
        PUSVC,
        (*_SVM_OPTIONS, *_METHOD_OPTIONS, "C", "class_weight"),
        result=(PUResult, "result_"),
        **_PU_FIELDS,
    ),
    _estimator(
        PUEnsemble,
        (*_METHOD_OPTIONS, "learners", "cv", "n_threads", "random_state"),
        result=(PUResult, "result_"),
        weights=(dict[str, float], "weights_"),
        **_PU_FIELDS,
    ),
    _estimator(
        BiasedSVC,
        (*_SVM_OPTIONS, "C_unlabeled", "ratios", "pos_label"),
        estimator=(WeightedSVC, "estimator_"),
        scores=(Array, "scores_"),
        best_params=(dict[str, float], "best_params_"),
        best_score=(float, "best_score_"),
        n_iter=(Array, "n_iter_"),
        **_PU_FIELDS,
    ),
    Kind(
        "result",
        PUResult,
        {"sample": Sample, "row_weights": Array, "scenario": Scenario, "findings": Findings}
        | {"g": Stage, "ranking": Stage, "final_model": Model, "final_curve": Calibrator | None}
        | {"c_estimates": dict[str, float], "count": HiddenCount | None}
        | dict.fromkeys(["resolution", "confidence", "shift", "trust_in_lower_end"], float),
    ),
    Kind("stage", Stage, {"model": Model, "held_out": Array, "curve": Calibrator}),
    Kind(
        "count",
        HiddenCount,
        {"c": float, "prior": float, "n_hidden": float, "n_clipped": int}
        | {"chances": Array, "review": dict[str, float] | None}
        | {"interval": tuple[float, float] | None},
    ),
    Kind("svm", SvmModel, {"estimator": WeightedSVC}),
    Kind("trees", TreeModel, {"text": str}),
    Kind("linear", LinearModel, {"coef": Array, "intercept": float}),
    Kind(
        "part",
        Part,
        {
            "name": str,
            "model": SvmModel | TreeModel | LinearModel,
            "factor": float,
            "on_table": bool,
        },
    ),
    Kind(
        "blend",
        BlendModel,
        {"parts": list[Part], "offset": float, "table_columns": Array, "svm": WeightedSVC | None},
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
        | {"groups": Array | None, "sampling_weight": float},
    ),
    Kind("isotonic", Isotonic, dict.fromkeys(["margins", "probabilities"], tuple[float, ...])),
    Kind(
        "FileModel",
        FileModel,
        {
            "estimator": PUSVC | PUEnsemble | BiasedSVC | WeightedSVC,
            "preparation": Preparation,
            "threshold": float | None,
            "positive_values": list[str],
        },
    ),
    *FEATURE_KINDS,
]
