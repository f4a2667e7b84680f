"""The stopping test. It holds at its confidence however often it is asked.

Suppose that too many positives are left. If the ranking is no worse than chance, then with j of
them among u rows, the next row is positive with a chance of at least j / u. The test bets against
that. A rejection multiplies its wealth by exp((1 - keep) j / u), and any other verdict by `keep`.
Such a bet is at best fair, so by Ville's inequality the chance that a wealth of 1 ever grows to
1 / alpha is at most alpha. The test passes when it has, for each total that would miss the recall.

Bets would be lost while finds are frequent, so the wealth is split into stakes, each of which
waits for a certain find. They are counted back from the last find at which it is too early to stop.

A row that was passed over, is unsure or had not been added yet is supposed to be positive, which
lowers j for the steps that could not have met it. So does a find that the ranking did not offer.

Neither constant bears on whether the test holds, only on how soon it passes.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from pu_svm._app.dataset.verdicts import NO, YES, is_decided
from pu_svm._app.review.counting.stopping.reading import Reading
from pu_svm._base.types import Floats, Integers, Mask

# The share of the wealth that is kept at a find, while many finds are still to go.
KEPT_AT_A_FIND = 0.35
# The stakes are spread over this many finds for each miss that would put recall below its target.
LOOK_BACK = 0.9


class _Runs(NamedTuple):
    """The reading, cut into runs of steps over which the bet stays the same."""

    exposure: Floats  # the sum of 1 / u over the run's rejections
    n_finds_since: Integers  # from the run's start until now
    n_out_of_reach: Integers  # the positives that the run's steps may have been unable to meet
    is_lost: Mask  # whether it ends in a row that was not rejected


def _runs(reading: Reading) -> _Runs:
    codes, n_steps = reading.codes, len(reading.codes)
    # The step after the last stands for the rejections that are supposed to follow.
    n_rows = reading.n_unreached + reading.n_more + np.arange(n_steps, -1, -1)
    out_of_reach = np.append(0, (~is_decided(codes)).cumsum())
    was_picked = ~reading.ranked & (codes != NO)
    out_of_reach[:-1] += was_picked[::-1].cumsum()[::-1]
    for number, (start, n_unreached) in enumerate(reading.additions):
        own = reading.addition_of == number
        n_rows[:start] -= n_unreached + own.sum()
        out_of_reach[:start] += n_unreached + (own & reading.ranked & (codes != NO)).sum()
    exposure = np.append(
        (reading.ranked & (codes == NO)) / n_rows[:-1],
        digamma(n_rows[-1] + 1) - digamma(reading.n_unreached + 1),
    )
    ends = np.flatnonzero(codes != NO)
    starts = np.union1d(ends + 1, [addition.start for addition in reading.additions])
    n_finds = np.append(0, (codes == YES).cumsum())
    is_lost = np.append(codes != NO, False)
    return _Runs(
        np.add.reduceat(exposure, starts),
        n_finds[-1] - n_finds[starts],
        out_of_reach[starts],
        np.logical_or.reduceat(is_lost, starts),
    )


def log_wealth(reading: Reading, recall: float, n_left: Integers) -> Floats:
    """For each number of positives that might be left, the log of what was won against it."""
    runs, n_left = _runs(reading), n_left[:, None]
    total = reading.n_found + n_left
    most_found_in_vain = np.ceil(recall * total - 1e-9) - 1
    finds_to_go = most_found_in_vain - reading.n_found + runs.n_finds_since

    # Each stake starts with the first run after its find. They add up to at most 1.
    scale = LOOK_BACK * (total - most_found_in_vain)
    stakes = (1 + finds_to_go / scale) ** -3 - (1 + (finds_to_go + 1) / scale) ** -3
    follows_a_find = np.diff(runs.n_finds_since, prepend=-1) != 0
    log_stakes = np.where(follows_a_find, np.log(stakes), -np.inf)

    # Wealth is of no use after the last find at which a stop is too early, so the bets grow bolder.
    keep = KEPT_AT_A_FIND * (finds_to_go + 0.1) / (finds_to_go + 3)
    within_reach = np.maximum(n_left + runs.n_finds_since - runs.n_out_of_reach, 0)
    won = (1 - keep) * within_reach * runs.exposure
    changes = won + runs.is_lost * np.log(keep)
    before = changes.cumsum(axis=-1) - changes
    wealth = before + won + np.logaddexp.accumulate(log_stakes - before, axis=-1)

    # The test may use the wealth at any moment. It uses only moments since the latest find, so that
    # a new find can overturn a stop.
    return wealth[:, runs.n_finds_since == 0].max(axis=1)


def says_stop(reading: Reading, recall: float, confidence: float) -> bool:
    # The smallest totals are the hardest to refute, so the others are tried at growing steps.
    n_spare = reading.n_undecided - reading.most_left(recall)
    excess = np.unique(np.geomspace(1, n_spare, 24).round().astype(int))
    wealth = log_wealth(reading, recall, reading.most_left(recall) + excess)
    return bool(wealth.min() >= -np.log1p(-confidence))
