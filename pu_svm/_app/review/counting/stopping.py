"""When a review can stop: the test and the forecast, which judge the reading so far.

A new rule is one function, and a line in `TESTS` or `FORECASTS`.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaincc

from pu_svm._app.review.counting.reading import Reading
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._base.words import BLANK, NO, YES, is_decided, is_doubtful

# None of these five bears on whether the test holds, only on how soon it passes.
KEPT_AT_A_FIND = 0.35  # This share of the wealth is kept at a find, while many are still to go.
BOLD_FINDS = 3  # With so many finds to go, only about half as much is kept.
LAST_RESERVE = 0.1  # With none to go, a little is still kept, as if for this part of a find.
LOOK_BACK = 0.9  # The stakes are spread over this many finds for each miss that spoils the recall.
STAKE_DECAY = 3  # Further back, the sum of the stakes falls with this power.

N_TOTALS_TRIED = 24  # So many totals of positives stand for all that would miss the recall.

STEEPEST_FALL = 1 / 8  # The forecast expects the rate of finds to stay above this share of itself.
CHANCE_LEVEL = 0.001  # At this p-value, it takes a ranking to be better than chance.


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
