"""When a review can stop: the reading so far, the test and the forecast that judge it.

A new rule is one function, and a line in `TESTS` or `FORECASTS`.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaincc

from pu_svm._app.review.file.audits import AuditRecord
from pu_svm._app.review.file.state import State
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._base.words import BLANK, NO, YES, is_decided, is_doubtful
from pu_svm._pu.audit import OUTSIDE, Audit

# None of these five bears on whether the test holds, only on how soon it passes.
KEPT_AT_A_FIND = 0.35  # This share of the wealth is kept at a find, while many are still to go.
BOLD_FINDS = 3  # With so many finds to go, only about half as much is kept.
LAST_RESERVE = 0.1  # With none to go, a little is still kept, as if for this part of a find.
LOOK_BACK = 0.9  # The stakes are spread over this many finds for each miss that spoils the recall.
STAKE_DECAY = 3  # Further back, the sum of the stakes falls with this power.

N_TOTALS_TRIED = 24  # So many totals of positives stand for all that would miss the recall.

STEEPEST_FALL = 1 / 8  # The forecast expects the rate of finds to stay above this share of itself.
CHANCE_LEVEL = 0.001  # At this p-value, it takes a ranking to be better than chance.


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


def betting_test(reading: Reading, recall: float, confidence: float) -> bool:
    """The stopping test. It holds at its confidence however often it is asked.

    Suppose that too many positives are left: j of them, each with a chance of at least q to be the
    next row read. The test bets against that. A rejection multiplies its wealth by
    exp((1 - keep) j q), and any other verdict by `keep`. Such a bet is at best fair, so by Ville's
    inequality the chance that a wealth of 1 ever grows to 1 / alpha is at most alpha. The test
    passes when it has, for each total that would miss the recall.

    In ranked reading q is 1 / u, of u rows, if the ranking is no worse than chance. In an audit it
    follows from the draw, however bad the ranking is; a row that was k times as likely to be drawn
    loses only 1 / k of the bet, which keeps it fair. Reading and audits thus play for one wealth,
    so any number of audits, whole or in part, add nothing to alpha. What one loses stays lost.

    Bets would be lost while finds are frequent, so the wealth is split into stakes, each of which
    waits for a certain find. They are counted back from the last find at which it is too early to
    stop.

    A row that was passed over, is unsure or had not been added yet is supposed to be positive,
    which lowers j for the steps that could not have met it. So does a find that neither the ranking
    nor an audit offered.
    """
    # The smallest totals are the hardest to refute, so the others are tried at growing steps.
    n_spare = reading.n_undecided - reading.most_left(recall)
    excess = np.unique(np.geomspace(1, n_spare, N_TOTALS_TRIED).round().astype(int))
    wealth = log_wealth(reading, recall, reading.most_left(recall) + excess)
    return bool(wealth.min() >= -np.log1p(-confidence))


def log_wealth(reading: Reading, recall: float, n_left: Integers) -> Floats:
    """For each number of positives that might be left, the log of what was won against it."""
    runs = _runs(reading)
    n_left = n_left[:, None]
    total = reading.n_found + n_left
    most_found_in_vain = np.ceil(recall * total - 1e-9) - 1
    finds_to_go = most_found_in_vain - reading.n_found + runs.n_finds_since

    # Each stake starts with the first run after its find. The first run gets those that
    # would have come before it. They add up to at most 1.
    scale = LOOK_BACK * (total - most_found_in_vain)
    stakes = (1 + finds_to_go / scale) ** -STAKE_DECAY
    stakes[:, 1:] -= (1 + (finds_to_go[:, 1:] + 1) / scale) ** -STAKE_DECAY
    follows_a_find = np.diff(runs.n_finds_since, prepend=-1) != 0
    log_stakes = np.where(follows_a_find, np.log(stakes), -np.inf)

    # Wealth is of no use after the last find at which a stop is too early, so the bets grow bolder.
    keep = KEPT_AT_A_FIND * (finds_to_go + LAST_RESERVE) / (finds_to_go + BOLD_FINDS)
    within_reach = np.maximum(n_left + runs.n_finds_since - runs.n_out_of_reach, 0)
    won = (1 - keep) * within_reach * runs.exposure
    changes = won + np.log1p(-(1 - keep) * runs.lost)
    before = changes.cumsum(axis=-1) - changes
    wealth = before + won + np.logaddexp.accumulate(log_stakes - before, axis=-1)

    # The test may use the wealth at any moment. It uses only moments since the latest find, so that
    # a new find can overturn a stop.
    return wealth[:, runs.n_finds_since == 0].max(axis=1)


class _Runs(NamedTuple):
    """The reading, cut into runs of steps over which the bet stays the same."""

    exposure: Floats  # the sum of q over the run's rejections
    n_finds_since: Integers  # These came between the run's start and now.
    n_out_of_reach: Integers  # the positives that the run's steps may have been unable to meet
    lost: Floats  # the share of the bet that the run's last step lost


def _runs(reading: Reading) -> _Runs:
    codes = reading.codes
    # The step after the last stands for the rejections that are supposed to follow.
    n_rows = reading.n_unreached + reading.n_more + np.arange(len(codes), -1, -1)
    was_picked = ~reading.ranked & (codes != NO)
    for audit in reading.audits:
        was_picked[audit.steps] = False
    out_of_reach = np.append(was_picked[::-1].cumsum()[::-1], 0)
    for number, (start, n_unreached) in enumerate(reading.additions):
        own = reading.addition_of == number
        n_rows[:start] -= n_unreached + own.sum()
        out_of_reach[:start] += n_unreached + (own & ~was_picked & (codes != NO)).sum()

    least_chance = reading.ranked / n_rows[:-1]
    lost = np.append(codes != NO, 0.0)
    for audit in reading.audits:
        least_chance[audit.steps] = audit.least_chance
        lost[audit.steps] *= audit.at_risk
        out_of_reach[audit.steps] = audit.n_beyond
        if audit.after_a_skip is not None:
            lost[audit.after_a_skip] = 1
    out_of_reach[1:] += (~is_decided(codes)).cumsum()
    exposure = np.append(
        np.where(codes == NO, least_chance, 0),
        digamma(n_rows[-1] + 1) - digamma(reading.n_unreached + 1),
    )
    is_last = (codes != NO) | (lost[:-1] > 0) | (np.diff(out_of_reach) != 0)
    starts = np.flatnonzero(np.append(True, is_last))
    n_finds = np.append(0, (codes == YES).cumsum())
    return _Runs(
        exposure=np.add.reduceat(exposure, starts),
        n_finds_since=n_finds[-1] - n_finds[starts],
        n_out_of_reach=out_of_reach[starts],
        lost=np.add.reduceat(lost, starts),
    )


def forecast(reading: Reading, recall: float, confidence: float) -> bool:
    """The forecast: if finds go on thinning out as they have, are few enough positives left?

    The unread rows are expected to hold positives at the rate of the later half of the reading,
    times the factor by which that rate fell from the earlier half. The number left is taken to be
    geometric with that mean, since finds come in clusters. Nothing guarantees this:
    docs/stopping.md has its record, and the cases in which it fails.
    """
    codes = reading.codes
    # A find is evidence however its row was picked, but a rejection only if the ranking offered it.
    is_read = (codes == YES) | (reading.ranked & (codes == NO))
    finds = (codes[is_read] == YES)[np.argsort(reading.times[is_read])]
    n_read = len(finds) + reading.n_more
    if not finds_come_early(finds, n_read):
        return False
    # Rows that were passed over in the later half are no likelier than the unread ones.
    is_late = reading.ranked & (is_read.cumsum() > n_read // 2)
    is_suspect = is_doubtful(codes) | ((codes == BLANK) & ~is_late)
    most_left = reading.most_left(recall) - int(is_suspect.sum())
    n_unread = reading.n_undecided - int(is_suspect.sum())
    # Reading that came before an addition says nothing of its rows. So either leave that reading
    # out, or go back to the addition before and suppose those rows to be positive.
    for start, n_unreached in reversed(reading.additions):
        n_before = int(is_read[:start].sum())
        if n_read > n_before and most_left >= 0:
            mean = _expected_left(finds[n_before:], n_read - n_before, max(n_unread, 0))
            if (mean / (1 + mean)) ** (most_left + 1) < 1 - confidence:
                return True
        most_left, n_unread = most_left - n_unreached, n_unread - n_unreached
    return False


def finds_come_early(finds: Mask, n_read: int) -> bool:
    """By Fisher's method. In a random order the finds would lie evenly among the rows read."""
    places = (np.flatnonzero(finds) + 0.5) / max(n_read, 1)
    return len(places) > 0 and gammaincc(len(places), -np.log(places).sum()) < CHANCE_LEVEL


