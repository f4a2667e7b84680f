"""Calibration with a ceiling: g(x) = c sigmoid(slope x margin + intercept).

Platt's sigmoid rises to 1, but by Lemma 1 g cannot pass c. Here the sigmoid is p(y=1 | x) itself.
Of all the default recipe's steps this earns the most, above all where c is small or positives are
rare.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pu_svm._base.calibration import LEAST_SLOPE, Sigmoid, shift_to_total
from pu_svm._base.types import Floats, Integers
from pu_svm._pu.sample import Sample
from pu_svm._storage.kinds import require, saved_as

N_BINS = 100  # These keep nearly all that the margins say about c, and make resampling cheap.
# Precisions of normal priors on the slope (per standard deviation of the margins), the intercept
# and logit c. They are weak: they only keep the fit finite where the classes do not overlap.
PRECISIONS = np.array([1e-2, 1e-3, 1e-2])
NEAR = 0.5  # This is the standard deviation of logit c about another estimate.
HIGHEST_C = 1 - 1e-9
_MOST_STEPS = 200
_LONGEST_STEP = 3  # No parameter moves by more than this at once.
_TOLERANCE, _RESAMPLE_TOLERANCE = 1e-10, 1e-2  # Resamples need only show their spread.


@dataclass(frozen=True)
class Tally:
    """Labeled and unlabeled rows, counted in bins of the margin.

    The last axis runs over the bins, from low margins to high. Any other runs over resamples.
    """

    margins: Floats
    labeled: Floats
    unlabeled: Floats
    sampling_weight: float = 1.0  # An unlabeled row that was seen adds so much to a count.

    @property
    def total(self) -> Floats:
        return self.labeled + self.unlabeled


def bin_rows(margins: Floats, sample: Sample, n_bins: int = N_BINS) -> Integers:
    """Each row's bin. The two kinds of row have an equal say, so that few labels get many bins."""
    mass = sample.equal_say
    low, high = margins[mass > 0].min(), margins[mass > 0].max()
    # Copies of a row have margins that differ by rounding, and must share a bin.
    grain = 1e-7 * max(high - low, min(max(-low, high), 1.0)) or 1.0
    position = np.unique(np.round(np.clip(margins, low, high) / grain), return_inverse=True)[1]
    tied = np.bincount(position, mass)
    middle = (np.cumsum(tied) - tied / 2) / 2
    bins = np.minimum(np.floor(middle * n_bins + 1e-7), n_bins - 1)
    return np.searchsorted(np.unique(bins[tied > 0]), bins)[position]


def tally_rows(margins: Floats, sample: Sample, n_bins: int = N_BINS) -> Tally:
    bins, counts = bin_rows(margins, sample, n_bins), sample.counts
    sums, labeled, unlabeled = (
        np.bincount(bins, counts * values).astype(np.float64)
        for values in (margins, sample.labeled, ~sample.labeled)
    )
    return Tally(sums / (labeled + unlabeled), labeled, unlabeled, sample.sampling_weight)


def from_the_top(counts: Floats) -> Floats:
    """For each bin, the count in it and in all the higher ones."""
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]


@saved_as("ceiling")
@dataclass(frozen=True)
class Ceiling:
    c: float
    positive: Sigmoid  # p(y=1 | x)

    def log_odds(self, margins: Floats) -> Floats:
        """Of g. Near the ceiling it flattens out: rank by `positive`."""
        c = min(self.c, HIGHEST_C)
        return np.log(c) - np.logaddexp(np.log1p(-c), -self.positive.log_odds(margins))

    @property
    def hidden(self) -> Sigmoid:
        """w(x), which is again a sigmoid, and so needs no clipping."""
        return self.positive.shifted(np.log1p(-min(self.c, HIGHEST_C)))

    def for_new_rows(self, case_control: bool) -> Sigmoid:
        """The chance that a new row is positive. Under case-control it is a row of the pile."""
        return self.hidden if case_control else self.positive

    def w(self, margins: Floats) -> Floats:
        if self.c == 1:  # Every positive is labeled.
            return np.zeros(np.shape(margins))
        return expit(self.hidden.log_odds(margins))

    def matched_to(self, n_hidden: float, margins: Floats, weights: Floats) -> "Ceiling":
        """The curve, moved along the margins until the rows' weighted w add up to `n_hidden`."""
        if not weights.any():
            return self
        shift = shift_to_total(self.hidden.log_odds(margins), weights, n_hidden)
        return Ceiling(self.c, self.positive.shifted(shift))

    def check_saved(self) -> None:
        require(0 < self.c <= 1, "a ceiling is not in (0, 1]")


def fit_ceiling(tally: Tally, c: float, resolution: float) -> Ceiling:
    """The most likely curve under a given ceiling."""
    curve = most_likely_curve(tally, resolution, c=c)
    return Ceiling(c, Sigmoid(float(curve.slope), float(curve.intercept)))


class Curves(NamedTuple):
    """One value of each for every resample of a tally."""

    slope: Floats
    intercept: Floats
    c: Floats
    log_likelihood: Floats

    def positive(self, margins: Floats) -> Floats:
        return expit(self.slope[..., None] * margins + self.intercept[..., None])


class _Prior(NamedTuple):
    means: Floats
    precisions: Floats


