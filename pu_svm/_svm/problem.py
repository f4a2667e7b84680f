"""One matrix, on which any number of SVMs are trained: every fold, pass and C is other bounds."""

import sys
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from pu_svm import _core
from pu_svm._base.checks import check_choice, check_number, resolve_seed
from pu_svm._base.folds import Fold, held_out_margins
from pu_svm._base.messages import warn_caller
from pu_svm._base.parallel import is_pool_thread, raise_if_cancelled, resolve_threads, side_by_side
from pu_svm._base.progress import task
from pu_svm._base.types import Floats, Matrix
from pu_svm._svm.kernel import Kernel, SvmOptions, core_errors, resolve_kernel, simd_level
from pu_svm._svm.libsvm_solver import LibsvmSolution, solve_with_libsvm
from pu_svm._svm.nystroem import Landmarks
from pu_svm.exceptions import InputError, SlowFitWarning

SOLVERS = ("auto", "smo", "cd", "newton", "libsvm")
Solution = _core.Solution | LibsvmSolution

# Linear solves are mostly serial, so on a matrix of more entries than this they run side by side.
_LEAST_SIZE_TO_SHARE = 10_000
TOO_LONG = 1800.0  # A fit that may take more seconds than this is announced.
# A solve that outgrows its cache costs about this many evaluations of the whole matrix.
_SWEEPS_PER_SOLVE = 0.75
_LEAST_ROWS_TO_TIME = 20_000  # A fit on fewer rows is never slow enough to be announced.
_TIMED_ROWS, _N_TIMINGS = 500, 3


class Bounds(NamedTuple):
    """One SVM to train: each row's penalty as a positive and as a negative."""

    positive: Floats
    negative: Floats
    start: Solution | None = None


class Problem:
    """`options` has the SVM's settings as attributes, as each estimator does.

    `X` and `kernel` are the user's. The solver works on `solved_X` and `solved_kernel`, which are
    the same unless the kernel is approximated.
    """

    def __init__(
        self,
        options: SvmOptions,
        X: Matrix,
        positive: Floats,
        negative: Floats,
        *,
        quiet: bool = False,
    ) -> None:
        _check_solver_options(options)
        self.options = options
        self.kernel = resolve_kernel(options, X, positive + negative)
        self.seed = resolve_seed(options.random_state)
        self.threads = resolve_threads(options.n_threads)
        self.n_solves = 0
        self.X = _check_precomputed(X) if self.kernel.name == "precomputed" else X
        self.solved_X, self.solved_kernel, self.landmarks = self.X, self.kernel, None
        if options.nystroem is not None:
            # Both classes get the same share of the landmarks, so that a rare one is covered too.
            chance = positive / positive.sum() + negative / negative.sum()
            self.landmarks = Landmarks(X, self.kernel, options.nystroem, chance, self.seed)
            self.solved_X, self.solved_kernel = self.landmarks.features(), Kernel("linear")
        self._method = options.solver
        if self.solved_kernel.name != "linear" and self._method != "libsvm":
            check_choice(
                f"With kernel={options.kernel!r}, solver", self._method, ("auto", "smo", "libsvm")
            )
            self._method = "smo"
        if self._method != "libsvm":
            cache_bytes = min(int(options.cache_size * 2**20), sys.maxsize)
            with core_errors():
                self._trainer = _core.Trainer(
                    self.solved_X, self.solved_kernel, self._method, cache_bytes, simd_level()
                )
        self._verbose = options.verbose and not quiet
        self._lock = threading.Lock()
        self._shortfall: str | None = None

    def solve(
        self,
        positive: Floats,
        negative: Floats,
        start: Solution | None = None,
        scale: float = 1.0,
    ) -> Solution:
        """Train with these bounds, from `start` with its coefficients multiplied by `scale`."""
        return self.solve_each([Bounds(positive, negative, start)], scale)[0]

    @property
    def n_side_by_side(self) -> int:
        """How many solves should run at once. A kernel solve uses all the threads itself."""
        is_linear = self._method not in ("smo", "libsvm")
        return self.threads if is_linear and self.solved_X.size > _LEAST_SIZE_TO_SHARE else 1

    def solve_each(
        self, bounds: Sequence[Bounds], scale: float = 1.0, slack: float = 1.0, title: str = ""
    ) -> list[Solution]:
        """`solve` for each of `bounds`. Progress is shown if there is a title.

        Solves that only serve to choose a setting may stop at `slack` times the tolerance.
        """
        tol = slack * self.options.tol
        with task(title, len(bounds), "steps") as advance, core_errors():

            def run(own: Bounds) -> Solution:
                solution = self._solve(own, scale, tol)
                self._record(solution)
                advance()
                return solution

            return side_by_side(run, self._with_starts(bounds, tol), self.n_side_by_side)

    def solve_with_folds(
        self, positive: Floats, negative: Floats, folds: list[Fold]
    ) -> tuple[Solution, Floats]:
        """The SVM on all the rows, and each row's margin from an SVM that did not see it.

        No fold starts from the whole fit: what that knows of the held-out labels would survive
        within the tolerance, and calibration magnifies it where the margins are nearly flat.
        """
        in_folds = [Bounds(positive * fold.train, negative * fold.train) for fold in folds]
        whole, *parts = self.solve_each([Bounds(positive, negative), *in_folds])
        return whole, held_out_margins([part.margins for part in parts], folds)

    def linear_weights(self, solution: Solution) -> Floats:
        """The weight of each column of `solved_X`."""
        if isinstance(solution, _core.Solution) and solution.weights.size:
            return solution.weights
        return self.solved_X.T @ solution.coef

    def warn_if_unconverged(self) -> None:
        """Call this once, at the end of a fit."""
        if self._shortfall:
            warn_caller(self._shortfall, ConvergenceWarning)

    def _with_starts(self, bounds: Sequence[Bounds], tol: float) -> Sequence[Bounds]:
        """If none has a start, the core may find them all at once, each from its own bounds."""
        if self._method == "libsvm" or any(own.start for own in bounds):
            return bounds
        starts = self._trainer.find_starts(
            [(own.positive, own.negative) for own in bounds],
            tol=tol,
            max_iter=self.options.max_iter,
            threads=self._threads_for_one_solve(),
            check=raise_if_cancelled,
        )
        if not starts:
            return bounds
        return [own._replace(start=start) for own, start in zip(bounds, starts, strict=True)]

    def _solve(self, bounds: Bounds, scale: float, tol: float) -> Solution:
        positive, negative, start = bounds
        if self._method == "libsvm":
            return solve_with_libsvm(
                self.solved_X, self.solved_kernel, positive, negative, self.options
            )
        return self._trainer.solve(
            positive,
            negative,
            start=start if isinstance(start, _core.Solution) else None,
            scale=scale,
            tol=tol,
            max_iter=self.options.max_iter,
            threads=self._threads_for_one_solve(),
            seed=self.seed,
            check=raise_if_cancelled,
        )

    def _threads_for_one_solve(self) -> int:
        return 1 if is_pool_thread() else self.threads

    def _record(self, solution: Solution) -> None:
        raise_if_cancelled()
        outcome = f"{solution.iterations} iterations, remaining violation {solution.violation:.3g}"
        with self._lock:
            self.n_solves += 1
            if self._verbose:
                print(f"[pu_svm] {solution.method}: {solution.status}, {outcome}", file=sys.stderr)
        if solution.status != "converged":
            limited = solution.status == "iteration_limit" and self.options.max_iter >= 0
            advice = "Raise max_iter" if limited else "Scale the features, lower C or raise tol"
            self._shortfall = (
                f"The solver stopped short of tol={self.options.tol:g} ({outcome}). {advice}."
            )


