"""Two ways to scale dense numbers: curves through the quantiles, and z-scores.

Both take a block as columns by rows, and count a value outside a column's junk limits as a gap.
Both give scores that are bounded but keep rising, so that no cell can outweigh the others, and
trees still see the order of a tail.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from pu_svm._app.features.checks.junk import LARGEST, is_code
from pu_svm._app.features.encoders.numeric import LINEAR_UP_TO, Scaling, check_arrays, soft_limit
from pu_svm._app.features.slabs import in_slabs
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._storage.kinds import require, saved_as

_TRIMMED_SHARE = 0.01  # of each tail, which the mean and the deviation ignore
_MOST_VALUES_FOR_MOMENTS = 20_000
_LEVELS = np.r_[0, ndtr(np.linspace(-3.5, 3.5, 45)), 1]  # of the knots, denser in the tails
# Past the training range a curve goes on through these steps, in units of the column's deviation.
_OUTER_STEPS = 8.0 ** np.arange(8)
_OUTER_SCORES = 1 - 1 / (1 + np.log1p(_OUTER_STEPS))
_N_KNOTS = len(_LEVELS) + 2 * len(_OUTER_STEPS)
_FEWEST_VALUES_FOR_LOOKUP = 1000


def _gaps(columns: Floats, junk_below: Floats, junk_above: Floats) -> Mask:
    return ~((columns >= junk_below[:, None]) & (columns <= junk_above[:, None]))


def _moments(columns: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation of each column, in a shape that broadcasts against them."""
    size = np.abs(columns).max(axis=1, keepdims=True)  # so that no square overflows or vanishes
    shrunk = columns / np.where(size > 0, size, 1)
    return shrunk.mean(axis=1, keepdims=True) * size, shrunk.std(axis=1, keepdims=True) * size


class _SortedColumns:
    """The usable values of each column, in order. A column that has none gets a single zero."""

    def __init__(self, columns: Floats, gaps: Mask) -> None:
        self.values = columns.clip(-LARGEST, LARGEST)
        self.values[gaps] = np.nan
        self.values.sort(axis=1)
        self.values[gaps.all(axis=1), 0] = 0
        self.counts = np.maximum((~gaps).sum(axis=1, keepdims=True), 1)
        self.varies = self.values[:, :1] < self._at(self.counts - 1)
        self.sample = self.values  # evenly spread values, with no gaps
        if gaps.any() or gaps.shape[1] > _MOST_VALUES_FOR_MOMENTS:
            size = min(gaps.shape[1], _MOST_VALUES_FOR_MOMENTS)
            self.sample = self.quantiles(np.linspace(0, 1, size))

    def _at(self, positions: Integers) -> Floats:
        return np.take_along_axis(self.values, positions, axis=1)

    def quantiles(self, levels: Floats) -> Floats:
        return self._at((levels * (self.counts - 1)).round().astype(np.intp))

    def trimmed_moments(self) -> tuple[Floats, Floats]:
        """Where trimming would leave one value, as in a rare flag, nothing is trimmed."""
        n_trimmed = (_TRIMMED_SHARE * self.counts).astype(np.intp)
        low, high = self._at(n_trimmed), self._at(self.counts - 1 - n_trimmed)
        limits = np.where(low < high, low, -np.inf), np.where(low < high, high, np.inf)
        center, deviation = _moments(self.sample.clip(*limits))
        return center, deviation * self.varies

    def mid_ranks(self, knots: Floats) -> Floats:
        """The share of each column below each of its `knots`, with half of the ties."""
        pairs = zip(self.values, knots, strict=True)
        doubled = [own.searchsorted(at) + own.searchsorted(at, "right") for own, at in pairs]
        return np.array(doubled) / (2 * self.counts)


def _follow_curve(values: Floats, knots: Floats, scores: Floats) -> Floats:
    """`np.interp`, through a table where many values are a few whole numbers, which is faster."""
    if len(values) > _FEWEST_VALUES_FOR_LOOKUP:
        low, high = values.min(), values.max()
        if max(-low, high) < len(values) and ((whole := values.astype(np.intp)) == values).all():
            return np.interp(np.arange(low, high + 1), knots, scores)[whole - int(low)]
    return np.interp(values, knots, scores)


