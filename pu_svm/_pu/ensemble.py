"""The method of Elkan and Noto on a blend of the SVM, trees and logistic regression."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import Tags

from pu_svm._base.checks import check_choice
from pu_svm._base.folds import Fold, stratified_order
from pu_svm._base.saving import Savable
from pu_svm._base.types import Integers, Matrix
from pu_svm._learners.trees import MANY_LABELS
from pu_svm._pu import paper
from pu_svm._pu.ceiling import Ceiling, matched_to_c
from pu_svm._pu.ensemble_learner import NAMES, EnsembleLearner
from pu_svm._pu.estimator import ElkanNotoEstimator, from_result
from pu_svm._pu.job import Job, Settings
from pu_svm._pu.method import Recipe
from pu_svm._pu.result import PUResult, Stage, count_hidden
from pu_svm._pu.sample import Sample

CHOICES = {"auto": NAMES, "trees": ("boosting", "forest")}
RANKING_FOLDS = 3  # unlabeled rows are plentiful, so a third of them can be held out at a time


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
        The SVM among the learners, whatever its weight; the linear one if there are two.
    estimator_
        That SVM, or else the model with the most weight. It is only a part of the blend.
    """

    svm_ = from_result("final_model.svm")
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
        if settings.calibration != "ceiling":
            return paper.fit
        # The folds of a splitter are the user's choice, and stand.
        return _fit_and_rank if isinstance(self.cv, Integral | None) else _fit

    def _run(self, job: Job, X: Matrix, seen: Integers) -> PUResult:
        result = super()._run(job, X, seen)
        assert isinstance(job.learner, EnsembleLearner)
        self.weights_ = job.learner.weights()
        self.n_fits_ = sum(problem.n_solves for problem in job.learner.problems)
        return result


def _fit(job: Job) -> PUResult:
    """The members have had their second passes already."""
    return paper.estimate(job, job.first_pass())


def _fit_and_rank(job: Job) -> PUResult:
    """c needs held-out labeled rows, but the pile is ranked best by models that had them all."""
    result, sample, learner = _fit(job), job.sample, job.learner
    assert isinstance(learner, EnsembleLearner)
    if learner.n_labeled >= MANY_LABELS or sample.reviewed.any():
        return result
    folds = folds_of_the_pile(sample, learner.seed)
    margins = np.where(sample.labeled, result.g.held_out, learner.held_out_again(folds))
    curve, count = result.g.curve, result.count
    assert isinstance(curve, Ceiling)
    if count:
        curve = curve if job.settings.c_is_known else matched_to_c(curve, margins, sample)
        count = count_hidden(curve.w(margins), count.c, sample, result.scenario)
    return replace(result, ranking=Stage(result.g.model, margins, curve), count=count)


def folds_of_the_pile(sample: Sample, seed: int) -> list[Fold]:
    """Folds that always train on the labeled rows, but for those in a group that is held out."""
    pile = sample.unlabeled_weights
    places = stratified_order(np.zeros_like(pile), pile, sample.groups, seed)
    count = min(RANKING_FOLDS, places.max() + 1)
    tests = (places % count == k for k in range(count))
    return [Fold(~test | (places < 0), test) for test in tests]
