"""A vector, such as an embedding: its components are scaled together, and make one reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from pu_svm._app.features.checks.junk import find_junk
from pu_svm._app.features.encoders.numbers import Numbers
from pu_svm._app.features.encoders.numeric import check_arrays, range_of_columns, to_dense
from pu_svm._app.features.encoders.protocol import Histograms, TrainingColumn
from pu_svm._app.features.encoders.scalings import ZScores
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import Span, SpanKind, are_vectors
from pu_svm._storage.kinds import saved_as

# A component that is this many times wider or narrower than the median one is brought to that.
_MOST_RELATIVE_SPREAD = 3
_LENGTH_TOLERANCE = 0.01


def _are_embeddings(values: Floats) -> bool:
    """Whether plain numbers are one vector: they have both signs, and every row has length 1."""
    has_unit_length = abs(np.linalg.norm(values[0].clip(-2, 2)) - 1) < _LENGTH_TOLERANCE
    return bool(has_unit_length and are_vectors(values) and values.min() < 0)


def _relative_spreads(deviations: Floats) -> Floats:
    if not deviations.any():
        return np.ones(len(deviations))
    usual = np.median(deviations[deviations > 0])
    return (deviations / usual).clip(1 / _MOST_RELATIVE_SPREAD, _MOST_RELATIVE_SPREAD)


@saved_as("vector")
@dataclass
class Vector(Numbers):
    weights: np.ndarray  # each component's deviation as a feature

    kind: ClassVar[SpanKind] = "vector"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        if column.role != "feature":
            return None
        values = to_dense(column.values)
        if not column.name and not _are_embeddings(values):
            return None
        values = np.asfortranarray(values)
        scaling = ZScores.learn(values.T, *find_junk(values.T, column.source.names, column.labeled))
        # A vector weighs as much as the other columns together: it is often most of what is known.
        n_others = column.n_plain_columns - (0 if column.name else len(column.source))
        variance = np.clip(n_others, 1, len(column.source))
        weights = _relative_spreads(scaling.deviations)
        weights *= np.sqrt(variance / np.square(weights).sum())
        encoder = cls(column.source, *range_of_columns(values), scaling, weights)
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
        return np.logical_or.reduce(gaps, keepdims=True)[: len(self._marked)]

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
        return text + "; missing values filled in and marked" * len(self._marked)
