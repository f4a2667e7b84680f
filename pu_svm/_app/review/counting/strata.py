"""Planning a stratified sample from probabilities, and counting from its answers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from pu_svm._pu.depth_curves import N_DRAWS, Count

MOST_STRATA = 8
LEAST_CHECKS_PER_STRATUM = 10
# Models fitted to biased labels count too low, so the plan expects more than they say.
RAISE_IN_LOG_ODDS = 1.0
# This share of the checks is spread evenly, for the positives that the model does not expect.
EVEN_SHARE = 0.45
# A sample with no find does not prove that there is none. So the high end of the range supposes a
# fraction of one more yes, and the low end a fraction of one more no.
PSEUDO_ROWS = 0.3  # shared among the strata
PSEUDO_ROWS_PER_STRATUM = 0.1
# With several strata the range is not exact, so each check counts as a little less than one.
EFFECTIVE_CHECK = 0.9
_LEAST_PROBABILITY = 1e-6
# If fewer draws than this agree with the later finds, the stratum's sample was unlucky.
_LEAST_DRAWS_KEPT = 100


def plan_strata(ordered: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The size of each stratum and its number of checks, for probabilities in falling order.

    This is Neyman's allocation: checks go where the answer is least certain. The strata are cut
    so that each needs about as many as the next.
    """
    bounded = np.clip(ordered, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    raised = expit(logit(bounded) + RAISE_IN_LOG_ODDS)
    spread = np.sqrt(raised * (1 - raised))
    share = (1 - EVEN_SHARE) * spread / spread.sum() + EVEN_SHARE / len(ordered)
    n_strata = int(np.clip(n // LEAST_CHECKS_PER_STRATUM, 1, MOST_STRATA))
    if ordered[0] == ordered[-1]:
        n_strata = 1
    cuts = np.searchsorted(share.cumsum(), np.arange(1, n_strata) / n_strata) + 1
    sizes = np.diff(np.unique([0, *cuts.clip(max=len(ordered)), len(ordered)]))
    # Equal numbers, except that a stratum which is checked whole passes on what it cannot use.
    checks, to_place = np.zeros(len(sizes), int), n
    for n_placed, stratum in enumerate(np.argsort(sizes, kind="stable")):
        checks[stratum] = min(sizes[stratum], to_place // (len(sizes) - n_placed))
        to_place -= checks[stratum]
    return sizes, checks


@dataclass(frozen=True)
class Strata:
    """What is known of each stratum. Every field has one number for each."""

    size: np.ndarray
    expected_rate: np.ndarray  # by the plan's probabilities
    n_yes: np.ndarray  # the sample's answers
    n_no: np.ndarray
    n_unsure: np.ndarray
    n_found_later: np.ndarray  # outside the sample, since it was drawn
    n_unread: np.ndarray  # the rows outside the sample that have no yes or no

    @property
    def n_answered(self) -> np.ndarray:
        return self.n_yes + self.n_no + self.n_unsure

    @property
    def n_unsampled(self) -> np.ndarray:
        return self.size - self.n_answered.round()  # expected answers have fractions

    def expected_variance(self, n_left: float) -> float:
        """The variance of the count, if `n_left` positives were spread much as the plan expects.

        It leaves the answers out, or it would favour the audit that happened to see fewer.
        """
        n_rows = max(self.size.sum(), 1)
        shape = self.expected_rate * n_rows / max(self.expected_rate @ self.size, 1e-12)
        n_positive = max(n_left, 1) + self.n_yes.sum() + self.n_found_later.sum()
        rate = (n_positive / n_rows * (EVEN_SHARE + (1 - EVEN_SHARE) * shape)).clip(max=0.5)
        variances = self.size * self.n_unsampled * rate * (1 - rate) / self.n_answered.clip(0.1)
        return float(variances[self.n_unread > 0].sum())

    def estimate_left(self) -> float:
        """The positives among the rows with no yes or no. A noisy estimate can be negative."""
        n_sure = self.n_yes + self.n_no
        rate = np.where(n_sure > 0, self.n_yes / np.maximum(n_sure, 1), self.expected_rate)
        # A stratum may come out below zero, so that errors cancel and the sum stays unbiased.
        left = (rate * self.n_unsampled - self.n_found_later).clip(-self.n_unread, self.n_unread)
        return float(left.sum() + rate @ self.n_unsure)

    def count_left(self, weight: float = 1.0, seed: int = 0) -> Count:
        """`estimate_left`, with its range.

        `weight` is this audit's share in a mean of several, which share one set of pseudo-rows.
        """
        rng = np.random.default_rng(seed)
        pseudo_rows = weight * self._pseudo_rows()
        fewest = _draw(rng, self.n_unsampled, self.n_yes, self.n_no + self.n_unsure + pseudo_rows)
        low = (fewest - self.n_found_later[:, None]).clip(max=self.n_unread[:, None])
        return Count(
            self.estimate_left(),
            low[self.n_unread > 0].sum(axis=0),
            self._most_left(rng, pseudo_rows) + self.n_unsure.sum(),
        )

    def _pseudo_rows(self) -> np.ndarray:
        """Most go to the strata in which one check stands for most rows (Korn and Graubard)."""
        if len(self.size) == 1:
            return np.ones(1)  # which gives a plain sample its exact interval
        sampling_weight = self.n_unsampled / self.n_answered.clip(1)
        squares = np.where(self.n_unread > 0, sampling_weight**2, 0)
        shared = PSEUDO_ROWS * squares / max(squares.sum(), 1e-12)
        return shared + PSEUDO_ROWS_PER_STRATUM

    def _most_left(self, rng: np.random.Generator, pseudo_rows: np.ndarray) -> np.ndarray:
        n_yes = self.n_yes + self.n_unsure + pseudo_rows
        left = _draw(rng, self.n_unsampled, n_yes, self.n_no) - self.n_found_later[:, None]
        for stratum in np.flatnonzero(self.n_found_later):
            # Later finds rule out the draws that had fewer.
            possible = left[stratum][left[stratum] >= 0]
            if len(possible) >= _LEAST_DRAWS_KEPT:
                left[stratum] = rng.choice(possible, N_DRAWS)
            else:  # The sample was unlucky here, so the later verdicts join it.
                n_rejected = self.n_unsampled - self.n_found_later - self.n_unread
                yes, no = n_yes + self.n_found_later, self.n_no + n_rejected
                left[stratum] = _draw(rng, self.n_unread, yes, no)[stratum]
        return np.minimum(left, self.n_unread[:, None]).sum(axis=0)


def _draw(rng: np.random.Generator, n: np.ndarray, yes: np.ndarray, no: np.ndarray) -> np.ndarray:
    """Beta-binomial draws of the positives among `n` rows: one line for each stratum."""
    shape = (len(n), N_DRAWS)
    yes, no = np.maximum([yes, no], 1e-9) * (EFFECTIVE_CHECK if len(n) > 1 else 1)
    rates = rng.beta(yes[:, None], no[:, None], shape)
    return rng.binomial(n.astype(np.int64)[:, None], rates)
