"""The weighted SVM as a learner. All its solves are one Problem, so they share a kernel cache."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pu_svm._base.checks import resolve_class_weight
from pu_svm._base.folds import Fold, held_out_margins, training_rows
from pu_svm._base.types import ClassWeight, Floats, Integers, Labels, Matrix
from pu_svm._learners.neighbours import Graph, neighbour_graph
from pu_svm._learners.protocol import Judge, Learner, Model, Pass, TrainingSet
from pu_svm._storage.kinds import check_same_width, saved_as
from pu_svm._svm.problem import Bounds, Problem, Solution
from pu_svm._svm.svc import WeightedSVC, svm_from_solution, svm_margins

TOLERANCE = 1e-3  # This is the `tol` of an ensemble's SVMs.
# Below this many rows a solve costs nothing at any precision, so its `tol` is EXACT.
FEW_ROWS, EXACT = 100, 1e-10


@saved_as("svm")
@dataclass(frozen=True)
class SvmModel:
    estimator: WeightedSVC

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        return svm_margins(self.estimator, X, n_threads)

    @property
    def feature_weights(self) -> Floats | None:
        return self.estimator.feature_weights_

    def renumbered(self, rows: Integers) -> "SvmModel":
        """With `support_` in the caller's numbering, if it was trained on these of their rows."""
        svm = copy.copy(self.estimator)
        svm.support_ = rows[svm.support_].astype(svm.support_.dtype)
        return SvmModel(svm)

    def widened(self, width: int) -> "SvmModel":
        return SvmModel(self.estimator.widened(width))

    def check_width(self, width: int) -> None:
        check_same_width(self.estimator.n_features_in_, width)


class SvmLearner(Learner):
    """The SVM with a given C. `class_weight` names `labels`, and is for the first pass."""

    def __init__(
        self, problem: Problem, C: float, class_weight: ClassWeight, labels: Labels
    ) -> None:
        super().__init__(TrainingSet(problem.X, seed=problem.seed, n_threads=problem.threads))
        self.problem = problem
        self.C = C
        self.class_weight = class_weight
        self.labels = labels
        self.resolution = problem.options.tol

    def train(self, positive: Floats, negative: Floats) -> SvmModel:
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

    def neighbours(self, weights: Floats) -> Graph | None:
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
        bounds = [Bounds(*pair) for pair in zip(kept * positive, kept * negative, strict=True)]
        return self.problem.solve_each(bounds, title=title)

    def _pass(
        self, solutions: list[Solution], C: float, factors: Floats, folds: list[Fold]
    ) -> Pass:
        margins = np.array([solution.margins for solution in solutions])
        model = SvmModel(svm_from_solution(self.problem, solutions[-1], C, factors))
        return Pass(model, held_out_margins(margins, folds), lambda: margins)


def options_for(rows: TrainingSet, kernel: str) -> WeightedSVC:
    tol = EXACT if rows.row_counts.sum() < FEW_ROWS else TOLERANCE
    return WeightedSVC(kernel=kernel, tol=tol, n_threads=rows.n_threads, random_state=rows.seed)
