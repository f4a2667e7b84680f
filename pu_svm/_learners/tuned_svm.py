"""The SVM with C="auto". It walks a warm-started path to the C that best explains the labels.

The search gains most where many of the positives are labeled.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from pu_svm._base.checks import resolve_class_weight
from pu_svm._base.folds import Fold, held_out_margins
from pu_svm._base.progress import task
from pu_svm._base.types import ClassWeight, Floats, Labels, Matrix
from pu_svm._learners.protocol import Judge, Pass, TrainingSet
from pu_svm._learners.svm import SvmLearner, options_for
from pu_svm._svm.kernel import Kernel
from pu_svm._svm.problem import Bounds, Problem, Solution

PATH_SLACK = 10  # A solve that only serves to choose C stops at this many times the tolerance.
STEP = 10**0.5  # Each step multiplies C by this.
MOST_STEPS, USUAL_STEPS = 7, 5
NOISE = 1.0  # Log-likelihoods that are closer than this are a tie.
ROUNDING = 1e-3  # Log-likelihoods that are closer than this are equal.
PEAK_DROP = 2.5  # A step that gains this many times less than the last one is near the peak.
# These are in units of C, which suit this many rows and fall with the square root of their number.
REFERENCE_ROWS = 5000
FIRST_C, SECOND_C = 0.1, 2.0
MOST_GROWTH = 6  # From the first pass to the second, C grows by at most this factor.
DOMINANT = 100  # Columns with this many times the others' variance would drown them.


class Trial(NamedTuple):
    """One value of C that was tried."""

    C: float
    score: float  # This is the log-likelihood of the labels, out of fold.
    folds: list[Solution]


class TunedSvmLearner(SvmLearner):
    """The SVM that chooses its own C. The weights stand for `n_rows` independent rows."""

    def __init__(
        self, problem: Problem, class_weight: ClassWeight, labels: Labels, n_rows: float
    ) -> None:
        super().__init__(problem, 1.0, class_weight, labels)
        self.n_rows = n_rows
        self.searches = True
        self.has_raised_C = False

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

        def trial(C: float, start: Trial | None) -> Trial:
            bounds = [
                Bounds(
                    C * fold.train * positive,
                    C * fold.train * negative,
                    start.folds[k] if start else None,
                )
                for k, fold in enumerate(folds)
            ]
            parts = self.problem.solve_each(bounds, C / start.C if start else 1.0, PATH_SLACK)
            advance(len(parts))
            margins = held_out_margins([part.margins for part in parts], folds)
            return Trial(C, judge(margins), parts)

        units = units_of_C(self.problem.X, self.problem.kernel, weights, self.n_rows)
        with task("SVM, first pass", USUAL_STEPS * len(folds), "models") as advance:
            starts = starting_points(units, self.n_rows)
            best = walk(trial, starts) if self.searches else trial(starts[0], None)
            whole = self.problem.solve(best.C * positive, best.C * negative, best.folds[0])
        self.has_raised_C = max(starts) < best.C
        self.C = for_second_pass(best.C, units)
        return self._pass([*best.folds, whole], float(best.C), factors, folds)


def for_ensemble(rows: TrainingSet, kernel: str = "rbf") -> TunedSvmLearner:
    counts = rows.row_counts
    problem = Problem(options_for(rows, kernel), rows.X, counts / 2, counts / 2)
    return TunedSvmLearner(problem, "balanced", np.array([0, 1]), counts.sum())


def walk(trial: Callable[[float, Trial | None], Trial], starts: list[float]) -> Trial:
    """The best C on a path of warm starts: up from the best of `starts`, or failing that down."""
    origin = _best([trial(C, None) for C in starts])
    best = last = origin
    gain = -np.inf
    for _ in range(MOST_STEPS):
        new = trial(last.C * STEP, last)
        last_gain, gain = gain, new.score - last.score
        last = new
        best = _best([best, new])
        # Large C is the slowest to solve, so stop once the gains fall off sharply.
        at_peak = last_gain > 2 * NOISE and PEAK_DROP * gain < last_gain
        if at_peak or new.score < best.score - NOISE:
            break
    if best is origin:
        for _ in range(MOST_STEPS):
            new = trial(best.C / STEP, best)
            if new.score < best.score + NOISE:
                break
            best = new
    return best


def starting_points(units: list[float], n_rows: float) -> list[float]:
    """Where the walk may start.

    With many rows and few features the best C falls as 1 / rows, far below the usual start. Up
    there the margins heap at -1, and the evidence is too rough for a walk to find its way down.
    """
    starts = [FIRST_C * unit for unit in units]
    further = float(np.sqrt(REFERENCE_ROWS / n_rows))
    return [*starts, further * starts[0]] if further < 1 / STEP else starts


def _best(trials: list[Trial]) -> Trial:
    """Of scores that differ only by rounding, the first."""
    top = max(trial.score for trial in trials)
    return next(trial for trial in trials if trial.score >= top - ROUNDING)


def for_second_pass(C: float, units: list[float]) -> float:
    """The second pass has cleaner labels, which bear a larger C."""
    unit = units[-1] if np.sqrt(DOMINANT) * units[0] < C else units[0]
    return float(np.clip(SECOND_C * unit, C, MOST_GROWTH * C))


def units_of_C(X: Matrix, kernel: Kernel, weights: Floats, n_rows: float) -> list[float]:
    """One over the variance of the rows in the kernel's space, so that units of X do not matter.

    If a few columns hold most of the variance, a second unit gives the others their chance.
    """
    shares = weights / weights.sum()
    if kernel.name == "precomputed":
        variances = [(shares * X.diagonal()).sum() - np.einsum("i,ij,j->", shares, X, shares)]
    else:
        means, columns = _column_moments(X, shares)
        variances = [_in_kernel_space(kernel, columns.sum(), (means**2).sum())]
        if kernel.name == "linear" and not sparse.issparse(X) and columns.any():
            small = np.quantile(columns[columns > 0], 0.25, method="lower") * X.shape[1]
            if small < variances[0] / DOMINANT:
                variances.append(small)
    scale = np.sqrt(REFERENCE_ROWS * n_rows) / weights.sum()
    return [float(scale / v if 1e-100 < v < 1e100 else scale) for v in variances]


def _column_moments(X: Matrix, shares: Floats) -> tuple[Floats, Floats]:
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            means, squares = X.T @ shares, X.astype(np.float64, copy=False).power(2).T @ shares
        else:
            means, squares = np.einsum("i,ij->j", shares, X), np.einsum("i,ij,ij->j", shares, X, X)
        variances = squares - means**2
        return means, np.where(variances > 1e-13 * squares, variances, 0)


def _in_kernel_space(kernel: Kernel, variance: float, mean_squared: float) -> float:
    """Roughly the mean of K(x, x) less the mean of K(x, z)."""
    if kernel.name == "linear":
        return variance
    if kernel.name == "rbf":
        return -np.expm1(-2 * kernel.gamma * variance)
    with np.errstate(over="ignore", invalid="ignore"):
        inner = kernel.gamma * np.array([mean_squared + variance, mean_squared]) + kernel.coef0
        same, other = inner**kernel.degree if kernel.name == "poly" else np.tanh(inner)
        return same - other
