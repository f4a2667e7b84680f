"""The scaling of numeric columns: a saved rising curve for each, through its quantiles.

A value's score is the mean of its normal score, which only its rank sets, and of a robust z-score,
which keeps the distances that ranks lose. Either alone ranks some tables worse. Scores are bounded
but keep rising, so that no cell can outweigh the others and trees still see the order of a tail.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from pu_svm._features.checks.junk import LARGEST, Junk, is_code
from pu_svm._features.encoders.scalings import check_vectors, soft_limit
from pu_svm._io.messages import count_of
from pu_svm._storage.kinds import saved_as

_LEVELS = np.r_[0, ndtr(np.linspace(-3.5, 3.5, 45)), 1]  # denser in the tails
_TRIMMED_SHARE = 0.01  # of each tail, for the z-score's mean and deviation
_LINEAR_UP_TO = 3.0  # deviations; scores stay within twice this
_MOST_VALUES_FOR_MOMENTS = 20_000
# Past the training range the curve goes on through these steps, in units of the column's spread.
_OUTER_STEPS = 8.0 ** np.arange(8)
_OUTER_SCORES = 1 - 1 / (1 + np.log1p(_OUTER_STEPS))
_N_KNOTS = len(_LEVELS) + 2 * len(_OUTER_STEPS)
_FEWEST_FOR_TABLE = 1000
_MOST_RELATIVE_SPREAD = 3  # of a vector's component, over the median component's


def _mean_and_deviation(values: np.ndarray) -> tuple[float, float]:
    size = np.abs(values).max() or 1.0  # so that no square overflows or vanishes
    return (values / size).mean() * size, (values / size).std() * size


def _learn_curve(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The knots, the score at each, and the spread of one column's sorted values."""
    n = len(ordered)
    knots = ordered[(_LEVELS * (n - 1)).round().astype(int)]
    scores, spread = np.zeros(len(knots)), max(abs(knots[0]), 1.0)
    if knots[0] < knots[-1]:
        step = n // _MOST_VALUES_FOR_MOMENTS + 1
        sample = np.r_[ordered[0], ordered[1:-1:step], ordered[-1]]
        low, high = ordered[[int(_TRIMMED_SHARE * n), -1 - int(_TRIMMED_SHARE * n)]]
        center, spread = _mean_and_deviation(sample.clip(low, high) if low < high else sample)
        ranks = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
        with np.errstate(over="ignore"):
            z_scores = soft_limit((knots - center) / spread, _LINEAR_UP_TO)
        scores = ndtri(ranks / (2 * n)) + z_scores
        mean, deviation = _mean_and_deviation(np.interp(sample, knots, scores))
        scores = soft_limit((scores - mean) / deviation, _LINEAR_UP_TO)
    steps = min(spread, LARGEST / _OUTER_STEPS[-1]) * _OUTER_STEPS
    return (
        np.r_[knots[0] - steps[::-1], knots, knots[-1] + steps],
        np.r_[scores[0] - _OUTER_SCORES[::-1], scores, scores[-1] + _OUTER_SCORES],
        spread if knots[0] < knots[-1] else 0.0,
    )


def _follow_curve(values: np.ndarray, knots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`np.interp`; through a table where the values are a few whole numbers, which is faster."""
    if len(values) > _FEWEST_FOR_TABLE:
        low, high = values.min(), values.max()
        if max(-low, high) < len(values) and ((whole := values.astype(np.intp)) == values).all():
            return np.interp(np.arange(low, high + 1), knots, scores)[whole - int(low)]
    return np.interp(values, knots, scores)


@saved_as("quantiles")
@dataclass
class QuantileScaling:
    """Fill gaps and junk with the median and mark them; follow each column's curve."""

    knots: np.ndarray  # columns by knots
    scores: np.ndarray  # the curve's value at each knot
    weights: np.ndarray  # each column's deviation after scaling
    junk_below: np.ndarray
    junk_above: np.ndarray
    has_gaps: np.ndarray
    is_vector: bool  # the columns are one vector, which has one mark for its gaps

    @classmethod
    def learn(
        cls, values: np.ndarray, junk: Sequence[Junk], vector_variance: float | None = None
    ) -> "QuantileScaling":
        """The components of a vector share `vector_variance`, and keep their relative spreads."""
        curves, has_gaps = [], []
        for column, found in zip(values.T, junk, strict=True):
            usable = column[(column >= found.low) & (column <= found.high)].clip(-LARGEST, LARGEST)
            curves.append(_learn_curve(np.sort(usable) if len(usable) else np.zeros(1)))
            has_gaps.append(len(usable) < len(column))
        knots, scores, spreads = map(np.array, zip(*curves, strict=True))
        weights = np.ones(len(curves))
        if vector_variance is not None and spreads.any():
            usual = np.median(spreads[spreads > 0])
            weights = (spreads / usual).clip(1 / _MOST_RELATIVE_SPREAD, _MOST_RELATIVE_SPREAD)
            weights *= np.sqrt(vector_variance / np.square(weights).sum())
        below, above = np.array([(found.low, found.high) for found in junk]).T.copy()
        is_vector = vector_variance is not None
        return cls(knots, scores, weights, below, above, np.array(has_gaps), is_vector)

    def check(self, width: int) -> None:
        check_vectors(width, "f", self.junk_below, self.junk_above)
        check_vectors(width, "f", self.weights, above=0)
        check_vectors(width, "b", self.has_gaps)
        check_vectors(width * _N_KNOTS, "f", self.knots.ravel(), self.scores.ravel())
        is_even = self.knots.shape == self.scores.shape == (width, _N_KNOTS)
        if not is_even or (self.knots[:, 1:] < self.knots[:, :-1]).any():
            raise ValueError("the quantiles of a column are out of order")

    @property
    def marked(self) -> np.ndarray:
        """The columns that have a feature to mark their gaps."""
        return np.flatnonzero(self.has_gaps)[: 1 if self.is_vector else None]

    def apply(self, block: Any) -> np.ndarray:
        block = block.toarray() if sparse.issparse(block) else block
        columns = block.T.copy()
        gaps = ~((columns >= self.junk_below[:, None]) & (columns <= self.junk_above[:, None]))
        # A code that training did not meet: more than the column's spread past its range.
        first, last = self.knots[:, [len(_OUTER_STEPS) - 1, -len(_OUTER_STEPS)]].T
        if (far := (columns < first[:, None]) | (columns > last[:, None])).any():
            gaps[far] |= is_code(columns[far])
        np.copyto(columns, self.knots[:, [_N_KNOTS // 2]], where=gaps)
        for column, knots, scores in zip(columns, self.knots, self.scores, strict=True):
            column[:] = _follow_curve(column, knots, scores)
        columns *= self.weights[:, None]
        marks = gaps.any(axis=0)[None][: len(self.marked)] if self.is_vector else gaps[self.marked]
        return np.vstack([columns, marks], dtype=np.float32).T

    def describe(self) -> str:
        text = "scaled together" if self.is_vector else "scaled by their quantiles to equal spread"
        if len(self.marked):
            where = "" if self.is_vector else f" in {count_of(len(self.marked), 'column')}"
            text += f"; missing values{where} filled with the median and marked"
        return text
