"""What every learner is: it takes each row's weight in each class, and gives a model.

The estimators, the ensemble and a review's ranking all use learners in this one way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from pu_svm._base.folds import Fold, pool_held_out, training_rows
from pu_svm._base.parallel import side_by_side
from pu_svm._base.types import Data, Floats, Integers, Matrix
from pu_svm._learners.neighbours import Graph, plain_graph
from pu_svm._learners.spans import Span

# From out-of-fold margins to the log-likelihood of the labels, by which a learner may tune itself.
Judge = Callable[[Floats], float]


@runtime_checkable
class Model(Protocol):
    @property
    def estimator(self) -> Any:
        """What the user sees as `estimator_`."""

    def margins(self, X: Data, n_threads: int | None = None) -> Floats:
        """The scores of rows that are already checked. The higher, the more likely positive."""

    def check_width(self, width: int) -> None:
        """Raises ValueError unless it takes this many features. Loading a file asks this."""


@dataclass(frozen=True)
class TrainingSet:
    """The rows that a learner is made for."""

    X: Data
    spans: Sequence[Span] = ()
    seed: int = 0
    n_threads: int | None = 1
    # Rows with the same number must be held out together. With it, a learner may hold out one such
    # unit at a time in place of the folds. It is None if the folds are the user's own.
    units: Integers | None = None
    # How many independent rows the positives stand for. None counts the rows that have weight.
    n_labeled: float | None = None
    counts: Floats | None = None  # How many independent rows each one stands for, if not one.
    c: float = 1.0  # The share of the positives that is labeled, as far as it is known by now.

    @property
    def row_counts(self) -> Floats:
        return np.ones(self.X.shape[0]) if self.counts is None else self.counts


class Pass(NamedTuple):
    """One round of training, in which every row is also scored by a model that did not see it."""

    model: Model  # This one is trained on all the rows.
    held_out: Floats
    # This gives every row's margin from each fold's model, and last from `model`. Only learners
    # that go through the default recipe's two passes need it.
    by_model: Callable[[], Floats] | None = None


class Learner:
    """Trains one kind of model on the rows of a training set.

    A row counts as a positive with one weight and as a negative with another. A new learner needs
    only `train`. It overrides the passes if it can tune itself, or hold out rows more cheaply.
    """

    title = "training"  # The progress display shows this.
    resolution = 0.0  # Margins that are closer than this differ by noise.

    def __init__(self, rows: TrainingSet) -> None:
        self.rows = rows

    def train(self, positive: Floats, negative: Floats) -> Model:
        """One model. Rows whose two weights are zero must have no part in it."""
        raise NotImplementedError

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        """Labeled against unlabeled rows. A learner may override it to choose its settings.

        Otherwise it is a pass like any other, whose labels happen to be hard.
        """
        return self.second_pass(positive, negative, folds)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        """On soft labels or verdicts. There may be a row of weights for each of its models."""
        kept = training_rows(folds)
        positive, negative = kept * positive, kept * negative

        def run(k: int) -> tuple[Model, Floats]:
            model = self.train(positive[k], negative[k])
            if k == len(folds):
                return model, np.empty(0)
            return model, model.margins(self.take(np.flatnonzero(folds[k].test)), 1)

        def by_model() -> Floats:
            return np.array([model.margins(self.rows.X, self.rows.n_threads) for model in models])

        trained = side_by_side(run, range(len(kept)), self.rows.n_threads, self.title)
        models, margins = zip(*trained, strict=True)
        return Pass(models[-1], pool_held_out(folds, margins[:-1]), by_model)

    def neighbours(self, weights: Floats) -> Graph | None:
        """The graph of nearest neighbours among the rows that have weight, if there is one."""
        return plain_graph(self.rows.X, weights, self.rows.seed, self.rows.n_threads)

    def features(self, model: Model) -> tuple[Matrix | None, Sequence[str] | None]:
        """The numeric columns that the model saw, if there are any, and names for them."""
        return self.rows.X, None

    def take(self, rows: Integers) -> Data:
        return self.rows.X[rows]

    def balanced(self, positive: Floats, negative: Floats) -> tuple[Integers, Floats, Floats]:
        """The rows that have weight, with weights that add up to `n_labeled` in each class."""
        used = np.flatnonzero(positive + negative)
        total = self.rows.n_labeled or np.count_nonzero(positive)
        positive, negative = (w[used] * total / w.sum() for w in (positive, negative))
        return used, positive, negative
