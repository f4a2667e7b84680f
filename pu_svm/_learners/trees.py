"""Boosted trees and a random forest, by LightGBM. It is imported only when trees are used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pu_svm._base.types import Floats, Matrix
from pu_svm._learners.foldwise import FoldwiseLearner
from pu_svm._learners.leaf_masks import LeafMasks, leaf_masks
from pu_svm._learners.parallel import Check, side_by_side
from pu_svm._storage.kinds import require, saved_as

# Labels are scarce and noisy, so the trees are small and heavily regularised.
BOOSTING: dict[str, Any] = {
    "num_iterations": 100,
    "learning_rate": 0.05,
    "num_leaves": 6,
    "min_data_in_leaf": 20,
    "lambda_l2": 7,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.7,
}
# From this many labeled rows on, larger trees and steps pay.
MANY_LABELS = 3000
LARGER_BOOSTING = BOOSTING | {"learning_rate": 0.1, "num_leaves": 16}
# Of all the negatives, over that of all the positives. With less, a leaf of one or two labeled rows
# outweighs the unlabeled rows beside them.
NEGATIVE_WEIGHT = 15
LEAST_COLUMNS = 4  # that one tree may use, so that it sees how they go together
LEAF_SHARE = 0.02  # of the rows: the most that a leaf is required to hold
FOREST: dict[str, Any] = {
    "boosting": "rf",
    "num_iterations": 50,
    "num_leaves": 48,
    "min_data_in_leaf": 3,
    "feature_fraction_bynode": 0.3,
    "bagging_fraction": 0.7,
    "pos_bagging_fraction": 0.7,
}
NEGATIVES_IN_BAG = 2  # for each positive, in the bag of one tree of the forest
LEAST_IN_BAG = 20  # so that no bag is drawn empty
ROWS_WORTH_MASKS = 8000  # fewer are scored sooner than the masks are made
ROWS_AT_ONCE = 20_000  # in scoring, so that Ctrl-C is noticed


@saved_as("trees")
@dataclass(frozen=True)
class TreeModel:
    text: str  # LightGBM's own model format

    @cached_property
    def estimator(self) -> Any:
        import lightgbm

        try:
            return lightgbm.Booster(model_str=self.text)
        except lightgbm.basic.LightGBMError as error:
            raise ValueError(f"its trees cannot be read: {error}") from None

    @cached_property
    def _masks(self) -> LeafMasks | None:
        return leaf_masks(self.text)

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        booster = self.estimator

        def score(start: int, check: Check | None = None) -> Floats:
            rows = X[start : start + ROWS_AT_ONCE]
            if len(rows) >= ROWS_WORTH_MASKS and self._masks and not np.isnan(rows).any():
                return self._masks.margins(rows)
            return booster.predict(rows, raw_score=True, num_threads=1)

        starts = range(0, len(X), ROWS_AT_ONCE)
        if n_threads == 1 or len(starts) < 2:
            return np.concatenate([np.empty(0), *map(score, starts)])
        return np.concatenate(side_by_side("scoring", score, starts, n_threads))

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}

    def check_width(self, width: int) -> None:
        require(
            self.estimator.num_feature() == width, "its parts differ in their number of features"
        )


def _grow(
    settings: dict[str, Any], X: Matrix, y: Floats, weights: Floats, seed: int, check: Check
) -> TreeModel:
    import lightgbm

    fixed = {"num_threads": 1, "verbosity": -1, "force_row_wise": True, "bagging_freq": 1}
    settings = settings | fixed | {"seed": seed % 2**31, "metric": "none"}
    rounds = settings.pop("num_iterations")
    data = lightgbm.Dataset(X, y, weight=weights, params=settings)
    booster = lightgbm.train(settings, data, rounds, callbacks=[check], keep_training_booster=True)
    return TreeModel(booster.model_to_string())


class BoostingLearner(FoldwiseLearner):
    title = "boosted trees"

    def train(self, X: Matrix, positive: Floats, negative: Floats, check: Check) -> TreeModel:
        settings = LARGER_BOOSTING if self.n_labeled >= MANY_LABELS else BOOSTING
        leaf = int(np.clip(LEAF_SHARE * len(X), 1, settings["min_data_in_leaf"]))
        share = float(np.clip(LEAST_COLUMNS / X.shape[1], settings["feature_fraction"], 1))
        own = {"objective": "cross_entropy", "min_data_in_leaf": leaf, "feature_fraction": share}
        weights = positive + NEGATIVE_WEIGHT * negative
        return _grow(settings | own, X, positive / weights, weights, self.seed, check)


class ForestLearner(FoldwiseLearner):
    """Each tree sees most of the positives and a few negatives (Mordelet and Vert 2014)."""

    title = "forest"

    def train(self, X: Matrix, positive: Floats, negative: Floats, check: Check) -> TreeModel:
        y = positive > negative
        n_positive, n_negative = y.sum(), max((~y).sum(), 1)
        n_drawn = max(NEGATIVES_IN_BAG * n_positive, LEAST_IN_BAG)
        shares = {"neg_bagging_fraction": FOREST["bagging_fraction"] * min(1, n_drawn / n_negative)}
        shares |= {"pos_bagging_fraction": 1.0} if n_positive < LEAST_IN_BAG / 2 else {}
        weights = np.where(y, positive / positive[y].mean(), negative / negative[~y].mean())
        settings = FOREST | shares | {"objective": "binary"}
        return _grow(settings, X, y.astype(float), weights, self.seed, check)
