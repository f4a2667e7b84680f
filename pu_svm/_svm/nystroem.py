"""The Nystroem approximation (Williams and Seeger 2001), which makes a kernel problem linear.

With landmark rows L and W = K(L, L), the features z(x) = K(x, L) W^(-1/2) have dot products close
to the kernel. A linear model w on them is the kernel model with coefficients W^(-1/2) w on L.
"""

from dataclasses import asdict

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import pairwise_kernels

from pu_svm._base.types import Floats, Matrix
from pu_svm._svm.kernel import Kernel
from pu_svm.exceptions import InputError

# Weaker directions add nothing to the kernel, and their huge coefficients would magnify rounding.
_LEAST_EIGENVALUE = 1e-6
_CELLS_AT_ONCE = 2_000_000


class Landmarks:
    """`count` rows of X, drawn in proportion to `chance`."""

    def __init__(self, X: Matrix, kernel: Kernel, count: int, chance: Floats, seed: int) -> None:
        count = min(count, int(np.count_nonzero(chance)))
        rng = np.random.default_rng([seed, 2])
        self._rows = np.sort(rng.choice(len(chance), count, replace=False, p=chance / chance.sum()))
        self._X, self._vectors, self._kernel = X, X[self._rows].astype(np.float64), kernel
        values, directions = linalg.eigh(self._gram(self._vectors))
        strong = values > _LEAST_EIGENVALUE * np.abs(values).max()
        if not strong.any():
            raise InputError("The kernel has no positive part to approximate: try kernel='rbf'")
        self._whitening = directions[:, strong] / np.sqrt(values[strong])

    def features(self) -> Matrix:
        Z = np.empty((self._X.shape[0], self._whitening.shape[1]), np.float32)
        step = _CELLS_AT_ONCE // len(self._rows) + 1
        for start in range(0, len(Z), step):
            Z[start : start + step] = self._gram(self._X[start : start + step]) @ self._whitening
        return Z

    def coefficients(self, weights: Floats) -> Floats:
        """For each row of X, from a linear model of the features. Only landmarks get any."""
        return np.bincount(self._rows, self._whitening @ weights, self._X.shape[0]).astype(float)

    def _gram(self, X: Matrix) -> Floats:
        numbers = asdict(self._kernel)
        name = numbers.pop("name")
        with np.errstate(over="ignore", invalid="ignore"):
            gram = pairwise_kernels(
                X.astype(np.float64), self._vectors, name, filter_params=True, **numbers
            )
        if not np.abs(gram).max() < 1e30:
            raise InputError("The kernel overflows: scale the features, or lower gamma or degree")
        return gram
