"""Ridge regression on a wide sparse matrix, quick enough to solve again after every verdict."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from pu_svm._base.parallel import Check, never_interrupted
from pu_svm._base.types import Floats
from pu_svm._learners.logistic import LinearModel
from pu_svm._learners.protocol import Learner

PENALTY = 0.3  # This is relative to the weight of one labeled row, for rows of length 1.
STEPS = 8  # After so many steps of conjugate gradients, the order of the rows hardly changes.


class LinearRidgeLearner(Learner):
    """Least squares with balanced classes and a free intercept, solved in the dual."""

    title = "ridge regression"

    def train(
        self, positive: Floats, negative: Floats, check: Check = never_interrupted
    ) -> LinearModel:
        used, positive, negative = self.balanced(positive, negative)
        X = self.rows.X if len(used) == self.rows.X.shape[0] else self.take(used)
        roots = np.sqrt((positive + negative) / PENALTY).astype(X.dtype)
        along_mean, transposed = roots / np.linalg.norm(roots), X.T

        def centred(values: Floats) -> Floats:
            return values - along_mean * (along_mean @ values)

        def times_system(values: Floats) -> Floats:
            return values + centred(roots * (X @ (transposed @ (roots * values))))

        system = LinearOperator((len(roots),) * 2, times_system, dtype=X.dtype)
        targets = (positive / (positive + negative)).astype(X.dtype)
        dual = cg(system, centred(roots * targets), maxiter=STEPS, atol=0.0)[0]
        return LinearModel(transposed @ (roots * dual.astype(X.dtype)), 0.0)
