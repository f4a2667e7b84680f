"""The method of Elkan and Noto, over any classifier that takes weights."""

import warnings
from abc import abstractmethod
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from pu_svm._base.calibration import (
    Calibrator,
    Sigmoid,
    fit_isotonic,
    fit_platt,
    warn_if_nothing_learned,
)
from pu_svm._base.decisions import clipped_log_odds, probabilities_from
from pu_svm._base.folds import Fold, count_units, make_folds
from pu_svm._base.inputs import check_length
from pu_svm._base.options import check_choice, check_number
from pu_svm._base.types import Data, Floats
from pu_svm._pu import equations
from pu_svm._pu.base import PUEstimator
from pu_svm._pu.sample import Sample
from pu_svm.exceptions import FewLabelsWarning

ESTIMATORS_OF_C = {"e1": equations.e1, "e2": equations.e2, "e3": equations.e3}
ENOUGH_LABELS = 30


class Pass(NamedTuple):
    model: Any  # trained on all the rows
    held_out: Floats  # each row's margin from a model that did not see it


class Learner(Protocol):
    """Trains one kind of classifier on the rows of one fit."""

    seed: int
    resolution: float  # margins closer than this differ by noise

    def first_pass(self, sample: Sample, folds: list[Fold]) -> Pass:
        """Labeled against unlabeled."""

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        """Each row as a positive with one weight, and as a negative with the other."""


class ElkanNoto(PUEstimator):
    method: str
    calibration: str | None
    label_frequency: str | float
    cv: Any
    _calibrations: tuple[str | None, ...] = ("platt", "isotonic")

    def predict_proba(self, X: Data) -> Floats:
        """p(y | x), in the order of `classes_`."""
        return probabilities_from(self.decision_function(X))

    def predict_label_proba(self, X: Data) -> Floats:
        """g(x) = p(s=1 | x): the chance that a row like this one is labeled."""
        return expit(self._label_log_odds(self._rows_to_score(X)))

    def predict_hidden_proba(self, X: Data) -> Floats:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled."""
        return np.minimum(equations.w(self._label_log_odds(self._rows_to_score(X)), self.c_), 1)

    def expectation(self, h_if_positive: Any, h_if_negative: Any) -> float:
        """E[h(x, y)], from h(x, 1) and h(x, 0) on each of the training rows."""
        check_is_fitted(self)
        chance, values = self.hidden_proba_, []
        for name, h in (("h_if_positive", h_if_positive), ("h_if_negative", h_if_negative)):
            h = np.asarray(h, dtype=np.float64)
            values.append(np.broadcast_to(h, chance.shape) if h.ndim == 0 else h)
            check_length(name, values[-1], len(chance))
        return equations.expectation(values[0], values[1], chance, self._row_weights)

    @abstractmethod
    def _margin_of(self, model: Any, X: Data) -> Floats: ...

    def _check_method(self) -> None:
        check_choice("method", self.method, ("weighted", "adjust"))
        check_choice("calibration", self.calibration, self._calibrations)
        if isinstance(self.label_frequency, Real):
            check_number("label_frequency", self.label_frequency, above=0, at_most=1)
        else:
            check_choice("label_frequency", self.label_frequency, [*ESTIMATORS_OF_C], "a known c")

    def _run(self, learner: Learner, sample: Sample) -> None:
        labeled, unlabeled = sample.labeled_weights, sample.unlabeled_weights
        folds = make_folds(self.cv, labeled, unlabeled, sample.groups, learner.seed)
        first = learner.first_pass(sample, folds)
        self.label_estimator_ = first.model
        self.label_calibrator_ = self._calibrate(first.held_out, labeled, unlabeled, learner)
        log_odds = self.label_calibrator_.log_odds(first.held_out)
        self._estimate_c(expit(log_odds), sample)
        self._count_hidden(equations.w(log_odds, self.c_), sample)
        warn_if_nothing_learned(first.held_out, labeled, unlabeled)

        self.estimator_, self.calibrator_ = first.model, None
        if self.method == "weighted":
            positive = sample.weights * self.hidden_proba_
            # Were every w clipped, the second pass would have no negative at all.
            negative = sample.weights * np.maximum(1 - self.hidden_proba_, 1e-6 * sample.unknown)
            second = learner.second_pass(positive, negative, folds)
            self.estimator_ = second.model
            self.calibrator_ = self._calibrate(second.held_out, positive, negative, learner)

    def _calibrate(
        self, margins: Floats, positive: Floats, negative: Floats, learner: Learner
    ) -> Calibrator:
        if self.calibration is None:
            return Sigmoid(1.0, 0.0)
        if self.calibration == "isotonic":
            return fit_isotonic(margins, positive, negative)
        return fit_platt(margins, positive, negative, learner.resolution)

    def _estimate_c(self, g: Floats, sample: Sample) -> None:
        self.c_estimates_ = {
            name: estimate(g, sample.labeled, sample.weights)
            for name, estimate in ESTIMATORS_OF_C.items()
        }
        if not isinstance(self.label_frequency, str):
            self.c_ = float(self.label_frequency)
            return
        self.c_ = self.c_estimates_[self.label_frequency]
        if (count := count_units(sample.labeled_weights, sample.groups)) < ENOUGH_LABELS:
            warnings.warn(
                f"With only {count} labeled {'rows' if sample.groups is None else 'groups'}, c is "
                "uncertain, and so are the probabilities and the number of hidden positives.",
                FewLabelsWarning,
                stacklevel=5,
            )

    def _count_hidden(self, w: Floats, sample: Sample) -> None:
        unknown = sample.unknown
        self.n_clipped_ = int(np.count_nonzero(unknown & (w > 1) & (sample.weights > 0)))
        self.hidden_proba_ = np.where(unknown, np.minimum(w, 1), ~sample.rejected)
        self.n_hidden_ = float((sample.weights * self.hidden_proba_)[unknown].sum())
        self.prior_ = float(np.average(self.hidden_proba_, weights=sample.weights))
        self._row_weights = sample.weights.copy()

    def _label_log_odds(self, X: Data) -> Floats:
        return self.label_calibrator_.log_odds(self._margin_of(self.label_estimator_, X))

    def _margin(self, X: Data) -> Floats:
        return self._margin_of(self.estimator_, X)

    def _decision(self, X: Data) -> Floats:
        margins = self._margin(X)
        if self.calibrator_ is not None:
            return self.calibrator_.log_odds(margins)
        g = expit(self.label_calibrator_.log_odds(margins))
        return clipped_log_odds(equations.lemma_1(g, self.c_), margins)
