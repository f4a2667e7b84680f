"""The hypergeometric stopping test of Callaghan and Mueller-Hansen (2020).

If too many positives were left, would the latest rows have held so few? The test treats those rows
as a random draw from what was then unread. They were ranked, so it errs towards reading on, as long
as the ranking is no worse than chance.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

# Past this many finds only some windows are tried. That is faster, and can only stop later.
_WINDOWS_TRIED_IN_FULL = 100


@dataclass(frozen=True)
class Reading:
    """Rows read in ranked order from one pile, and the number that are still unread."""

    finds: np.ndarray  # for each row read, whether it was positive
    n_unread: int

    def p_value(self, most_left: int, n_more: int = 0) -> float:
        """Against more than `most_left` positives being unread, after `n_more` rejections."""
        n_unread = self.n_unread - n_more
        if most_left >= n_unread:
            return 0.0
        # The longest run of latest rows with no find, with one find, and so on.
        lengths = np.append(np.flatnonzero(self.finds[::-1]), len(self.finds)) + n_more
        n_finds = np.arange(min(len(lengths), _WINDOWS_TRIED_IN_FULL))
        n_finds = np.union1d(n_finds, np.geomspace(1, len(lengths), 50).astype(int) - 1)
        lengths = lengths[n_finds]
        chances = hypergeom.cdf(n_finds, n_unread + lengths, most_left + 1 + n_finds, lengths)
        return float(chances.min())

    def reads_to_stop(self, most_left: int, confidence: float) -> int:
        """How many more rejections in a row would pass the test."""

        def passes(n_more: int) -> bool:
            return self.p_value(most_left, n_more) < 1 - confidence

        return 0 if passes(0) else bisect_left(range(self.n_unread), True, key=passes)


def most_left_for(n_found: int, recall: float) -> int:
    """The most positives that may be missed at this recall."""
    return math.floor(n_found / recall - n_found + 1e-9)


def reads_to_stop(readings: Sequence[Reading], most_left: int, confidence: float) -> int:
    """For piles that joined the review at different times.

    Each must show that it holds no more than its share. If the total were too high, some pile
    would be over its share, so the confidence needs no correction.
    """
    n_unread = max(sum(reading.n_unread for reading in readings), 1)
    return sum(
        reading.reads_to_stop(most_left * reading.n_unread // n_unread, confidence)
        for reading in readings
    )
