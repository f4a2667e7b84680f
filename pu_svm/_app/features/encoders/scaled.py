"""Dense numbers and vectors, and the two ways to scale them.

A table's numbers follow curves through their quantiles, and a vector's components become z-scores.
Both scalings take a block as columns by rows. Both give scores that are bounded but keep rising, so
that no cell can outweigh the others, and trees still see the order of a tail.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtr, ndtri

from pu_svm._app.features.checks.codes import find_codes, without_codes
from pu_svm._app.features.checks.drift import Differences, number_histograms
from pu_svm._app.features.encoders.numeric import (
    LINEAR_UP_TO,
    NumberBlock,
    RangedEncoder,
    check_arrays,
    range_of_columns,
    soft_limit,
)
from pu_svm._app.features.encoders.protocol import Histograms, TrainingColumn
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import in_slabs, slabs, to_dense
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import Span, SpanKind, are_vectors
from pu_svm._storage.kinds import require, saved_as

_LARGEST = 1e300  # Sums and differences of numbers within this cannot overflow.
_TRIMMED_SHARE = 0.01  # The mean and the deviation ignore this much of each tail.
_MOST_VALUES_FOR_MOMENTS = 20_000
_LEVELS = np.r_[0, ndtr(np.linspace(-3.5, 3.5, 45)), 1]  # The knots are denser in the tails.
# Past the training range a curve goes on through these steps, in units of the column's deviation.
_OUTER_STEPS = 8.0 ** np.arange(8)
_OUTER_SCORES = 1 - 1 / (1 + np.log1p(_OUTER_STEPS))
_N_KNOTS = len(_LEVELS) + 2 * len(_OUTER_STEPS)
_FEWEST_VALUES_FOR_LOOKUP = 1000
# A component that is this many times wider or narrower than the median one is brought to that.
_MOST_RELATIVE_SPREAD = 3
_LENGTH_TOLERANCE = 0.01  # The length of an embedding may differ from 1 by this much.


class Scaling(ABC):
    """Brings each of several columns to mean 0 and deviation 1, and fills in their gaps."""

    has_gaps: np.ndarray  # It marks the columns that had any in training.
    precision: ClassVar[type] = np.float32

    @abstractmethod
    def apply(self, columns: Floats, which: slice) -> tuple[Floats, Mask]:
        """For the columns `which`, the scaled values and the gaps. Each is columns by rows."""

    def describe(self) -> str:
        return "scaled to mean 0 and equal spread"


@dataclass(kw_only=True)
class _LimitedScaling(Scaling):
    """A model of format 2 or 3 knows its codes only by limits, beyond which all values are gaps."""

    junk_below: np.ndarray | None = None
    junk_above: np.ndarray | None = None

    def check_saved(self) -> None:
        if self.junk_below is not None or self.junk_above is not None:
            limits = np.asarray(self.junk_below), np.asarray(self.junk_above)
            check_arrays(len(self.has_gaps), "f", *limits)

    def gaps_in(self, columns: Floats, which: slice) -> Mask:
        if self.junk_below is None or self.junk_above is None:
            return ~np.isfinite(columns)
        low, high = self.junk_below[which, None], self.junk_above[which, None]
        return ~((columns >= low) & (columns <= high))


def _moments(columns: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation of each column, in a shape that broadcasts against them."""
    size = np.abs(columns).max(axis=1, keepdims=True)  # No square may overflow or vanish.
    shrunk = columns / np.where(size > 0, size, 1)
    return shrunk.mean(axis=1, keepdims=True) * size, shrunk.std(axis=1, keepdims=True) * size


class _SortedColumns:
    """The usable values of each column, in order. A column that has none gets a single zero."""

    def __init__(self, columns: Floats, gaps: Mask) -> None:
        self.values = columns.clip(-_LARGEST, _LARGEST)
        self.values[gaps] = np.nan
        self.values.sort(axis=1)
        self.values[gaps.all(axis=1), 0] = 0
        self.counts = np.maximum((~gaps).sum(axis=1, keepdims=True), 1)
        self.varies = self.values[:, :1] < self._at(self.counts - 1)
        self.sample = self.values  # These are evenly spread values, with no gaps.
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
        can_trim = low < high
        trimmed = self.sample.clip(
            np.where(can_trim, low, -np.inf), np.where(can_trim, high, np.inf)
        )
        center, deviation = _moments(trimmed)
        return center, np.where(self.varies, deviation, 0)

    def mid_ranks(self, knots: Floats) -> Floats:
        """The share of each column below each of its `knots`, with half of the ties."""
        pairs = zip(self.values, knots, strict=True)
        doubled = [own.searchsorted(at) + own.searchsorted(at, "right") for own, at in pairs]
        return np.array(doubled) / (2 * self.counts)


