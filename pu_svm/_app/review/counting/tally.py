"""The one count of a review's rows and verdicts, for the review and for each reviewer.

The status and the flow take their numbers from here, and all that is shown takes them from those.
"""

import math
from collections import Counter, defaultdict
from itertools import combinations
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
import pyarrow as pa

from pu_svm._app.io.cells import fold
from pu_svm._app.review.file.ledger import Ledger
from pu_svm._app.review.file.state import State
from pu_svm._base.words import BLANK, DISPUTED, NO, UNSURE, YES

AGREEMENT = pa.schema(
    {
        "first": pa.string(),
        "second": pa.string(),
        "n_rows": pa.int64(),
        "n_agreed": pa.int64(),
        "kappa": pa.float64(),
    }
)


class Counts(NamedTuple):
    """Some rows, by the verdict that stands."""

    blank: int
    yes: int
    no: int
    unsure: int
    in_conflict: int

    @classmethod
    def of(cls, codes: np.ndarray) -> Self:
        in_order = (BLANK, YES, NO, UNSURE, DISPUTED)
        return cls(*(int(np.count_nonzero(codes == code)) for code in in_order))

    @property
    def undecided(self) -> int:
        return self.unsure + self.in_conflict

    @property
    def read(self) -> int:
        return self.yes + self.no + self.undecided


class OwnProgress(TypedDict):
    """One reviewer's part. `ReviewStatus` explains the keys."""

    n_read: int
    n_yes: int
    n_no: int
    n_unsure: int
    n_disputed: int
    n_hidden: int
    n_awaiting: int


class Tally:
    """Make one inside `State.reading`. It takes time in proportion to the verdicts."""

    def __init__(self, state: State) -> None:
        self._ledger = ledger = state.ledger
        self._double_screeners = state.double_screeners()
        self._gives_second_opinions = state.contents.choices("second_opinions")
        known = state.contents.known
        self.whole = Counts.of(ledger.codes)
        self.known = Counts.of(ledger.codes[known])  # Those that are blank still stand.
        self.pile = Counts.of(ledger.codes[~known])

        is_screened_twice = np.zeros(len(known), bool)
        self._lacks_second_opinion = np.zeros(len(known), bool)
        for row in ledger.in_reading_order().tolist():
            history = ledger.history(row)
            if len({one.reviewer for one in history if one.action == "record"}) > 1:
                is_screened_twice[row] = True
            elif self._double_screeners:
                self._lacks_second_opinion[row] = all(one.action == "record" for one in history)
        self.n_screened_twice = int(np.count_nonzero(is_screened_twice & ~known))
        self.n_lacking_second_opinion = int(np.count_nonzero(self._lacks_second_opinion))

        first_verdicts = {row: set(said.values()) for row, said in ledger.first_verdicts()}
        self.n_double_checked = len(first_verdicts)
        self.n_agreed = sum(len(verdicts) == 1 for verdicts in first_verdicts.values())
        self.n_conflicts = len(ledger.rows_ever_in_conflict())

    def progress_of(self, reviewer: str) -> OwnProgress:
        ledger, name = self._ledger, fold(reviewer)
        judged = ledger.judged_by(reviewer)
        rows = np.flatnonzero(judged).tolist()
        latest = Counter(ledger.verdicts_by(row, reviewer)[-1].verdict for row in rows)
        standing = Counts.of(ledger.codes[judged])
        n_hidden = self.whole.read - standing.read
        reads_them = name in self._double_screeners or self._gives_second_opinions.get(name)
        return OwnProgress(
            n_read=latest.total(),
            n_yes=latest["yes"],
            n_no=latest["no"],
            n_unsure=standing.unsure,
            n_disputed=standing.in_conflict,
            n_hidden=n_hidden,
            n_awaiting=n_hidden if reads_them else 0,
        )

    def could_give_second_opinion(self, reviewer: str) -> bool:
        """Whether a row lacks one that this reviewer has not read."""
        return bool((self._lacks_second_opinion & ~self._ledger.judged_by(reviewer)).any())


def agreement(ledger: Ledger) -> list[dict[str, Any]]:
    """For each two reviewers, how their first verdicts compare on the rows that both read."""
    tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for _, verdicts in ledger.first_verdicts():
        for first, second in combinations(sorted(verdicts), 2):
            tables[first, second][verdicts[first], verdicts[second]] += 1
    lines = []
    for (first, second), table in sorted(tables.items()):
        n_rows = table.total()
        n_agreed = sum(n for (one, other), n in table.items() if one == other)
        kappa = _cohens_kappa(table, n_agreed / n_rows)
        values = (first, second, n_rows, n_agreed, kappa)
        lines.append(dict(zip(AGREEMENT.names, values, strict=True)))
    return lines


def _cohens_kappa(table: Counter[tuple[str, str]], observed: float) -> float:
    """`table` counts the rows with each two verdicts. It is NaN if all verdicts are the same."""
    firsts: Counter[str] = Counter()
    seconds: Counter[str] = Counter()
    for (one, other), n in table.items():
        firsts[one] += n
        seconds[other] += n
    by_chance = sum(n * seconds[verdict] for verdict, n in firsts.items()) / table.total() ** 2
    return (observed - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan
