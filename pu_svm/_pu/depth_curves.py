"""The count without an audit: how the rate of finds falls with depth in the ranking.

Scores are taken to be normal for the negatives, and a mixture of two normals for the positives:
easy ones, like the known positives, and hard ones, which the ranking finds late. Some negatives
look just like the easy positives. Thousands of such curves are drawn from a prior, and weighed by
the verdicts. A row's depth is noted before its verdict is known, so the evidence is out of sample.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtr, ndtri, softmax

N_DRAWS = 4000
_N_CURVES = 4096
# In seven dimensions, this is among the multipliers whose lattice of _N_CURVES points is most even.
_LATTICE_MULTIPLIER = 233
# With nothing else known: about 3% of a pile is positive, and 0.2% or 30% would be no surprise.
USUAL_SHARE, SHARE_SPREAD = 0.03, 1.4
# The share of the curves that follow the first fit's count. The others let a long run of rejections
# bring down a count that was far too high.
TRUST_IN_FIRST_COUNT = 0.9
# Beta distributions: of the positives that are hard, and of easy-looking rows that are negative.
HARD_SHARE, LOOKALIKE_SHARE = (0.4, 2.5), (0.5, 1.2)
# Easy positives' scores lie this many standard deviations from the negatives', with this spread.
EASY_DISTANCE, EASY_SPREAD = (0.5, 6.0), (0.7, 1.4)
MOST_HARD_DISTANCE = 0.7  # This is a share of the easy positives' distance.
MOST_OF_THE_REST = 0.9  # Hard positives, and then lookalikes, fill at most this of the rest.
MISTAKEN_SHARE = 0.01  # This share of the known positives may lie at any depth.
MOST_WEIGHT_OF_KNOWN = 30.0  # Known positives may be untypical, so they count as this many rows.
LEAST_CURVES = 100  # A count rests on at least this effective number of curves.
CURVE_ERROR = 0.3  # No curve of the family fits a real pile better than this, in log-odds.
_FLATTENING = 0.85  # Each step towards LEAST_CURVES multiplies the log-weights by this.
_SCORE_GRID = np.linspace(10, -5, 61)
_EDGES = np.unique(np.r_[0, np.geomspace(1e-5, 1, 36), np.linspace(0, 1, 21)[1:-1]])
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2


@dataclass(frozen=True)
class Count:
    """An estimate, with simulated values whose quantiles give each end of its range."""

    estimate: float
    low_draws: np.ndarray
    high_draws: np.ndarray

    @classmethod
    def between(cls, estimate: float, low: float, high: float) -> "Count":
        return cls(estimate, np.full(N_DRAWS, float(low)), np.full(N_DRAWS, float(high)))

    def __add__(self, other: "Count") -> "Count":
        return Count(
            self.estimate + other.estimate,
            self.low_draws + other.low_draws,
            self.high_draws + other.high_draws,
        )

    def scaled(self, factor: float) -> "Count":
        return Count(factor * self.estimate, factor * self.low_draws, factor * self.high_draws)

    def spanning(self, other: "Count") -> "Count":
        """With a range that takes in the other's too, at any confidence."""
        return Count(
            self.estimate,
            np.minimum(np.sort(self.low_draws), np.sort(other.low_draws)),
            np.maximum(np.sort(self.high_draws), np.sort(other.high_draws)),
        )

    def summarize(self, confidence: float, most: int) -> tuple[float, int, int]:
        """The estimate and its range, all between 0 and `most`."""
        tail = (1 - confidence) / 2
        estimate = float(np.clip(self.estimate, 0, most))
        low = np.clip(np.quantile(self.low_draws, tail, method="lower"), 0, estimate)
        high = np.clip(np.quantile(self.high_draws, 1 - tail, method="higher"), estimate, most)
        return estimate, int(np.floor(low + 1e-9)), int(np.ceil(high - 1e-9))


@dataclass(frozen=True)
class FirstCount:
    """What the fit to the known positives alone says of the pile, as shares of it."""

    share: float
    low: float
    high: float  # The range is that for random labels.
    most: float | None = None  # This is the high end if their selection is unknown.


@dataclass(frozen=True)
class _Shapes:
    """The part of each curve that is the same for every pile."""

    z: np.ndarray  # This standard normal draw sets the number of positives.
    follows_first: np.ndarray
    hard_per_easy: np.ndarray
    lookalikes_per_easy: np.ndarray
    easy: np.ndarray  # This is the share of the easy positives above each score.
    hard: np.ndarray


def _even_points(n_dimensions: int) -> np.ndarray:
    """A point of the unit cube for each curve, with one line for each dimension.

    They are Korobov's lattice under a random shift, which fills the cube more evenly than random
    points do. Sobol points would do as well, but SciPy's take long to import.
    """
    steps = [pow(_LATTICE_MULTIPLIER, k, _N_CURVES) for k in range(n_dimensions)]
    shift = np.random.default_rng(0).random((n_dimensions, 1))
    return (np.outer(steps, np.arange(_N_CURVES)) / _N_CURVES + shift) % 1


@cache
def _shapes() -> _Shapes:
    uniform = _even_points(7).clip(1e-6, 1 - 1e-6)[:, :, None]
    size, trust, hard, lookalikes, distance, spread, hardness = uniform
    hard, lookalikes = betaincinv(*HARD_SHARE, hard), betaincinv(*LOOKALIKE_SHARE, lookalikes)
    distance = EASY_DISTANCE[0] + np.ptp(EASY_DISTANCE) * distance
    spread = EASY_SPREAD[0] + np.ptp(EASY_SPREAD) * spread
    return _Shapes(
        z=ndtri(size),
        follows_first=trust < TRUST_IN_FIRST_COUNT,
        hard_per_easy=hard / (1 - hard),
        lookalikes_per_easy=lookalikes / (1 - lookalikes),
        easy=ndtr((distance - _SCORE_GRID) / spread),
        hard=ndtr(MOST_HARD_DISTANCE * hardness**2 * distance - _SCORE_GRID),
    )


