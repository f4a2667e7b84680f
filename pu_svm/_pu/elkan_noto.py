"""The method of Elkan and Noto, over any classifier that takes weights."""

from abc import abstractmethod
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import _safe_indexing, get_tags

from pu_svm._base.calibration import (
    Calibrator,
    Sigmoid,
    fit_isotonic,
    fit_platt,
    shift_to_total,
)
from pu_svm._base.checks import check_choice, check_number, resolve_seed
from pu_svm._base.folds import Fold, make_folds
from pu_svm._base.types import Data, Floats, Integers
from pu_svm._pu import label_frequency, soft_labels
from pu_svm._pu.answers import Answers
from pu_svm._pu.ceiling import Ceiling, fit_ceiling, matched_to_c
from pu_svm._pu.diagnostics import diagnose
from pu_svm._pu.label_frequency import Evidence
from pu_svm._pu.learner import Learner, Pass, TunedLearner
from pu_svm._pu.sample import Sample
from pu_svm._pu.scenario import Scenario, check_scenario
from pu_svm._pu.thinning import draw


class ElkanNoto(Answers):
    method: str
    calibration: str | None
    label_frequency: str | float
    scenario: str
    prior: float | str | None
    confidence: float
    max_unlabeled: int | None
    cv: Any
    random_state: Any
    _calibrations: tuple[str | None, ...] = ("ceiling", "platt", "isotonic")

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
        self._informed_curve = None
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

    def _fit_within_folds(self, learner: Learner, teacher: Pass, folds: list[Fold]) -> Evidence:
        """Each fold runs both passes on its own, so that the second can supply g, c and w too."""
        assert teacher.by_model is not None
        sample, rough = self._sample, self._evidence(teacher)
        c = self._scenario.c or label_frequency.for_soft_labels(rough)
        log_odds = fit_ceiling(rough.tally, c, self._resolution).hidden.log_odds(teacher.by_model)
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