def _follow_curve(values: Floats, knots: Floats, scores: Floats) -> Floats:
    """`np.interp`, through a table where many values are a few whole numbers, which is faster."""
    if len(values) > _FEWEST_VALUES_FOR_LOOKUP:
        low, high = values.min(), values.max()
        if max(-low, high) < len(values):
            whole = values.astype(np.intp)
            if (whole == values).all():
                table = np.interp(np.arange(low, high + 1), knots, scores)
                return table[whole - int(low)]
    return np.interp(values, knots, scores)


def _learn_curves(columns: Floats) -> list[np.ndarray]:
    """The knots of each column, the score at each knot, and whether the column has gaps."""
    gaps = ~np.isfinite(columns)
    ordered = _SortedColumns(columns, gaps)
    varies = ordered.varies
    knots = ordered.quantiles(_LEVELS)
    center, spread = ordered.trimmed_moments()
    spread = np.where(varies, spread, np.maximum(np.abs(knots[:, :1]), 1))
    with np.errstate(over="ignore"):
        z_scores = soft_limit((knots - center) / spread, LINEAR_UP_TO)
    normal_scores = ndtri(ordered.mid_ranks(knots))
    scores = np.where(varies, normal_scores + z_scores, 0)

    # The curves are standardised, so that the training values get mean 0 and deviation 1.
    followed = [np.interp(ordered.sample[j], knots[j], scores[j]) for j in range(len(columns))]
    mean, deviation = _moments(np.array(followed))
    scores = soft_limit((scores - mean) / np.where(varies, deviation, 1), LINEAR_UP_TO)

    # Each curve goes on rising at both ends, past the training range.
    steps = np.minimum(spread, _LARGEST / _OUTER_STEPS[-1]) * _OUTER_STEPS
    knots = np.c_[knots[:, :1] - steps[:, ::-1], knots, knots[:, -1:] + steps]
    scores = np.c_[scores[:, :1] - _OUTER_SCORES[::-1], scores, scores[:, -1:] + _OUTER_SCORES]
    return [knots, scores, np.any(gaps, axis=1)]


