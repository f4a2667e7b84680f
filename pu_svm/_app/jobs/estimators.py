"""The estimator for a job: the one that was asked for, with a kernel that suits the rows."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import joblib
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils.validation import has_fit_parameter

from pu_svm import __version__
from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.jobs.file_model import Measure
from pu_svm._base.checks import check_choice, resolve_seed
from pu_svm._base.messages import collecting_warnings
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._pu.classifier import PUClassifier
from pu_svm._pu.ensemble import PUEnsemble
from pu_svm._pu.estimator import warn_of_doubts
from pu_svm._pu.job import SELECTIONS
from pu_svm._pu.scenario import scenario_named
from pu_svm._pu.svc import PUSVC
from pu_svm._svm.svc import WeightedSVC
from pu_svm.exceptions import InputError, LabelsStandApartWarning

Estimator: TypeAlias = PUSVC | PUEnsemble | PUClassifier
LearnerName: TypeAlias = Literal["auto", "svm", "trees"]
ScenarioName: TypeAlias = Literal["single", "case_control", "case-control"]
SelectionName: TypeAlias = Literal["unknown", "random"]

# In a large job three folds will do: a third of the labels can be spared, and most of the pile is
# outside the learners' bags, where the models that had every label score it.
FOLDS = 5
FOLDS_IN_A_LARGE_JOB = 3
# A short string's runs are each in few known rows, so a fold's model misses every label it lacks.
FOLDS_FOR_SHORT_STRINGS = 10
LARGE_JOB_ROWS = 20_000
LARGE_JOB_LABELS = 500

MOST_ROWS_FOR_EXACT_KERNEL = 30_000
# Past that it is approximated by landmarks, as many as keep rows times landmarks at about 200 MB.
LANDMARK_CELLS = 50_000_000
LEAST_LANDMARKS = 100
MOST_LANDMARKS = 1000

_TRIAL_ROWS = 1000  # The trial of the two kernels takes so many rows of each kind.
_TRIAL_FOLDS = 3


def estimator_for(
    learner: str = "auto",
    estimator: Estimator | None = None,
    scenario: str | None = None,
    seed: int = 0,
    selection: str | None = None,
) -> Estimator:
    """The unfitted estimator that the arguments of a public call ask for."""
    check_choice("learner", learner, get_args(LearnerName))
    if estimator is None and learner == "svm":
        estimator = PUSVC(kernel="auto", random_state=seed)
    elif estimator is None:
        estimator = PUEnsemble(learner, cv=None, random_state=seed)
    elif not isinstance(estimator, Estimator):
        raise TypeError(
            f"estimator must be a PUSVC, PUEnsemble or PUClassifier, not {type(estimator).__name__}"
        )
    elif learner != "auto":
        raise InputError("give learner or estimator, not both")
    scenario = scenario_named(estimator.scenario if scenario is None else scenario)
    selection = estimator.selection if selection is None else selection
    check_choice("selection", selection, SELECTIONS)
    return clone(estimator).set_params(scenario=scenario, selection=selection)


def measure_to_come(estimator: Estimator) -> Measure:
    """What `FileModel.measure` will be, once the estimator is fitted."""
    lacks_prior = estimator.scenario == "case_control" and estimator.prior is None
    return "ratio" if lacks_prior else "probability"


def _trial_auc(kernel: str, X: Matrix, labeled: Mask, seed: int) -> float:
    """The AUC of labeled against unlabeled rows that a plain SVM reaches on a sample."""
    rng = np.random.default_rng(seed)
    kinds = (np.flatnonzero(labeled), np.flatnonzero(~labeled))
    rows = np.concatenate([rng.permutation(kind)[:_TRIAL_ROWS] for kind in kinds])
    svm = WeightedSVC(kernel=kernel, class_weight="balanced")
    return cross_val_score(svm, X[rows], labeled[rows], cv=_TRIAL_FOLDS, scoring="roc_auc").mean()


def _kernel_for(preparation: Preparation, X: Matrix, labeled: Mask, seed: int) -> tuple[str, str]:
    """The kernel that suits the features, and the reason."""
    kinds = {span.kind for span in preparation.spans}
    if not sparse.issparse(X) or not any(span.is_sparse for span in preparation.spans):
        return "rbf", "the data is a table"
    if len(kinds) == 1 or min(labeled.sum(), (~labeled).sum()) < _TRIAL_FOLDS:
        return "linear", "the data is sparse"
    best = max(("linear", "rbf"), key=lambda kernel: _trial_auc(kernel, X, labeled, seed))
    return best, "it did better in a trial on this mix of text and other columns"


def _n_folds(preparation: Preparation, labeled: Mask) -> int:
    if len(labeled) >= LARGE_JOB_ROWS and labeled.sum() >= LARGE_JOB_LABELS:
        return FOLDS_IN_A_LARGE_JOB
    are_strings = all(span.kind == "runs" for span in preparation.spans)
    return FOLDS_FOR_SHORT_STRINGS if are_strings else FOLDS


def _settings_for(
    estimator: Estimator, preparation: Preparation, X: Matrix, labeled: Mask
) -> tuple[dict[str, object], str]:
    """What takes the place of `kernel="auto"` or `cv=None`, and the reason for the kernel."""
    if isinstance(estimator, PUEnsemble):
        folds = _n_folds(preparation, labeled) if estimator.cv is None else estimator.cv
        return {"cv": folds}, "the ensemble chose it"
    if isinstance(estimator, PUClassifier):
        return {}, "the given classifier has none"
    if estimator.kernel != "auto":
        return {}, "it was asked for"
    if estimator.nystroem:
        return {"kernel": "rbf"}, "it is to be approximated"
    kernel, reason = _kernel_for(preparation, X, labeled, resolve_seed(estimator.random_state))
    if kernel == "linear" or X.shape[0] <= MOST_ROWS_FOR_EXACT_KERNEL:
        return {"kernel": kernel}, reason
    landmarks = int(np.clip(LANDMARK_CELLS // X.shape[0], LEAST_LANDMARKS, MOST_LANDMARKS))
    approximated = f"; past {MOST_ROWS_FOR_EXACT_KERNEL:,} rows it is approximated"
    return {"kernel": kernel, "nystroem": landmarks}, reason + approximated


@dataclass(frozen=True)
class Earlier:
    """A fit that need not be repeated, and a hash of all that went into it. There may be none."""

    digest: str = ""
    estimator: Any = None


class Fitted(NamedTuple):
    estimator: Estimator
    kernel_reason: str
    digest: str  # It is empty unless an earlier fit was looked for.


def _digest(estimator: Estimator, X: Matrix, *others: object) -> str:
    """The number of threads does not change a result."""
    settings = estimator.get_params() | {"n_threads": None}
    parts = [X.data, X.indices, X.indptr, X.shape] if sparse.issparse(X) else [X]
    return joblib.hash([__version__, type(estimator).__name__, settings, parts, others], "sha1")


def fit_estimator(
    estimator: Estimator,
    preparation: Preparation,
    X: Matrix,
    rows: Dataset,
    weights: Floats | None,
    groups: Integers | None,
    earlier: Earlier | None = None,
) -> Fitted:
    """A fitted clone of `estimator`, or the `earlier` one if that is the very same fit."""
    settings, reason = _settings_for(estimator, preparation, X, rows.labeled)
    estimator = clone(estimator).set_params(max_unlabeled=rows.inputs.max_unlabeled, **settings)
    y = rows.labeled.astype(int)
    options: dict[str, Any] = {
        "sample_weight": weights,
        "groups": groups,
        "reviewed": rows.reviewed,
        "pile_size": rows.n_open,
    }
    digest = _digest(estimator, X, y, options, preparation) if earlier else ""
    spans: dict[str, Any] = (
        {"spans": preparation.spans} if has_fit_parameter(estimator, "spans") else {}
    )
    # The caller gives this warning again, with the features by name instead of by number.
    with collecting_warnings(LabelsStandApartWarning):
        if earlier and earlier.digest == digest:
            earlier.estimator.n_threads = estimator.n_threads
            warn_of_doubts(earlier.estimator.result_)
            return Fitted(earlier.estimator, reason, digest)
        return Fitted(estimator.fit(X, y, **options, **spans), reason, digest)
