"""The method of Elkan and Noto, over any classifier that takes weights."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from pu_svm import exceptions
from pu_svm._base.calibration import (
    Calibrator,
    Sigmoid,
    fit_isotonic,
    fit_platt,
    nothing_learned,
    shift_to_total,
)
from pu_svm._base.decisions import clipped_log_odds, probabilities_from
from pu_svm._base.folds import Fold, make_folds
from pu_svm._base.inputs import check_length
from pu_svm._base.options import check_choice, check_number
from pu_svm._base.types import Data, Floats, Integers, Mask
from pu_svm._pu import diagnostics, equations, label_frequency
from pu_svm._pu.base import PUEstimator
from pu_svm._pu.ceiling import Ceiling, fit_ceiling
from pu_svm._pu.hidden_range import hidden_range
from pu_svm._pu.label_frequency import Evidence
from pu_svm._pu.learner import Learner
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario, check_scenario
from pu_svm._pu.summary import summarise
from pu_svm._pu.tally import tally_rows

NEED_A_PRIOR = ("c_", "prior_", "hidden_proba_", "n_hidden_", "n_hidden_interval_", "n_clipped_")


class ElkanNoto(PUEstimator):
    method: str
    calibration: str | None
    label_frequency: str | float
    scenario: str
    prior: float | str | None
    confidence: float
    cv: Any
    label_calibrator_: Calibrator
    calibrator_: Calibrator | None
    review_: dict[str, float] | None
    _calibrations: tuple[str | None, ...] = ("ceiling", "platt", "isotonic")

    def predict_proba(self, X: Data) -> Floats:
        """p(y | x), in the order of `classes_`."""
        return probabilities_from(self.decision_function(X))

    def predict_label_proba(self, X: Data) -> Floats:
        """g(x) = p(s=1 | x): the chance that a row like this one is labeled."""
        margins = self._label_margin(X)
        return expit(self.label_calibrator_.log_odds(margins))

    def predict_hidden_proba(self, X: Data) -> Floats:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled."""
        self._require_prior("predict_hidden_proba")
        return np.minimum(self._w(self._label_margin(X)), 1)

    def predict_ratio(self, X: Data) -> Floats:
        """p(x | y=1) / p(x): how many times likelier than average a row is to be positive.

        It needs neither c nor a prior.
        """
        margins = self._label_margin(X)
        return self._scenario.ratio(self.label_calibrator_.log_odds(margins))

    def candidates(self, n: int | None = None) -> Integers:
        """The training rows to review next, best first: the first `n`, or else all.

        Labeled rows, reviewed rows and rows of weight zero are never offered.
        """
        check_is_fitted(self)
        if n is not None:
            check_number("n", n, at_least=0, integer=True)
        rows = np.flatnonzero(self._sample.unknown & (self._sample.weights > 0))
        return rows[np.argsort(-self.held_out_margin_[rows], kind="stable")][:n]

    def expectation(self, h_if_positive: Any, h_if_negative: Any) -> float:
        """E[h(x, y)] over the population, from h(x, 1) and h(x, 0) on each training row."""
        self._require_prior("expectation")
        chance, values = self.hidden_proba_, []
        for name, h in (("h_if_positive", h_if_positive), ("h_if_negative", h_if_negative)):
            h = np.asarray(h, dtype=np.float64)
            values.append(np.broadcast_to(h, chance.shape) if h.ndim == 0 else h)
            check_length(name, values[-1], len(chance))
        weights = self._population(self._sample.labeled, self._sample.weights)
        return equations.expectation(values[0], values[1], chance, weights)

    def summary(self, feature_names: Sequence[Any] | None = None) -> str:
        """In plain words: how many positives are hidden, what that assumes, and any warnings.

        Parameters
        ----------
        feature_names : sequence of str, optional
            For a warning that names features, if X had no column names.
        """
        check_is_fitted(self)
        return summarise(self, [*self._warnings(feature_names).values()])

    @property
    def n_hidden_interval_(self) -> tuple[float, float]:
        """The range (low, high) for `n_hidden_`. It is resampled on demand, always alike."""
        self._require_prior("n_hidden_interval_")
        known_c = self.c_ if self._c_is_known else None
        low, high = hidden_range(
            self._label_margins, self._sample, self._resolution, known_c, self._confidence
        )
        return min(low, self.n_hidden_), max(high, self.n_hidden_)

    if not TYPE_CHECKING:  # which would take any misspelt attribute on trust

        def __getattr__(self, name: str) -> Any:
            if name in NEED_A_PRIOR:
                self._require_prior(name)
            return object.__getattribute__(self, name)

    @abstractmethod
    def _margin_of(self, model: Any, X: Data) -> Floats: ...

    def _check_method(self) -> None:
        check_choice("method", self.method, ("weighted", "adjust"))
        check_choice("calibration", self.calibration, self._calibrations)
        check_number("confidence", self.confidence, above=0, below=1)
        if known_c := isinstance(self.label_frequency, Real):
            check_number("label_frequency", self.label_frequency, above=0, at_most=1)
        else:
            check_choice(
                "label_frequency", self.label_frequency, label_frequency.NAMES, "a known c"
            )
        check_scenario(self.scenario, self.prior, known_c)

    def _run(self, learner: Learner, X: Data, sample: Sample) -> None:
        labeled, unlabeled = sample.labeled_weights, sample.unlabeled_weights
        self._sample, self._resolution = sample, learner.resolution
        self._confidence = float(self.confidence)
        self._scenario = Scenario(self.scenario, float(labeled.sum()), float(unlabeled.sum()))
        known_c = self._known_c()
        self._c_is_known = known_c is not None

        folds = make_folds(self.cv, labeled, unlabeled, sample.groups, learner.seed)
        self.label_estimator_, self._label_margins = learner.first_pass(sample, folds)
        evidence = Evidence(tally_rows(self._label_margins, labeled, unlabeled), learner.resolution)
        self._estimate_c(evidence, known_c)

        self.estimator_, self.calibrator_, self.review_ = self.label_estimator_, None, None
        self.held_out_margin_ = self._label_margins
        if hasattr(self, "c_"):
            self._count_hidden()
            if self.method == "weighted":
                self._train_again(learner, folds)
            self._shift = self._shift_to_prior(X) if self._scenario.case_control else 0.0
        self._diagnose(evidence, learner)

    def _known_c(self) -> float | None:
        if isinstance(self.prior, Real):
            return self._scenario.c_from(float(self.prior))
        return None if isinstance(self.label_frequency, str) else float(self.label_frequency)

    def _estimate_c(self, evidence: Evidence, known_c: float | None) -> None:
        sample, margins = self._sample, self._label_margins
        if self.calibration == "ceiling":
            slope, intercept, c = map(float, evidence.curve)
            self.label_calibrator_ = Ceiling(c, Sigmoid(slope, intercept))
        else:
            self.label_calibrator_ = self._calibrate(
                margins, sample.labeled_weights, sample.unlabeled_weights
            )
        g = expit(self.label_calibrator_.log_odds(margins))
        self.c_estimates_ = label_frequency.estimate_all(
            evidence, g, sample.labeled_weights, sample.weights
        )
        if self._scenario.case_control and self.prior is None:
            return
        self.c_ = known_c or self.c_estimates_[str(self.label_frequency)]
        if self.calibration == "ceiling":
            self.label_calibrator_ = self._curve_under_c(evidence)

    def _curve_under_c(self, evidence: Evidence) -> Ceiling:
        """The curve whose ceiling is `c_`, placed so that the w add up to what c implies."""
        curve = fit_ceiling(evidence.tally, self.c_, self._resolution)
        if self.c_ == 1 or isinstance(self.label_frequency, Real):
            return curve  # a known c is a chance, which the labels need not have met exactly
        shift = shift_to_total(
            curve.hidden.log_odds(self._label_margins),
            self._sample.unlabeled_weights,
            equations.n_hidden(self.c_, self._scenario.n_labeled),
        )
        return replace(curve, positive=curve.positive.shifted(shift))

    def _calibrate(self, margins: Floats, positive: Floats, negative: Floats) -> Calibrator:
        if self.calibration is None:
            return Sigmoid(1.0, 0.0)
        if self.calibration == "isotonic":
            return fit_isotonic(margins, positive, negative)
        return fit_platt(margins, positive, negative, self._resolution)

    def _count_hidden(self) -> None:
        sample, w = self._sample, self._w(self._label_margins)
        self.n_clipped_ = int(np.count_nonzero(sample.unknown & (w > 1) & (sample.weights > 0)))
        w = np.minimum(w, 1)
        self.hidden_proba_ = np.where(sample.unknown, w, ~sample.rejected)
        self.n_hidden_ = float((sample.weights * w)[sample.unknown].sum())
        self.prior_ = float(self.prior) if isinstance(self.prior, Real) else self.expectation(1, 0)
        if (reviewed := sample.weights * (sample.confirmed | sample.rejected)).any():
            self.review_ = {
                "reviewed": float(reviewed.sum()),
                "expected": float((reviewed * w).sum()),
                "confirmed": float(reviewed[sample.confirmed].sum()),
            }

    def _train_again(self, learner: Learner, folds: list[Fold]) -> None:
        sample = self._sample
        weights = self._population(sample.labeled, sample.weights)
        # Were every w clipped, or zero, the second pass would have only one class.
        floor = 1e-6 * ~sample.labeled
        positive = weights * np.maximum(self.hidden_proba_, floor * self._scenario.case_control)
        negative = weights * np.maximum(1 - self.hidden_proba_, floor)
        self.estimator_, held_out = learner.second_pass(positive, negative, folds)
        self.calibrator_ = self._calibrate(held_out, positive, negative)

    def _shift_to_prior(self, X: Data) -> float:
        """What the log-odds lack for the mean probability of the unlabeled rows to be the prior."""
        weights = self._sample.unlabeled_weights
        return shift_to_total(self._log_odds(self._margin(X)), weights, self.prior_ * weights.sum())

    def _diagnose(self, evidence: Evidence, learner: Learner) -> None:
        sample, tally = self._sample, evidence.tally
        found = {
            exceptions.NothingLearnedWarning: nothing_learned(
                self._label_margins, sample.labeled_weights, sample.unlabeled_weights
            ),
            exceptions.LabelsStandApartWarning: diagnostics.labels_stand_apart(tally),
        }
        if self._c_is_known:
            found[exceptions.PriorWarning] = diagnostics.too_many_positives(tally, self.c_, sample)
        elif hasattr(self, "c_"):
            found[exceptions.FewLabelsWarning] = diagnostics.few_labels(sample)
            if not any(found.values()):
                found[exceptions.BiasedLabelsWarning] = diagnostics.biased_labels(
                    evidence, self.c_estimates_, sample
                )
        self._findings = {kind.__name__: text for kind, text in found.items() if text}
        self.telltale_features_, self._telltale_text = np.empty(0, dtype=np.intp), ""
        if found[exceptions.LabelsStandApartWarning]:
            X, names = learner.features(self.label_estimator_)
            if X is not None:
                self.telltale_features_ = diagnostics.telltale_features(X, sample)
                self._telltale_text = diagnostics.name_features(self.telltale_features_, names)
        for kind, message in self._warnings(None).items():
            warnings.warn(message, getattr(exceptions, kind), stacklevel=5)

    def _warnings(self, feature_names: Sequence[Any] | None) -> dict[str, str]:
        messages = dict(self._findings)
        if (kind := exceptions.LabelsStandApartWarning.__name__) in messages:
            messages[kind] += (
                self._telltale_text
                if feature_names is None
                else diagnostics.name_features(self.telltale_features_, feature_names)
            )
        return messages

    def _population(self, labeled: Mask, weights: Floats) -> Floats:
        return self._scenario.population(labeled, weights)

    def _require_prior(self, what: str) -> None:
        check_is_fitted(self)
        if "c_" not in vars(self):
            raise exceptions.PriorNeededError(
                f"{what} needs a prior: case-control data cannot tell how common positives are. "
                "Fit with prior=<that share> or prior='max', or use margin or predict_ratio"
            )

    def _w(self, label_margins: Floats) -> Floats:
        curve = self.label_calibrator_
        if isinstance(curve, Ceiling) and self.c_ < 1:
            return expit(curve.hidden.log_odds(label_margins))
        return equations.w(curve.log_odds(label_margins), self.c_)

    def _label_margin(self, X: Data) -> Floats:
        X = self._rows_to_score(X)
        return self._margin_of(self.label_estimator_, X)

    def _margin(self, X: Data) -> Floats:
        return self._margin_of(self.estimator_, X)

    def _decision(self, X: Data) -> Floats:
        self._require_prior("A probability or a predicted class")
        return self._log_odds(self._margin(X)) + self._shift

    def _log_odds(self, margins: Floats) -> Floats:
        curve = self.label_calibrator_
        if self.calibrator_ is not None:
            return self.calibrator_.log_odds(margins)
        if isinstance(curve, Ceiling):
            return (curve.hidden if self._scenario.case_control else curve.positive).log_odds(
                margins
            )
        if self._scenario.case_control:
            return clipped_log_odds(self._w(margins), margins)
        return clipped_log_odds(equations.lemma_1(expit(curve.log_odds(margins)), self.c_), margins)