@saved_as("quantile curves")
@dataclass
class QuantileCurves(_LimitedScaling):
    """A rising curve for each column.

    A value's score is the mean of its normal score, which only its rank sets, and of a robust
    z-score, which keeps the distances that ranks lose. Either alone ranks some tables worse.
    """

    knots: np.ndarray  # This is columns by knots.
    scores: np.ndarray  # These are the curves' values at the knots.
    has_gaps: np.ndarray

    @classmethod
    def learn(cls, columns: Floats) -> Self:
        knots, scores, has_gaps = in_slabs(_learn_curves, columns)
        return cls(knots, scores, has_gaps)

    def check_saved(self) -> None:
        super().check_saved()
        width = len(self.has_gaps)
        check_arrays(width * _N_KNOTS, "f", self.knots.ravel(), self.scores.ravel())
        is_even = self.knots.shape == self.scores.shape == (width, _N_KNOTS)
        are_rising = is_even and (self.knots[:, 1:] >= self.knots[:, :-1]).all()
        require(are_rising, "the quantiles of a column are out of order")

    def apply(self, columns: Floats, which: slice) -> tuple[Floats, Mask]:
        gaps = self.gaps_in(columns, which)
        knots, scores = self.knots[which], self.scores[which]
        scaled = np.array(columns, float, order="C")
        medians = knots[:, _N_KNOTS // 2, None]
        np.copyto(scaled, medians, where=gaps)
        for j, column in enumerate(scaled):
            column[:] = _follow_curve(column, knots[j], scores[j])
        return scaled, gaps

    def describe(self) -> str:
        return "scaled by their quantiles to equal spread"


def _learn_lines(columns: Floats) -> list[np.ndarray]:
    """The centre and the deviation of each column, and whether it has gaps."""
    gaps = ~np.isfinite(columns)
    centers, deviations = _SortedColumns(columns, gaps).trimmed_moments()
    return [centers.ravel(), deviations.ravel(), np.any(gaps, axis=1)]


@saved_as("z-scores")
@dataclass
class ZScores(_LimitedScaling):
    """Straight lines, which keep the angles between vectors. A gap lies at its column's centre."""

    centers: np.ndarray
    deviations: np.ndarray  # A constant column has 0.
    has_gaps: np.ndarray

    @classmethod
    def learn(cls, columns: Floats) -> Self:
        centers, deviations, has_gaps = in_slabs(_learn_lines, columns)
        return cls(centers, deviations, has_gaps)

    def check_saved(self) -> None:
        super().check_saved()
        check_arrays(len(self.has_gaps), "f", self.centers, self.deviations)

    def apply(self, columns: Floats, which: slice) -> tuple[Floats, Mask]:
        gaps = self.gaps_in(columns, which)
        with np.errstate(over="ignore"):
            scores = columns - self.centers[which, None]
            scores /= np.where(self.deviations[which] > 0, self.deviations[which], np.inf)[:, None]
        scores[gaps] = 0
        return soft_limit(scores, LINEAR_UP_TO), gaps


@saved_as("scaled numbers")
@dataclass
class Numbers(RangedEncoder):
    """Numeric columns: one feature for each, and a 0/1 feature for each that has gaps."""

    scaling: Scaling
    codes: np.ndarray | None = field(default=None, kw_only=True)  # `find_codes` gave these.

    kind: ClassVar[SpanKind] = "number"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        if not isinstance(column, NumberBlock):
            return None
        values = np.asfortranarray(to_dense(column.values))
        codes = find_codes(values, column.source.names, column.labeled)
        values = without_codes(values, codes)
        scaling = QuantileCurves.learn(values.T)
        low, high = range_of_columns(values)
        encoder = cls(column.source, low, high, scaling, codes=codes)
        return encoder, encoder.features_of(values)

    def check_saved(self) -> None:
        super().check_saved()
        check_arrays(len(self.source), "b", self.scaling.has_gaps)
        if self.codes is not None:
            fit = self.codes.dtype.kind == "f" and self.codes.shape[1:] == (len(self.source),)
            require(fit, "the no-data codes are not those of the columns")

    def transform(self, rows: Batch, differences: Differences) -> Floats:
        values = without_codes(to_dense(self.source.read(rows, differences)), self.codes)
        cause = "missing values where training had none, filled with the median"
        is_new_gap = np.isnan(values) & ~self.scaling.has_gaps
        differences.add_cells(cause, is_new_gap, self.column_names())
        self.note_far_values(values, differences)
        return self.features_of(values)

    def features_of(self, values: Floats) -> Floats:
        features: Floats = np.empty((self.width, len(values)), self.scaling.precision)
        scores, marks = np.split(features, [len(self.source)])
        gaps = np.empty(scores.shape, bool)
        for slab in slabs(*scores.shape):
            scaled, gaps[slab] = self.scaling.apply(values.T[slab], slab)
            scores[slab] = self._weighted(scaled, slab)
        marks[:] = self._marks(gaps)
        return features.T

    def _weighted(self, scaled: Floats, which: slice) -> Floats:
        return scaled

    def _marks(self, gaps: Mask) -> Mask:
        return gaps[self._marked]

    @cached_property
    def _marked(self) -> Integers:
        """The columns whose gaps are marked, by features that follow those of all the columns."""
        return np.flatnonzero(self.scaling.has_gaps)

    @property
    def width(self) -> int:
        return len(self.source) + len(self._marked)

    def feature_names(self) -> list[str]:
        marked = self.column_names()[len(self.source) :]
        return self.source.names + [f"{name} is missing" for name in marked]

    def column_names(self) -> list[str]:
        names = self.source.names
        return names + [names[j] for j in self._marked]

    def spans(self) -> list[Span]:
        features = list(np.arange(len(self.source))[:, None])
        for mark, j in enumerate(self._marked.tolist(), start=len(self.source)):
            features[j] = np.array([j, mark])
        pairs = zip(self.source.names, features, strict=True)
        return [Span(name, "number", own) for name, own in pairs]

    def histograms(self, features: Matrix) -> Histograms:
        scores, marks = np.hsplit(to_dense(features), [len(self.source)])
        gaps = np.zeros(scores.shape, bool)
        gaps[:, self._marked] = marks
        return Histograms(self.column_names()[: len(self.source)], number_histograms(scores, gaps))

    def reason_of_features(self) -> Integers:
        return np.r_[np.arange(len(self.source)), self._marked]

    def describe(self) -> str:
        text = f"{count_of(len(self.source), 'numeric feature')}, {self.scaling.describe()}"
        if len(self._marked):
            marked = count_of(len(self._marked), "column")
            text += f"; missing values in {marked} filled with the median and marked"
        return text


def _are_embeddings(values: Floats) -> bool:
    """Whether plain numbers are one vector: they have both signs, and every row has length 1."""
    first_length = np.linalg.norm(values[0].clip(-2, 2))  # Clipping keeps the squares finite.
    has_unit_length = abs(first_length - 1) < _LENGTH_TOLERANCE
    return bool(has_unit_length and are_vectors(values) and values.min() < 0)


def _relative_spreads(deviations: Floats) -> Floats:
    if not deviations.any():
        return np.ones(len(deviations))
    usual = np.median(deviations[deviations > 0])
    return (deviations / usual).clip(1 / _MOST_RELATIVE_SPREAD, _MOST_RELATIVE_SPREAD)


@saved_as("vector")
@dataclass
class Vector(Numbers):
    """A vector, such as an embedding: its components are scaled together, and make one reason."""

    weights: np.ndarray  # These are the components' deviations as features.

    kind: ClassVar[SpanKind] = "vector"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        if not isinstance(column, NumberBlock):
            return None
        values = to_dense(column.values)
        if not column.name and not _are_embeddings(values):
            return None
        values = np.asfortranarray(values)
        codes = find_codes(values, column.source.names, column.labeled)
        values = without_codes(values, codes)
        scaling = ZScores.learn(values.T)
        # A vector weighs as much as the other columns together: it is often most of what is known.
        n_others = column.n_plain_columns
        if not column.name:  # Its own components were counted as plain columns.
            n_others -= len(column.source)
        variance = np.clip(n_others, 1, len(column.source))
        weights = _relative_spreads(scaling.deviations)
        weights *= np.sqrt(variance / np.square(weights).sum())
        low, high = range_of_columns(values)
        encoder = cls(column.source, low, high, scaling, weights, codes=codes)
        return encoder, encoder.features_of(values)

    def check_saved(self) -> None:
        super().check_saved()
        check_arrays(len(self.source), "f", self.weights, above=0)

    @cached_property
    def _name(self) -> str:
        names = self.source.names
        return self.source.vector or f"{names[0]} to {names[-1]}"

    @cached_property
    def _marked(self) -> Integers:
        """One mark stands for a gap in any component."""
        return np.flatnonzero(self.scaling.has_gaps)[:1]

    def _weighted(self, scaled: Floats, which: slice) -> Floats:
        return scaled * self.weights[which, None]

    def _marks(self, gaps: Mask) -> Mask:
        return np.any(gaps, axis=0, keepdims=True)[: len(self._marked)]

    def column_names(self) -> list[str]:
        return [self._name] * self.width

    def spans(self) -> list[Span]:
        return [Span(self._name, "vector", np.arange(self.width))]

    def histograms(self, features: Matrix) -> Histograms:
        weights = np.r_[self.weights, np.ones(len(self._marked))].astype(np.float32)
        return super().histograms(to_dense(features) / weights)

    def reason_of_features(self) -> Integers:
        return np.zeros(self.width, np.intp)

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        return [None] * len(which)

    def describe(self) -> str:
        text = f"{self._name}: a vector of {count_of(len(self.source), 'number')}, scaled together"
        if len(self._marked):
            text += "; missing values filled in and marked"
        return text
