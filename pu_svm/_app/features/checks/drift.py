"""How new rows differ from the training rows: one by one, and as a whole.

A single row can be odd, as with a value far outside the training range. The rows as a whole can
have drifted. For that, each encoder gives histograms of its columns: of their scaled values, their
levels or their words. Two histograms are compared by the share of one that would have to move to
make it the other.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from pu_svm._base.arrays import slabs
from pu_svm._base.messages import count_of, number_to_text, quote_some, warn
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._storage.kinds import check_floats, require, saved_as

# The bins of a number are half a deviation wide. No edge is at 0, where a constant column lies.
_FIRST_EDGE = -2.25
_BIN_WIDTH = 0.5
_N_EDGES = 10
_N_BINS = _N_EDGES + 2  # The last one is for gaps.
_N_TEXT_BINS = 24
_FEWEST_ROWS = 30  # Fewer rows are never said to have drifted.
_LEAST_SHIFT = 0.25  # Moving a normal column by two thirds of a deviation gives this shift.
_NOISE_FACTOR = 0.75  # This allows about twice the shift that sampling alone gives on average.
_MIXTURES = np.linspace(0, 1, 11)  # A batch with any of these shares of positives has not drifted.
_NEARLY_ALL = 0.98

_FIGURES = pa.schema(
    [("column", pa.string()), ("shift", "float64"), ("noise", "float64"), ("drifted", "bool")]
)

Result = TypeVar("Result")

_MOST_EXAMPLES = 3  # A warning quotes so many values.
_MOST_COLUMNS_NAMED = 5


def number_histograms(scores: Floats, gaps: Mask | None = None) -> Integers:
    """One histogram for each column of `scores`, which have mean 0 and deviation 1."""
    counts = np.empty((scores.shape[1], _N_BINS), np.intp)
    for slab in slabs(scores.shape[1], len(scores)):
        bins = np.ceil((scores[:, slab] - _FIRST_EDGE) / _BIN_WIDTH).clip(0, _N_EDGES)
        if gaps is not None:
            bins[gaps[:, slab]] = _N_BINS - 1
        places = bins.astype(np.intp) + _N_BINS * np.arange(bins.shape[1])
        found = np.bincount(places.ravel("K"), minlength=counts[slab].size)
        counts[slab] = found.reshape(-1, _N_BINS)
    return counts


def word_histograms(weights: sparse.csr_matrix, idf: Floats) -> Integers:
    """Two histograms: of how many known words each text has, and of how rare they are."""
    lengths = np.log2(1 + weights.getnnz(axis=1))
    rarities = weights.multiply(weights) @ idf
    bins = np.minimum(2 * np.array([lengths, rarities]), _N_TEXT_BINS - 1).astype(int)
    return np.array([np.bincount(own, minlength=_N_TEXT_BINS) for own in bins])


@saved_as("distributions")
@dataclass
class Distributions:
    """The histograms of the training rows, end to end, as shares of the rows."""

    columns: list[str]  # Each histogram describes one of these.
    sizes: np.ndarray  # Each has this many bins.
    unlabeled: np.ndarray
    labeled: np.ndarray
    n_unlabeled: int

    def check_saved(self) -> None:
        sizes = self.sizes
        fit = sizes.shape == (len(self.columns),) and sizes.dtype.kind == "i" and (sizes > 0).all()
        require(fit and self.columns and self.n_unlabeled > 0, "the histograms are empty")
        for shares in self.unlabeled, self.labeled:
            check_floats("a histogram", shares, (sizes.sum(),))


@dataclass(frozen=True)
class Drift:
    """The histograms of new rows. Those of several batches add up."""

    training: Distributions
    counts: Floats
    n_rows: int
    n_sampled: int  # So many rows were looked at, and `counts` are scaled up to `n_rows`.

    def __add__(self, other: "Drift") -> "Drift":
        return replace(
            self,
            counts=self.counts + other.counts,
            n_rows=self.n_rows + other.n_rows,
            n_sampled=self.n_sampled + other.n_sampled,
        )

    def _are_all_positive(self, n_positive: int) -> bool:
        return n_positive >= _NEARLY_ALL * self.n_rows

    def figures(self, n_positive: int) -> pa.Table:
        """A line for each column, the most drifted first. `FileModel.drift` explains them."""
        training = self.training
        starts = np.cumsum(training.sizes) - training.sizes
        # More positives than before is no drift. Nothing but positives deserves a look.
        mixtures = [0.0] if self._are_all_positive(n_positive) else _MIXTURES
        expected = training.unlabeled + np.outer(mixtures, training.labeled - training.unlabeled)
        moved = np.abs(expected - self.counts / self.n_rows)
        shifts = np.add.reduceat(moved, starts, axis=1).min(axis=0) / 2
        variances = np.abs(training.unlabeled * (1 - training.unlabeled))
        variances *= 1 / self.n_sampled + 1 / training.n_unlabeled
        noises = _NOISE_FACTOR * np.add.reduceat(np.sqrt(variances), starts)
        has_drifted = (shifts - noises > _LEAST_SHIFT) & (self.n_rows >= _FEWEST_ROWS)

        worst: dict[str, int] = {}  # A column is judged by its worst histogram.
        for j in np.argsort(noises - shifts, kind="stable").tolist():
            worst.setdefault(training.columns[j], j)
        shown = list(worst.values())
        columns = [list(worst), shifts[shown], noises[shown], has_drifted[shown]]
        return pa.table(columns, schema=_FIGURES)

    def message(self, n_positive: int) -> str | None:
        """The warning, if any column has drifted."""
        if self.n_rows < _FEWEST_ROWS:
            return None
        figures = self.figures(n_positive)
        names = figures["column"].filter(figures["drifted"]).to_pylist()
        if not names:
            return None
        outcome = ""
        if self._are_all_positive(n_positive):
            outcome = f", and {n_positive:,} of them come out positive"
        return (
            f"drift: the {count_of(self.n_rows, 'row')} are unlike the training rows in"
            f" {quote_some(names)}{outcome}; if the source, a unit or a coding has changed, the"
            " scores are not to be trusted"
        )


class Differences:
    """How some new rows differ from the training rows.

    The preparation fills one for each batch, with the rows that are odd for some cause and with
    the batch's histograms. `tally` adds up those of a stream, so that each cause gives one warning.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # The odd rows are counted by cause.
        self.columns: dict[str, list[str]] = {}
        self.examples: dict[str, list[float]] = {}
        self.drift: Drift | None = None
        self.n_positive = 0  # Whoever calls the rows positive or negative sets this.
        # These two describe the rows of one batch, and are not added up.
        self.rows: dict[str, Mask] = {}
        self.unseen_length: Floats | None = None  # It is over the features that the model lacks.

    def add(self, cause: str, which: Mask, columns: Iterable[str] = ()) -> None:
        """Note the rows of the batch that `which` marks, and the columns that make them odd."""
        if which.any():
            self.rows[cause] = which | self.rows.get(cause, False)
            self.counts[cause] = int(self.rows[cause].sum())
            self.columns.setdefault(cause, []).extend(columns)

    def add_cells(self, cause: str, cells: np.ndarray, names: Iterable[str]) -> None:
        """As `add`, from a mask with a column for each of `names`."""
        in_rows = np.logical_or.reduce(cells, axis=1)
        in_columns = np.logical_or.reduce(cells, axis=0)
        self.add(cause, in_rows, compress(names, in_columns))

    def add_examples(self, cause: str, values: np.ndarray) -> None:
        distinct, counts = np.unique(values, return_counts=True)
        commonest = distinct[np.argsort(-counts, kind="stable")[:_MOST_EXAMPLES]]
        self.examples.setdefault(cause, []).extend(commonest.tolist())

    def merge(self, batch: "Differences") -> None:
        """Take in what was noted of further rows."""
        self.counts += batch.counts
        for cause in batch.counts:
            columns = self.columns.get(cause, []) + batch.columns[cause]
            examples = self.examples.get(cause, []) + batch.examples.get(cause, [])
            self.columns[cause] = list(dict.fromkeys(columns))
            self.examples[cause] = list(dict.fromkeys(examples))[:_MOST_EXAMPLES]
        if batch.drift:
            self.drift = self.drift + batch.drift if self.drift else batch.drift
            self.n_positive += batch.n_positive

    def tally(self, batches: Iterable[tuple[Result, "Differences"]]) -> Iterator[Result]:
        """Pass on the result of each batch, merge what was noted of it, and warn at the end."""
        for result, noted in batches:
            self.merge(noted)
            yield result
        self._warn()

    def drift_figures(self) -> pa.Table:
        """The drift of each column, as `FileModel.drift` gives it."""
        return self.drift.figures(self.n_positive) if self.drift else _FIGURES.empty_table()

    def _warn(self) -> None:
        for cause, count in self.counts.items():
            message = f"{count_of(count, 'row')} had {cause}"
            if self.columns[cause]:
                message += f" (in {quote_some(self.columns[cause], _MOST_COLUMNS_NAMED)})"
            if self.examples[cause]:
                message += f", such as {', '.join(map(number_to_text, self.examples[cause]))}"
            warn(f"{message}; such scores are less sure")
        of_drift = self.drift.message(self.n_positive) if self.drift else None
        if of_drift:
            warn(of_drift)
