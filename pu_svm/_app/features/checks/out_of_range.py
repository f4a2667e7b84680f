"""Keeping count of rows that are unlike the training rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import TypeVar

import numpy as np
import pyarrow as pa

from pu_svm._app.features.checks.drift import FIGURES, Drift
from pu_svm._base.messages import count_of, number_to_text, quote_some, warn
from pu_svm._base.types import Floats, Mask

Result = TypeVar("Result")

_MOST_EXAMPLES = 3  # A warning quotes so many values,
_MOST_COLUMNS_NAMED = 5  # and names so many columns.


class OutOfRange:
    """How some new rows differ from the training rows.

    The preparation fills one for each batch, with the rows that are odd for some cause and with
    the batch's histograms. `tally` adds up those of a stream, so that each cause gives one warning.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # the number of odd rows, by cause
        self.columns: dict[str, list[str]] = {}
        self.examples: dict[str, list[float]] = {}
        self.drift: Drift | None = None
        self.n_positive = 0  # Whoever calls the rows positive or negative sets this.
        # These two describe the rows of one batch, and are not added up.
        self.rows: dict[str, Mask] = {}
        self.unseen_length: Floats | None = None  # over the features that the model lacks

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

    def merge(self, batch: "OutOfRange") -> None:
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

    def tally(self, batches: Iterable[tuple[Result, "OutOfRange"]]) -> Iterator[Result]:
        """Pass on the result of each batch, merge what was noted of it, and warn at the end."""
        for result, noted in batches:
            self.merge(noted)
            yield result
        self._warn()

    def drift_figures(self) -> pa.Table:
        """The drift of each column, as `FileModel.drift` gives it."""
        return self.drift.figures(self.n_positive) if self.drift else FIGURES.empty_table()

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
