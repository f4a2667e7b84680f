"""A sum of decision trees, which LightGBM scores. It is imported only when trees are used."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pu_svm._base.parallel import Check, side_by_side
from pu_svm._base.types import Floats, Matrix
from pu_svm._learners.leaf_masks import LeafMasks, leaf_masks
from pu_svm._storage.kinds import require, saved_as

if TYPE_CHECKING:
    import lightgbm

ROWS_WORTH_MASKS = 8000  # Fewer rows are scored sooner than the masks are made.
ROWS_AT_ONCE = 20_000  # Rows are scored in parts, so that Ctrl-C is noticed.


@saved_as("trees")
@dataclass(frozen=True)
class TreeModel:
    text: str  # This is LightGBM's own model format.

    @cached_property
    def estimator(self) -> "lightgbm.Booster":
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

        def score(start: int, check: Check) -> Floats:
            rows = X[start : start + ROWS_AT_ONCE]
            if len(rows) >= ROWS_WORTH_MASKS and self._masks and not np.isnan(rows).any():
                return self._masks.margins(rows)
            return np.asarray(booster.predict(rows, raw_score=True, num_threads=1))

        starts = range(0, len(X), ROWS_AT_ONCE)
        return np.concatenate([np.empty(0), *side_by_side("", score, starts, n_threads)])

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}

    def check_width(self, width: int) -> None:
        require(
            self.estimator.num_feature() == width, "its parts differ in their number of features"
        )
