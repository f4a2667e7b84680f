"""Keeping count of rows that are unlike the training rows."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress

import numpy as np
import pyarrow as pa

from pu_svm._app.features.checks.drift import Drift, no_figures
from pu_svm._base.messages import count_of, number_to_text, quote_some, warn

_MOST_EXAMPLES = 3


class OutOfRange:
    """The rows of one batch that are unlike the training rows, and the columns, by cause."""

    def __init__(self) -> None:
        self.rows: dict[str, np.ndarray] = {}
        self.columns: dict[str, list[str]] = {}
        self.examples: dict[str, list[float]] = {}
        # Each row's length over the features that the model has no column for.
        self.unseen_length: np.ndarray | None = None
        self.drift: Drift | None = None
        self.n_positive = 0  # for whoever scores the batch to set

    def add(self, cause: str, which: np.ndarray, columns: Iterable[str] = ()) -> None:
        if which.any():
            self.rows[cause] = which | self.rows.get(cause, False)
            self.columns.setdefault(cause, []).extend(columns)

    def add_cells(self, cause: str, cells: np.ndarray, names: Iterable[str]) -> None:
        in_rows, in_columns = (np.logical_or.reduce(cells, axis=axis) for axis in (1, 0))
        self.add(cause, in_rows, compress(names, in_columns))

    def add_examples(self, cause: str, values: np.ndarray) -> None:
        distinct, counts = np.unique(values, return_counts=True)
        commonest = distinct[np.argsort(-counts, kind="stable")[:_MOST_EXAMPLES]]
        self.examples.setdefault(cause, []).extend(commonest.tolist())


class OutOfRangeCounts:
    """Totals over many batches, so that each cause gives one warning."""

    def __init__(self, *batches: OutOfRange) -> None:
        self._counts: Counter[str] = Counter()
        self._columns: dict[str, dict[str, None]] = {}
        self._examples: dict[str, list[float]] = {}
        self._drift: Drift | None = None
        self._n_positive = 0
        for out_of_range in batches:
            self.add(out_of_range)

    def add(self, out_of_range: OutOfRange) -> None:
        for cause, which in out_of_range.rows.items():
            self._counts[cause] += int(which.sum())
            self._columns.setdefault(cause, {}).update(dict.fromkeys(out_of_range.columns[cause]))
            examples = self._examples.get(cause, []) + out_of_range.examples.get(cause, [])
            self._examples[cause] = [*dict.fromkeys(examples)][:_MOST_EXAMPLES]
        if out_of_range.drift:
            self._drift = self._drift + out_of_range.drift if self._drift else out_of_range.drift
            self._n_positive += out_of_range.n_positive

    def drift_figures(self) -> pa.Table:
        """The drift of each column over all the batches, as `FileModel.drift` gives it."""
        return self._drift.figures(self._n_positive) if self._drift else no_figures()

    def warn(self) -> None:
        for cause, count in self._counts.items():
            where = f" (in {quote_some(self._columns[cause], 5)})" if self._columns[cause] else ""
            if examples := self._examples[cause]:
                where += f", such as {', '.join(map(number_to_text, examples))}"
            warn(f"{count_of(count, 'row')} had {cause}{where}; such scores are less sure")
        if self._drift and (message := self._drift.message(self._n_positive)):
            warn(message)
