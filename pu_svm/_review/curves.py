"""The count without an audit: how the rate of finds falls with depth in the ranking.

Scores are taken to be normal for the negatives, and a mixture of two normals for the positives:
easy ones, like the known positives, and hard ones, which the ranking finds late. Thousands of such
curves are drawn from a prior, and weighed by the verdicts. A row's depth is noted before its
verdict is known, so the evidence is out of sample.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax
from scipy.stats import beta, qmc

from pu_svm._review.strata import N_DRAWS, Count

_N_CURVES = 4096
# With nothing else known: about 5% of a pile is positive, and 0.2% or 50% would be no surprise.
USUAL_SHARE, SHARE_SPREAD = 0.05, 1.6
TRUST_IN_FIRST_COUNT = 0.85  # the part of the prior that follows the first fit's count
HARD_SHARE = (0.4, 2.5)  # a beta distribution: half the time under 7%, rarely over 60%
EASY_DISTANCE = (0.3, 6.0)  # from the negatives, in their standard deviations
# Finds come in clusters, so a stretch of the list says less than as many coin tosses would.
CLUSTERING = 0.15
MOST_WEIGHT_OF_KNOWN = 30.0  # known positives may be untypical, so they count as this many rows
WEIGHT_OF_OTHER_PILES = 0.1
CURVE_ERROR = 0.3  # in log-odds: no curve of the family fits a real pile exactly
_SCORE_GRID = np.linspace(11, -5, 129)
_EDGES = np.unique(np.r_[0, np.geomspace(1e-5, 1, 36), np.linspace(0, 1, 21)[1:-1]])
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2


@dataclass(frozen=True)
class FirstCount:
    """What the fit to the known positives alone says of the pile, as shares of it."""

    share: float
    low: float
    high: float


def _in_bins(depths: np.ndarray) -> np.ndarray:
    return np.histogram(depths, _EDGES)[0]


def _easy_shares(uniform: np.ndarray, first: FirstCount | None) -> np.ndarray:
    usual = logit(USUAL_SHARE) + SHARE_SPREAD * ndtri(uniform[0])
    if first is None:
        return expit(usual)
    high = np.clip(first.high, 1e-5, 0.99)
    middle = np.clip(first.share, high / 10, high)
    low = np.clip(first.low, middle / 10, middle)
    z = ndtri(uniform[0])
    reach = np.where(z > 0, logit(high) - logit(middle), logit(middle) - logit(low))
    fitted = logit(middle) + z * reach / ndtri(0.975)
    return expit(np.where(uniform[1] < TRUST_IN_FIRST_COUNT, fitted, usual))


class Curves:
    """The prior. Depths are shares of the pile, from 0 at the top of the ranking."""

    def __init__(self, first: FirstCount | None, known_depths: np.ndarray) -> None:
        uniform = qmc.Sobol(6, seed=0).random(_N_CURVES).T.clip(1e-6, 1 - 1e-6)[:, :, None]
        easy_share = _easy_shares(uniform, first)
        hard = beta.ppf(uniform[2], *HARD_SHARE)
        hard_share = np.minimum(easy_share * hard / (1 - hard), 0.9 * (1 - easy_share))
        distance = EASY_DISTANCE[0] + np.ptp(EASY_DISTANCE) * uniform[3] ** 1.5
        easy = ndtr((distance - _SCORE_GRID) / (0.7 + 0.7 * uniform[4]))
        found = easy_share * easy + hard_share * ndtr(0.6 * uniform[5] * distance - _SCORE_GRID)
        depth = found + (1 - easy_share - hard_share) * ndtr(-_SCORE_GRID)

        def in_each_bin(totals: np.ndarray) -> np.ndarray:
            pairs = zip(depth, totals, strict=True)
            return np.diff([np.interp(_EDGES, *pair) for pair in pairs])

        self.rates = (in_each_bin(found) / np.diff(_EDGES)).clip(1e-9, 1 - 1e-3)
        self._log_yes, self._log_no = np.log(self.rates), np.log1p(-self.rates)
        self._log_prior = np.zeros(_N_CURVES)
        if len(known_depths):
            weight = min(1.0, MOST_WEIGHT_OF_KNOWN / len(known_depths))
            chances = in_each_bin(easy) + 0.01 * np.diff(_EDGES)  # a known row may be a mistake
            self._log_prior = weight * np.log(chances) @ _in_bins(known_depths)

    def evidence(self, yes_depths: np.ndarray, no_depths: np.ndarray) -> np.ndarray:
        """The log-likelihood of each curve."""
        n_yes, n_no = _in_bins(yes_depths), _in_bins(no_depths)
        weight = 1 / (1 + CLUSTERING * np.minimum(n_yes, n_no))
        return self._log_yes @ (weight * n_yes) + self._log_no @ (weight * n_no)

    def predict(self, evidence: np.ndarray, depths: np.ndarray) -> tuple[Count, np.ndarray]:
        """The number of positives among unread rows at `depths`, and the chance of each."""
        weights = softmax(self._log_prior + evidence)
        rng = np.random.default_rng(0)
        drawn = rng.choice(_N_CURVES, N_DRAWS, p=weights)
        mean_rates = self.rates[drawn] @ _in_bins(depths) / max(len(depths), 1)
        mean_rates = expit(logit(mean_rates) + CURVE_ERROR * rng.standard_normal(N_DRAWS))
        counts = rng.binomial(len(depths), mean_rates)
        falling = np.minimum.accumulate(weights @ self.rates)
        estimate = float(np.median(mean_rates)) * len(depths)
        return Count(estimate, counts, counts), np.interp(depths, _MIDDLES, falling)