def most_likely_curve(
    tally: Tally, resolution: float, *, c: float | None = None, near: Floats | None = None
) -> Curves:
    """By a damped Newton's method. The ceiling is `c`, or is drawn to `near`, or is free.

    Margins that differ by less than `resolution` differ by solver noise, and get no steep slope.
    """
    counts = tally.total.reshape(-1, len(tally.margins)).mean(axis=0)
    centre = np.average(tally.margins, weights=counts)
    spread = np.sqrt(np.average((tally.margins - centre) ** 2, weights=counts)) or 1.0
    x = (tally.margins - centre) / spread
    point = _starting_point(tally, c)  # Its last axis holds the slope, the intercept and logit c.
    prior = _Prior(np.zeros_like(point), PRECISIONS.copy())
    prior.precisions[0] += tally.labeled.sum(axis=-1).mean() * (resolution / spread) ** 2
    if near is not None:
        prior.means[..., 2], prior.precisions[2] = logit(near), NEAR**-2

    free = 3 if c is None else 2  # So many of the three are fitted.
    tolerance = _TOLERANCE if point.ndim == 1 else _RESAMPLE_TOLERANCE
    length = np.ones(point.shape[:-1])
    best = _loss(point, x, tally, prior)
    for _ in range(_MOST_STEPS):
        gradient, curvature = _derivatives(point, x, tally, prior, free)
        step = np.zeros_like(point)
        step[..., :free] = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        done = np.all(length * (step[..., :free] * gradient).sum(axis=-1) < tolerance)
        excess = np.maximum(np.abs(step).max(axis=-1) / _LONGEST_STEP, 1)
        trial = point - step * (length / excess)[..., None]
        trial[..., 0] = np.maximum(trial[..., 0], 0)  # The curve may not fall.
        value = _loss(trial, x, tally, prior)
        better = value < best * (1 + 1e-14)
        point, best = np.where(better[..., None], trial, point), np.minimum(value, best)
        length = np.where(better & (trial[..., 0] > 0), np.minimum(2 * length, 1), length / 4)
        if done:
            break
    slope = np.maximum(point[..., 0] / spread, LEAST_SLOPE / max(spread, 1.0))
    return Curves(slope, point[..., 1] - slope * centre, expit(point[..., 2]), -best)


def _starting_point(tally: Tally, c: float | None) -> Floats:
    """A flat curve at the base rate, under the share of labels in the top bins."""
    labeled, total = from_the_top(tally.labeled), from_the_top(tally.total)
    if c is None:
        top = (labeled >= labeled[..., :1] / 2).sum(axis=-1, keepdims=True) - 1
        ceiling = np.take_along_axis((labeled + 0.5) / (total + 1), top, axis=-1)[..., 0]
    else:
        ceiling = np.full(labeled.shape[:-1], min(c, HIGHEST_C))
    prior = np.clip(labeled[..., 0] / total[..., 0] / ceiling, 1e-9, 0.99)
    return np.stack([np.zeros_like(prior), logit(prior), logit(ceiling)], axis=-1)


def _curve(point: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
    """g, 1 - p(y=1 | x) and 1 - c, each exact where it is tiny."""
    z = np.clip(point[..., :1] * x + point[..., 1:2], -200, 200)
    odds = np.exp(z)
    negative = 1 / (1 + odds)
    return expit(point[..., 2:]) * odds * negative, negative, expit(-point[..., 2:])


def _loss(point: Floats, x: Floats, tally: Tally, prior: _Prior) -> Floats:
    g, negative, missed = _curve(point, x)
    not_g = negative + missed - negative * missed
    likelihood = (tally.labeled * np.log(g) + tally.unlabeled * np.log(not_g)).sum(axis=-1)
    return (prior.precisions * (point - prior.means) ** 2).sum(axis=-1) / 2 - likelihood


def _derivatives(
    point: Floats, x: Floats, tally: Tally, prior: _Prior, free: int
) -> tuple[Floats, Floats]:
    """The gradient, and the Hessian where it is positive definite, or else Fisher's information."""
    g, negative, missed = _curve(point, x)
    odds = g / (negative + missed - negative * missed)
    residual = tally.unlabeled * odds - tally.labeled
    of_log_g = np.stack(np.broadcast_arrays(negative * x, negative, missed), axis=-2)
    gradient = np.einsum("...ib,...b->...i", of_log_g, residual)
    gradient += prior.precisions * (point - prior.means)

    def outer(rows: Floats, weights: Floats) -> Floats:
        return np.einsum("...ib,...jb->...ij", rows * weights[..., None, :], rows)

    information = outer(of_log_g, tally.total * odds) + np.diag(prior.precisions)
    hessian = outer(of_log_g, tally.unlabeled * odds * (1 + odds)) + np.diag(prior.precisions)
    hessian[..., :2, :2] -= outer(
        np.stack([x, np.ones_like(x)]), residual * negative * (1 - negative)
    )
    hessian[..., 2, 2] -= (residual * missed * (1 - missed)).sum(axis=-1)
    hessian, information = hessian[..., :free, :free], information[..., :free, :free]
    convex = np.linalg.eigvalsh(hessian)[..., :1, None] > 1e-6
    return gradient[..., :free], np.where(convex, hessian, information)
