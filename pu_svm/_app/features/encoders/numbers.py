"""Numeric columns: one feature for each, and a 0/1 feature for each that has gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from pu_svm._app.features.checks.drift import number_histograms
from pu_svm._app.features.checks.junk import find_junk
from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.numeric import (
    RangedEncoder,
    Scaling,
    check_arrays,
    range_of_columns,
    to_dense,
)
from pu_svm._app.features.encoders.protocol import Histograms, TrainingColumn
from pu_svm._app.features.encoders.scalings import QuantileCurves
from pu_svm._app.features.slabs import slabs
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import Span, SpanKind
from pu_svm._storage.kinds import saved_as


@saved_as("scaled numbers")
@dataclass
class Numbers(RangedEncoder):
    scaling: Scaling

    kind: ClassVar[SpanKind] = "number"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        if column.role != "feature":
            return None
        values = np.asfortranarray(to_dense(column.values))
        limits = find_junk(values.T, column.source.names, column.labeled)
        scaling = QuantileCurves.learn(values.T, *limits)
        encoder = cls(column.source, *range_of_columns(values), scaling)
        return encoder, encoder.features_of(values)

    def check_saved(self) -> None:
        super().check_saved()
        check_arrays(len(self.source), "b", self.scaling.has_gaps)

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> Floats:
        values = to_dense(self.source.read(rows, out_of_range))
        cause = "missing values where training had none, filled with the median"
        out_of_range.add_cells(
            cause, np.isnan(values) & ~self.scaling.has_gaps, self.column_names()
        )
        self.note_far_values(values, out_of_range)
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
        marks = {j: [len(self.source) + k] for k, j in enumerate(self._marked.tolist())}
        return [
            Span(name, "number", np.array([j, *marks.get(j, ())]))
            for j, name in enumerate(self.source.names)
        ]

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
