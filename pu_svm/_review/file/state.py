"""An open review file: its logs as they stand, and the ranking that follows from them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pu_svm._dataset.verdicts import BLANK, is_decided
from pu_svm._review.counting.audit import Audit
from pu_svm._review.counting.audit_record import AuditRecord
from pu_svm._review.file.contents import Contents
from pu_svm._review.file.ledger import Entry, Ledger, now
from pu_svm._review.file.store import Store
from pu_svm._review.ranking.ranker import Ranker, Ranking


class State:
    """Use it inside `reading` or `writing`, which first take in what other processes did."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.ledger = Ledger()
        self.audits: list[AuditRecord] = []
        self.pile_ends: list[int] = []  # the number of rows after each addition
        self.contents = Contents(store, 0)
        self._n_audit_lines = 0
        self._ranker: Ranker | None = None
        self._ranked: tuple[np.ndarray, Ranking] | None = None

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.store.reading():
            self._catch_up()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What the block writes is seen from the next block on, so a failure changes nothing."""
        with self.store.writing():
            self._catch_up()
            yield

    def _catch_up(self) -> None:
        store, ledger = self.store, self.ledger
        if additions := store.lines_after("additions", len(self.pile_ends)):
            self.pile_ends += [n_rows for _, _, n_rows in additions]
            self.contents = Contents(store, self.pile_ends[-1])
            self._ranker = self._ranked = None
            ledger.grow(len(self.contents.known))
        if not self.pile_ends:
            raise store.damaged("it has no rows")
        lines = store.lines_after("verdicts", len(ledger.entries))
        with store.decoding("verdicts"):
            ledger.extend(Entry(*line) for line in lines)
        for number, time, action, n_verdicts in store.lines_after("audits", self._n_audit_lines):
            if action == "close":
                for record in self.open_audits():
                    record.closed_after = n_verdicts
            else:
                with store.decoding(name := f"audit {number}"):
                    audit = Audit(**store.get_arrays(name))
                self.audits.append(AuditRecord(audit, action, time, n_verdicts))
            self._n_audit_lines = number

    def log_audit(self, action: str, audit: Audit | None = None) -> None:
        number = self._n_audit_lines + 1
        self.store.append("audits", [(number, now(), action, len(self.ledger.entries))])
        if audit is not None:
            self.store.put_arrays(f"audit {number}", vars(audit))

    def open_audits(self) -> list[AuditRecord]:
        return [record for record in self.audits if record.closed_after is None]

    def pending(self) -> np.ndarray:
        """The rows that open audits still wait for, in the order in which to check them."""
        rows = np.concatenate([np.empty(0, int), *(r.audit.rows for r in self.open_audits())])
        rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
        return rows[self.ledger.codes[rows] == BLANK]

    def unread(self) -> np.ndarray:
        """A mask of the pile's rows that have no verdict of any kind."""
        return ~self.contents.known & (self.ledger.codes == BLANK)

    def to_offer(self) -> np.ndarray:
        """Unread rows, without an audit's: answering those by rank would spoil its sample."""
        offered = self.unread()
        offered[self.pending()] = False
        return np.flatnonzero(offered)

    def piles(self) -> Iterator[np.ndarray]:
        """A mask of the unlabeled rows of each addition."""
        for start, end in zip([0, *self.pile_ends], self.pile_ends, strict=False):
            pile = np.zeros(self.contents.n_rows, bool)
            pile[start:end] = ~self.contents.known[start:end]
            yield pile

    def free_depths(self, pile: np.ndarray) -> np.ndarray:
        """The places in a pile's reading order that no verdict holds: those of its unread rows."""
        free = np.ones(np.count_nonzero(pile), bool)
        free[self.ledger.depth[pile & (self.ledger.codes != BLANK)]] = False
        return np.flatnonzero(free)

    def ranker(self) -> Ranker:
        if self._ranker is None:
            contents = self.contents
            self._ranker = Ranker(
                contents.known,
                contents.words and contents.words.matrix,
                contents.features,
                contents.marks.get("first_margin"),
                contents.settings["seed"],
            )
        return self._ranker

    def ranking(self, latest_will_do: bool = False) -> Ranking:
        decided = self.ledger.codes * is_decided(self.ledger.codes)
        if not (self._ranked and (latest_will_do or np.array_equal(self._ranked[0], decided))):
            self._ranked = decided, self.ranker().rank(decided)
        return self._ranked[1]
