"""Keeping count of rows that are unlike the training rows."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from pu_svm._io.messages import count_of, quote_some, warn


class OutOfRange:
    """What was odd in one run of rows."""

    def __init__(self) -> None:
        self.rows: dict[str, np.ndarray] = {}
        self.columns: dict[str, list[str]] = {}
        # Each row's length over the features that the model has no column for.
        self.unseen_length: np.ndarray | None = None

    def add(self, kind: str, which: np.ndarray, columns: Iterable[str] = ()) -> None:
        if which.any():
            self.rows[kind] = which | self.rows.get(kind, False)
            self.columns.setdefault(kind, []).extend(columns)


class OutOfRangeCounts:
    """Sums over many runs of rows, so that each kind gives one warning."""

    def __init__(self, *runs: OutOfRange) -> None:
        self._counts: Counter[str] = Counter()
        self._columns: dict[str, dict[str, None]] = {}
        for out_of_range in runs:
            self.add(out_of_range)

    def add(self, out_of_range: OutOfRange) -> None:
        for kind, which in out_of_range.rows.items():
            self._counts[kind] += int(which.sum())
            self._columns.setdefault(kind, {}).update(dict.fromkeys(out_of_range.columns[kind]))

    def warn(self) -> None:
        for kind, count in self._counts.items():
            where = f" (in {quote_some(self._columns[kind], 5)})" if self._columns[kind] else ""
            warn(f"{count_of(count, 'row')} had {kind}{where}; such scores are less sure")
