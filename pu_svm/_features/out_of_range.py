"""Keeping count of rows that are unlike the training rows."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress

import numpy as np

from pu_svm._io.messages import count_of, quote_some, warn


class OutOfRange:
    """The rows of one batch that are unlike the training rows, and the columns, by cause."""

    def __init__(self) -> None:
        self.rows: dict[str, np.ndarray] = {}
        self.columns: dict[str, list[str]] = {}
        # Each row's length over the features that the model has no column for.
        self.unseen_length: np.ndarray | None = None

    def add(self, cause: str, which: np.ndarray, columns: Iterable[str] = ()) -> None:
        if which.any():
            self.rows[cause] = which | self.rows.get(cause, False)
            self.columns.setdefault(cause, []).extend(columns)

    def add_cells(self, cause: str, cells: np.ndarray, names: Iterable[str]) -> None:
        self.add(cause, cells.any(axis=1), compress(names, cells.any(axis=0)))


class OutOfRangeCounts:
    """Totals over many batches, so that each cause gives one warning."""

    def __init__(self, *batches: OutOfRange) -> None:
        self._counts: Counter[str] = Counter()
        self._columns: dict[str, dict[str, None]] = {}
        for out_of_range in batches:
            self.add(out_of_range)

    def add(self, out_of_range: OutOfRange) -> None:
        for cause, which in out_of_range.rows.items():
            self._counts[cause] += int(which.sum())
            self._columns.setdefault(cause, {}).update(dict.fromkeys(out_of_range.columns[cause]))

    def warn(self) -> None:
        for cause, count in self._counts.items():
            where = f" (in {quote_some(self._columns[cause], 5)})" if self._columns[cause] else ""
            warn(f"{count_of(count, 'row')} had {cause}{where}; such scores are less sure")
