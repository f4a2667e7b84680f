"""One block of features: where its numbers come from, their range and their scaling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._features.checks.out_of_range import OutOfRange
from pu_svm._features.encoders.categories import Categories
from pu_svm._features.encoders.quantiles import QuantileScaling
from pu_svm._features.encoders.scalings import DivideByLargest, Standardize, TfIdf, check_vectors
from pu_svm._features.encoders.sources import MatrixIndices, NumberColumns
from pu_svm._features.encoders.words import Words
from pu_svm._io.batch import Batch
from pu_svm._io.messages import count_of, quote
from pu_svm._learners.spans import Span
from pu_svm._storage.kinds import saved_as

DENSE_SHARE = 0.5  # a matrix that is this full is scaled like a table
_FAR_OUTSIDE = "values far outside the training range"


@saved_as("block")
@dataclass
class Block:
    source: NumberColumns | MatrixIndices | Categories | Words
    scaling: QuantileScaling | Standardize | DivideByLargest | TfIdf | None = None
    # The training range: of each column, or for sparse data of all together.
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not len(self.source):
            raise ValueError("a block has no features")
        if self.scaling:
            self.scaling.check(len(self.source))
        if self.low is not None or self.high is not None:
            low, high = np.asarray(self.low), np.asarray(self.high)
            check_vectors(1 if low.size == 1 else len(self.source), "f", low, high)

    @property
    def marked(self) -> np.ndarray:
        """The columns whose gaps are marked, by features that follow the columns' own."""
        fills_gaps = isinstance(self.scaling, QuantileScaling | Standardize)
        return self.scaling.marked if fills_gaps else np.empty(0, int)  # type: ignore[union-attr]

    @property
    def width(self) -> int:
        return len(self.source) + len(self.marked)

    @property
    def vector(self) -> str:
        """The name of the vector whose components this block holds, or ""."""
        return self.source.vector if isinstance(self.source, NumberColumns) else ""

    @property
    def is_sparse(self) -> bool:
        """Whether the features are words, or the like, of which a row has only a few."""
        if isinstance(self.source, MatrixIndices) and not self.scaling:
            return self.low is None or self.low.size == 1
        return isinstance(self.scaling, TfIdf | DivideByLargest)

    def feature_names(self) -> list[str]:
        names = self.source.feature_names()
        return names + [f"{self.vector or names[j]} is missing" for j in self.marked]

    def spans(self, start: int) -> list[Span]:
        features = start + np.arange(self.width)
        if isinstance(self.source, Categories):
            return [Span(self.source.name, "category", features)]
        if isinstance(self.source, Words):
            return [Span(self.source.name, "words", features)]
        if self.is_sparse:
            return [Span("", "entries", features)]
        if self.vector:
            return [Span(self.vector, "vector", features)]
        marks = {j: [len(self.source) + k] for k, j in enumerate(self.marked.tolist())}
        return [
            Span(name, "number", features[[j, *marks.get(j, ())]])
            for j, name in enumerate(self.source.feature_names())
        ]

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> Any:
        values: Any = self.source.read(rows, out_of_range)
        if isinstance(self.source, NumberColumns | MatrixIndices):
            if self.low is not None and self.low.size > 1 and sparse.issparse(values):
                values = values.toarray()
            self._check_gaps(rows, values, out_of_range)
            self._check_range(values, out_of_range)
        return self.scaling.apply(values) if self.scaling else values

    def column_names(self) -> list[str]:
        return [self.vector] * len(self.source) if self.vector else self.source.feature_names()

    def _check_gaps(self, rows: Batch, values: Any, out_of_range: OutOfRange) -> None:
        if not np.isnan(values.data if sparse.issparse(values) else values).any():
            return
        gaps, names = values != values, self.column_names()
        if not isinstance(self.scaling, QuantileScaling | Standardize):
            row, column = (places[0] for places in gaps.nonzero())
            cause = f"{quote(names[column])} has no value, and this model fills none in"
            raise rows.error(row, cause)
        gaps = gaps.toarray() if sparse.issparse(gaps) else gaps
        cause = "missing values where training had none, filled with the median"
        out_of_range.add_cells(cause, gaps & ~self.scaling.has_gaps, names)

    def _check_range(self, values: Any, out_of_range: OutOfRange) -> None:
        if self.low is None or self.high is None:
            return
        with np.errstate(over="ignore"):
            reach = self.high - self.low
            low, high = self.low - reach, self.high + reach
        if sparse.issparse(values):
            far = np.flatnonzero((values.data < low) | (values.data > high))
            owners = np.searchsorted(values.indptr, far, "right") - 1
            out_of_range.add(_FAR_OUTSIDE, np.bincount(owners, minlength=values.shape[0]) > 0)
            out_of_range.add_examples(_FAR_OUTSIDE, values.data[far])
        elif (far := (values < low) | (values > high)).any():
            out_of_range.add_cells(_FAR_OUTSIDE, far, self.column_names())
            out_of_range.add_examples(_FAR_OUTSIDE, values[far])

    def describe(self) -> str:
        source, size = self.source, len(self.source)
        if isinstance(source, Categories):
            n_levels = len(source.levels)
            if source.pooled and not n_levels:
                return f"{source.name}: every value is rare, so all share one feature"
            if source.pooled:
                kept = count_of(n_levels, "value")
                return f"{source.name}: one feature for each of {kept}, and one for the rare rest"
            return f"{source.name}: one feature for each of its {count_of(size, 'value')}"
        if isinstance(source, Words):
            what = f"{source.name}: {count_of(size, 'word')}" + " and pairs" * source.pairs
        elif isinstance(self.scaling, TfIdf):
            what = f"counts of {count_of(size, 'word')}"
        elif self.vector:
            what = f"{self.vector}: a vector of {count_of(size, 'number')}"
        else:
            what = count_of(size, "numeric feature")
        return f"{what}, {self.scaling.describe() if self.scaling else 'used as given'}"
