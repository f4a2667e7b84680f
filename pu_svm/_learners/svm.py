"""The weighted SVM as a learner. All its solves are one Problem, so they share a kernel cache."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from pu_svm._base.class_weights import resolve_class_weight
from pu_svm._base.folds import Fold, training_rows
from pu_svm._base.parallel import Check, never_interrupted
from pu_svm._base.progress import task
from pu_svm._base.types import ClassWeight, Floats, Integers, Labels, Matrix
from pu_svm._learners import penalty
from pu_svm._learners.neighbours import neighbour_graph
from pu_svm._learners.protocol import Judge, Learner, Model, Pass, TrainingSet, held_out
from pu_svm._storage.kinds import require, saved_as
from pu_svm._svm.margins import svm_margins
from pu_svm._svm.problem import Problem, Solution
from pu_svm._svm.svc import WeightedSVC, svm_from_solution
from pu_svm._svm.widths import widened

PATH_SLACK = 10  # A solve that only serves to choose C stops at this many times the tolerance.
# Below this many rows a solve costs nothing at any precision, so the ensemble's is exact.
FEW_ROWS, TOLERANCE, EXACT = 100, 1e-3, 1e-10


@saved_as("svm")
@dataclass(frozen=True)
class SvmModel:
    estimator: WeightedSVC

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        return svm_margins(self.estimator, X, n_threads)

    @property
    def feature_weights(self) -> Floats | None:
        return self.estimator.coef_[0] if self.estimator.kernel_.name == "linear" else None

    def renumbered(self, rows: Integers) -> "SvmModel":
        """With `support_` in the caller's numbering, if it was trained on these of their rows."""
        svm = copy.copy(self.estimator)
        svm.support_ = rows[svm.support_].astype(svm.support_.dtype)
        return SvmModel(svm)

    def widened(self, width: int) -> "SvmModel":
        return SvmModel(widened(self.estimator, width))

    def check_width(self, width: int) -> None:
        require(
            self.estimator.n_features_in_ == width, "its parts differ in their number of features"
        )


class SvmLearner(Learner):
    """The SVM with a given C. `class_weight` names `labels`, and is for the first pass."""

    def __init__(
        self, problem: Problem, C: float, class_weight: ClassWeight, labels: Labels
    ) -> None:
        super().__init__(TrainingSet(problem.X, seed=problem.seed, n_threads=problem.threads))
        self.problem, self.C, self.class_weight, self.labels = problem, C, class_weight, labels
        self.resolution = problem.options.tol

    def train(
        self, positive: Floats, negative: Floats, check: Check = never_interrupted
    ) -> SvmModel:
        solution = self.problem.solve(self.C * positive, self.C * negative)
        return SvmModel(svm_from_solution(self.problem, solution, self.C, np.ones(2)))

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        factors = resolve_class_weight(self.class_weight, self.labels, positive, negative)
        solutions = self._solve(
            factors[1] * positive, factors[0] * negative, self.C, folds, "SVM, first pass"
        )
        return self._pass(solutions, self.C, factors, folds)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        solutions = self._solve(positive, negative, self.C, folds, "SVM, second pass")
        return self._pass(solutions, self.C, np.ones(2), folds)

    def neighbours(self, weights: Floats) -> sparse.csr_array | None:
        problem = self.problem
        is_exact = problem.solved_kernel.name != "linear"
        return neighbour_graph(
            problem.X, problem.kernel, weights > 0, problem.seed, problem.threads, is_exact
        )

    def features(self, model: Model) -> tuple[Matrix | None, Sequence[str] | None]:
        X = None if self.problem.kernel.name == "precomputed" else self.problem.X
        return X, getattr(self.problem.options, "feature_names_in_", None)

    def _solve(
        self, positive: Floats, negative: Floats, C: float, folds: list[Fold], title: str
    ) -> list[Solution]:
        kept = C * training_rows(folds)
        bounds = list(zip(kept * positive, kept * negative, strict=True))
        with task(title, len(bounds), "models") as advance:

            def solve(pair: tuple[Floats, Floats]) -> Solution:
                solution = self.problem.solve(*pair)
                advance()
                return solution

            return self.problem.map(solve, bounds)

    def _pass(
        self, solutions: list[Solution], C: float, factors: Floats, folds: list[Fold]
    ) -> Pass:
        margins = np.array([solution.margins for solution in solutions])
        model = SvmModel(svm_from_solution(self.problem, solutions[-1], C, factors))
        return Pass(model, held_out(margins, folds), lambda: margins)


class TunedSvmLearner(SvmLearner):
    """The SVM that chooses its own C. The weights stand for `n_rows` independent rows."""

    def __init__(
        self, problem: Problem, class_weight: ClassWeight, labels: Labels, n_rows: float
    ) -> None:
        super().__init__(problem, 1.0, class_weight, labels)
        self.n_rows, self.searches, self.has_raised_C = n_rows, True, False

    def without_search(self) -> Self:
        """A copy that keeps the small C from which the search starts."""
        learner = copy.copy(self)
        learner.searches = False
        return learner

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        weights = positive + negative
        factors = resolve_class_weight(self.class_weight, self.labels, positive, negative)
        positive, negative = factors[1] * positive, factors[0] * negative

        def trial(C: float, start: penalty.Trial | None) -> penalty.Trial:
            def solve(k: int) -> Solution:
                kept = C * folds[k].train
                warm, scale = (start.folds[k], C / start.C) if start else (None, 1.0)
                part = self.problem.solve(kept * positive, kept * negative, warm, scale, PATH_SLACK)
                advance()
                return part

            parts = self.problem.map(solve, range(len(folds)))
            margins = np.array([part.margins for part in parts])
            return penalty.Trial(C, judge(held_out(margins, folds)), parts)

        units = penalty.units_of_C(self.problem.X, self.problem.kernel, weights, self.n_rows)
        with task("SVM, first pass", penalty.USUAL_STEPS * len(folds), "models") as advance:
            starts = penalty.starting_points(units, self.n_rows)
            best = penalty.walk(trial, starts) if self.searches else trial(starts[0], None)
            whole = self.problem.solve(best.C * positive, best.C * negative, best.folds[0])
        self.has_raised_C = max(starts) < best.C
        self.C = penalty.for_second_pass(best.C, units)
        return self._pass([*best.folds, whole], float(best.C), factors, folds)


def options_for(rows: TrainingSet, kernel: str) -> WeightedSVC:
    tol = EXACT if rows.row_counts.sum() < FEW_ROWS else TOLERANCE
    return WeightedSVC(kernel=kernel, tol=tol, n_threads=rows.n_threads, random_state=rows.seed)


def for_ensemble(rows: TrainingSet, kernel: str = "rbf") -> TunedSvmLearner:
    counts = rows.row_counts
    problem = Problem(options_for(rows, kernel), rows.X, counts / 2, counts / 2)
    return TunedSvmLearner(problem, "balanced", np.array([0, 1]), counts.sum())
