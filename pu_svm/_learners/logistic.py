"""Logistic regression, whose smooth margins rank well where the classes overlap."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pu_svm._base.types import Floats, Matrix
from pu_svm._learners.foldwise import FoldwiseLearner
from pu_svm._learners.parallel import Check
from pu_svm._storage.kinds import check_floats, saved_as

RIDGE = 0.02  # times the weight of one class; on columns whose spread is at most 1
MANY_LABELS = 1000  # past this, the ridge stops growing
MOST_STEPS, TOLERANCE = 100, 1e-6


@saved_as("linear")
@dataclass(frozen=True)
class LinearModel:
    coef: Floats
    intercept: float

    @property
    def estimator(self) -> "LinearModel":
        return self

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        return np.einsum("ij,j->i", X, self.coef) + self.intercept

    def check_width(self, width: int) -> None:
        check_floats("a linear model", np.append(self.coef, self.intercept), (width + 1,))


class LogisticLearner(FoldwiseLearner):
    """scikit-learn's takes no soft labels, and cannot be interrupted."""

    title = "logistic regression"

    def train(self, X: Matrix, positive: Floats, negative: Floats, check: Check) -> LinearModel:
        centre, spread = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
        # A rare indicator keeps its small spread, so that the ridge holds it back.
        spread[(spread == 0) | ((X == 0) | (X == 1)).all(axis=0)] = 1
        Z, weights = ((X - centre) / spread).astype(np.float32), positive + negative
        ridge = RIDGE * min(self.n_labeled, MANY_LABELS)

        def loss(point: Floats) -> tuple[float, Floats]:
            check()
            coef = point[:-1]
            z = np.einsum("ij,j->i", Z, coef.astype(np.float32)) + point[-1]
            value = (weights * np.logaddexp(0, z) - positive * z).sum() + ridge * (
                coef**2
            ).sum() / 2
            error = weights * expit(z) - positive
            return value, np.append(
                np.einsum("ij,i->j", Z, error.astype(np.float32)) + ridge * coef, error.sum()
            )

        options = {"maxiter": MOST_STEPS, "ftol": TOLERANCE}
        point = minimize(
            loss, np.zeros(X.shape[1] + 1), jac=True, method="L-BFGS-B", options=options
        ).x
        coef = point[:-1] / spread
        return LinearModel(coef, float(point[-1] - (coef * centre).sum()))