def _expected_left(finds: Mask, n_read: int, n_unread: int) -> float:
    """`finds` may be shorter than `n_read`, if the last rows were all rejected."""
    half = n_read // 2
    n_earlier, n_later = finds[:half].sum() + 1, finds[half:].sum() + 1
    fall = max(n_later / n_earlier, STEEPEST_FALL)
    return float(fall * n_later / (n_read - half) * n_unread)


# A rule takes the reading, the recall and the confidence, and says whether that recall is reached.
# It is asked only if the undecided rows could spoil it.
Rule = Callable[[Reading, float, float], bool]

# A test must hold at its confidence however often it is asked. Its name is the `stop_basis`.
TESTS: dict[str, Rule] = {"test": betting_test}
FORECASTS: dict[str, Rule] = {"forecast": forecast}


def first_to_pass(
    rules: Mapping[str, Rule], reading: Reading, recall: float, confidence: float
) -> str | None:
    """The name of a rule that says to stop, or "complete" if too few rows are left to matter.

    The recall must hold for the whole review, and for each later search by itself. That asks for
    more, so it adds nothing to the chance of an error.
    """
    if n_held_back(reading, recall, confidence, rules):
        return None
    return _first_on_the_whole(rules, reading, recall, confidence)


def n_held_back(
    reading: Reading, recall: float, confidence: float, rules: Mapping[str, Rule] = TESTS
) -> int:
    """The rows with no yes or no in the later searches that do not yet pass by themselves."""
    return sum(
        search.n_undecided
        for search in map(reading.of_search, reading.later)
        if not _first_on_the_whole(TESTS, search, recall, confidence)
        and (rules is TESTS or not _first_on_the_whole(rules, search, recall, confidence))
    )


