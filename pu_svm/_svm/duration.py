"""Saying, before it starts, that an exact kernel fit will take hours."""

import time

import numpy as np

from pu_svm import _core
from pu_svm._base.warn import warn_caller
from pu_svm._svm.machine import simd_level
from pu_svm._svm.problem import Problem, core_errors
from pu_svm.exceptions import SlowFitWarning

TOO_LONG = 1800.0
# A solve that outgrows its cache costs about this many evaluations of the whole matrix.
_SWEEPS_PER_SOLVE = 0.75
_FEWEST_ROWS = 20_000


def estimate_seconds(problem: Problem, n_solves: int) -> float:
    """From the time that this machine takes over a small block of the kernel matrix."""
    n_rows = problem.X.shape[0]
    rows = problem.X[np.arange(0, n_rows, max(n_rows // 500, 1))]
    block = (rows, np.ones(rows.shape[0]), problem.kernel, rows)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        with core_errors():
            _core.kernel_product(*block, simd_level(), problem.options.tol, 1)
        seconds.append(time.perf_counter() - start)
    sweep = min(seconds) * (n_rows / rows.shape[0]) ** 2 / problem.threads
    return _SWEEPS_PER_SOLVE * n_solves * sweep


def warn_if_slow(problem: Problem, n_solves: int) -> None:
    n_rows, kernel = problem.X.shape[0], problem.kernel.name
    if kernel in ("linear", "precomputed") or problem.landmarks or n_rows < _FEWEST_ROWS:
        return
    if problem.options.max_iter < 0 and (seconds := estimate_seconds(problem, n_solves)) > TOO_LONG:
        warn_caller(
            f"An exact fit of the {kernel} kernel to {n_rows:,} rows may take about "
            f"{seconds / 3600:,.1f} hours on this machine. nystroem=300 (--nystroem 300) "
            "approximates the kernel, in a time that grows only in step with the rows.",
            SlowFitWarning,
        )
