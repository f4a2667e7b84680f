"""The method of Elkan and Noto on any scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from pu_svm._base.calibration import Calibrator
from pu_svm._base.estimator import all_or_nothing
from pu_svm._base.folds import resolve_cv
from pu_svm._base.inputs import is_table
from pu_svm._base.types import Data, Label, RandomState, Splits
from pu_svm._learners.classifier import ClassifierLearner, weight_argument
from pu_svm._pu import default_recipe, paper
from pu_svm._pu.estimator import ElkanNotoEstimator, conclude, saved_with_result, warn_of_doubts
from pu_svm._pu.job import CALIBRATIONS, Job
from pu_svm.exceptions import InputError


@saved_with_result()
class PUClassifier(MetaEstimatorMixin, ElkanNotoEstimator):
    """Learns p(y=1 | x) from positive and unlabeled rows, with any scikit-learn classifier.

    Parameters
    ----------
    estimator : classifier or Pipeline
        It is cloned, and gets X and the labels as they were given. It needs `decision_function`
        or `predict_proba`, and for the weighted method `sample_weight`.
    calibration : {"ceiling", "platt", "isotonic"} or None, default="ceiling"
        None trusts the classifier's own `predict_proba`.
    random_state : int, RandomState or None, default=None
        Seeds the folds, and the classifier unless it has its own seed. None is the same as 0.
    method, label_frequency, selection, scenario, prior, confidence, max_unlabeled, cv, pos_label
        As in `PUSVC`, whose fitted attributes this has too.

    Examples
    --------
    Of the 300 positives in these 1,000 rows, 100 are labeled.

    >>> import numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> from pu_svm import PUClassifier
    >>> y, s = np.arange(1000) < 300, np.arange(1000) < 100
    >>> X = np.random.default_rng(0).normal(size=(1000, 2)) + 4 * y[:, None]
    >>> model = PUClassifier(LogisticRegression()).fit(X, s)
    >>> round(model.n_hidden_, -2)
    200.0
    """

    svm_ = None

    def __init__(
        self,
        estimator: Any,
        *,
        method: str = "weighted",
        calibration: str | None = "ceiling",
        label_frequency: str | float = "auto",
        selection: str = "unknown",
        scenario: str = "single",
        prior: float | str | None = None,
        confidence: float = 0.95,
        max_unlabeled: int | None = None,
        cv: Splits = 5,
        pos_label: Label | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.calibration = calibration
        self.label_frequency = label_frequency
        self.selection = selection
        self.scenario = scenario
        self.prior = prior
        self.confidence = confidence
        self.max_unlabeled = max_unlabeled
        self.cv = cv
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        reviewed: ArrayLike | None = None,
        *,
        pile_size: int | None = None,
    ) -> Self:
        """Learn from labeled and unlabeled rows. The arguments are those of `PUSVC.fit`."""
        with all_or_nothing(self):
            rows = self._check_rows(X, reset=True)
            sample = self._take_labels(rows, y, sample_weight, groups, reviewed, pile_size)
            cv = resolve_cv(self.cv, X, y, groups)
            job = Job.of(self, rows, sample, cv, calibrations=(*CALIBRATIONS, None))
            learner = self._classifier_learner(job)
            if job.settings.is_default:
                result = default_recipe.fit(learner, job)
            else:
                result = paper.fit(learner, job)
            self.result_ = conclude(learner, job, result, self.n_threads)
            warn_of_doubts(self.result_)
        return self

    @property
    def calibrator_(self) -> Calibrator | None:
        """From the second pass's margin to p(y=1 | x), or None if there was no second pass."""
        result = self._fitted()
        return result.final_curve if self.method == "adjust" else result.curve_for_new_rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _rows_to_score(self, X: Data) -> Data:
        check_is_fitted(self)
        return self._check_rows(X, reset=False)

    def _check_rows(self, X: Data, *, reset: bool) -> Data:
        if not (hasattr(X, "shape") or isinstance(X, list | tuple)):
            X = np.asarray(X)
        # Anything but a table, such as a list of texts, is for the classifier to judge.
        if is_table(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
        if (X.shape[0] if hasattr(X, "shape") else len(X)) == 0:
            raise InputError("X has no rows")
        return indexable(X)[0]

    def _classifier_learner(self, job: Job) -> ClassifierLearner:
        name, sample = type(self.estimator).__name__, job.sample
        if weight_argument(self.estimator) is None:
            if self.method == "weighted":
                raise InputError(
                    f"method='weighted' needs sample_weight, which {name}.fit lacks: "
                    "use method='adjust'"
                )
            if not np.isin(sample.weights, (0, 1)).all():
                needed = ", which max_unlabeled needs" if sample.sampling_weight > 1 else ""
                raise InputError(f"{name}.fit does not take sample_weight{needed}")
        balance, trusted = self.calibration == "ceiling", self.calibration is None
        return ClassifierLearner(
            self.estimator, job.X, sample.labels, job.seed, balance=balance, trusted=trusted
        )
