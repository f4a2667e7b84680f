"""The estimators of c. To add one, write a function of the evidence and name it in ESTIMATORS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from pu_svm._base.types import Floats
from pu_svm._pu import equations
from pu_svm._pu.ceiling import most_likely_curve
from pu_svm._pu.tally import Tally, from_the_top


@dataclass(frozen=True)
class Evidence:
    """The first pass, out of fold. The tally may hold resamples: then so does each estimate."""

    tally: Tally
    resolution: float

    @cached_property
    def curve(self) -> tuple[Floats, Floats, Floats]:
        return most_likely_curve(self.tally, self.resolution)

    @property
    def g(self) -> Floats:
        """Of each bin, on the curve with a ceiling."""
        slope, intercept, c = (part[..., None] for part in self.curve)
        return c * expit(slope * self.tally.margins + intercept)


def ceiling(evidence: Evidence) -> Floats:
    """The level at which g flattens out."""
    return evidence.curve[2]


def best_bin(evidence: Evidence) -> Floats:
    """The labeled share above the threshold that is surest to leave few negatives above it.

    Garg et al. (2021): the threshold minimises an upper confidence bound on the share of
    positives among the unlabeled rows.
    """
    labeled = from_the_top(evidence.tally.labeled)
    unlabeled = from_the_top(evidence.tally.unlabeled)
    n_labeled, n_unlabeled = labeled[..., :1], unlabeled[..., :1]
    delta, gamma = 0.1, 0.01
    slack = (1 + gamma) * np.sqrt(np.log(4 / delta) / 2) * (n_labeled**-0.5 + n_unlabeled**-0.5)
    bound = (unlabeled / n_unlabeled + slack) / np.maximum(labeled / n_labeled, 1e-12)
    best = bound.argmin(axis=-1)[..., None]
    above = np.take_along_axis(labeled, best, -1), np.take_along_axis(unlabeled, best, -1)
    return (above[0] / (above[0] + above[1]))[..., 0]


def auto(evidence: Evidence) -> Floats:
    """Between the ceiling, which tends to err high, and the best bin, which tends to err low."""
    return np.sqrt(ceiling(evidence) * best_bin(evidence))


def cautious(evidence: Evidence) -> Floats:
    """e1 under the ceiling: too low wherever the classes overlap, so it bounds the range."""
    return equations.e1(evidence.g, evidence.tally.labeled)


ESTIMATORS: dict[str, Callable[[Evidence], Floats]] = {
    "ceiling": ceiling,
    "best_bin": best_bin,
    "auto": auto,
}
# The paper's three are defined on each row's calibrated g, and need no bins.
NAMES = ("e1", "e2", "e3", *ESTIMATORS)


def estimate_all(
    evidence: Evidence, g: Floats, labeled: Floats, weights: Floats
) -> dict[str, float]:
    estimates = {
        "e1": equations.e1(g, labeled),
        "e2": equations.e2(g, labeled, weights),
        "e3": equations.e3(g, weights),
    }
    # No c is below the labeled share of all the rows, which it equals if all are positive.
    least = labeled.sum() / weights.sum()
    estimates |= {name: np.maximum(find(evidence), least) for name, find in ESTIMATORS.items()}
    return {name: float(c) for name, c in estimates.items()}
