"""Rising curves from a margin to a probability.

Each is fitted to rows that count as positive with one weight and as negative with another.
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.isotonic import isotonic_regression

from pu_svm._base.arrays import weighted_ranks
from pu_svm._base.messages import warn_caller
from pu_svm._base.types import Floats
from pu_svm._storage.kinds import require, saved_as
from pu_svm.exceptions import NothingLearnedWarning

# Where a curve would be flat or fall, it rises this gently, so that it never changes a ranking.
LEAST_SLOPE = 1e-6
SIGNIFICANT = 3  # A difference of so many standard errors is not put down to chance.
_MOST_NEWTON_STEPS = 100
NOTHING_LEARNED = (
    "Nothing was learned: out of fold, the rows are ranked no better than chance could rank them,"
    " so the probabilities say little."
)


@runtime_checkable
class Calibrator(Protocol):
    def log_odds(self, margins: Floats) -> Floats:
        """Finite, and strictly rising."""


@saved_as("sigmoid")
@dataclass(frozen=True)
class Sigmoid:
    slope: float
    intercept: float

    def log_odds(self, margins: Floats) -> Floats:
        return self.slope * margins + self.intercept

    def shifted(self, by: float) -> "Sigmoid":
        return Sigmoid(self.slope, float(self.intercept + by))

    def check_saved(self) -> None:
        require(np.isfinite([self.slope, self.intercept]).all(), "a calibration is not finite")


@saved_as("isotonic")
@dataclass(frozen=True)
class Isotonic:
    """Straight lines through the middles of the isotonic regression's steps."""

    margins: tuple[float, ...]
    probabilities: tuple[float, ...]

    def log_odds(self, margins: Floats) -> Floats:
        beyond = margins - np.clip(margins, self.margins[0], self.margins[-1])
        return logit(np.interp(margins, self.margins, self.probabilities)) + LEAST_SLOPE * beyond

    def check_saved(self) -> None:
        require(len(self.margins) == len(self.probabilities) > 0, "a calibration is uneven")
        in_range = np.isfinite(self.margins).all() and all(0 < p < 1 for p in self.probabilities)
        require(in_range, "a calibration is out of range")


def as_counts(positive: Floats, negative: Floats) -> tuple[Floats, Floats]:
    """Weights as evidence: 2 is two rows, but weights scaled to a small total still count rows."""
    total = positive + negative
    scale = max(1.0, np.count_nonzero(total) / total.sum())
    return scale * positive, scale * negative


def fit_platt(
    margins: Floats, positive: Floats, negative: Floats, resolution: float = 0.0
) -> Sigmoid:
    """Platt's sigmoid, with his smoothed targets, by Newton's method with backtracking.

    Margins that differ by less than `resolution` differ by solver noise, and get no steep slope.
    """
    positive, negative = as_counts(positive, negative)
    weights = positive + negative
    n_positive, n_negative = positive.sum(), negative.sum()
    targets = positive * (n_positive + 1) / (n_positive + 2) + negative / (n_negative + 2)
    base_rate = targets.sum() / weights.sum()
    centre = np.average(margins, weights=weights)
    spread = np.sqrt(np.average((margins - centre) ** 2, weights=weights)) or 1.0
    x = (margins - centre) / spread
    ridge = weights.sum() * base_rate * (1 - base_rate) * (resolution / spread) ** 2 + 1e-12

    def loss(slope: float, intercept: float) -> float:
        z = slope * x + intercept
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
        return float((weights * softplus - targets * z).sum() + ridge * slope**2 / 2)

    point = np.array([0.0, logit(base_rate)])
    best = loss(*point)
    for _ in range(_MOST_NEWTON_STEPS):
        p = expit(point[0] * x + point[1])
        error, curvature = weights * p - targets, weights * p * (1 - p)
        gradient = np.array([(error * x).sum() + ridge * point[0], error.sum()])
        mixed = (curvature * x).sum()
        hessian = [[(curvature * x * x).sum() + ridge, mixed], [mixed, curvature.sum() + 1e-12]]
        step = np.linalg.solve(hessian, gradient)
        if (step * gradient).sum() <= 1e-10 * best:
            point -= step
            break
        value = loss(*(point - step))
        while value > best and np.abs(step).max() > 1e-12:
            step /= 2
            value = loss(*(point - step))
        point, best = point - step, value
    if point[0] < 0:  # The curve may not fall, so it lies flat at the base rate.
        point[1] = logit(base_rate)
    slope = max(point[0] / spread, LEAST_SLOPE / max(spread, 1.0))
    return Sigmoid(float(slope), float(point[1] - slope * centre))


def fit_isotonic(margins: Floats, positive: Floats, negative: Floats) -> Isotonic:
    used = positive + negative > 0
    values, position = np.unique(margins[used], return_inverse=True)
    weights = np.bincount(position, (positive + negative)[used])
    fitted = isotonic_regression(
        np.bincount(position, positive[used]) / weights, sample_weight=weights
    )
    levels, step = np.unique(np.clip(fitted, 1e-9, 1 - 1e-9).round(12), return_inverse=True)
    middles = np.bincount(step, weights * values) / np.bincount(step, weights)
    return Isotonic(tuple(middles.tolist()), tuple(levels.tolist()))


def beats_chance(margins: Floats, positive: Floats, negative: Floats, copies: float = 1.0) -> bool:
    """Whether the positives rank significantly higher (Wilcoxon's rank-sum test).

    So many `copies` of a row count as one.
    """
    positive, negative = as_counts(positive, negative)
    weights = positive + negative
    ranks = weighted_ranks(margins, weights) / weights.sum() - 0.5
    # The variance of the labels themselves, which for soft labels is less than p (1 - p).
    surprise = positive - weights * positive.sum() / weights.sum()
    variance = (surprise[weights > 0] ** 2 / weights[weights > 0]).sum() / 12
    return bool((surprise * ranks).sum() > SIGNIFICANT * np.sqrt(copies * variance) + 1e-9)


def warn_if_nothing_learned(margins: Floats, positive: Floats, negative: Floats) -> None:
    if not beats_chance(margins, positive, negative):
        warn_caller(NOTHING_LEARNED, NothingLearnedWarning)


def shift_to_total(log_odds: Floats, weights: Floats, total: float) -> float:
    """What to add to the log-odds for the weighted probabilities to sum to `total`."""
    used = weights > 0
    log_odds, weights = log_odds[used], weights[used]
    share = np.clip(total / weights.sum(), 1e-12, 1 - 1e-9)
    low, high = logit(share) - log_odds.max() - 1, logit(share) - log_odds.min() + 1
    return float(
        brentq(
            lambda shift: np.average(expit(log_odds + shift), weights=weights) - share, low, high
        )
    )


def probabilities_from(log_odds: Floats) -> Floats:
    """The two columns of `predict_proba`. The second passes 0.5 just where the log-odds pass 0."""
    second = expit(log_odds)
    second[(log_odds > 0) & (second <= 0.5)] = np.nextafter(0.5, 1)
    return np.column_stack([1 - second, second])


def clipped_log_odds(probability: Floats, margins: Floats) -> Floats:
    """The logit of a probability that rises with the margin; past 0 or 1 it goes on rising."""
    edge = 1e-10  # Any nearer to 1, the logit is mostly rounding error.
    clipped = np.clip(probability, edge, 1 - edge)
    side = np.sign(probability - clipped)
    # This is positive, rises strictly over all the reals, and is never lost to underflow.
    climb = np.exp(np.arcsinh(side * margins))
    return logit(clipped) + side * climb
