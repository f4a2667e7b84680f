"""The method of Elkan and Noto, over any classifier that takes weights."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from pu_svm import exceptions
from pu_svm._base.calibration import (
    Calibrator,
    Sigmoid,
    fit_isotonic,
    fit_platt,
    shift_to_total,
)
from pu_svm._base.decisions import clipped_log_odds, probabilities_from
from pu_svm._base.folds import Fold, make_folds
from pu_svm._base.inputs import check_length
from pu_svm._base.options import check_choice, check_number, resolve_seed
from pu_svm._base.types import Data, Floats, Integers, Mask
from pu_svm._pu import equations, hidden_range, label_frequency, soft_labels
from pu_svm._pu.base import PUEstimator
from pu_svm._pu.ceiling import Ceiling, fit_ceiling, matched_to_c
from pu_svm._pu.diagnostics import diagnose
from pu_svm._pu.label_frequency import Evidence
from pu_svm._pu.learner import Learner, Pass, TunedLearner
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario, check_scenario
from pu_svm._pu.summary import summarise
from pu_svm._pu.thinning import draw

NEED_A_PRIOR = ("c_", "prior_", "hidden_proba_", "n_hidden_", "n_hidden_interval_", "n_clipped_")


class ElkanNoto(PUEstimator):
    method: str
    calibration: str | None
    label_frequency: str | float
    scenario: str
    prior: float | str | None
    confidence: float
    max_unlabeled: int | None
    cv: Any
    random_state: Any
    label_calibrator_: Calibrator
    calibrator_: Calibrator | None
    review_: dict[str, float] | None
    _calibrations: tuple[str | None, ...] = ("ceiling", "platt", "isotonic")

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
        return min(float(low), self.n_hidden_), max(float(high), self.n_hidden_)

    if not TYPE_CHECKING:  # which would take any misspelt attribute on trust

        def __getattr__(self, name: str) -> Any:
            if name in NEED_A_PRIOR:
                self._require_prior(name)
            return object.__getattribute__(self, name)

    @abstractmethod
    def _margin_of(self, model: Any, X: Data) -> Floats: ...

    @abstractmethod
    def _learn(self, X: Data, sample: Sample) -> None:
        """Make a learner, and `_run` it."""

    def _fit(self, X: Data, sample: Sample) -> None:
        self._check_method()
        drawn = sample
        if self.max_unlabeled is not None:
            drawn = draw(sample, self.max_unlabeled, resolve_seed(self.random_state))
        if drawn is sample:
            self._learn(X, sample)
        else:
            rows = np.flatnonzero(drawn.weights)
            self._learn(_safe_indexing(X, rows), drawn.take(rows))
            self._score_the_rest(X, drawn, rows)
            self._row_weights = sample.weights

    def _score_the_rest(self, X: Data, sample: Sample, seen: Integers) -> None:
        """Rows that the fit never saw are held out from its final models too."""
        self._sample = sample
        margins = self._ranking_margin(X)
        label_margins = margins
        if self._informed_curve:
            label_margins = self._margin_of(self.label_estimator_, X)
        label_margins[seen], margins[seen] = self._label_margins, self.held_out_margin_
        self._label_margins, self.held_out_margin_ = label_margins, margins
        if hasattr(self, "c_"):
            w = np.minimum(self._w(margins), 1)
            self.hidden_proba_ = np.where(sample.unknown, w, ~sample.rejected)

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
        if self.max_unlabeled is not None:
            check_number("max_unlabeled", self.max_unlabeled, at_least=2, integer=True)
            if get_tags(self).input_tags.pairwise or isinstance(self.cv, Iterable):
                raise ValueError(
                    "max_unlabeled goes with neither a precomputed kernel nor a list of splits"
                )

    def _run(self, learner: Learner, X: Data, sample: Sample) -> None:
        labeled, unlabeled = sample.labeled_weights, sample.unlabeled_weights
        self._sample, self._resolution = sample, learner.resolution
        self._confidence, self._row_weights = float(self.confidence), sample.weights
        self._informed_curve: Ceiling | None = None
        self._scenario = Scenario.of(self.scenario, sample, self.label_frequency, self.prior)
        folds = make_folds(self.cv, labeled, unlabeled, sample.groups, learner.seed)

        first = learner.first_pass(sample, folds)
        self.calibrator_, self.review_, self._shift = None, None, 0.0
        if (
            self.method == "weighted"
            and self.calibration == "ceiling"
            and isinstance(learner, TunedLearner)
        ):
            evidence = self._fit_within_folds(learner, learner.teacher(first, folds), folds)
        else:
            evidence = self._fit_as_published(learner, first, folds)
        if self._scenario.case_control and hasattr(self, "c_"):
            # The probabilities of a sample of the population average to the prior.
            total = self.prior_ * unlabeled.sum()
            self._shift = shift_to_total(self._log_odds(self._margin(X)), unlabeled, total)

        self._findings = diagnose(self, evidence.tally, learner)
        self.telltale_features_ = self._findings.features
        self._findings.warn()

    def _fit_as_published(self, learner: Learner, first: Pass, folds: list[Fold]) -> Evidence:
        """g, c and w come from the first pass, and the second learns from w."""
        sample = self._sample
        evidence = self._adopt_g(first, self._evidence(first))
        if hasattr(self, "c_") and self.method == "weighted":
            population = self._population(sample.labeled, sample.weights)
            targets = soft_labels.as_published(self.hidden_proba_, sample, population)
            self.estimator_, held_out, _ = learner.second_pass(*targets, folds)
            self.calibrator_ = self._calibrate(held_out, *targets)
        return evidence

    def _fit_within_folds(self, learner: Learner, first: Pass, folds: list[Fold]) -> Evidence:
        """Each fold runs both passes on its own, so that the second can supply g, c and w too."""
        assert first.by_model is not None
        sample, rough = self._sample, self._evidence(first)
        c = self._scenario.c or label_frequency.for_soft_labels(rough)
        log_odds = fit_ceiling(rough.tally, c, self._resolution).hidden.log_odds(first.by_model)
        targets = soft_labels.anchored(
            soft_labels.w_within_folds(log_odds, sample, folds, c), sample, c
        )
        second = learner.second_pass(*targets, folds)
        evidence = self._evidence(second)
        self._adopt_g(second, evidence)

        if sample.reviewed.any():  # in a pass of their own, since g and c must not see them
            informed = learner.second_pass(*soft_labels.with_verdicts(*targets, sample), folds)
            self.estimator_, self.held_out_margin_, _ = informed
            if hasattr(self, "c_"):
                curve = self._curve_under_c(self._evidence(informed), informed.held_out)
                self.calibrator_ = curve.positive
                self._count_hidden(curve.w(informed.held_out))
            else:
                curve = self._evidence(informed).free_ceiling
            self._informed_curve = curve
        return evidence

    def _evidence(self, trained: Pass) -> Evidence:
        return Evidence.of(trained.held_out, self._sample, self._resolution)

    def _adopt_g(self, trained: Pass, evidence: Evidence) -> Evidence:
        """Calibrate this pass as g, estimate c from it, and let it stand as the final model."""
        sample, margins = self._sample, trained.held_out
        self.estimator_ = self.label_estimator_ = trained.model
        self.held_out_margin_ = self._label_margins = margins
        if self.calibration == "ceiling":
            self.label_calibrator_ = evidence.free_ceiling
        else:
            self.label_calibrator_ = self._calibrate(
                margins, sample.labeled_weights, sample.unlabeled_weights
            )
        g = expit(self.label_calibrator_.log_odds(margins))
        self.c_estimates_ = label_frequency.estimate_all(evidence, g, sample)
        if self.prior is not None or not self._scenario.case_control:
            self.c_ = self._scenario.c or self.c_estimates_[str(self.label_frequency)]
            if self.calibration == "ceiling":
                self.label_calibrator_ = self._curve_under_c(evidence, margins)
            self._count_hidden(self._w(margins))
        return evidence

    def _curve_under_c(self, evidence: Evidence, margins: Floats) -> Ceiling:
        curve = fit_ceiling(evidence.tally, self.c_, self._resolution)
        if isinstance(self.label_frequency, Real):
            return curve  # a known c is a chance, which the labels need not have met exactly
        return matched_to_c(curve, margins, self._sample)

    def _calibrate(self, margins: Floats, positive: Floats, negative: Floats) -> Calibrator:
        if self.calibration is None:
            return Sigmoid(1.0, 0.0)
        if self.calibration == "isotonic":
            return fit_isotonic(margins, positive, negative)
        return fit_platt(margins, positive, negative, self._resolution)

    def _count_hidden(self, w: Floats) -> None:
        sample = self._sample
        self.n_clipped_ = int(np.count_nonzero(sample.unknown & (w > 1) & (sample.weights > 0)))
        w = np.minimum(w, 1)
        self.hidden_proba_ = np.where(sample.unknown, w, ~sample.rejected)
        self.n_hidden_ = float((sample.weights * w)[sample.unknown].sum())
        self.prior_ = self._scenario.prior or self.expectation(1, 0)
        if (reviewed := sample.weights * sample.reviewed).any():
            self.review_ = {
                "reviewed": float(reviewed.sum()),
                "expected": float((reviewed * w).sum()),
                "confirmed": float(reviewed[sample.confirmed].sum()),
            }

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
