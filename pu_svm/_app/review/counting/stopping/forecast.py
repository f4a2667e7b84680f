"""The forecast: if finds go on thinning out as they have, are few enough positives left?

The unread rows are expected to hold positives at the rate of the later half of the reading, times
the factor by which that rate fell from the earlier half. The number left is taken to be geometric
with that mean, since finds come in clusters. Nothing guarantees this: docs/stopping.md has its
record, and the cases in which it fails.
"""

import numpy as np
from scipy.special import gammaincc

from pu_svm._app.dataset.verdicts import BLANK, NO, YES, is_doubtful
from pu_svm._app.review.counting.stopping.reading import Reading
from pu_svm._base.types import Mask

STEEPEST_FALL = 1 / 8  # the rate of finds is expected to stay above this share of itself
CHANCE_LEVEL = 0.001  # the p-value at which a ranking counts as better than chance


def finds_come_early(finds: Mask, n_read: int) -> bool:
    """By Fisher's method. In a random order the finds would lie evenly among the rows read."""
    places = (np.flatnonzero(finds) + 0.5) / max(n_read, 1)
    return len(places) > 0 and gammaincc(len(places), -np.log(places).sum()) < CHANCE_LEVEL


def expected_left(finds: Mask, n_read: int, n_unread: int) -> float:
    """`finds` may be shorter than `n_read`, if the last rows were all rejected."""
    half = n_read // 2
    n_earlier, n_later = finds[:half].sum() + 1, finds[half:].sum() + 1
    fall = max(n_later / n_earlier, STEEPEST_FALL)
    return float(fall * n_later / (n_read - half) * n_unread)


def says_stop(reading: Reading, recall: float, confidence: float) -> bool:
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
            mean = expected_left(finds[n_before:], n_read - n_before, max(n_unread, 0))
            if (mean / (1 + mean)) ** (most_left + 1) < 1 - confidence:
                return True
        most_left, n_unread = most_left - n_unreached, n_unread - n_unreached
    return False
