"""The members of an ensemble. Each trains on a bag of the rows, and scores all of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pu_svm._base.folds import Fold
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._learners.parallel import Check, side_by_side
from pu_svm._learners.protocol import Learner, Pass
from pu_svm._learners.trees import ROWS_AT_ONCE
from pu_svm._pu.job import Job
from pu_svm._pu.sample import Sample


class Bag(NamedTuple):
    """How many rows a member trains on. More unlabeled rows than this add little."""

    most_labeled: int
    least_unlabeled: int
    most_unlabeled: int


UNLABELED_PER_LABEL = 6


@dataclass(frozen=True)
class Member:
    name: str
    on_table: bool  # or else on the words
    X: Matrix  # all the rows
    rows: Integers  # those in its bag
    factors: Floats  # by which their weights grow, to stand for the others
    job: Job  # on the bag
    n_threads: int | None

    @classmethod
    def of(
        cls,
        name: str,
        on_table: bool,
        X: Matrix,
        whole: Job,
        bag: Bag,
        make_learner: Callable[[Matrix, Sample], Learner],
        seed: int,
        n_threads: int | None,
    ) -> "Member":
        factors = _draw(whole, bag, seed)
        rows = np.flatnonzero(factors)
        sample = replace(whole.sample, weights=whole.sample.weights * factors).take(rows)
        learner = make_learner(X if len(rows) == X.shape[0] else X[rows], sample)
        job = Job(learner, sample, _within(whole.folds, rows), whole.settings)
        return cls(name, on_table, X, rows, factors[rows], job, n_threads)

    def held_out(self, trained: Pass, folds: list[Fold]) -> Floats:
        """Every row's margin. Outside the bag too, it is from the model of the row's fold."""
        margins, is_scored = np.zeros(self.X.shape[0]), np.zeros(self.X.shape[0], bool)
        margins[self.rows], is_scored[self.rows] = trained.held_out, True
        parts = {}
        for k, fold in enumerate(folds):
            if (rows := np.flatnonzero(fold.test & ~is_scored)).size:
                parts[k], is_scored[rows] = rows, True

        def score(k: int, check: Check) -> None:
            for rows in np.array_split(parts[k], len(parts[k]) // ROWS_AT_ONCE + 1):
                check()
                margins[rows] = trained.fold_model(k).margins(self.X[rows], 1)

        if parts:
            side_by_side("scoring", score, list(parts), self.n_threads)
        return margins

    def train(self, positive: Floats, negative: Floats, folds: list[Fold]) -> tuple[Any, Floats]:
        """A model and every row's margin, from weights and folds that cover all the rows."""
        job = replace(self.job, folds=_within(folds, self.rows))
        trained = job.second_pass(
            self.factors * positive[self.rows], self.factors * negative[self.rows]
        )
        return trained.model, self.held_out(trained, folds)


def _within(folds: list[Fold], rows: Integers) -> list[Fold]:
    return [fold.take(rows) for fold in folds]


def _draw(whole: Job, bag: Bag, seed: int) -> Floats:
    """One over each row's chance of being in the bag, and 0 for the rows that are not."""
    sample, rng = whole.sample, np.random.default_rng([seed, 4])
    factors = (sample.weights > 0).astype(float)
    labeled, unknown = (np.flatnonzero(factors * kind) for kind in (sample.labeled, sample.unknown))
    n_unknown = np.clip(UNLABELED_PER_LABEL * len(labeled), *bag[1:])
    for rows, size in ((labeled, bag.most_labeled), (unknown, n_unknown)):
        if len(rows) > size:
            drawn = rng.choice(rows, size, replace=False)
            factors[rows] = 0
            factors[drawn] = sample.weights[rows].sum() / sample.weights[drawn].sum()
    return factors
