"""A review's log as a series of steps, which is all that the stopping rules see of it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pu_svm._app.review.file.audits import AuditRecord
from pu_svm._app.review.file.state import State
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._base.words import BLANK, NO, YES, is_decided
from pu_svm._pu.audit import OUTSIDE, Audit


class Addition(NamedTuple):
    """Rows that joined the review together. The first pile is one too."""

    start: int  # This many steps came before it.
    n_unreached: int  # This many of its rows are no step of the reading yet.


class Draws(NamedTuple):
    """The steps in which one audit's rows were read, with what the test needs of their chances."""

    steps: Integers
    least_chance: Floats  # Every row that the audit could still draw had this chance to be next.
    at_risk: Floats  # the least chance, as a share of the chance of the row that came
    n_beyond: int  # It could not draw this many rows that may be positive and were not yet found.
    after_a_skip: int | None  # This step followed a row of the audit that was passed over.

    def renumbered(self, new_steps: Integers) -> "Draws":
        after_a_skip = None if self.after_a_skip is None else int(new_steps[self.after_a_skip])
        return self._replace(steps=new_steps[self.steps], after_a_skip=after_a_skip)


@dataclass(frozen=True)
class Reading:
    """A review as a series of steps: one for each row that was read or passed over.

    The arrays have one value for each step. A row that was read late, as when a colleague held it,
    stands where the ranking had it.
    """

    codes: Integers  # the verdict, which is BLANK for a row that was passed over
    ranked: Mask  # It is false for a row that was picked in another way, such as an audit's.
    times: Integers  # the number of the row's first verdict in the log
    addition_of: Integers
    additions: tuple[Addition, ...]
    n_known: int  # This many known positives count towards recall.
    audits: tuple[Draws, ...] = ()
    n_more: int = 0  # This many rejections are supposed to follow the last step.

    @classmethod
    def in_order(cls, finds: Mask, n_rows: int, n_known: int = 0) -> "Reading":
        """One reader's way down a pile of `n_rows`, with no row passed over."""
        n = len(finds)
        return cls(
            codes=np.where(finds, YES, NO),
            ranked=np.ones(n, bool),
            times=np.arange(n),
            addition_of=np.zeros(n, int),
            additions=(Addition(0, n_rows - n),),
            n_known=n_known,
        )

    @property
    def n_found(self) -> int:
        return self.n_known + int((self.codes == YES).sum())

    @property
    def n_unreached(self) -> int:
        return sum(addition.n_unreached for addition in self.additions) - self.n_more

    @property
    def n_undecided(self) -> int:
        """All the rows with no yes or no, whether or not the reading has reached them."""
        return self.n_unreached + int((~is_decided(self.codes)).sum())

    def most_left(self, recall: float) -> int:
        """The most positives that may be missed at this recall."""
        return math.floor(self.n_found / recall - self.n_found + 1e-9)

    @property
    def later(self) -> list[int]:
        """The numbers of the additions that came after the reading began, newest first."""
        return [number for number, one in enumerate(self.additions) if one.start][::-1]

    @property
    def n_by_rank(self) -> int:
        """After so many more rejections, the unread rows of later searches are offered first.

        The ranking may leave them to the very end. It is followed for as many rows after a find as
        they would take to read, so that waiting for it at most doubles their cost.
        """
        is_since = self.times > self.times[self.codes == YES].max(initial=-1)
        n_later = sum(self.additions[number].n_unreached for number in self.later)
        n_later += int((is_since & np.isin(self.addition_of, self.later)).sum())
        is_passed_over = self.codes == BLANK
        return max(n_later - int((is_since & ~is_passed_over).sum()), int(is_passed_over.sum()))

    def of_search(self, number: int) -> "Reading":
        """One addition as a review of its own, with no known positive and no other rows' finds.

        An audit could have drawn its rows at each step, so any other row counts there as a no.
        """
        start, n_unreached = self.additions[number]
        is_own = self.addition_of == number
        audits = [audit for audit in self.audits if (audit.steps >= start).any()]
        is_kept = is_own.copy()
        for audit in audits:
            is_kept[audit.steps] = True
            if audit.after_a_skip is not None:
                is_kept[audit.after_a_skip] = True
        return Reading(
            codes=np.where(is_own, self.codes, NO)[is_kept],
            ranked=self.ranked[is_kept],
            times=self.times[is_kept],
            addition_of=np.zeros(is_kept.sum(), int),
            additions=(Addition(0, n_unreached),),
            n_known=0,
            audits=tuple(audit.renumbered(is_kept.cumsum() - 1) for audit in audits),
        )

    def after_rejecting(self, n: int) -> "Reading":
        """As it would be if the next `n` rows got a no, in the order of `in_turn`.

        Which rows the ranking will offer is not known, so none is taken to be of a later search.
        A row that comes ahead of its rank is taken for no evidence, and for the last to be read:
        a batch is logged in ranked order.
        """
        passed_over = np.flatnonzero(self.codes == BLANK)[:n]
        reading = self.with_no(passed_over)
        n_unreached = [self.additions[number].n_unreached for number in self.later]
        n_ahead = min(max(n - self.n_by_rank, 0), sum(n_unreached))
        n_ranked = n - len(passed_over) - n_ahead
        if not n_ahead:
            return replace(reading, n_more=self.n_more + n_ranked)
        reading = reading._followed_by(n_ranked, addition=0, ranked=True)
        for number, most in zip(self.later, n_unreached, strict=True):
            reading = reading._followed_by(min(n_ahead, most), addition=number, ranked=False)
            n_ahead -= min(n_ahead, most)
        return reading

    def with_no(self, steps: Integers | Mask) -> "Reading":
        codes = self.codes.copy()
        codes[steps] = NO
        return replace(self, codes=codes)

    def _followed_by(self, n: int, addition: int, ranked: bool) -> "Reading":
        """With `n` more steps, which reject rows of one addition."""
        additions = list(self.additions)
        start, n_unreached = additions[addition]
        additions[addition] = Addition(start, n_unreached - n)
        return replace(
            self,
            codes=np.append(self.codes, np.full(n, NO)),
            ranked=np.append(self.ranked, np.full(n, ranked)),
            times=np.append(self.times, self.times.max(initial=0) + 1 + np.arange(n)),
            addition_of=np.append(self.addition_of, np.full(n, addition)),
            additions=tuple(additions),
        )


