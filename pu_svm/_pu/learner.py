"""What the method needs from a classifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from pu_svm._base.folds import Fold
from pu_svm._base.types import Data, Floats
from pu_svm._pu.sample import Sample


class Pass(NamedTuple):
    model: Any  # trained on all the rows
    held_out: Floats  # each row's margin from a model that did not see it
    # All the rows' margins from each fold's model and then the whole, if they are not overfitted.
    by_model: Floats | None = None


class Learner(Protocol):
    """Trains one kind of classifier on the rows of one fit."""

    seed: int
    resolution: float  # margins closer than this differ by noise

    def first_pass(self, sample: Sample, folds: list[Fold]) -> Pass:
        """Labeled against unlabeled."""

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        """Each row as a positive with one weight, and as a negative with the other."""

    def features(self, model: Any) -> tuple[Data | None, Sequence[Any] | None]:
        """The numeric columns that the model saw, if there are any, and names for them."""


@runtime_checkable
class TunedLearner(Learner, Protocol):
    """Its passes keep `by_model`, and its second takes a row of weights for each model."""

    def teacher(self, first: Pass, folds: list[Fold]) -> Pass:
        """The margins from which to make the soft labels. They need be no model's."""