def _first_on_the_whole(
    rules: Mapping[str, Rule], reading: Reading, recall: float, confidence: float
) -> str | None:
    if reading.n_undecided <= reading.most_left(recall):
        return "complete"
    each = 1 - (1 - confidence) / len(rules)  # The rules share the chance of an error.
    return next((name for name, rule in rules.items() if rule(reading, recall, each)), None)


def _doubts_in_the_way(reading: Reading, recall: float) -> Mask:
    """The steps that are unsure or in conflict, where they alone would spoil the recall."""
    doubts = is_doubtful(reading.codes)
    if doubts.sum() > reading.most_left(recall):
        return doubts
    spoilt = [
        number
        for number in reading.later
        if doubts[reading.addition_of == number].sum() > reading.of_search(number).most_left(recall)
    ]
    return doubts & np.isin(reading.addition_of, spoilt)


def reads_to_pass(
    rules: Mapping[str, Rule], reading: Reading, recall: float, confidence: float
) -> int:
    """How many rejections in a row would make one of the rules say to stop.

    If too many rows are unsure or in conflict for any reading to do that, they are among them.
    While a later search has unread rows, fewer may turn out to be enough.
    """
    doubts = _doubts_in_the_way(reading, recall)
    if doubts.any():
        return int(doubts.sum()) + reads_to_pass(rules, reading.with_no(doubts), recall, confidence)

    def passes(n: int) -> bool:
        return first_to_pass(rules, reading.after_rejecting(n), recall, confidence) is not None

    unread = range(reading.n_undecided - int(is_doubtful(reading.codes).sum()))
    return 0 if passes(0) else bisect_left(unread, True, key=passes)


def basis_to_stop(reading: Reading, recall: float, confidence: float) -> str | None:
    """What shows that the recall is reached: a test, "complete", or None.

    It is "audit" if a test passes even with nothing won by the ranked reading. That is no further
    chance to err, since the wealth is then only smaller.
    """
    basis = first_to_pass(TESTS, reading, recall, confidence)
    if basis in TESTS and reading.audits:
        unranked = replace(reading, ranked=np.zeros_like(reading.ranked))
        if _first_on_the_whole(TESTS, unranked, recall, confidence):
            return "audit"
    return basis
