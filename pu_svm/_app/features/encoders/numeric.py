"""Numbers: where they are read from, and the encoders that leave them nearly as they are.

A source reads the numeric columns of a table, or the features of a matrix. `AsGiven`, `Entries` and
`Bits` are here. The encoders that scale dense numbers are in scaled.py, and counts are in text.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.encoders.protocol import Encoder, Histograms, TrainingColumn, as_written
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack, to_dense
from pu_svm._base.messages import count_of, number_to_text, quote
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import Span, are_bits
from pu_svm._storage.kinds import require, saved_as
from pu_svm.exceptions import InputError

_LARGEST_TO_SQUARE = 1e100  # A larger value is cut to this, so that its square is finite.
DENSE_SHARE = 0.5  # A matrix that is this full is treated as a table.
LINEAR_UP_TO = 3.0  # A score is drawn in beyond this many deviations, and stays within twice it.
_FAR_OUTSIDE = "values far outside the training range"
_USUAL_LARGEST = 0.95  # This quantile of a feature's sizes is one that a wild cell cannot move.
_LARGEST_RATIO = 1e12  # A scaled value is cut to this, so that an absurd one still gets a score.


def positions_in(known: pa.Array, values: pa.Array) -> Integers:
    """The position of each of `values` in `known`, or -1."""
    return pc.index_in(values.cast(known.type), known).fill_null(-1).to_numpy()


def _rows_of_entries(matrix: sparse.csr_matrix, entries: Mask) -> Integers:
    """The row of each stored entry that `entries` marks."""
    return np.searchsorted(matrix.indptr, np.flatnonzero(entries), "right") - 1


@saved_as("numbers")
@dataclass
class NumberColumns:
    """Some numeric columns of a table."""

    names: list[str]
    units: list[str]
    vector: str = ""  # If the columns are the components of a vector, this is its name.

    is_matrix: ClassVar[bool] = False

    def check_saved(self) -> None:
        require(0 < len(self.names) == len(self.units), "each column needs one unit")

    def __len__(self) -> int:
        return len(self.names)

    def only(self, kept: Mask) -> "NumberColumns":
        names, units = list(compress(self.names, kept)), list(compress(self.units, kept))
        return NumberColumns(names, units, self.vector)

    def read(self, rows: Batch, differences: Differences) -> Floats:
        return rows.number_block(self.names, self.units)

    def as_written(self, rows: Batch, which: Integers, position: int) -> list[str]:
        return as_written(rows, self.names[position], which)


@saved_as("indices")
@dataclass
class MatrixIndices:
    """The features of a matrix that training saw, so that a huge index costs no memory."""

    indices: np.ndarray
    vocabulary: bool = False  # If so, any other index counts for nothing, as an unknown word does.

    is_matrix: ClassVar[bool] = True
    vector: ClassVar[str] = ""

    def check_saved(self) -> None:
        indices = self.indices
        require(indices.ndim == 1 and indices.dtype.kind == "i", "feature indices must be integers")
        are_rising = len(indices) and indices[0] >= 0 and (indices[1:] > indices[:-1]).all()
        require(are_rising, "feature indices must rise from 0")

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def names(self) -> list[str]:
        return [f"feature {index}" for index in self.indices.tolist()]

    def only(self, kept: Mask) -> "MatrixIndices":
        return MatrixIndices(self.indices[kept], vocabulary=True)

    def read(self, rows: Batch, differences: Differences) -> sparse.csr_matrix:
        matrix = rows.matrix
        if matrix is None:
            raise InputError(f"{rows.file}: is a table or text, where libSVM or .npz was expected")
        is_infinite = np.isinf(matrix.data)
        if is_infinite.any():
            row = int(_rows_of_entries(matrix, is_infinite)[0])
            raise rows.error(row, f"feature {matrix.indices[is_infinite][0]} is not finite")
        positions = positions_in(pa.array(self.indices), pa.array(matrix.indices))
        is_unseen = positions < 0
        if not self.vocabulary and is_unseen.any():
            sizes = np.abs(np.nan_to_num(matrix.data[is_unseen])).clip(max=_LARGEST_TO_SQUARE)
            squares = np.bincount(_rows_of_entries(matrix, is_unseen), sizes**2, len(rows))
            differences.unseen_length = np.sqrt(squares)
        values = np.where(is_unseen, 0.0, matrix.data)
        block = sparse.csr_matrix(
            (values, positions.clip(0), matrix.indptr.copy()), shape=(len(rows), len(self))
        )
        block.eliminate_zeros()
        return block

    def as_written(self, rows: Batch, which: Integers, position: int) -> list[str]:
        entries = rows.matrix[which].tocoo()
        is_wanted = entries.col == self.indices[position]
        values = np.zeros(len(which))
        values[entries.row[is_wanted]] = entries.data[is_wanted]
        return [number_to_text(value) for value in values.tolist()]


NumberSource: TypeAlias = NumberColumns | MatrixIndices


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
    prepare: bool  # It is false if the user wants the numbers as they are.
    n_plain_columns: int  # This counts the table's features that are not components of a vector.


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

    def read_without_gaps(self, rows: Batch, differences: Differences) -> Matrix:
        values = self.source.read(rows, differences)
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

    def note_far_values(self, values: Matrix, differences: Differences) -> None:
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
            n_far = np.bincount(_rows_of_entries(values, is_far), minlength=values.shape[0])
            differences.add(_FAR_OUTSIDE, n_far > 0)
        else:
            differences.add_cells(_FAR_OUTSIDE, is_far, self.column_names())
        differences.add_examples(_FAR_OUTSIDE, numbers[is_far])


@saved_as("as given")
@dataclass
class AsGiven(RangedEncoder):
    """Numeric columns that are used as they are, as `--no-prepare` asks."""

    kind = "number"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        if not isinstance(column, NumberBlock) or column.prepare:
            return None
        low, high = range_of_columns(to_dense(column.values))
        encoder = cls(column.source, low, high)
        # The rows are read again, so that a gap is refused by its place in the file.
        return encoder, stack([encoder.transform(rows, Differences()) for rows in column.chunks])

    def transform(self, rows: Batch, differences: Differences) -> Floats:
        values = to_dense(self.read_without_gaps(rows, differences))
        self.note_far_values(values, differences)
        return values

    def spans(self) -> list[Span]:
        return [Span(name, "number", np.array([j])) for j, name in enumerate(self.source.names)]

    def describe(self) -> str:
        return f"{count_of(self.width, 'numeric feature')}, used as given"


def _usual_largest(values: sparse.csr_matrix) -> Floats:
    """For each column, which must hold an entry, the size that few of its entries exceed."""
    sizes = np.abs(values.data)
    sizes = sizes[np.lexsort((sizes, values.indices))]
    counts = values.getnnz(axis=0)
    starts = np.cumsum(counts) - counts
    return sizes[starts + (_USUAL_LARGEST * (counts - 1)).astype(int)]


@saved_as("entries")
@dataclass
class Entries(RangedEncoder):
    """A sparse matrix of measurements, scaled in a way that keeps it sparse."""

    divisors: np.ndarray | None = None  # None leaves the values as they are.
    limited: bool = True  # If so, the results are kept within 2 of zero.

    kind = "entries"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if not isinstance(column, NumberBlock):
            return None
        values = column.values
        if not sparse.issparse(values) or filled_share(values) >= DENSE_SHARE:
            return None
        is_gap = np.isnan(values.data)
        known = np.append(values.data[~is_gap], 0.0)
        encoder = cls(column.source, known.min(keepdims=True), known.max(keepdims=True))
        if is_gap.any():  # Reading the rows again refuses the gap by its place.
            for rows in column.chunks:
                encoder.read_without_gaps(rows, Differences())
        if column.prepare and np.abs(known).max() > 1:
            encoder.divisors = _usual_largest(values)
        return encoder, encoder._scaled(values)

    def check_saved(self) -> None:
        super().check_saved()
        if self.divisors is not None:
            check_arrays(self.width, "f", self.divisors, above=0)

    def transform(self, rows: Batch, differences: Differences) -> sparse.csr_matrix:
        values = sparse.csr_matrix(self.read_without_gaps(rows, differences))
        self.note_far_values(values, differences)
        return self._scaled(values)

    def _scaled(self, values: sparse.csr_matrix) -> sparse.csr_matrix:
        if self.divisors is not None:
            with np.errstate(over="ignore"):
                ratios = values.data / self.divisors[values.indices]
            ratios = ratios.clip(-_LARGEST_RATIO, _LARGEST_RATIO)
            values.data = soft_limit(ratios, 1) if self.limited else ratios
        return values

    def describe(self) -> str:
        if self.divisors is None:
            how = "used as given"
        elif self.limited:
            how = "each divided by its largest usual size"
        else:
            how = "each divided by its largest size"
        return f"{count_of(self.width, 'numeric feature')}, {how}"


@saved_as("bits")
@dataclass
class Bits(NumericEncoder):
    """A wide block of zeros and ones, such as molecular fingerprints.

    The features are the same whether the bits came as a matrix, sparse or dense, as the columns of
    a table, or as one column of vectors.
    """

    kind = "bits"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if not isinstance(column, NumberBlock) or not column.prepare or not are_bits(column.values):
            return None
        bits = sparse.csr_matrix(column.values, dtype=np.float32)
        is_used = bits.getnnz(axis=0) > 0
        # Columns of all zeros do not count, since a sparse file would not have them.
        bits = bits[:, is_used]
        if not are_bits(bits):
            return None
        return cls(column.source.only(is_used)), bits

    def check_saved(self) -> None:
        self.source.check_saved()

    def transform(self, rows: Batch, differences: Differences) -> sparse.csr_matrix:
        values = sparse.csr_matrix(self.source.read(rows, differences))
        is_odd = values.data != 1
        if is_odd.any():
            n_odd = np.bincount(_rows_of_entries(values, is_odd), minlength=len(rows))
            names = np.array(self.column_names(), object)[np.unique(values.indices[is_odd])]
            cause = "a gap or another number where training had only 0 and 1"
            differences.add(cause, n_odd > 0, names)
        values.data = (values.data > 0).astype(np.float32)
        values.eliminate_zeros()
        return values

    def column_names(self) -> list[str]:
        return [self.source.vector] * self.width if self.source.vector else self.source.names

    def spans(self) -> list[Span]:
        return [Span(self.source.vector, "bits", np.arange(self.width))]

    def histograms(self, features: Matrix) -> Histograms:
        n_set = features.getnnz(axis=0)
        return Histograms(self.column_names(), np.c_[features.shape[0] - n_set, n_set])

    @property
    def reasons_are_words(self) -> bool:
        return bool(self.source.vector)

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        if not self.source.vector:
            return super().reason_values(rows, which, feature)
        index = self.source.names[feature].removeprefix(self.source.vector).strip("[]")
        return [f"bit {index}"] * len(which)

    def describe(self) -> str:
        name = f"{self.source.vector}: " if self.source.vector else ""
        return f"{name}{count_of(self.width, 'bit')}, used as given"
