"""Kernel ridge regression, which is also known as the least-squares SVM.

One matrix inverse gives the model, and also the exact score of each row from a model that was
trained without it. So it needs no folds, and it ranks by all the labels even where they are few.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from sklearn.utils import gen_batches

from pu_svm._base.folds import Fold
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._learners.protocol import Learner, Pass, TrainingSet
from pu_svm._learners.svm import SvmModel, options_for
from pu_svm._storage.kinds import check_columns, check_floats, require, saved_as
from pu_svm._svm.kernel import Kernel
from pu_svm._svm.svc import WeightedSVC, take_coefficients

PENALTY = 1.0  # This is relative to the weight of one labeled row.
# In a distance, a vector or a block of bits counts as this many standardised numbers, and a
# sequence's span as at most so many.
SPAN_VARIANCE = 10.0
_ROWS_AT_ONCE = 2000


@saved_as("geometry")
@dataclass(frozen=True)
class Geometry:
    """Places rows so that the distance between two suits the kinds of their columns.

    Vectors are compared by their angle about the mean, and bits by the share that they have in
    common. Numbers and categories stay as they are.
    """

    centre: np.ndarray
    unit_spans: list[np.ndarray]  # The features of each of these are scaled to length 1 together.
    scales: np.ndarray

    @classmethod
    def learn(cls, rows: TrainingSet) -> "Geometry | None":
        spans = [span for span in rows.spans if span.kind in ("vector", "bits", "sequence")]
        if not spans:
            return None
        centre, scales = np.zeros(rows.X.shape[1]), np.ones(rows.X.shape[1])
        for features in (span.features for span in spans if span.kind == "vector"):
            centre[features] = rows.X[:, features].mean(axis=0)
        unit_spans = [span.features for span in spans if span.kind != "sequence"]
        variances = cls(centre, unit_spans, scales).place(rows.X).var(axis=0)
        for span in spans:
            scale = np.sqrt(SPAN_VARIANCE / (variances[span.features].sum() or 1))
            scales[span.features] = min(scale, 1) if span.kind == "sequence" else scale
        return cls(centre, unit_spans, scales)

    def place(self, X: Matrix) -> Matrix:
        placed = X - self.centre.astype(X.dtype)
        for features in self.unit_spans:
            block = placed.take(features, axis=1)
            lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
            block /= np.where(lengths > 0, lengths, 1)[:, None]
            placed[:, features] = block
        placed *= self.scales.astype(X.dtype)
        return placed

    def check_width(self, width: int) -> None:
        check_floats("a centre", self.centre, (width,))
        check_floats("the scales", self.scales, (width,))
        for features in self.unit_spans:
            check_columns("a span", features, width)


@saved_as("kernel ridge")
@dataclass(frozen=True)
class KernelRidgeModel:
    svm: SvmModel
    geometry: Geometry | None

    @property
    def estimator(self) -> WeightedSVC:
        return self.svm.estimator

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        return self.svm.margins(self.geometry.place(X) if self.geometry else X, n_threads)

    def check_width(self, width: int) -> None:
        require(self.estimator.kernel_.name == "rbf", "kernel ridge has another kernel")
        self.svm.check_width(width)
        if self.geometry:
            self.geometry.check_width(width)


class KernelRidgeLearner(Learner):
    """Minimises sum_i w_i (y_i - f(x_i))^2 + PENALTY |f|^2, for y = +1 or -1 in balanced classes.

    The kernel is exp(-|x - z|^2 / the mean squared distance) + 1, whose 1 gives the intercept.
    With H the inverse of K + PENALTY / w, the coefficients are a = H y. Without the rows G they
    would be a - H[:, G] H[G, G]^-1 a[G], so that row i alone would score y_i - a_i / H_ii.
    """

    title = "kernel ridge regression"

    def __init__(self, rows: TrainingSet) -> None:
        super().__init__(rows)
        self.geometry = Geometry.learn(rows)
        self.placed = self.geometry.place(rows.X) if self.geometry else rows.X

    def train(self, positive: Floats, negative: Floats) -> KernelRidgeModel:
        return self._model(_Solved(self.placed, *self.balanced(positive, negative)))

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        if self.rows.units is None:
            return super().second_pass(positive, negative, folds)
        solved = _Solved(self.placed, *self.balanced(positive, negative))
        model, is_used = self._model(solved), positive + negative > 0
        margins = np.empty(len(positive))
        margins[~is_used] = model.svm.margins(self.placed[~is_used], self.rows.n_threads)
        solved.hold_out(self.rows.units, margins)
        return Pass(model, margins)

    def _model(self, solved: "_Solved") -> KernelRidgeModel:
        """The solution has the form of an RBF SVM's, so it is saved and scored as one."""
        svm = options_for(self.rows, "rbf").set_params(C=1 / PENALTY)
        kernel, rows = Kernel("rbf", solved.gamma), self.placed[solved.used]
        take_coefficients(svm, kernel, rows, solved.coef, solved.coef.sum(), "cholesky")
        return KernelRidgeModel(SvmModel(svm), self.geometry)


class _Solved:
    """The linear system of the rows `used`, solved by Cholesky's factorisation."""

    def __init__(self, X: Matrix, used: Integers, positive: Floats, negative: Floats) -> None:
        weights = positive + negative
        self.X, self.used, self.mean = X, used, weights @ X[used] / weights.sum()
        self.centred = X[used] - self.mean
        self.squares = np.einsum("ij,ij->i", self.centred, self.centred)
        self.gamma = float(1 / (2 * np.average(self.squares, weights=weights) or 1))
        self.targets = (positive - negative) / weights
        system = self._kernel(self.centred)
        system[np.diag_indices(len(used))] += PENALTY / weights
        self.factor = lapack.dpotrf(system.T, lower=True, overwrite_a=True)[0]
        self.coef = lapack.dpotrs(self.factor, self.targets, lower=True)[0]

    def _kernel(self, centred: Matrix) -> Matrix:
        values = centred @ self.centred.T
        values *= 2
        values -= self.squares
        values -= np.einsum("ij,ij->i", centred, centred)[:, None]
        values *= self.gamma
        np.exp(values, out=values)
        values += 1
        return values

    def hold_out(self, units: Integers, margins: Floats) -> None:
        """Write each row's margin from the model without its unit. This uses up the factor."""
        root = lapack.dtrtri(self.factor, lower=True, overwrite_c=True)[0]  # H is root' root.
        margins[self.used] = self.targets - self.coef / np.einsum("ij,ij->j", root, root)
        own_units = units[self.used]
        for unit in np.unique(own_units[np.bincount(units)[own_units] > 1]):
            inside = own_units == unit
            columns = root[:, inside]
            errors = np.linalg.solve(columns.T @ columns, self.coef[inside])
            margins[self.used[inside]] = self.targets[inside] - errors
            # Rows of the unit that have no weight must not be scored by their fellows either.
            others = np.setdiff1d(np.flatnonzero(units == unit), self.used[inside])
            if len(others):
                coef = self.coef - (columns @ errors) @ root
                for part in gen_batches(len(others), _ROWS_AT_ONCE):
                    margins[others[part]] = self._kernel(self.X[others[part]] - self.mean) @ coef
