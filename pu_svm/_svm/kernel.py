"""What a call of the core needs: a kernel with its numbers settled, and an instruction set."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from pu_svm import _core
from pu_svm._base.checks import check_choice, check_number
from pu_svm._base.types import Floats, Matrix, RandomState
from pu_svm._storage.kinds import require, saved_as
from pu_svm.exceptions import InputError

MOST_DEGREE = 10_000
_ENTRIES_AT_ONCE = 50_000  # So many stay in the processor's cache.


@saved_as("kernel")
@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 3

    def check_saved(self) -> None:
        require(self.name in _core.KERNELS, "the kernel is unknown")
        in_range = 0 <= self.gamma < np.inf and np.isfinite(self.coef0)
        require(
            in_range and 0 <= self.degree <= MOST_DEGREE, "a number of the kernel is out of range"
        )


class SvmOptions(Protocol):
    """The options that every estimator with an SVM has, as `WeightedSVC` describes them."""

    kernel: str
    degree: int
    gamma: float | str
    coef0: float
    nystroem: int | None
    solver: str
    tol: float
    cache_size: float
    max_iter: int
    n_threads: int | None
    random_state: RandomState

    @property
    def verbose(self) -> bool | None: ...


def resolve_kernel(options: SvmOptions, X: Matrix, weights: Floats) -> Kernel:
    check_choice("kernel", options.kernel, _core.KERNELS)
    check_number("degree", options.degree, at_least=0, at_most=MOST_DEGREE, integer=True)
    check_number("coef0", options.coef0)
    gamma = options.gamma
    if isinstance(gamma, str):
        check_choice("gamma", gamma, ("scale", "auto"), also="a number")
    else:
        check_number("gamma", gamma, at_least=0)
    if options.kernel in ("linear", "precomputed"):
        return Kernel(options.kernel)
    if gamma == "auto":
        gamma = 1 / X.shape[1]
    elif gamma == "scale":
        variance = _variance(X, weights)
        gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    return Kernel(options.kernel, float(gamma), float(options.coef0), int(options.degree))


def _variance(X: Matrix, weights: Floats) -> float:
    """The variance of all the entries of X, as if each row were repeated by its weight."""
    shares = weights / (weights.sum() * X.shape[1])
    step = 1 + _ENTRIES_AT_ONCE * X.shape[0] // (X.size + 1)
    pieces = [slice(start, start + step) for start in range(0, X.shape[0], step)]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = sum((shares[rows] * _row_sums(X, rows)).sum() for rows in pieces)
        variance = sum((shares[rows] * _row_sums(X, rows, mean)).sum() for rows in pieces)
    if not np.isfinite(variance):
        raise InputError("The variance of X overflows: scale the features")
    return float(variance) if variance > 1e-28 * mean**2 else 0.0


def _row_sums(X: Matrix, rows: slice, about: float | None = None) -> Floats:
    """The sum of each row's entries, or of their squared distances from `about`."""
    if not sparse.issparse(X):
        if about is None:
            return np.einsum("ij->i", X[rows], dtype=np.float64)
        distances = np.subtract(X[rows], about, dtype=np.float64)
        return np.einsum("ij,ij->i", distances, distances)
    starts = X.indptr[rows.start : rows.stop + 1]
    values, lengths = X.data[starts[0] : starts[-1]].astype(np.float64), np.diff(starts)
    sums = np.zeros(len(lengths))
    if about is not None:
        values, sums = (values - about) ** 2, (X.shape[1] - lengths) * about**2
    sums[lengths > 0] += np.add.reduceat(values, starts[:-1][lengths > 0] - starts[0])
    return sums


def simd_level() -> str:
    """The instruction set in use: the widest that the CPU has, or else PU_SVM_SIMD."""
    levels = _core.available_simd_levels()
    level = os.environ.get("PU_SVM_SIMD") or levels[-1]
    check_choice("On this CPU, PU_SVM_SIMD", level, levels)
    return level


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