class _Steps(NamedTuple):
    """The steps of one pile's reading."""

    rows: Integers  # A row that was passed over is -1.
    ranked: Mask
    times: Floats


def reading_of(state: State, n_known: int) -> Reading:
    """What the stopping rules need of the log."""
    ledger = state.ledger
    piles = list(state.piles())
    audits = [_in_random_order(record) for record in state.audits]
    sampled = _read_for_audits(state, audits)
    first = ledger.first.astype(np.int64)
    for own in sampled:  # They take their verdicts' times in the order in which they were drawn.
        first[own] = np.sort(first[own])
    steps = [
        _steps(state, pile, after, first)
        for pile, after in zip(piles, state.added_after, strict=True)
    ]
    rows = np.concatenate([own.rows for own in steps])
    ranked = np.concatenate([own.ranked for own in steps])
    times = np.concatenate([own.times for own in steps])
    order = np.argsort(times, kind="stable")
    additions = (
        Addition(start=int((times <= after).sum()), n_unreached=int(pile.sum()) - len(own.rows))
        for pile, after, own in zip(piles, state.added_after, steps, strict=True)
    )
    return Reading(
        codes=np.where(rows >= 0, ledger.codes[rows], BLANK)[order],
        ranked=ranked[order],
        times=np.where(rows >= 0, ledger.first[rows], len(ledger.entries) + 1)[order],
        addition_of=np.repeat(np.arange(len(piles)), [len(own.rows) for own in steps])[order],
        additions=tuple(additions),
        n_known=n_known,
        audits=tuple(
            _draws(state, audit, own, rows[order])
            for audit, own in zip(audits, sampled, strict=True)
            if len(own)
        ),
    )


def in_turn(state: State, n: int, rows: Integers) -> Integers:
    """The first `n` of some unread rows, in the order on which `reads_to_pass` counts.

    Those that were passed over come first, and then the likeliest. After `Reading.n_by_rank` of
    them come the rows of later searches.
    """
    best = state.ranking().best
    was_passed = state.passed_over()[rows]
    by_rank = np.append(best(rows[was_passed], n), best(rows[~was_passed], n))
    if len(state.pile_ends) == 1:
        return by_rank[:n]
    reading, piles = reading_of(state, n_known=0), list(state.piles())
    later = [best(rows[piles[number][rows]], n) for number in reading.later]
    order = np.concatenate([by_rank[: reading.n_by_rank], *later, by_rank])
    return order[np.sort(np.unique(order, return_index=True)[1])][:n]


