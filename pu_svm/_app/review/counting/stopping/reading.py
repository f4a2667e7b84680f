"""What a stopping rule is given: the verdicts so far, in the order of the ranking."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pu_svm._app.dataset.verdicts import BLANK, NO, YES, is_decided, is_doubtful
from pu_svm._base.types import Integers, Mask


class Addition(NamedTuple):
    """Rows that joined the review together. The first pile is one too."""

    start: int  # the number of steps that came before it
    n_unreached: int  # its rows that are no step of the reading yet


@dataclass(frozen=True)
class Reading:
    """A review as a series of steps: one for each row that was read or passed over.

    The arrays have one value for each step. A row that was read late, as when a colleague held it,
    stands where the ranking had it.
    """

    codes: Integers  # the verdict, which is BLANK for a row that was passed over
    ranked: Mask  # false for a row that was picked in another way, such as an audit's
    times: Integers  # the number of the row's first verdict in the log
    addition_of: Integers
    additions: tuple[Addition, ...]
    n_known: int  # the known positives that count towards recall
    n_more: int = 0  # rejections that are supposed to follow the last step

    @classmethod
    def in_order(cls, finds: Mask, n_rows: int, n_known: int = 0) -> "Reading":
        """One reader's way down a pile of `n_rows`, with no row passed over."""
        n = len(finds)
        steps = np.where(finds, YES, NO), np.ones(n, bool), np.arange(n), np.zeros(n, int)
        return cls(*steps, (Addition(0, n_rows - n),), n_known)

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

    def after_rejecting(self, n: int) -> "Reading":
        """As it would be if the next `n` rows got a no. Those that were passed over come first."""
        passed_over = np.flatnonzero(self.codes == BLANK)[:n]
        return replace(self._with_no(passed_over), n_more=self.n_more + n - len(passed_over))

    def without_doubts(self) -> "Reading":
        """As it would be if the unsure and disputed rows got a no."""
        return self._with_no(np.flatnonzero(is_doubtful(self.codes)))

    def _with_no(self, steps: Integers) -> "Reading":
        codes = self.codes.copy()
        codes[steps] = NO
        return replace(self, codes=codes)
