"""Linear models: logistic regression, and ridge regression for wide sparse matrices."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from pu_svm._base.parallel import raise_if_cancelled
from pu_svm._base.types import Floats, Matrix
from pu_svm._learners.protocol import Learner, TrainingSet
from pu_svm._learners.spans import binary_columns
from pu_svm._storage.kinds import check_floats, saved_as

# Logistic regression's penalty is this share of one class's weight, on columns whose spread is at
# most 1. It stops growing at MOST_PENALTY.
PENALTY_SHARE, MOST_PENALTY = 0.02, 20.0
MOST_STEPS, TOLERANCE = 100, 1e-6
RIDGE_PENALTY = 0.3  # This is relative to the weight of one labeled row, for rows of length 1.
RIDGE_STEPS = 8  # After so many steps of conjugate gradients, the order of the rows hardly changes.


@saved_as("linear")
@dataclass(frozen=True)
class LinearModel:
    coef: Floats
    intercept: float

    @property
    def estimator(self) -> "LinearModel":
        return self

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        product = X @ self.coef if sparse.issparse(X) else np.einsum("ij,j->i", X, self.coef)
        return product + self.intercept

    def check_width(self, width: int) -> None:
        check_floats("a linear model", np.append(self.coef, self.intercept), (width + 1,))


class LogisticLearner(Learner):
    """This is solved here because scikit-learn's takes no soft labels and cannot be interrupted."""

    title = "logistic regression"

    def train(self, positive: Floats, negative: Floats) -> LinearModel:
        used, positive, negative = self.balanced(positive, negative)
        X = self.take(used)
        centre, spread = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
        # A rare indicator keeps its small spread, so that the ridge holds it back.
        spread[(spread == 0) | binary_columns(X)] = 1
        Z, weights = ((X - centre) / spread).astype(np.float32), positive + negative
        ridge = min(PENALTY_SHARE * positive.sum(), MOST_PENALTY)

        def loss(point: Floats) -> tuple[float, Floats]:
            raise_if_cancelled()
            coef = point[:-1]
            z = Z @ coef.astype(np.float32) + point[-1]
            value = weights @ np.logaddexp(0, z) - positive @ z + ridge * coef @ coef / 2
            error = weights * expit(z) - positive
            return value, np.append(error.astype(np.float32) @ Z + ridge * coef, error.sum())

        options = {"maxiter": MOST_STEPS, "ftol": TOLERANCE}
        point = minimize(
            loss, np.zeros(X.shape[1] + 1), jac=True, method="L-BFGS-B", options=options
        ).x
        coef = point[:-1] / spread
        return LinearModel(coef, float(point[-1] - (coef * centre).sum()))


class LinearRidgeLearner(Learner):
    """Least squares with balanced classes and a free intercept, solved in the dual.

    `products` are the dot products between all the rows, if they are at hand.
    """

    title = "ridge regression"

    def __init__(self, rows: TrainingSet, products: Floats | None = None) -> None:
        super().__init__(rows)
        self._products = products

    def train(self, positive: Floats, negative: Floats) -> LinearModel:
        used, positive, negative = self.balanced(positive, negative)
        # Rows without weight stay in, since to cut them out would take longer than to carry them.
        X = self.rows.X
        roots, targets = np.zeros((2, X.shape[0]), X.dtype)
        roots[used] = np.sqrt((positive + negative) / RIDGE_PENALTY)
        targets[used] = positive / (positive + negative)
        along_mean, transposed = roots / np.linalg.norm(roots), X.T

        def centred(values: Floats) -> Floats:
            return values - along_mean * (along_mean @ values)

        def times_products(values: Floats) -> Floats:
            if self._products is not None:
                return self._products @ values
            return X @ (transposed @ values)

        def times_system(values: Floats) -> Floats:
            return values + centred(roots * times_products(roots * values))

        system = LinearOperator((len(roots),) * 2, times_system, dtype=X.dtype)
        dual = cg(system, centred(roots * targets), maxiter=RIDGE_STEPS, atol=0.0)[0]
        return LinearModel(transposed @ (roots * dual.astype(X.dtype)), 0.0)
