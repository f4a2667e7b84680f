"""What a fitted model of Elkan and Noto can be asked."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from pu_svm import exceptions
from pu_svm._base.calibration import (
    Calibrator,
)
from pu_svm._base.checks import check_number
from pu_svm._base.decisions import clipped_log_odds, probabilities_from
from pu_svm._base.inputs import check_length
from pu_svm._base.types import Data, Floats, Integers, Mask
from pu_svm._pu import equations, hidden_range
from pu_svm._pu.base import PUEstimator
from pu_svm._pu.ceiling import Ceiling
from pu_svm._pu.diagnostics import Findings
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario
from pu_svm._pu.summary import summarise

NEED_A_PRIOR = ("c_", "prior_", "hidden_proba_", "n_hidden_", "n_hidden_interval_", "n_clipped_")


class Answers(PUEstimator):
    """`ElkanNoto` fits this state."""

    estimator_: Any
    label_estimator_: Any
    calibrator_: Calibrator | None  # of `estimator_`; None if that is the one behind g
    label_calibrator_: Calibrator
    c_: float
    c_estimates_: dict[str, float]
    prior_: float
    review_: dict[str, float] | None
    n_hidden_: float
    hidden_proba_: Floats
    held_out_margin_: Floats
    telltale_features_: Integers
    _sample: Sample
    _row_weights: Floats  # the caller's, before any sampling
    _scenario: Scenario
    _label_margins: Floats  # out of fold
    _informed_curve: Ceiling | None  # g on the margins of a pass that saw verdicts
    _findings: Findings
    _resolution: float
    _confidence: float
    _shift: float  # of the log-odds, to meet a case-control prior

    def predict_proba(self, X: Data) -> Floats:
        """p(y | x), in the order of `classes_`."""
        return probabilities_from(self.decision_function(X))

    def predict_label_proba(self, X: Data) -> Floats:
        """g(x) = p(s=1 | x): the chance that a row like this one is labeled."""
        X = self._rows_to_score(X)
        margins = self._margin_of(self.label_estimator_, X)
        return expit(self.label_calibrator_.log_odds(margins))

    def predict_hidden_proba(self, X: Data) -> Floats:
        """p(y=1 | x, s=0): the chance that a row is positive, given that it is unlabeled.

        This is w(x), for new rows. For the training rows, `hidden_proba_` is out of fold.
        """
        self._require_prior("predict_hidden_proba")
        return np.minimum(self._w(self._ranking_margin(self._rows_to_score(X))), 1)

    def predict_ratio(self, X: Data) -> Floats:
        """p(x | y=1) / p(x): how many times likelier than average a row is to be positive.

        It needs neither c nor a prior.
        """
        return self._ratio(self._ranking_margin(self._rows_to_score(X)))

    def candidates(self, n: int | None = None) -> Integers:
        """The training rows to review next, best first: the first `n`, or else all.

        Labeled rows, reviewed rows and rows of weight zero are never offered.
        """
        check_is_fitted(self)
        if n is not None:
            check_number("n", n, at_least=0, integer=True)
        rows = np.flatnonzero(self._sample.unknown & (self._row_weights > 0))
        return rows[np.argsort(-self.held_out_margin_[rows], kind="stable")][:n]

    def expectation(self, h_if_positive: Any, h_if_negative: Any) -> float:
        """E[h(x, y)] over the population, from h(x, 1) and h(x, 0) on each training row."""
        self._require_prior("expectation")
        chance, values = self.hidden_proba_, []
        for name, h in (("h_if_positive", h_if_positive), ("h_if_negative", h_if_negative)):
            h = np.asarray(h, dtype=np.float64)
            values.append(np.broadcast_to(h, chance.shape) if h.ndim == 0 else h)
            check_length(name, values[-1], len(chance))
        weights = self._population(self._sample.labeled, self._row_weights)
        return equations.expectation(values[0], values[1], chance, weights)

    def summary(self, feature_names: Sequence[Any] | None = None) -> str:
        """In plain words: how many positives are hidden, what that assumes, and any warnings.

        Parameters
        ----------
        feature_names : sequence of str, optional
            For a warning that names features, if X had no column names.
        """
        check_is_fitted(self)
        if feature_names is not None and np.any(self.telltale_features_ >= len(feature_names)):
            raise ValueError(
                f"feature_names must name every column; got {len(feature_names)} names"
            )
        return summarise(self, [*self._findings.messages(feature_names).values()])

    @property
    def n_hidden_interval_(self) -> tuple[float, float]:
        """The range (low, high) for `n_hidden_`. It is resampled on demand, always alike."""
        self._require_prior("n_hidden_interval_")
        sample, resolution, given = self._sample, self._resolution, self._scenario
        if given.prior is None:
            shares = hidden_range.range_from_labels(
                self._label_margins, sample, resolution, given.c, self._confidence
            )
        else:
            population = given.population(sample.labeled, sample.weights)
            shares = hidden_range.range_from_prior(
                given.prior, sample, population, self._confidence
            )
        low, high = hidden_range.count_unreviewed(shares, self.held_out_margin_, sample, resolution)
        low = low if low >= self._row_weights[self._row_weights > 0].min() else 0  # under one row
        return min(float(low), self.n_hidden_), max(float(high), self.n_hidden_)

    if not TYPE_CHECKING:  # which would take any misspelt attribute on trust

        def __getattr__(self, name: str) -> Any:
            if name in NEED_A_PRIOR:
                self._require_prior(name)
            return object.__getattribute__(self, name)

    @abstractmethod
    def _margin_of(self, model: Any, X: Data) -> Floats: ...

    def _population(self, labeled: Mask, weights: Floats) -> Floats:
        return self._scenario.population(labeled, weights)

    def _require_prior(self, what: str) -> None:
        check_is_fitted(self)
        if "c_" not in vars(self):
            raise exceptions.PriorNeededError(
                f"{what} needs a prior: case-control data cannot tell how common positives are. "
                "Fit with prior=<that share> or prior='max', or use margin or predict_ratio"
            )

    def _ranking_margin(self, X: Data) -> Floats:
        """What `held_out_margin_` holds: the margin behind g, or of a pass that saw verdicts."""
        return self._margin_of(
            self.estimator_ if self._informed_curve else self.label_estimator_, X
        )

    def _w(self, ranking_margins: Floats) -> Floats:
        curve = self._informed_curve or self.label_calibrator_
        if isinstance(curve, Ceiling):
            return curve.w(ranking_margins)
        return equations.w(curve.log_odds(ranking_margins), self.c_)

    def _ratio(self, ranking_margins: Floats) -> Floats:
        curve = self._informed_curve or self.label_calibrator_
        return self._scenario.ratio(curve.log_odds(ranking_margins))

    def _margin(self, X: Data) -> Floats:
        return self._margin_of(self.estimator_, X)

    def _decision(self, X: Data) -> Floats:
        self._require_prior("A probability or a predicted class")
        return self._log_odds(self._margin(X))

    def _log_odds(self, margins: Floats) -> Floats:
        return self._calibrated(margins) + self._shift

    def _calibrated(self, margins: Floats) -> Floats:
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
