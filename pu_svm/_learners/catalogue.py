"""The learners by name, and the data for which each is chosen. A new learner is one line here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import NamedTuple

from pu_svm._learners import svm, tuned_svm
from pu_svm._learners.boosting import BoostingLearner
from pu_svm._learners.forest import ForestLearner
from pu_svm._learners.kernel_ridge import KernelRidgeLearner
from pu_svm._learners.linear import LinearRidgeLearner, LogisticLearner
from pu_svm._learners.protocol import Learner, TrainingSet
from pu_svm._learners.spans import Span

# A model that is trained in folds misses the labels that are held out, so it needs this many.
ENOUGH_FOR_FOLDS = 20
# A learner that weighs every column, or searches them all, needs a label for so many of them.
MOST_COLUMNS_PER_LABEL = 4
MANY_LABELS = 500  # From here on, the forest adds nothing to boosting.


class Bag(NamedTuple):
    """How many rows a learner trains on. More would add time, and little else."""

    most_labeled: int
    least_unlabeled: int
    most_unlabeled: int
    unlabeled_per_label: int = 6

    def n_unlabeled(self, n_labeled: int) -> int:
        wanted = self.unlabeled_per_label * n_labeled
        return min(max(wanted, self.least_unlabeled), self.most_unlabeled)


class Shape(NamedTuple):
    """What is known of the data before any learner has run."""

    n_labeled: float
    n_rows: float
    spans: Sequence[Span]

    @property
    def width(self) -> int:
        return sum(len(span.features) for span in self.spans)

    @property
    def has_labels_for_columns(self) -> bool:
        least = max(ENOUGH_FOR_FOLDS, self.width / MOST_COLUMNS_PER_LABEL)
        return self.n_labeled >= least and self.n_rows >= svm.FEW_ROWS

    @property
    def has_many_labels(self) -> bool:
        return self.has_labels_for_columns and self.n_labeled >= MANY_LABELS

    @property
    def suits_trees(self) -> bool:
        """Trees need columns that mean something alone, which those of a vector do not.

        On very few rows the kernels do better, unless most of many columns must be passed over.
        """
        is_tiny = self.width < self.n_rows < svm.FEW_ROWS
        return not is_tiny and any(span.kind != "vector" for span in self.spans)

    @property
    def suits_plain_distance(self) -> bool:
        """Whether the SVM's distance will do. More columns than rows blur it.

        With few labels, vectors and bits need the angles that kernel ridge measures.
        """
        is_plain = not any(span.kind in ("vector", "bits") for span in self.spans)
        has_enough = self.n_labeled >= ENOUGH_FOR_FOLDS and self.n_rows > self.width
        return has_enough and (is_plain or self.has_labels_for_columns)


@dataclass(frozen=True)
class CatalogueEntry:
    make: Callable[[TrainingSet], Learner]
    bag: Bag
    suits: Callable[[Shape], bool] = lambda shape: True
    # A slow learner is trained only if the first of these two did clearly better than the second.
    only_if: tuple[str, str] | None = None
    # If it is quick enough to train again after each verdict, this is its bag in a review.
    in_reviews: Bag | None = None
    has_second_pass: bool = False  # Whether it gains from the default recipe's soft labels.

    @property
    def title(self) -> str:
        return getattr(self.make, "title", Learner.title)

    def is_worth_a_try(self, log_likelihoods: Mapping[str, float], noise: float) -> bool:
        """Judged by the evidence for the learners that have been trained so far."""
        if self.only_if is None:
            return True
        first, second = self.only_if
        return log_likelihoods.get(first, inf) >= log_likelihoods.get(second, -inf) + noise


# They are trained in this order, so that each can use the c that the earlier ones have found.
LEARNERS = {
    # It needs no folds, and so earns the most where only a few positives are known.
    "ridge": CatalogueEntry(
        KernelRidgeLearner, Bag(700, 1000, 1000), in_reviews=Bag(300, 500, 500)
    ),
    # With enough labels, a straight boundary adds to the kernels and the trees.
    "logistic": CatalogueEntry(
        LogisticLearner, Bag(4000, 3000, 12_000), lambda shape: shape.has_labels_for_columns
    ),
    # It earns nothing on small, plain tables. It is for wide ones, such as genes and bits.
    "forest": CatalogueEntry(
        ForestLearner,
        Bag(3000, 3000, 6000),
        lambda shape: shape.suits_trees and not shape.has_many_labels,
    ),
    # It gains on tables once there are enough labels, and in their reviews too.
    "boosting": CatalogueEntry(
        BoostingLearner,
        Bag(12_000, 12_000, 36_000, 10),
        lambda shape: shape.suits_trees and shape.has_labels_for_columns,
        in_reviews=Bag(3000, 1500, 6000, 2),
    ),
    # It is for classes that form clusters, such as handwritten digits. Elsewhere it costs time and
    # a little precision, hence its condition.
    "svm": CatalogueEntry(
        tuned_svm.for_ensemble,
        Bag(4000, 5000, 10_000),
        lambda shape: shape.suits_plain_distance,
        only_if=("ridge", "logistic"),  # A kernel then does better than a straight boundary.
        has_second_pass=True,
    ),
}
# Words need a linear model. The first list has time for an SVM, and a review for ridge regression.
ON_WORDS = CatalogueEntry(
    partial(tuned_svm.for_ensemble, kernel="linear"), Bag(20_000, 25_000, 60_000)
)
ON_WORDS_IN_REVIEWS = CatalogueEntry(LinearRidgeLearner, Bag(3000, 500, 100_000, 2))
