"""The scikit-learn shell over the method: options in, and one result behind every answer."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from pu_svm._base.checks import check_choice, check_number, resolve_seed
from pu_svm._base.decisions import probabilities_from
from pu_svm._base.folds import make_folds
from pu_svm._base.inputs import check_length
from pu_svm._base.types import Data, Floats, Integers, Mask, RandomState, Splits
from pu_svm._base.warn import warn_caller
from pu_svm._learners.classifier import ClassifierModel
from pu_svm._learners.protocol import Learner
from pu_svm._pu import default_recipe, equations, paper
from pu_svm._pu.base import PUEstimator
from pu_svm._pu.doubt import CountDoubt, doubt_of
from pu_svm._pu.job import Job, Settings
from pu_svm._pu.method import Recipe, extend_to_all_rows, run_method
from pu_svm._pu.result import PUResult
from pu_svm._pu.sample import Sample
from pu_svm._pu.subsample import draw
from pu_svm._pu.summary import summarise
from pu_svm._storage.kinds import State, check_columns
from pu_svm._storage.version_1 import upgrade_pickle
from pu_svm.exceptions import DoubtfulCountWarning, InputError

CALIBRATIONS = ("ceiling", "platt", "isotonic")


def from_result(path: str) -> Any:
    """A fitted attribute that is a part of `result_`."""
    return property(lambda self: attrgetter(path)(self._fitted()))


def from_count(name: str, part: str) -> Any:
    """The same, for one that needs c."""
    return property(lambda self: getattr(self._fitted().counted(name), part))


class ElkanNotoEstimator(PUEstimator):
    """A subclass has the options of `Settings`, and supplies a learner."""

    method: str
    calibration: str | None
    random_state: RandomState
    result_: PUResult
    _calibrations: tuple[str | None, ...] = CALIBRATIONS

    c_ = from_count("c_", "c")
    prior_ = from_count("prior_", "prior")
    hidden_proba_ = from_count("hidden_proba_", "chances")
    n_hidden_ = from_count("n_hidden_", "n_hidden")
    n_clipped_ = from_count("n_clipped_", "n_clipped")
    n_hidden_interval_ = from_result("n_hidden_interval")
    c_estimates_ = from_result("c_estimates")
    held_out_margin_ = from_result("ranking.held_out")
    telltale_features_ = from_result("findings.features")
    estimator_ = from_result("final_model.estimator")
    calibrator_ = from_result("final_curve")
    label_estimator_ = from_result("g.model.estimator")
    label_calibrator_ = from_result("g.curve")

    @property
    def review_(self) -> dict[str, float] | None:
        count = self._fitted().count
        return count.review if count else None

    @property
    def count_doubt_(self) -> CountDoubt | None:
        """Why `n_hidden_` and the probabilities should not be trusted, if a check says so."""
        return doubt_of(self._fitted())

    def predict_proba(self, X: Data) -> Floats:
        """p(y | x), in the order of `classes_`."""
        return probabilities_from(self.decision_function(X))

    def predict_label_proba(self, X: Data) -> Floats:
        """g(x) = p(s=1 | x): the chance that a row like this one is labeled."""
        X, g = self._rows_to_score(X), self.result_.g
        return expit(g.curve.log_odds(g.model.margins(X, self.n_threads)))

    def predict_hidden_proba(self, X: Data) -> Floats:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled.

        This is w(x), for new rows. For the training rows, `hidden_proba_` is out of fold.
        """
        self._fitted().counted("predict_hidden_proba")
        return self.result_.w(self.ranking_margin(X))

    def predict_ratio(self, X: Data) -> Floats:
        """p(x | y=1) / p(x): how many times likelier than average a row is to be positive.

        It needs neither c nor a prior.
        """
        return self._fitted().ratio(self.ranking_margin(X))

    def ranking_margin(self, X: Data) -> Floats:
        """For new rows, the score that `held_out_margin_` holds for the training rows."""
        X = self._rows_to_score(X)
        return self.result_.ranking_margin(X, self.n_threads)

    def candidates(self, n: int | None = None) -> Integers:
        """The training rows to review next, best first: the first `n`, or else all.

        Labeled rows, reviewed rows and rows of weight zero are never offered.
        """
        result = self._fitted()
        if n is not None:
            check_number("n", n, at_least=0, integer=True)
        rows = np.flatnonzero(result.sample.unknown & (result.row_weights > 0))
        return rows[np.argsort(-self.held_out_margin_[rows], kind="stable")][:n]

    def expectation(self, h_if_positive: ArrayLike, h_if_negative: ArrayLike) -> float:
        """E[h(x, y)] over the population, from h(x, 1) and h(x, 0) on each training row."""
        chance, values = self._fitted().counted("expectation").chances, []
        for name, h in (("h_if_positive", h_if_positive), ("h_if_negative", h_if_negative)):
            h = np.asarray(h, dtype=np.float64)
            values.append(np.broadcast_to(h, chance.shape) if h.ndim == 0 else h)
            check_length(name, values[-1], len(chance))
        weights = self._population(self.result_.sample.labeled, self.result_.row_weights)
        return equations.expectation(values[0], values[1], chance, weights)

    def summary(self, feature_names: Sequence[object] | None = None) -> str:
        """In plain words: how many positives are hidden, what that assumes, and any warnings.

        Parameters
        ----------
        feature_names : sequence of str, optional
            For a warning that names features, if X had no column names.
        """
        if feature_names is not None and np.any(self.telltale_features_ >= len(feature_names)):
            raise InputError(
                f"feature_names must name every column; got {len(feature_names)} names"
            )
        return summarise(self._fitted(), feature_names)

    def __setstate__(self, state: State) -> None:
        def as_model(classifier: object, trusted: bool) -> ClassifierModel:
            return ClassifierModel(classifier, False, trusted, None)

        super().__setstate__(upgrade_pickle(state, as_model))

    def check_saved(self) -> None:
        super().check_saved()
        result, width = self.result_, self.n_features_in_
        for model in (result.g.model, result.ranking.model, result.final_model):
            model.check_width(width)
        check_columns("telltale_features_", result.findings.features, width)

    @abstractmethod
    def _learner(self, X: Data, sample: Sample, settings: Settings, seed: int) -> Learner: ...

    def _recipe(self, settings: Settings) -> Recipe:
        return default_recipe.fit if settings.is_default else paper.fit

    def _run(self, job: Job, X: Data, seen: Integers) -> PUResult:
        """`X` holds the caller's rows `seen`."""
        return run_method(job, self._recipe(job.settings), X, self.n_threads)

    def _fit(self, X: Data, sample: Sample, cv: Splits) -> None:
        check_choice("calibration", self.calibration, self._calibrations)
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        seed, drawn, seen = resolve_seed(self.random_state), sample, np.arange(len(sample.weights))
        if settings.max_unlabeled is not None:
            if get_tags(self).input_tags.pairwise or isinstance(self.cv, Iterable):
                raise InputError(
                    "max_unlabeled goes with neither a precomputed kernel nor a list of splits"
                )
            drawn = draw(sample, settings.max_unlabeled, seed)
        folds = make_folds(cv, drawn.labeled_weights, drawn.unlabeled_weights, drawn.groups, seed)
        rows, part = X, drawn
        if drawn is not sample:
            seen = np.flatnonzero(drawn.weights)
            rows, part = _safe_indexing(X, seen), drawn.take(seen)
            folds = [fold.take(seen) for fold in folds]
        learner = self._learner(rows, part, settings, seed)
        job = Job(learner, part, folds, settings, None if isinstance(cv, Iterable) else seed)
        result = self._run(job, rows, seen)
        if drawn is not sample:
            result = extend_to_all_rows(result, X, drawn, seen, self.n_threads)
        self.result_ = replace(result, row_weights=sample.weights)
        if doubt := self.count_doubt_:
            warn_caller(str(doubt), DoubtfulCountWarning)
        result.findings.warn()

    def _fitted(self) -> PUResult:
        check_is_fitted(self)
        return self.result_

    def _population(self, labeled: Mask, weights: Floats) -> Floats:
        return self.result_.scenario.population(labeled, weights)

    def _margin(self, X: Data) -> Floats:
        return self.result_.final_model.margins(X, self.n_threads)

    def _decision(self, X: Data) -> Floats:
        return self.result_.log_odds(self._margin(X))