def _count_in_bins(depths: np.ndarray) -> np.ndarray:
    return np.histogram(depths, _EDGES)[0]


def _easy_shares(shapes: _Shapes, first: FirstCount | None) -> np.ndarray:
    """For each curve, the share of the pile that is easy positives."""
    usual = logit(USUAL_SHARE) + SHARE_SPREAD * shapes.z
    if first is None:
        return expit(usual)
    high = np.clip(first.high, 1e-5, 0.99)
    middle = np.clip(first.share, high / 10, high)
    low = np.clip(first.low, middle / 10, middle)
    reach = np.where(shapes.z > 0, logit(high) - logit(middle), logit(middle) - logit(low))
    fitted = logit(middle) + shapes.z * reach / ndtri(0.975)
    return expit(np.where(shapes.follows_first, fitted, usual))


def _shares_in_bins(depths: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """For each curve, from running totals at rising depths to the amount in each bin."""
    apart = 2.0 * np.arange(len(depths))[:, None]  # One call can then interpolate them all.
    depths, totals = (np.pad(part, ((0, 0), (1, 0))) for part in (depths, totals))
    return np.diff(np.interp(_EDGES + apart, (depths + apart).ravel(), totals.ravel()))


def _tempered(log_weights: np.ndarray) -> np.ndarray:
    """Weights, flattened if need be: a few curves that fit best cannot show what else might be."""
    weights = softmax(log_weights)
    while 1 / np.square(weights).sum() < LEAST_CURVES:
        log_weights = _FLATTENING * log_weights
        weights = softmax(log_weights)
    return weights


class DepthCurves:
    """The curves that a pile might follow, before any verdict.

    Depths are shares of the pile, from 0 at the top of the ranking.
    """

    def __init__(self, first: FirstCount | None, known_depths: np.ndarray) -> None:
        self._most_found = first.high if first else 1.0
        self.if_biased = None if first is None or first.most is None else _up_to(first.most)
        shapes = _shapes()
        easy = _easy_shares(shapes, first)
        hard = np.minimum(easy * shapes.hard_per_easy, MOST_OF_THE_REST * (1 - easy))
        lookalikes = np.minimum(
            easy * shapes.lookalikes_per_easy, MOST_OF_THE_REST * (1 - easy - hard)
        )
        found = easy * shapes.easy + hard * shapes.hard
        plain = 1 - easy - hard - lookalikes
        depths = found + lookalikes * shapes.easy + plain * ndtr(-_SCORE_GRID)
        depths[:, -1] = 1

        self.rates = (_shares_in_bins(depths, found) / np.diff(_EDGES)).clip(1e-9, 1 - 1e-3)
        self._log_yes, self._log_no = np.log(self.rates), np.log1p(-self.rates)
        self._log_prior = np.zeros(_N_CURVES)
        if len(known_depths):
            weight = min(1.0, MOST_WEIGHT_OF_KNOWN / len(known_depths))
            chances = _shares_in_bins(depths, shapes.easy).clip(0) + MISTAKEN_SHARE * np.diff(
                _EDGES
            )
            self._log_prior = weight * np.log(chances) @ _count_in_bins(known_depths)

    def after_finding(self, share: float) -> "DepthCurves":
        """Finds beyond the first count's range show that the known positives are no guide."""
        return self if share <= self._most_found else without_first_fit()

    def evidence(self, yes_depths: np.ndarray, no_depths: np.ndarray) -> np.ndarray:
        """The log-likelihood of each curve."""
        n_yes, n_no = _count_in_bins(yes_depths), _count_in_bins(no_depths)
        # The first rows say least about those still to come: the ranking has changed since.
        weight = np.cumsum(n_yes + n_no) / max(len(yes_depths) + len(no_depths), 1)
        return self._log_yes @ (weight * n_yes) + self._log_no @ (weight * n_no)

    def predict(self, evidence: np.ndarray, depths: np.ndarray) -> tuple[Count, np.ndarray]:
        """The number of positives among unread rows at `depths`, and the chance of each."""
        weights = _tempered(self._log_prior + evidence)
        rng = np.random.default_rng(0)
        mean_rates = (self.rates @ _count_in_bins(depths)) / max(len(depths), 1)
        drawn = rng.choice(mean_rates, N_DRAWS, p=weights)
        noisy = expit(logit(drawn) + CURVE_ERROR * rng.standard_normal(N_DRAWS))
        counts = rng.binomial(len(depths), noisy)
        falling = np.minimum.accumulate(weights @ self.rates)
        estimate = float(np.median(drawn)) * len(depths)
        return Count(estimate, counts, counts), np.interp(depths, _MIDDLES, falling)


def _up_to(most: float) -> DepthCurves:
    """The curves of a pile whose known positives may be the easier ones, and so are no guide."""
    if most <= expit(logit(USUAL_SHARE) + SHARE_SPREAD * ndtri(0.975)):
        return without_first_fit()
    return DepthCurves(FirstCount(0, 0, most), np.empty(0))


@cache
def without_first_fit() -> DepthCurves:
    """The curves of a pile of which nothing is known."""
    return DepthCurves(None, np.empty(0))
