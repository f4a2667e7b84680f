"""A member of an ensemble: one learner, which trains on a bag of the rows and scores them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pu_svm._base.folds import Fold
from pu_svm._base.parallel import Check, side_by_side
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._learners.catalogue import Bag, CatalogueEntry
from pu_svm._learners.protocol import Model, Pass, TrainingSet
from pu_svm._pu.job import Job
from pu_svm._pu.sample import Sample

CELLS_AT_ONCE = 2**20  # Rows outside the bag are scored in parts of about this size.


@dataclass(frozen=True)
class Member:
    name: str
    whole: TrainingSet  # This has all the rows, and the spans of the member's columns.
    view: Callable[[Matrix], Matrix]  # It gives the member's columns of any rows.
    bag: Integers
    factors: Floats  # The weights of the bag's rows grow by these, to stand for the other rows.
    job: Job  # This is on the bag.

    @classmethod
    def of(
        cls,
        name: str,
        entry: CatalogueEntry,
        whole: TrainingSet,
        view: Callable[[Matrix], Matrix],
        job: Job,
    ) -> "Member":
        factors = _draw(job.sample, entry.bag, whole.seed)
        # A row's whole group joins the bag with weight zero, so that it is held out together with
        # the row. With the user's own folds, all rows join.
        units = np.zeros(len(factors), int) if whole.units is None else whole.units
        bag = np.flatnonzero(np.bincount(units, factors)[units])
        sample = replace(job.sample, weights=job.sample.weights * factors).take(bag)
        rows = replace(
            whole,
            X=view(whole.X if len(bag) == len(factors) else whole.X[bag]),
            n_labeled=min(whole.n_labeled or np.inf, entry.bag.most_labeled),
            counts=sample.counts,
            units=None if whole.units is None else np.unique(units[bag], return_inverse=True)[1],
        )
        on_bag = Job(entry.make(rows), sample, _within(job.folds, bag), job.settings)
        return cls(name, whole, view, bag, factors[bag], on_bag)

    def on_all_rows(self, trained: Pass) -> Pass:
        """From a pass on the bag. The rows outside it are held out from its final model too."""
        X = self.whole.X
        margins, others = np.zeros(X.shape[0]), np.delete(np.arange(X.shape[0]), self.bag)
        margins[self.bag] = trained.held_out
        step = CELLS_AT_ONCE * len(self.bag) // max(self.job.learner.rows.X.size, 1) + 1

        def score(start: int, check: Check) -> None:
            rows = others[start : start + step]
            margins[rows] = trained.model.margins(self.view(X[rows]), 1)

        side_by_side("scoring", score, range(0, len(others), step), self.whole.n_threads)
        return Pass(trained.model, margins)

    def train(self, positive: Floats, negative: Floats, check: Check) -> Model:
        return self.job.learner.train(self._in_bag(positive), self._in_bag(negative), check)

    def second_pass(self, positive: Floats, negative: Floats, folds: list[Fold]) -> Pass:
        """The weights and the folds cover all the rows."""
        weights = self._in_bag(positive), self._in_bag(negative)
        return self.on_all_rows(self.job.learner.second_pass(*weights, _within(folds, self.bag)))

    def _in_bag(self, weights: Floats) -> Floats:
        return self.factors * weights[self.bag]


def _within(folds: list[Fold], rows: Integers) -> list[Fold]:
    return [fold.take(rows) for fold in folds]


def _draw(sample: Sample, bag: Bag, seed: int) -> Floats:
    """One over each row's chance of being in the bag, and 0 for the rows that are not."""
    rng, factors = np.random.default_rng([seed, 4]), (sample.weights > 0).astype(float)
    labeled, unknown = (np.flatnonzero(factors * kind) for kind in (sample.labeled, sample.unknown))
    for rows, size in (
        (labeled, bag.most_labeled),
        (unknown, bag.n_unlabeled(len(labeled))),
        (np.flatnonzero(factors * sample.confirmed), bag.most_labeled),
        (np.flatnonzero(factors * sample.rejected), bag.most_unlabeled),
    ):
        if len(rows) > size:
            drawn = rng.choice(rows, size, replace=False)
            factors[rows] = 0
            factors[drawn] = sample.weights[rows].sum() / sample.weights[drawn].sum()
    return factors
