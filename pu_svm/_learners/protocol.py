"""What the method needs from a classifier: weights and folds in, a model and its scores out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from pu_svm._base.folds import Fold, pool_held_out
from pu_svm._base.types import Data, Floats

# From out-of-fold margins to the log-likelihood of the labels, by which a learner may tune itself.
Judge = Callable[[Floats], float]


@runtime_checkable
class Model(Protocol):
    @property
    def estimator(self) -> Any:
        """What the user sees as `estimator_`."""

    def margins(self, X: Data, n_threads: int | None = None) -> Floats:
        """Of rows that are already checked: the higher, the more likely positive."""

    def check_width(self, width: int) -> None:
        """Raises ValueError unless it takes this many features. Loading a file asks this."""


def _unavailable(*_: object) -> Any:
    raise TypeError("This pass keeps only its final model")


class Pass(NamedTuple):
    """One round of training: a model for each fold, and one on all the rows."""

    model: Any  # trained on all the rows
    held_out: Floats  # each row's margin from a model that did not see it
    # Gives every row's margin from each fold's model, and last from `model`.
    by_model: Callable[[], Floats] = _unavailable
    fold_model: Callable[[int], Any] = _unavailable


class Learner(Protocol):
    """Trains one kind of classifier on the rows of one fit.

    A row counts as a positive with one weight and as a negative with another. A second pass may
    get a row of such weights for each model, in the order of `Pass.by_model`.
    """

    resolution: float  # margins closer than this differ by noise

    def first_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        """Labeled against unlabeled rows. Here the learner chooses its own settings."""

    def second_pass(
        self, positive: Floats, negative: Floats, folds: list[Fold], judge: Judge
    ) -> Pass:
        """On soft labels, or on verdicts."""

    def neighbours(self, weights: Floats) -> Any:
        """The graph of nearest neighbours among the rows that have weight, or None."""

    def features(self, model: Any) -> tuple[Data | None, Sequence[Any] | None]:
        """The numeric columns that the model saw, if there are any, and names for them."""


def held_out(by_model: Floats, folds: list[Fold]) -> Floats:
    return pool_held_out(folds, (by_model[k, fold.test] for k, fold in enumerate(folds)))


def moments(margins: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation along the last axis, which is kept."""
    shares = weights / weights.sum()
    mean = (margins * shares).sum(axis=-1, keepdims=True)
    return mean, np.sqrt(((margins - mean) ** 2 * shares).sum(axis=-1, keepdims=True))


def aligned(margins: Floats, pattern: Floats, weights: Floats, resolution: float) -> Floats:
    """Each model's margins, with the mean and the spread of `pattern`."""
    (mean, spread), (new_mean, new_spread) = moments(margins, weights), moments(pattern, weights)
    least = resolution + 1e-12
    return new_mean + (margins - mean) * (new_spread + least) / (spread + least)
