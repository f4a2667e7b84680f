"""The estimators of c. To add one, write a function of the evidence and name it in ESTIMATORS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pu_svm._base.types import Floats
from pu_svm._pu import equations
from pu_svm._pu.ceiling import Curves, most_likely_curve
from pu_svm._pu.sample import Sample
from pu_svm._pu.tally import Tally, from_the_top, tally_rows


@dataclass(frozen=True)
class Evidence:
    """Out-of-fold margins, in bins. If the tally holds resamples, so does each estimate."""

    tally: Tally
    resolution: float

    @classmethod
    def of(cls, margins: Floats, sample: Sample, resolution: float) -> Self:
        return cls(tally_rows(margins, sample), resolution)

    @cached_property
    def curve(self) -> Curves:
        return most_likely_curve(self.tally, self.resolution)

    @property
    def log_likelihood(self) -> float:
        """How well the margins explain the labels. Unlike AUC, it ignores the order among sure
        positives, which is noise."""
        return float(self.curve.log_likelihood)


def ceiling(evidence: Evidence) -> Floats:
    """The level at which g flattens out."""
    return evidence.curve.c


def best_bin(evidence: Evidence) -> Floats:
    """The labeled share of the rows above the threshold where that share is surest to be high.

    After Garg et al. (2021). Their bound on the sampling error is absolute, and swamps the
    estimate where positives are rare; this one is relative.
    """
    labeled, total = from_the_top(evidence.tally.labeled), from_the_top(evidence.tally.total)
    labeled = np.maximum(labeled, 1e-9)
    share = labeled / (total + 1e-2)
    error = np.sqrt((1 - share) / labeled + 1 / labeled**2)
    # The few rows at the very top are the likeliest to be labeled by luck, or for a reason.
    bound = np.where(labeled > 0.2499 * labeled[..., :1], np.log(share) - 4 * error, -np.inf)
    return np.take_along_axis(share, bound.argmax(axis=-1)[..., None], axis=-1)[..., 0]


def auto(evidence: Evidence) -> Floats:
    """The ceiling, drawn to the best bin.

    Where g clearly flattens out, the pull is slight. Where it does not, the ceiling alone could
    land anywhere up to 1, and the best bin decides.
    """
    return most_likely_curve(evidence.tally, evidence.resolution, near=best_bin(evidence)).c


def cautious(evidence: Evidence) -> Floats:
    """e1 under the ceiling: too low wherever the classes overlap, so it bounds the range."""
    tally, curve = evidence.tally, evidence.curve
    return equations.e1(curve.c[..., None] * curve.positive(tally.margins), tally.labeled)


ESTIMATORS: dict[str, Callable[[Evidence], Floats]] = {
    "ceiling": ceiling,
    "best_bin": best_bin,
    "auto": auto,
}
# The paper's three are defined on each row's calibrated g, and need no bins.
NAMES = ("e1", "e2", "e3", *ESTIMATORS)


def estimate(name: str, evidence: Evidence) -> float:
    # No c is below the labeled share of all the rows, which it equals if all are positive.
    least = evidence.tally.labeled.sum() / evidence.tally.total.sum()
    return float(max(ESTIMATORS[name](evidence), least))


def estimate_all(evidence: Evidence, g: Floats, sample: Sample) -> dict[str, float]:
    return {
        "e1": float(equations.e1(g, sample.labeled_weights)),
        "e2": float(equations.e2(g, sample.labeled_weights, sample.weights)),
        "e3": float(equations.e3(g, sample.weights)),
    } | {name: estimate(name, evidence) for name in ESTIMATORS}