def _check_solver_options(options: SvmOptions) -> None:
    check_choice("solver", options.solver, SOLVERS)
    check_number("tol", options.tol, above=0)
    check_number("cache_size", options.cache_size, above=0)
    check_number("max_iter", options.max_iter, at_least=-1, below=2**63, integer=True)
    check_nystroem(options.nystroem, options.kernel)


def check_nystroem(nystroem: int | None, kernel: str) -> None:
    if nystroem is not None:
        check_number("nystroem", nystroem, at_least=1, integer=True)
        check_choice("With nystroem, kernel", kernel, ("rbf", "poly", "sigmoid"))


def _check_precomputed(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        raise InputError("A precomputed kernel must be dense, not sparse")
    if X.shape[0] != X.shape[1]:
        raise InputError(f"A precomputed kernel must be square; got shape {X.shape}")
    return X.astype(np.float64, copy=False)


def estimate_seconds(problem: Problem, n_solves: int) -> float:
    """From the time that this machine takes over a small block of the kernel matrix."""
    n_rows = problem.X.shape[0]
    rows = problem.X[np.arange(0, n_rows, max(n_rows // _TIMED_ROWS, 1))]
    block = (rows, np.ones(rows.shape[0]), problem.kernel, rows)
    seconds = []
    for _ in range(_N_TIMINGS):
        start = time.perf_counter()
        with core_errors():
            _core.kernel_product(*block, simd_level(), problem.options.tol, 1)
        seconds.append(time.perf_counter() - start)
    sweep = min(seconds) * (n_rows / rows.shape[0]) ** 2 / problem.threads
    return _SWEEPS_PER_SOLVE * n_solves * sweep


def warn_if_slow(problem: Problem, n_solves: int) -> None:
    """Say, before it starts, that an exact kernel fit will take hours."""
    n_rows, kernel = problem.X.shape[0], problem.kernel.name
    if kernel in ("linear", "precomputed") or problem.landmarks or n_rows < _LEAST_ROWS_TO_TIME:
        return
    if problem.options.max_iter >= 0:
        return
    seconds = estimate_seconds(problem, n_solves)
    if seconds > TOO_LONG:
        warn_caller(
            f"An exact fit of the {kernel} kernel to {n_rows:,} rows may take about "
            f"{seconds / 3600:,.1f} hours on this machine. nystroem=300 (--nystroem 300) "
            "approximates the kernel, in a time that grows only in step with the rows.",
            SlowFitWarning,
        )
