"""What the encoders of numbers share: reading them, checking their range, and scaling them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.protocol import Encoder, TrainingColumn
from pu_svm._app.features.encoders.sources import NumberSource, rows_of_entries
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import quote
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._learners.spans import Span
from pu_svm._storage.kinds import require

DENSE_SHARE = 0.5  # A matrix that is this full is treated as a table.
LINEAR_UP_TO = 3.0  # A score is drawn in beyond this many deviations, and stays within twice it.
_FAR_OUTSIDE = "values far outside the training range"


def to_dense(X: Matrix) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def filled_share(values: Matrix) -> float:
    n_filled = values.nnz if sparse.issparse(values) else np.count_nonzero(values)
    return n_filled / max(math.prod(values.shape), 1)


def range_of_columns(values: Floats) -> tuple[Floats, Floats]:
    """The lowest and the highest value of each column, or 0 for a column that has none."""
    return np.nan_to_num(np.fmin.reduce(values)), np.nan_to_num(np.fmax.reduce(values))


def soft_limit(values: Floats, limit: float) -> Floats:
    """`values` as they are within `limit`. Beyond it they keep their order, within twice it."""
    limited = values.copy()
    is_beyond = np.abs(values) > limit
    excess = np.log1p((np.abs(values[is_beyond]) - limit).clip(max=np.finfo(float).max))
    limited[is_beyond] = np.sign(values[is_beyond]) * (limit + limit * excess / (limit + excess))
    return limited


def check_arrays(width: int, kind: str, *arrays: np.ndarray, above: float = -np.inf) -> None:
    """Refuses the arrays of a damaged model. `kind` is NumPy's letter for their type."""
    for array in arrays:
        is_usable = array.shape == (width,) and array.dtype.kind == kind
        fault = f"expected {width} finite values above {above} in the preparation"
        require(is_usable and ((array > above) & (array < np.inf)).all(), fault)


@dataclass(frozen=True, kw_only=True)
class NumberBlock(TrainingColumn):
    """Numbers that are encoded together: a table's plain numeric columns, a vector, or a matrix.

    Only a vector has a name.
    """

    source: NumberSource
    values: Matrix
    prepare: bool  # false if the user wants the numbers as they are
    n_plain_columns: int  # the table's features that are not components of a vector


@dataclass
class NumericEncoder(Encoder):
    """By default each number becomes one feature, which is a reason of its own."""

    source: NumberSource

    @property
    def takes_matrix(self) -> bool:
        return self.source.is_matrix

    @property
    def width(self) -> int:
        return len(self.source)

    def feature_names(self) -> list[str]:
        return self.source.names

    def column_names(self) -> list[str]:
        return self.source.names

    def spans(self) -> list[Span]:
        return [Span("", self.kind, np.arange(self.width))]

    def reason_of_features(self) -> Integers:
        return np.arange(self.width)

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        return self.source.as_written(rows, which, feature)

    def read_without_gaps(self, rows: Batch, out_of_range: OutOfRange) -> Matrix:
        values = self.source.read(rows, out_of_range)
        if np.isnan(values.data if sparse.issparse(values) else values).any():
            gap_rows, gap_columns = (values != values).nonzero()  # Only NaN differs from itself.
            name = quote(self.source.names[gap_columns[0]])
            raise rows.error(gap_rows[0], f"{name} has no value, and this model fills none in")
        return values


@dataclass
class RangedEncoder(NumericEncoder):
    """It keeps the training range, so that values far outside it can be pointed out."""

    # One value for each column, or for a sparse matrix one for all. None if they are not known.
    low: np.ndarray | None
    high: np.ndarray | None

    def check_saved(self) -> None:
        if self.low is not None or self.high is not None:
            n_ranges = 1 if self.kind == "entries" else len(self.source)
            check_arrays(n_ranges, "f", np.asarray(self.low), np.asarray(self.high))

    def ranges(self) -> dict[str, tuple[float, float]]:
        if self.low is None or self.high is None or self.takes_matrix:
            return {}
        ends = zip(self.low.tolist(), self.high.tolist(), strict=True)
        return dict(zip(self.source.names, ends, strict=True))

    def note_far_values(self, values: Matrix, out_of_range: OutOfRange) -> None:
        """A value is far if it lies outside the range by more than the range's own width."""
        if self.low is None or self.high is None:
            return
        with np.errstate(over="ignore"):
            reach = self.high - self.low
            low, high = self.low - reach, self.high + reach
        numbers = values.data if sparse.issparse(values) else values
        is_far = (numbers < low) | (numbers > high)
        if not is_far.any():
            return
        if sparse.issparse(values):
            n_far = np.bincount(rows_of_entries(values, is_far), minlength=values.shape[0])
            out_of_range.add(_FAR_OUTSIDE, n_far > 0)
        else:
            out_of_range.add_cells(_FAR_OUTSIDE, is_far, self.column_names())
        out_of_range.add_examples(_FAR_OUTSIDE, numbers[is_far])
