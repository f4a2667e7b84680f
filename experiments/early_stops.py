"""How often `can_stop` comes too early, in the worst case that the test allows.

Some positives are ranked at chance, in a new random order after every batch. The review's own
bookkeeping and rules judge the reading, and are asked after every batch. Only the ranking and the
file are stand-ins, so that thousands of reviews take a few minutes.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import NamedTuple, cast

import numpy as np

from pu_svm import Audit
from pu_svm._app.dataset.events import Event
from pu_svm._app.review.counting.reading import Reading, reading_of
from pu_svm._app.review.counting.stopping import basis_to_stop
from pu_svm._app.review.depths import depths_of
from pu_svm._app.review.file.audits import AuditRecord
from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.ledger import Ledger
from pu_svm._app.review.file.state import State
from pu_svm._app.review.ranker import Ranking
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._base.words import NO, UNSURE, YES
from pu_svm._pu.audit import OUTSIDE
from pu_svm._pu.depth_curves import without_first_fit

RECALL, CONFIDENCE = 0.95, 0.95


class Pile(NamedTuple):
    n_easy: int
    n_hard: int
    n_rows: int
    batch: int  # An audit has four times as many rows.


# With its easy positives found, the large pile is just under the target, at a recall of 94%.
SMALL, LARGE = Pile(100, 24, 600, 15), Pile(2000, 125, 6000, 50)


class MadeUpReview(State):
    """Easy positives lead the ranking. Hard ones look like the negatives."""

    def __init__(self, seed: int, pile: Pile) -> None:
        n_easy, n_hard, n_rows, self.batch = pile
        self.rng = np.random.default_rng(seed)
        kind = self.rng.permutation(n_rows)
        self.is_easy, self.truth = kind < n_easy, kind < n_easy + n_hard
        parts = {"known": np.zeros(n_rows, bool), "n_rows": n_rows, "curves": without_first_fit()}
        self.contents = cast(Contents, SimpleNamespace(**parts))
        self.ledger = Ledger(self.contents.known)
        self.audits = []
        self.pile_ends, self.added_after = [n_rows], [0]
        self._passed_over = np.zeros(n_rows, bool)
        self.highest = np.ones(n_rows)
        self.scores = self.is_easy + self.rng.random(n_rows)

    def unread(self) -> Mask:
        return super().unread() & (np.arange(len(self.truth)) < self.pile_ends[-1])

    def ranking(self) -> Ranking:
        return Ranking(self.scores)

    def next(self, n: int | None = None, without: Iterable[int] = ()) -> Integers:
        offered = self.unread() & ~self.passed_over()
        offered[[*without, *self.pending()]] = False
        return self.ranking().best(np.flatnonzero(offered), n or self.batch)

    def record(self, rows: Integers, unsure: Mask | bool = False) -> float:
        """Gives the recall after these rows."""
        ledger = self.ledger
        codes = np.where(unsure, UNSURE, np.where(self.truth, YES, NO))
        for row, depth in depths_of(self, rows.tolist(), by_rank=True).items():
            ledger.entries.append(Event(row))  # Only the log's length is used.
            ledger.codes[row], ledger.first[row] = codes[row], len(ledger.entries)
            ledger.depth[row], ledger.ranked[row] = depth
        self.scores = self.is_easy + self.highest * self.rng.random(len(codes))
        return (self.ledger.codes == YES).sum() / self.truth[: self.pile_ends[-1]].sum()

    def chances(self, ranked: Integers) -> Floats:
        """By these, a guided audit draws the best rows several times as often as the worst."""
        return np.geomspace(0.3, 0.001, len(ranked))

    def audit(self, n: int | None = None, guided: bool = True) -> Integers:
        frame = self.ranking().best(np.flatnonzero(self.unread()))
        chances = self.chances(frame) if guided else np.zeros(len(frame))
        drawn = Audit.draw(chances, n or 4 * self.batch, self.rng)
        strata = np.full(self.pile_ends[-1], OUTSIDE)
        strata[frame] = drawn.strata
        audit = Audit(frame[drawn.rows], strata, drawn.expected_rates)
        kind = "guided" if guided else "plain"
        self.audits.append(AuditRecord(audit, kind, "", len(self.ledger.entries)))
        return audit.rows

    def close_audit(self) -> None:
        self.audits[-1].closed_after = len(self.ledger.entries)

    def can_stop(self, confidence: float) -> bool:
        return bool(basis_to_stop(reading_of(self, 0), RECALL, confidence))


def in_order(review: MadeUpReview, unsure: Mask | bool = False) -> Iterator[float]:
    while len(rows := review.next()):
        yield review.record(rows, unsure)


def one_reader(review: MadeUpReview) -> Iterator[float]:
    review.record(review.next(review.is_easy.sum()))
    yield from in_order(review)


def top_rows_skipped(review: MadeUpReview) -> Iterator[float]:
    """The best three rows are never read."""
    skipped = review.next(3)
    review.record(review.next(review.is_easy.sum(), without=skipped))
    while len(rows := review.next(without=skipped)):
        yield review.record(rows)


def slow_colleague(review: MadeUpReview) -> Iterator[float]:
    """A colleague takes the best rows, and hands them in some batches later."""
    held = review.next()
    while len(rows := review.next(without=held)):
        yield review.record(rows)
        if review.rng.random() < 0.3:
            yield review.record(held)
            held = review.next()


def _puzzling(review: MadeUpReview) -> Mask:
    """A tenth of the hard positives, and a few negatives."""
    chances = np.where(review.truth, 0.1, 0.002)
    return ~review.is_easy & (review.rng.random(len(chances)) < chances)


def rows_left_blank(review: MadeUpReview) -> Iterator[float]:
    """Puzzling rows are left blank, sink in the ranking, and may be decided later."""
    review.record(review.next(review.is_easy.sum()))
    is_puzzling = _puzzling(review)
    while len(rows := review.next()):
        review._passed_over[rows[is_puzzling[rows]]] = True
        yield review.record(rows[~is_puzzling[rows]])
        if review.passed_over().any() and review.rng.random() < 0.1:
            yield review.record(np.flatnonzero(review.passed_over()))


def unsure_rows(review: MadeUpReview) -> Iterator[float]:
    review.record(review.next(review.is_easy.sum()))
    yield from in_order(review, unsure=_puzzling(review))


def rows_added(review: MadeUpReview) -> Iterator[float]:
    """A tenth of the rows come late. Only stops after that are counted."""
    review.pile_ends = [int(0.9 * len(review.truth))]
    review.record(review.next(int(review.rng.integers(200, 500))))
    review.pile_ends.append(len(review.truth))
    review.added_after.append(len(review.ledger.entries))
    yield from in_order(review)


def rows_added_four_times(review: MadeUpReview) -> Iterator[float]:
    """Each addition comes when the pile before it is nearly read. Every stop is counted."""
    review.pile_ends, review.added_after = [], []
    for share in (0.6, 0.7, 0.8, 0.9, 1):
        review.pile_ends.append(int(share * len(review.truth)))
        review.added_after.append(len(review.ledger.entries))
        while review.unread().sum() > review.batch:
            recall = review.record(review.next())
            if recall < RECALL:
                yield recall


def audits_between(review: MadeUpReview) -> Iterator[float]:
    """Audits take turns with reading."""
    review.record(review.next(review.is_easy.sum()))
    while review.unread().any():
        yield review.record(review.audit())
        yield from (review.record(review.next()) for _ in range(3))


def audits_beside_reading(review: MadeUpReview) -> Iterator[float]:
    """A colleague reads by rank while each audit is checked."""
    review.record(review.next(review.is_easy.sum()))
    while review.unread().any():
        for rows in np.array_split(review.audit(), 4):
            yield review.record(rows)
            yield review.record(review.next())


def guided_audits(review: MadeUpReview, guided: bool = True) -> Iterator[float]:
    """Audit after audit, until the review says to stop."""
    review.record(review.next(review.is_easy.sum()))
    while review.unread().any():
        yield review.record(review.audit(guided=guided))


def plain_audits(review: MadeUpReview) -> Iterator[float]:
    return guided_audits(review, guided=False)


def audits_given_up(review: MadeUpReview) -> Iterator[float]:
    """Each audit is of nearly all rows, and is closed after a batch with a find, for a new one."""
    review.record(review.next(review.is_easy.sum()))
    while (n_unread := review.unread().sum()) > review.batch:
        drawn = review.audit(int(0.9 * n_unread))
        for rows in np.split(drawn, range(review.batch, len(drawn), review.batch)):
            recall = review.record(rows)
            review.close_audit()  # The status is asked as if the audit ended here.
            yield recall
            if review.truth[rows].any():
                break
            review.audits[-1].closed_after = None


def audits_of_positives_ranked_last(review: MadeUpReview) -> Iterator[float]:
    """The hard positives are in the last quarter. A review of audits alone must hold even so."""
    review.highest[review.truth] = 0.25
    return guided_audits(review)


Way = Callable[[MadeUpReview], Iterator[float]]
READINGS = (
    one_reader, top_rows_skipped, slow_colleague, rows_left_blank, unsure_rows, rows_added,
    rows_added_four_times,
)  # fmt: skip
AUDITS = (
    guided_audits, plain_audits, audits_given_up, audits_between, audits_beside_reading,
    audits_of_positives_ranked_last,
)  # fmt: skip


def stops_early(way: Way, seed: int, pile: Pile, confidence: float = CONFIDENCE) -> bool:
    review = MadeUpReview(seed, pile)
    for recall in way(review):
        if recall >= RECALL:
            return False
        if review.can_stop(confidence):
            return True
    return False


def stops_early_at_any_row(seed: int, n_easy: int, n_hard: int, n_rows: int = 2000) -> bool:
    """One reader asks after every row. The test is closest to passing just before a find."""
    finds = np.append(
        np.ones(n_easy, bool), np.random.default_rng(seed).permutation(n_rows) < n_hard
    )
    before_finds = (Reading.in_order(finds[:n], len(finds)) for n in np.flatnonzero(finds)[n_easy:])
    return any(
        basis_to_stop(reading, RECALL, CONFIDENCE)
        for reading in before_finds
        if reading.n_found < RECALL * (n_easy + n_hard)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = range(parser.parse_args().runs)
    for way in READINGS:
        early = np.mean([stops_early(way, seed, SMALL) for seed in runs])
        print(f"{early:6.1%}  {way.__name__.replace('_', ' ')}", flush=True)
    for way in AUDITS:
        shares = (np.mean([stops_early(way, s, pile) for s in runs]) for pile in (SMALL, LARGE))
        print(*map("{:6.1%}".format, shares), "", way.__name__.replace("_", " "), flush=True)
    for n_easy, n_hard in ((24, 6), (38, 12), (100, 24)):
        early = np.mean(
            [stops_early_at_any_row(seed, n_easy, n_hard) for seed in range(5 * len(runs))]
        )
        print(
            f"{early:6.1%}  asked after every row, with {n_easy} easy and {n_hard} hard positives"
        )
