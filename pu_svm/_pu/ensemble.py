"""The method of Elkan and Noto on a blend of the SVM, trees and logistic regression."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Tags

from pu_svm._base.checks import check_choice
from pu_svm._base.types import Integers, Matrix
from pu_svm._learners.trees import MANY_LABELS
from pu_svm._pu import paper
from pu_svm._pu.base import SAVED_FIELDS
from pu_svm._pu.ceiling import Ceiling, matched_to_c
from pu_svm._pu.ensemble_learner import NAMES, EnsembleLearner
from pu_svm._pu.estimator import ElkanNotoEstimator, from_result
from pu_svm._pu.job import Job, Settings
from pu_svm._pu.method import Recipe
from pu_svm._pu.result import PUResult, Stage, count_hidden
from pu_svm._pu.sample import Sample
from pu_svm._storage.kinds import saved_estimator
from pu_svm._storage.saving import Savable

CHOICES = {"auto": NAMES, "trees": ("boosting", "forest")}
PILE_FOLDS_SHARE = 2 / 3


def _of_svm(name: str) -> Any:
    return from_result(f"final_model.svm.{name}")


@saved_estimator(
    result=("result_", PUResult), weights=("weights_", dict[str, float]), **SAVED_FIELDS
)
class PUEnsemble(Savable, ElkanNotoEstimator):
    """Learns p(y=1 | x) from positive and unlabeled rows, with several learners at once.

    Each learner is judged by how well its out-of-fold scores explain the labels, and the better
    it does, the more weight it gets. Dense columns should be scaled alike. In a sparse matrix, the
    columns of tf-idf go to a linear SVM, and any numbers and indicators to the other learners.

    Parameters
    ----------
    learners : {"auto", "trees"} or list of str, default="auto"
        Any of "svm", "boosting", "forest" and "logistic". "auto" is all four, and "trees" is
        boosting and the forest.
    method, calibration, label_frequency, scenario, prior, confidence, max_unlabeled, cv, pos_label
        As in `PUSVC`, whose methods and fitted attributes this has too.
    n_threads, random_state
        As in `WeightedSVC`.

    Attributes
    ----------
    weights_ : dict
        The weight of each learner that was tried, by name. The SVM on words is "linear svm".
    svm_ : WeightedSVC or None
        The SVM among the learners, whatever its weight. For words beside other columns, it is a
        linear SVM on all of them, trained on the blend's chances. Its options, such as `kernel`,
        can be read on the ensemble too.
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
        cv: Any = 5,
        pos_label: Any = None,
        n_threads: int | None = None,
        random_state: Any = None,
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
        tags.input_tags.sparse = True
        return tags

    def _learner(self, X: Matrix, sample: Sample, settings: Settings, seed: int) -> EnsembleLearner:
        names: Any = self.learners
        names = CHOICES.get(names, [names]) if isinstance(names, str) else np.ravel(names).tolist()
        for name in names or [None]:
            check_choice("Each of learners", name, NAMES, also='else just "auto" or "trees"')
        feature_names = getattr(self, "feature_names_in_", None)
        return EnsembleLearner(
            [*dict.fromkeys(names)], X, sample, settings, seed, self.n_threads, feature_names
        )

    def _recipe(self, settings: Settings) -> Recipe:
        return _fit_and_rank if settings.calibration == "ceiling" else paper.fit

    def _run(self, job: Job, X: Matrix, seen: Integers) -> PUResult:
        result = super()._run(job, X, seen)
        assert isinstance(job.learner, EnsembleLearner)
        chances = result.count.chances if result.count else job.sample.labeled.astype(float)
        final: Any = result.final_model
        shown = job.learner.with_linear_svm(final, chances)
        result = result.with_models(lambda model: shown if model is final else model)
        self.weights_ = job.learner.weights()
        self.n_fits_ = sum(problem.n_solves for problem in job.learner.problems)
        return result


def _fit_and_rank(job: Job) -> PUResult:
    """The members have their second passes inside the blend's first."""
    result, sample, learner = paper.estimate(job, job.first_pass()), job.sample, job.learner
    assert isinstance(learner, EnsembleLearner)
    if (
        learner.n_labeled >= MANY_LABELS
        or sample.reviewed.any()
        or not (folds := job.folds_of_the_pile())
    ):
        return result
    # Neither score's models saw the row, and their errors partly cancel.
    mean = (
        PILE_FOLDS_SHARE * learner.held_out_again(folds)
        + (1 - PILE_FOLDS_SHARE) * result.g.held_out
    )
    margins = np.where(sample.labeled, result.g.held_out, mean)
    curve, count = result.g.curve, result.count
    assert isinstance(curve, Ceiling)
    if count:
        curve = curve if job.settings.c_is_known else matched_to_c(curve, margins, sample)
        count = count_hidden(curve.w(margins), count.c, sample, result.scenario)
    return replace(result, ranking=Stage(result.g.model, margins, curve), count=count)
