"""What the learners share that train each fold's model apart, on a dense matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from pu_svm._base.folds import Fold, pool_held_out, training_rows
from pu_svm._base.types import Data, Floats, Matrix
from pu_svm._learners.neighbours import plain_graph
from pu_svm._learners.parallel import Check, side_by_side
from pu_svm._learners.protocol import Judge, Model, Pass


class FoldwiseLearner(ABC):
    """`n_labeled` is how many independent rows the positives' weights stand for."""

    title: str
    resolution = 0.0

    def __init__(self, X: Matrix, n_labeled: float, seed: int, n_threads: int | None) -> None:
        self.X, self.n_labeled, self.seed, self.n_threads = X, n_labeled, seed, n_threads

    @abstractmethod
    def train(self, X: Matrix, positive: Floats, negative: Floats, check: Check) -> Model:
        """On rows that all have weight. That of each class adds up to `n_labeled`."""

    def second_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        kept = training_rows(folds)
        positive, negative = (
            kept * w * self.n_labeled / w.sum(axis=-1, keepdims=True) for w in (positive, negative)
        )

        def run(k: int, check: Check) -> tuple[Model, Floats | None]:
            rows = np.flatnonzero(positive[k] + negative[k])
            model = self.train(self.X[rows], positive[k, rows], negative[k, rows], check)
            return model, model.margins(self.X[folds[k].test], 1) if k < len(folds) else None

        models, margins = zip(
            *side_by_side(self.title, run, range(len(kept)), self.n_threads), strict=True
        )

        def by_model() -> Floats:
            return np.array([model.margins(self.X, self.n_threads) for model in models])

        return Pass(models[-1], pool_held_out(folds, margins[:-1]), by_model, models.__getitem__)

    first_pass = second_pass

    def neighbours(self, weights: Floats) -> Any:
        return plain_graph(self.X, weights, self.seed, self.n_threads)

    def features(self, model: Any) -> tuple[Data | None, Sequence[Any] | None]:
        return self.X, None
