"""One matrix, on which any number of SVMs are trained: every fold, pass and C is other bounds."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from pu_svm import _core
from pu_svm._base.checks import check_choice, check_number, resolve_seed
from pu_svm._base.folds import Fold, pool_held_out
from pu_svm._base.parallel import resolve_threads
from pu_svm._base.types import Floats, Matrix
from pu_svm._base.warn import warn_caller
from pu_svm._svm.kernel import Kernel, SvmOptions, resolve_kernel
from pu_svm._svm.libsvm_solver import LibsvmSolution, solve_with_libsvm
from pu_svm._svm.machine import simd_level
from pu_svm._svm.nystroem import Landmarks
from pu_svm.exceptions import InputError

SOLVERS = ("auto", "smo", "cd", "newton", "libsvm")
Solution = _core.Solution | LibsvmSolution
Item = TypeVar("Item")
Result = TypeVar("Result")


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
        self._side_by_side = False
        self._cancelled = threading.Event()
        self._lock = threading.Lock()
        self._shortfall: str | None = None

    def solve(
        self,
        positive: Floats,
        negative: Floats,
        start: Solution | None = None,
        scale: float = 1.0,
        slack: float = 1.0,
    ) -> Solution:
        """Train with these bounds, from `start` with its coefficients multiplied by `scale`.

        A solve that only serves to choose a setting may stop at `slack` times the tolerance.
        """
        solution: Solution
        if self._method == "libsvm":
            solution = solve_with_libsvm(
                self.solved_X, self.solved_kernel, positive, negative, self.options
            )
        else:
            with core_errors():
                solution = self._trainer.solve(
                    positive,
                    negative,
                    start=start if isinstance(start, _core.Solution) else None,
                    scale=scale,
                    tol=slack * self.options.tol,
                    max_iter=self.options.max_iter,
                    threads=1 if self._side_by_side else self.threads,
                    seed=self.seed,
                    check=self._raise_if_cancelled,
                )
        self._record(solution)
        return solution

    def solve_with_folds(
        self, positive: Floats, negative: Floats, folds: list[Fold]
    ) -> tuple[Solution, Floats]:
        """The SVM on all the rows, and each row's margin from an SVM that did not see it.

        No fold starts from the whole fit: what that knows of the held-out labels would survive
        within the tolerance, and calibration magnifies it where the margins are nearly flat.
        """
        masks = [np.ones(len(positive), dtype=bool), *(fold.train for fold in folds)]
        whole, *parts = self.map(lambda kept: self.solve(positive * kept, negative * kept), masks)
        held_out = (part.margins[fold.test] for fold, part in zip(folds, parts, strict=True))
        return whole, pool_held_out(folds, held_out)

    def map(self, job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Run jobs that call `solve`. Linear solves are mostly serial, so they run side by side."""
        parallel = self._method not in ("smo", "libsvm") and self.solved_X.size > 10_000
        if not parallel or self._side_by_side or min(self.threads, len(items)) < 2:
            return [job(item) for item in items]
        self._side_by_side = True
        self._cancelled.clear()
        pool = ThreadPoolExecutor(self.threads)
        try:
            return list(pool.map(job, items))
        except BaseException:
            self._cancelled.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            self._side_by_side = False

    def linear_weights(self, solution: Solution) -> Floats:
        """Of the columns of `solved_X`."""
        known = isinstance(solution, _core.Solution) and solution.weights.size
        return solution.weights if known else self.solved_X.T @ solution.coef  # type: ignore[union-attr]

    def warn_if_unconverged(self) -> None:
        """Call this once, at the end of a fit."""
        if self._shortfall:
            warn_caller(self._shortfall, ConvergenceWarning)

    def _raise_if_cancelled(self) -> None:
        if self._side_by_side and self._cancelled.is_set():
            raise CancelledError

    def _record(self, solution: Solution) -> None:
        self._raise_if_cancelled()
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


@contextmanager
def core_errors() -> Iterator[None]:
    """Rewords the core's exceptions. scikit-learn's tools expect bad input as a ValueError."""
    try:
        yield
    except OverflowError as error:
        raise InputError(str(error)) from None
    except MemoryError as error:
        raise MemoryError(
            "The SVM ran out of memory: lower cache_size, or use fewer rows or features"
        ) from error


def _check_solver_options(options: SvmOptions) -> None:
    check_choice("solver", options.solver, SOLVERS)
    check_number("tol", options.tol, above=0)
    check_number("cache_size", options.cache_size, above=0)
    check_number("max_iter", options.max_iter, at_least=-1, below=2**63, integer=True)
    if options.nystroem is not None:
        check_number("nystroem", options.nystroem, at_least=1, integer=True)
        check_choice("With nystroem, kernel", options.kernel, ("rbf", "poly", "sigmoid"))


def _check_precomputed(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        raise InputError("A precomputed kernel must be dense, not sparse")
    if X.shape[0] != X.shape[1]:
        raise InputError(f"A precomputed kernel must be square; got shape {X.shape}")
    return X.astype(np.float64, copy=False)
