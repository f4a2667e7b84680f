"""Both passes on the weighted SVM, and the choice of C."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._base.class_weights import resolve_class_weight
from pu_svm._base.folds import Fold, pool_held_out
from pu_svm._base.types import Data, Floats
from pu_svm._pu.learner import Pass
from pu_svm._pu.sample import Sample
from pu_svm._pu.tally import from_the_top, tally_rows
from pu_svm._svm.problem import Problem, Solution
from pu_svm._svm.svc import WeightedSVC

PATH = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


class SvmLearner:
    """Every fold of both passes is one Problem with other bounds, so they share a kernel cache."""

    def __init__(self, problem: Problem, C: float | str, class_weight: Any) -> None:
        self.problem, self.C, self.class_weight = problem, C, class_weight
        self.seed, self.resolution = problem.seed, problem.options.tol

    def first_pass(self, sample: Sample, folds: list[Fold]) -> Pass:
        positive, negative = sample.labeled_weights, sample.unlabeled_weights
        factors = resolve_class_weight(self.class_weight, sample.labels, positive, negative)
        if not isinstance(self.C, str):
            self._second_C = self.C
            return self._train(self.C, positive, negative, factors, folds)
        unit = 1 / self._spread(sample.weights)
        bounds = factors[1] * positive, factors[0] * negative
        parts: list[Solution | None] = [None] * len(folds)
        best, last = (-np.inf, 0.0, positive), PATH[0]
        for step in PATH:

            def solve(
                k: int, step: float = step, last: float = last, parts: Any = parts
            ) -> Solution:
                kept = unit * step * folds[k].train
                return self.problem.solve(bounds[0] * kept, bounds[1] * kept, parts[k], step / last)

            solved = self.problem.map(solve, range(len(folds)))
            held_out = pool_held_out(
                folds, (p.margins[f.test] for p, f in zip(solved, folds, strict=True))
            )
            tally = tally_rows(held_out, positive, negative)
            score = (tally.unlabeled * (from_the_top(tally.labeled) - tally.labeled / 2)).sum()
            if score <= best[0] * (1 + 1e-9):
                break
            best, last, parts = (score, unit * step, held_out), step, [*solved]
        _, C, held_out = best
        self._second_C = max(C, unit)
        whole = self.problem.solve(C * bounds[0], C * bounds[1])
        return Pass(WeightedSVC._from_solution(self.problem, whole, C, factors), held_out)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        return self._train(self._second_C, positive, negative, np.ones(2), folds)

    def features(self, model: Any) -> tuple[Data | None, Sequence[Any] | None]:
        X = None if self.problem.kernel.name == "precomputed" else self.problem.X
        return X, getattr(model, "feature_names_in_", None)

    def _spread(self, weights: Floats) -> float:
        if self.problem.kernel.name != "linear":
            return 1.0
        X, shares = self.problem.X, weights / weights.sum()
        squares = X.multiply(X) if sparse.issparse(X) else X * X
        return float((squares.T @ shares - (X.T @ shares) ** 2).sum()) or 1.0

    def _train(
        self, C: float, positive: Floats, negative: Floats, factors: Floats, folds: list[Fold]
    ) -> Pass:
        bounds = C * factors[1] * positive, C * factors[0] * negative
        solution, held_out = self.problem.solve_with_folds(*bounds, folds)
        return Pass(WeightedSVC._from_solution(self.problem, solution, C, factors), held_out)
