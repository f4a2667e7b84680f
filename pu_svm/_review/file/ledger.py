"""From the log of verdicts to where each row stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from pu_svm._dataset.verdicts import BLANK, CODES, DISPUTED, UNSURE


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Entry(NamedTuple):
    """One line of the log. schema.sql explains the fields."""

    number: int
    time: str
    row: int
    verdict: str
    reviewer: str
    note: str
    settles: int
    undoes: int
    depth: int
    ranked: int


class Ledger:
    """The log, and for each row its verdict code and the facts of its first verdict."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.codes: np.ndarray = np.zeros(0, np.int8)
        self.first: np.ndarray = np.zeros(0, np.int32)  # the number of its first verdict, or 0
        self.depth: np.ndarray = np.zeros(0, np.int32)
        self.ranked: np.ndarray = np.zeros(0, bool)
        self._by_row: dict[int, list[Entry]] = defaultdict(list)  # without those undone

    def grow(self, n_rows: int) -> None:
        self.codes, self.first, self.depth, self.ranked = (
            np.pad(array, (0, n_rows - len(array)))
            for array in (self.codes, self.first, self.depth, self.ranked)
        )

    def extend(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.entries.append(entry)
            row, history = entry.row, self._by_row[entry.row]
            if entry.undoes:
                history.remove(self.entries[entry.undoes - 1])
            else:
                history.append(entry)
            self.codes[row] = self._resolve(row)
            self.first[row], self.depth[row], self.ranked[row] = (
                (history[0].number, history[0].depth, history[0].ranked) if history else (0, 0, 0)
            )

    def standing(self, row: int) -> list[Entry]:
        """The last settlement, if any, and each reviewer's latest verdict since then."""
        latest: dict[str, Entry] = {}
        for entry in self._by_row.get(row, ()):
            if entry.settles:
                latest.clear()
            latest[entry.reviewer] = entry
        return list(latest.values())

    def _resolve(self, row: int) -> int:
        """One reviewer's yes or no outweighs another's doubt."""
        codes = {CODES[entry.verdict] for entry in self.standing(row)}
        if len(sure := codes - {UNSURE}) > 1:
            return DISPUTED
        return next(iter(sure or codes), BLANK)

    def latest_by(self, row: int, reviewer: str) -> Entry | None:
        history = reversed(self._by_row.get(row, ()))
        return next((entry for entry in history if entry.reviewer == reviewer), None)

    def was_given(self, row: int, reviewer: str, verdict: str, note: str) -> bool:
        """An empty `note` stands for any."""
        return any(
            (entry.reviewer, entry.verdict) == (reviewer, verdict) and note in ("", entry.note)
            for entry in self._by_row.get(row, ())
        )

    def last_to_undo(self, reviewer: str) -> Entry | None:
        mine = (entry for entry in reversed(self.entries) if entry.reviewer == reviewer)
        return next((entry for entry in mine if entry in self._by_row[entry.row]), None)

    def in_reading_order(self, which: np.ndarray | bool = True) -> np.ndarray:
        """The rows of the mask `which` that have a verdict."""
        rows = np.flatnonzero((self.codes != BLANK) & which)
        return rows[np.argsort(self.first[rows])]

    def rows_by_reviewer(self) -> dict[str, int]:
        histories = self._by_row.values()
        return dict(Counter(name for of in histories for name in {e.reviewer: 0 for e in of}))

    def agreement(self) -> tuple[int, int]:
        """The rows that several reviewers decided, and those on which their first answers agree."""
        firsts = [
            {e.reviewer: e.verdict for e in reversed(of) if e.verdict != "unsure" and not e.settles}
            for of in self._by_row.values()
            if len(of) > 1
        ]
        several = [answers for answers in firsts if len(answers) > 1]
        return len(several), sum(len(set(answers.values())) == 1 for answers in several)
