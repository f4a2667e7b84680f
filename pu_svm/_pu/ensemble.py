"""The method of Elkan and Noto on a blend of kernel machines, trees and logistic regression."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral

import numpy as np
from sklearn.utils import Tags

from pu_svm._base.checks import check_choice
from pu_svm._base.parallel import one_blas_thread
from pu_svm._base.types import Integers, Label, Matrix, RandomState, Splits
from pu_svm._learners.catalogue import LEARNERS
from pu_svm._learners.protocol import TrainingSet
from pu_svm._learners.spans import Span, infer_spans
from pu_svm._pu import paper
from pu_svm._pu.base import SAVED_FIELDS
from pu_svm._pu.ensemble_learner import EnsembleLearner
from pu_svm._pu.estimator import ElkanNotoEstimator, from_result
from pu_svm._pu.job import Job, Settings
from pu_svm._pu.method import Recipe
from pu_svm._pu.result import PUResult
from pu_svm._pu.sample import Sample
from pu_svm._storage.kinds import saved_estimator
from pu_svm._storage.saving import Savable

TREES = ("boosting", "forest")


def _of_svm(name: str) -> property:
    return from_result(f"final_model.svm.{name}")


@saved_estimator(
    result=("result_", PUResult), weights=("weights_", dict[str, float]), **SAVED_FIELDS
)
class PUEnsemble(Savable, ElkanNotoEstimator):
    """Learns p(y=1 | x) from positive and unlabeled rows, with several learners at once.

    Each learner is judged by how well its out-of-fold scores explain the labels, and the better
    it does, the more weight it gets. Dense columns should be scaled alike, and may hold NaN. In a
    sparse matrix, columns of tf-idf go to a linear SVM, and the rest to the other learners.

    Parameters
    ----------
    learners : {"auto", "trees"} or list of str, default="auto"
        Any of "ridge" (kernel ridge), "logistic", "forest", "boosting" and "svm". "auto" chooses
        among them by the kinds of the columns and the number of labels, and "trees" is boosting
        and the forest.
    method, calibration, label_frequency, scenario, prior, confidence, max_unlabeled, cv, pos_label
        As in `PUSVC`, whose methods and fitted attributes this has too.
    n_threads, random_state
        As in `WeightedSVC`.

    Attributes
    ----------
    weights_ : dict
        The weight of each learner that was tried, by name. The SVM on words is "linear svm".
    svm_ : WeightedSVC or None
        The SVM among the learners, whatever its weight: the linear one if there are words, or else
        the kernel SVM. Where that was not needed, it is kernel ridge, which is a least-squares
        SVM. Its options, such as `kernel`, can be read on the ensemble too.
    estimator_
        That SVM, or else the model with the most weight. It does not give the blend's scores.
    """

    svm_ = from_result("final_model.svm")
    # Programs read these from the models of `pu-svm train`, which may be ensembles.
    kernel, C, gamma, degree, coef0, nystroem = map(
        _of_svm, ("kernel", "C", "gamma", "degree", "coef0", "nystroem")
    )
    class_weight, tol, solver, max_iter, cache_size, verbose = map(
        _of_svm, ("class_weight", "tol", "solver", "max_iter", "cache_size", "verbose")
    )
    C_ = from_result("final_model.svm.C")
    n_iter_ = from_result("final_model.svm.n_iter_")
    _spans: Sequence[Span] | None = None  # See `knowing_spans`.

    def __init__(
        self,
        learners: str | Sequence[str] = "auto",
        *,
        method: str = "weighted",
        calibration: str = "ceiling",
        label_frequency: str | float = "auto",
        scenario: str = "single",
        prior: float | str | None = None,
        confidence: float = 0.95,
        max_unlabeled: int | None = None,
        cv: Splits = 5,
        pos_label: Label | None = None,
        n_threads: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.learners = learners
        self.method = method
        self.calibration = calibration
        self.label_frequency = label_frequency
        self.scenario = scenario
        self.prior = prior
        self.confidence = confidence
        self.max_unlabeled = max_unlabeled
        self.cv = cv
        self.pos_label = pos_label
        self.n_threads = n_threads
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _names(self) -> list[str] | None:
        if isinstance(self.learners, str) and self.learners in ("auto", "trees"):
            return [*TREES] if self.learners == "trees" else None
        names = np.ravel(self.learners).tolist()
        for name in names or [""]:
            check_choice("Each of learners", name, [*LEARNERS], also='else just "auto" or "trees"')
        return names

    def _learner(self, X: Matrix, sample: Sample, settings: Settings, seed: int) -> EnsembleLearner:
        units = np.arange(X.shape[0]) if sample.groups is None else sample.groups
        has_own_folds = not (self.cv is None or isinstance(self.cv, Integral))
        rows = TrainingSet(
            X, self._spans or infer_spans(X), seed, self.n_threads, None if has_own_folds else units
        )
        feature_names = getattr(self, "feature_names_in_", None)
        return EnsembleLearner(rows, self._names(), sample, settings, feature_names)

    def _recipe(self, settings: Settings) -> Recipe:
        return _one_pass if settings.calibration == "ceiling" else paper.fit

    def _run(self, job: Job, X: Matrix, seen: Integers) -> PUResult:
        assert isinstance(job.learner, EnsembleLearner)
        with one_blas_thread():
            result = super()._run(job, X, seen)
        self.weights_, self.n_fits_ = job.learner.weights(), job.learner.n_solves()
        return result


def _one_pass(job: Job) -> PUResult:
    """The members that gain from a second pass have it inside the blend's first."""
    return paper.estimate(job, job.first_pass())


@contextmanager
def knowing_spans(ensemble: PUEnsemble, spans: Sequence[Span]) -> Iterator[None]:
    """A fit in this block takes the kinds of the features from `spans`, and need not infer them."""
    ensemble._spans = spans
    try:
        yield
    finally:
        del ensemble._spans