def _learn_curves(columns: Floats, junk_below: Floats, junk_above: Floats) -> list[np.ndarray]:
    """The knots of each column, the score at each knot, and whether the column has gaps."""
    gaps = _gaps(columns, junk_below, junk_above)
    ordered = _SortedColumns(columns, gaps)
    knots, varies = ordered.quantiles(_LEVELS), ordered.varies
    center, spread = ordered.trimmed_moments()
    spread = np.where(varies, spread, np.maximum(np.abs(knots[:, :1]), 1))
    with np.errstate(over="ignore"):
        z_scores = soft_limit((knots - center) / spread, LINEAR_UP_TO)
    scores = (ndtri(ordered.mid_ranks(knots)) + z_scores) * varies
    mean, deviation = _moments(np.array([*map(np.interp, ordered.sample, knots, scores)]))
    scores = soft_limit((scores - mean) / np.where(varies, deviation, 1), LINEAR_UP_TO)

    steps = np.minimum(spread, LARGEST / _OUTER_STEPS[-1]) * _OUTER_STEPS
    knots = np.c_[knots[:, :1] - steps[:, ::-1], knots, knots[:, -1:] + steps]
    scores = np.c_[scores[:, :1] - _OUTER_SCORES[::-1], scores, scores[:, -1:] + _OUTER_SCORES]
    return [knots, scores, np.logical_or.reduce(gaps, axis=1)]


@saved_as("quantile curves")
@dataclass
class QuantileCurves(Scaling):
    """A rising curve for each column.

    A value's score is the mean of its normal score, which only its rank sets, and of a robust
    z-score, which keeps the distances that ranks lose. Either alone ranks some tables worse.
    """

    knots: np.ndarray  # columns by knots
    scores: np.ndarray  # the curve's value at each knot
    junk_below: np.ndarray
    junk_above: np.ndarray
    has_gaps: np.ndarray

    @classmethod
    def learn(cls, columns: Floats, junk_below: Floats, junk_above: Floats) -> Self:
        knots, scores, has_gaps = in_slabs(_learn_curves, columns, junk_below, junk_above)
        return cls(knots, scores, junk_below, junk_above, has_gaps)

    def check_saved(self) -> None:
        width = len(self.has_gaps)
        check_arrays(width, "f", self.junk_below, self.junk_above)
        check_arrays(width * _N_KNOTS, "f", self.knots.ravel(), self.scores.ravel())
        is_even = self.knots.shape == self.scores.shape == (width, _N_KNOTS)
        are_rising = is_even and (self.knots[:, 1:] >= self.knots[:, :-1]).all()
        require(are_rising, "the quantiles of a column are out of order")

    def apply(self, columns: Floats, which: slice) -> tuple[Floats, Mask]:
        gaps = _gaps(columns, self.junk_below[which], self.junk_above[which])
        # A code that training did not meet is a gap too, if it lies past the first outer step.
        first, last = self.knots[which, [len(_OUTER_STEPS) - 1, -len(_OUTER_STEPS)]].T
        if (far := (columns < first[:, None]) | (columns > last[:, None])).any():
            gaps[far] |= is_code(columns[far])
        scaled = np.array(columns, float, order="C")
        np.copyto(scaled, self.knots[which, [_N_KNOTS // 2]], where=gaps)
        for column, knots, scores in zip(
            scaled, self.knots[which], self.scores[which], strict=True
        ):
            column[:] = _follow_curve(column, knots, scores)
        return scaled, gaps

    def describe(self) -> str:
        return "scaled by their quantiles to equal spread"


def _learn_lines(columns: Floats, junk_below: Floats, junk_above: Floats) -> list[np.ndarray]:
    """The centre and the deviation of each column, and whether it has gaps."""
    gaps = _gaps(columns, junk_below, junk_above)
    centers, deviations = _SortedColumns(columns, gaps).trimmed_moments()
    return [centers.ravel(), deviations.ravel(), np.logical_or.reduce(gaps, axis=1)]


@saved_as("z-scores")
@dataclass
class ZScores(Scaling):
    """Straight lines, which keep the angles between vectors. A gap lies at its column's centre."""

    centers: np.ndarray
    deviations: np.ndarray  # 0 for a constant column
    junk_below: np.ndarray
    junk_above: np.ndarray
    has_gaps: np.ndarray

    @classmethod
    def learn(cls, columns: Floats, junk_below: Floats, junk_above: Floats) -> Self:
        centers, deviations, has_gaps = in_slabs(_learn_lines, columns, junk_below, junk_above)
        return cls(centers, deviations, junk_below, junk_above, has_gaps)

    def check_saved(self) -> None:
        arrays = self.centers, self.deviations, self.junk_below, self.junk_above
        check_arrays(len(self.has_gaps), "f", *arrays)

    def apply(self, columns: Floats, which: slice) -> tuple[Floats, Mask]:
        gaps = _gaps(columns, self.junk_below[which], self.junk_above[which])
        with np.errstate(over="ignore"):
            scores = columns - self.centers[which, None]
            scores /= np.where(self.deviations[which] > 0, self.deviations[which], np.inf)[:, None]
        scores[gaps] = 0
        return soft_limit(scores, LINEAR_UP_TO), gaps

    def describe(self) -> str:
        return "scaled to mean 0 and equal spread"
