"""Both passes on the weighted SVM."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pu_svm._base.class_weights import resolve_class_weight
from pu_svm._base.folds import Fold, pool_held_out, training_rows
from pu_svm._base.types import Data, Floats
from pu_svm._pu.label_frequency import Evidence
from pu_svm._pu.learner import Pass
from pu_svm._pu.neighbours import neighbour_graph, smoothed
from pu_svm._pu.penalty import Trial, units_of_C, walk
from pu_svm._pu.sample import Sample
from pu_svm._svm.problem import Problem, Solution
from pu_svm._svm.svc import WeightedSVC

PATH_SLACK = 10


class SvmLearner:
    """Every fold of both passes is one Problem with other bounds, so they share a kernel cache."""

    def __init__(self, problem: Problem, C: float, class_weight: Any) -> None:
        self.problem, self.C, self.class_weight = problem, C, class_weight
        self.seed, self.resolution = problem.seed, problem.options.tol

    def first_pass(self, sample: Sample, folds: list[Fold]) -> Pass:
        positive, negative = sample.labeled_weights, sample.unlabeled_weights
        factors = resolve_class_weight(self.class_weight, sample.labels, positive, negative)
        return self._train(positive, negative, factors, folds)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        return self._train(positive, negative, np.ones(2), folds)

    def features(self, model: Any) -> tuple[Data | None, Sequence[Any] | None]:
        X = None if self.problem.kernel.name == "precomputed" else self.problem.X
        return X, getattr(model, "feature_names_in_", None)

    def _train(
        self, positive: Floats, negative: Floats, factors: Floats, folds: list[Fold]
    ) -> Pass:
        bounds = self.C * factors[1] * positive, self.C * factors[0] * negative
        solution, held_out = self.problem.solve_with_folds(*bounds, folds)
        return Pass(WeightedSVC._from_solution(self.problem, solution, self.C, factors), held_out)


class TunedSvmLearner(SvmLearner):
    """Chooses C for itself. Its second pass also takes one row of weights for each model."""

    def __init__(self, problem: Problem, class_weight: Any) -> None:
        super().__init__(problem, 1.0, class_weight)

    def first_pass(self, sample: Sample, folds: list[Fold]) -> Pass:
        positive, negative = sample.labeled_weights, sample.unlabeled_weights
        factors = resolve_class_weight(self.class_weight, sample.labels, positive, negative)
        positive, negative = factors[1] * positive, factors[0] * negative
        self._sample = sample

        def trial(C: float, start: Trial | None) -> Trial:
            def solve(k: int) -> Solution:
                kept = C * folds[k].train
                warm, scale = (start.folds[k], C / start.C) if start else (None, 1.0)
                return self.problem.solve(
                    kept * positive, kept * negative, warm, scale, slack=PATH_SLACK
                )

            parts = self.problem.map(solve, range(len(folds)))
            return Trial(C, self._score(self._aligned(parts), folds), parts)

        # C multiplies a sum over the rows, so the best one falls as their number grows.
        rows = sample.counts.sum()
        scale = rows / sample.weights.sum() * np.sqrt(5000 / rows)
        units = [scale * u for u in units_of_C(self.problem.X, self.problem.kernel, sample.weights)]
        best = walk(trial, [0.1 * unit for unit in units])
        whole = self.problem.solve(best.C * positive, best.C * negative, best.folds[0])
        # The second pass has cleaner labels, which bear a larger C.
        unit = units[-1] if 10 * units[0] < best.C else units[0]
        self.C = float(np.clip(2 * unit, best.C, 6 * best.C))
        return self._pass([*best.folds, whole], float(best.C), factors, folds)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        kept = self.C * training_rows(folds)
        bounds = list(zip(kept * positive, kept * negative, strict=True))
        solutions = self.problem.map(lambda pair: self.problem.solve(*pair), bounds)
        return self._pass(solutions, self.C, np.ones(2), folds)

    def teacher(self, first: Pass, folds: list[Fold]) -> Pass:
        sample, margins = self._sample, first.by_model
        graph = neighbour_graph(self.problem, sample.weights > 0)
        if graph is None or margins is None:
            return first
        labels = training_rows(folds) * (sample.labeled - sample.labeled[sample.weights > 0].mean())
        like, score = partial(self._like, margins[-1]), partial(self._score, folds=folds)
        margins = smoothed(graph, margins, labels, like, score)
        return Pass(None, _held_out(margins, folds), margins)

    def _score(self, margins: Floats, folds: list[Fold]) -> float:
        return Evidence.of(_held_out(margins, folds), self._sample, self.resolution).log_likelihood

    def _pass(
        self, solutions: list[Solution], C: float, factors: Floats, folds: list[Fold]
    ) -> Pass:
        margins = self._aligned(solutions)
        model = WeightedSVC._from_solution(self.problem, solutions[-1], C, factors)
        return Pass(model, _held_out(margins, folds), margins)

    def _aligned(self, solutions: list[Solution]) -> Floats:
        """Each model's margins on all the rows, with the mean and spread of the last model's.

        At small C the intercept is barely determined, and would blur the pooled margins.
        """
        margins = np.array([solution.margins for solution in solutions])
        return self._like(margins[-1], margins)

    def _like(self, pattern: Floats, values: Floats) -> Floats:
        """Each row of `values`, with the mean and spread of `pattern`."""
        values, weights = np.vstack([values, pattern]), self._sample.weights
        means = np.average(values, axis=1, weights=weights)[:, None]
        variances = np.average((values - means) ** 2, axis=1, weights=weights)[:, None]
        spreads = np.sqrt(variances) + self.resolution
        return (means[-1] + (values - means) * spreads[-1] / spreads)[:-1]


def _held_out(margins: Floats, folds: list[Fold]) -> Floats:
    return pool_held_out(folds, (margins[k, fold.test] for k, fold in enumerate(folds)))
