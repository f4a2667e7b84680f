"""From the log of verdicts to where each row stands."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from pu_svm._app.dataset.verdicts import code_of, latest_by, standing
from pu_svm._app.review.file.tables import Stored
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, CODES, DISPUTED, NO


class LogEntry(NamedTuple):
    """A line of the log, whose fields schema.sql explains, and the row that now has its record."""

    number: int
    time: str
    record: int
    verdict: str
    exclusion_reason: str
    reviewer: str
    note: str
    settles: int
    undoes: int
    depth: int
    ranked: int
    row: int

    @classmethod
    def of(cls, line: list[Stored], positions: Integers) -> Self:
        """`positions` has the row of each record."""
        record = line[cls._fields.index("record")]
        fields: list[Stored] = [*line, int(positions[record])]
        return cls(*fields)

    @property
    def line(self) -> tuple[int | str, ...]:
        return self[:-1]

    @property
    def code(self) -> int:
        return CODES[self.verdict]

    @property
    def action(self) -> str:
        return "undo" if self.undoes else "settle" if self.settles else "record"


class Ledger:
    """The log, and for each row its verdict code and the facts of its first verdict.

    A known positive keeps the code BLANK unless it stands at no or is disputed. `merged_after`
    has, for each row that was merged by hand, the length of the log at that time.
    """

    def __init__(self, known: Mask, merged_after: Mapping[int, int]) -> None:
        self._known = known
        self._merged_after = merged_after
        self.entries: list[LogEntry] = []
        self.codes = np.zeros(len(known), np.int8)
        self.first = np.zeros(len(known), np.int32)  # A row has its first verdict's number, or 0.
        self.depth = np.zeros(len(known), np.int32)
        self.ranked = np.zeros(len(known), bool)
        self._by_row: dict[int, list[LogEntry]] = defaultdict(list)  # Undone verdicts are left out.

    def add(self, entry: LogEntry) -> None:
        self.entries.append(entry)
        row = entry.row
        history = self._by_row[row]
        if entry.undoes:
            history.remove(self.entries[entry.undoes - 1])
        else:
            history.append(entry)
        code = code_of(self.standing(row))
        self.codes[row] = BLANK if self._known[row] and code not in (NO, DISPUTED) else code
        if history:
            self.first[row] = history[0].number
            self.depth[row] = history[0].depth
            self.ranked[row] = history[0].ranked
        else:
            self.first[row] = self.depth[row] = self.ranked[row] = 0

    def history(self, row: int) -> list[LogEntry]:
        """The verdicts on a row that were not undone, oldest first."""
        return self._by_row.get(row, [])

    def standing(self, row: int) -> list[LogEntry]:
        """The last settlement, if any, and each reviewer's latest verdict since then.

        A verdict from before a merge by hand replaces only those on its own record. So a yes on
        one of the merged records and a no on the other make a dispute, whoever gave them.
        """
        merged_after = self._merged_after.get(row, 0)
        return standing(
            self.history(row),
            lambda later, earlier: later.number > merged_after or later.record == earlier.record,
        )

    def exclusion_reason(self, row: int) -> str:
        """Why a rejected row was excluded: the latest reason among the noes that stand."""
        if self.codes[row] == NO:
            for entry in reversed(self.standing(row)):
                if entry.verdict == "no" and entry.exclusion_reason:
                    return entry.exclusion_reason
        return ""

    def latest_by(self, row: int, reviewer: str) -> LogEntry | None:
        return latest_by(self.history(row), reviewer)

    def last_to_undo(self, reviewer: str) -> LogEntry | None:
        for entry in reversed(self.entries):
            if entry.reviewer == reviewer and entry in self.history(entry.row):
                return entry
        return None

    def judged_by(self, reviewer: str) -> Mask:
        judged = np.zeros(len(self.codes), bool)
        judged[[row for row in self._by_row if self.latest_by(row, reviewer)]] = True
        return judged

    def in_reading_order(self, which: Mask | bool = True) -> Integers:
        """The rows of the mask `which` that have a verdict."""
        rows = np.flatnonzero((self.codes != BLANK) & which)
        return rows[np.argsort(self.first[rows])]

    def rows_by_reviewer(self, action: str | None = None) -> dict[str, int]:
        """How many rows each has judged; with an `action`, by "record" or by "settle" alone."""
        counts: Counter[str] = Counter()
        for history in self._by_row.values():
            names = [entry.reviewer for entry in history if action in (None, entry.action)]
            for name in dict.fromkeys(names):
                counts[name] += 1
        return dict(counts)

    def first_verdicts(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that several reviewers decided, with the first yes or no of each."""
        for row, history in self._by_row.items():
            answers: dict[str, str] = {}
            for entry in history:
                if entry.verdict != "unsure" and not entry.settles:
                    answers.setdefault(entry.reviewer, entry.verdict)
            if len(answers) > 1:
                yield row, answers

    def agreement(self) -> tuple[int, int]:
        """The rows that several reviewers decided, and those on which their first answers agree."""
        several = [answers for _, answers in self.first_verdicts()]
        return len(several), sum(len(set(answers.values())) == 1 for answers in several)

    def paired_answers(self) -> dict[tuple[str, str], list[tuple[str, str]]]:
        """For each two reviewers, their first answers on the rows that both decided."""
        paired = defaultdict(list)
        for _, answers in self.first_verdicts():
            for first, second in combinations(sorted(answers), 2):
                paired[first, second].append((answers[first], answers[second]))
        return dict(sorted(paired.items()))

    def n_conflicts(self) -> int:
        """The rows that are disputed, or on which the reviewers' first answers differed."""
        differed = {row for row, answers in self.first_verdicts() if len(set(answers.values())) > 1}
        return len(differed.union(np.flatnonzero(self.codes == DISPUTED).tolist()))