def _steps(state: State, pile: Mask, added_after: int, first: Integers) -> _Steps:
    ledger = state.ledger
    read = ledger.in_reading_order(pile)
    ranked, picked = read[ledger.ranked[read]], read[~ledger.ranked[read]]
    # Rows read by rank are put in ranked order, and take their verdicts' times in that order.
    times = ledger.first[ranked]
    ranked = ranked[np.argsort(ledger.depth[ranked], kind="stable")]
    after_gap = ledger.depth[ranked].searchsorted(state.free_depths(pile))
    after_gap = after_gap[after_gap < len(ranked)]
    # A row that was left blank and has sunk in the ranking leaves no gap. It is put just after the
    # latest find, where it weighs most against stopping.
    n_sunk = max(int((pile & state.passed_over()).sum()) - len(after_gap), 0)
    sunk_at = ledger.first[ledger.codes == YES].max(initial=added_after) + 0.5
    rows = np.concatenate([np.full(len(after_gap), -1), ranked, picked, np.full(n_sunk, -1)])
    times = np.concatenate([times[after_gap], times, first[picked], [sunk_at] * n_sunk])
    return _Steps(rows, np.arange(len(rows)) < len(after_gap) + len(ranked), times.astype(float))


def _in_random_order(record: AuditRecord) -> Audit:
    """A sample that the user drew may have been sorted, even by its verdicts."""
    if record.kind == "guided":
        return record.audit
    rows = np.sort(record.audit.rows)
    return replace(record.audit, rows=np.random.default_rng(rows).permutation(rows))


def _read_for_audits(state: State, audits: list[Audit]) -> list[Integers]:
    """The rows of each audit that were read for it, and not by rank or for an earlier one."""
    ledger = state.ledger
    is_free = (ledger.codes != BLANK) & ~ledger.ranked
    sampled = []
    for record, audit in zip(state.audits, audits, strict=True):
        is_answer = (record.answers(ledger) != BLANK) | (record.sample(ledger) != BLANK)
        is_own = is_free[audit.rows] & np.isin(audit.rows, record.audit.rows[is_answer])
        sampled.append(audit.rows[is_own])
        is_free[sampled[-1]] = False
    return sampled


def _draws(state: State, audit: Audit, own: Integers, row_of_step: Integers) -> Draws:
    """`own` are the rows that were read for this audit."""
    codes = state.ledger.codes
    steps = np.flatnonzero(np.isin(row_of_step, own))
    # A row may have been passed over for its verdict. It loses the bet, and ends the evidence.
    is_own = np.isin(audit.rows, own)
    is_evidence = is_own & ~np.logical_or.accumulate(~is_own & (codes[audit.rows] != NO))
    n_steps = int(is_evidence.sum())

    is_beyond = np.ones(len(codes), bool)
    is_beyond[: len(audit.strata)] = audit.strata == OUTSIDE
    was_unfound = state.unread()
    later = row_of_step[steps[0] :]
    was_unfound[later[later >= 0]] = True
    least_chance, at_risk = _chances_to_be_next(audit)
    return Draws(
        steps=steps[:n_steps],
        least_chance=least_chance[is_evidence],
        at_risk=at_risk[is_evidence],
        n_beyond=int((is_beyond & was_unfound & (codes != NO)).sum()),
        after_a_skip=int(steps[n_steps]) if n_steps < len(steps) else None,
    )


def _chances_to_be_next(audit: Audit) -> tuple[Floats, Floats]:
    """`Draws.least_chance` and `Draws.at_risk`, for all of an audit's rows."""
    strata, n = audit.strata[audit.rows], len(audit.rows)
    sizes = np.bincount(audit.strata[audit.strata != OUTSIDE])
    is_from = strata[:, None] == np.arange(len(sizes))
    n_before = is_from.cumsum(axis=0) - is_from
    # The next row is any of those still to come, and that is any unseen row of its stratum.
    share_to_come = (is_from.sum(axis=0) - n_before) / np.arange(n, 0, -1)[:, None]
    n_unseen = sizes - n_before
    chances = np.where(n_unseen > 0, share_to_come / n_unseen.clip(1), np.inf)
    least = chances.min(axis=1)
    return least, least / chances[is_from]
