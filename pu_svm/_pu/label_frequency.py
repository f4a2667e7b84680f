"""Our estimators of c, beside the paper's three in equations.py.

To add one, write a function of the evidence and name it in ESTIMATORS.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pu_svm._base.calibration import Sigmoid
from pu_svm._base.types import Floats
from pu_svm._pu import equations
from pu_svm._pu.ceiling import Ceiling, Curves, Tally, from_the_top, most_likely_curve, tally_rows
from pu_svm._pu.sample import Sample

# The best bin is judged this many standard errors below its share, since it is the best of many.
BIN_CAUTION = 4
# It holds at least this share of the labeled rows: the few at the very top are the likeliest to
# be labeled by luck, or for a reason. It is a quarter, less a margin for rounding.
LEAST_BIN = 0.2499
# The soft labels' c moves this far towards the cautious one, which helps where labels are biased.
SOFT_LABEL_CAUTION = 1 / 3
# The sign of easy labels grows from none to full between these values. The first pair is for the
# trend of the labeled share, in standard errors, among the bins that hold so much of the labels.
TREND, TREND_SHARE = (2, 4), 0.8
SEPARATION = (0.88, 0.96)  # This is for the AUC of labeled against unlabeled rows.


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
    def free_ceiling(self) -> Ceiling:
        slope, intercept, c, _ = map(float, self.curve)
        return Ceiling(c, Sigmoid(slope, intercept))

    @property
    def log_likelihood(self) -> float:
        """How well the margins explain the labels.

        Unlike the AUC, it ignores the order among sure positives, which is noise.
        """
        return float(self.curve.log_likelihood)


def judge_for(sample: Sample, resolution: float) -> Callable[[Floats], float]:
    """The function from held-out margins to the log-likelihood of the sample's labels."""
    return lambda margins: Evidence.of(margins, sample, resolution).log_likelihood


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
    grain = evidence.tally.sampling_weight  # A sampled pile is counted in coarser steps.
    rest = 1 - labeled / (total + 1e-2 + grain - 1)
    error = np.sqrt(rest * (1 - share + grain * share) / labeled + 1 / labeled**2)
    bound = np.where(
        labeled > LEAST_BIN * labeled[..., :1], np.log(share) - BIN_CAUTION * error, -np.inf
    )
    return np.take_along_axis(share, bound.argmax(axis=-1)[..., None], axis=-1)[..., 0]


def auto(evidence: Evidence) -> Floats:
    """The ceiling. Where g does not flatten out it could be anywhere, so the best bin decides.

    That leaves the ranking much as it is, but the count on real tables depends on it.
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


def for_soft_labels(evidence: Evidence) -> float:
    """A c that errs low: training against a positive costs more than excusing a negative."""
    c = auto(evidence)
    return _possible(c * (cautious(evidence) / c) ** SOFT_LABEL_CAUTION, evidence)


def sign_of_easy_labels(tally: Tally) -> float:
    """From 0 to 1, how much it looks as if the easier positives were the likelier to be labeled.

    Random labels have the same share throughout the top of the ranking, unless negatives reach it.
    So a share that goes on rising there is a sign, if the ranking leaves little room for those.
    """
    below = np.cumsum(tally.unlabeled) - tally.unlabeled / 2
    auc = tally.labeled @ below / (tally.labeled.sum() * tally.unlabeled.sum())
    return float(np.interp(_trend(tally), TREND, (0, 1)) * np.interp(auc, SEPARATION, (0, 1)))


def _trend(tally: Tally) -> float:
    """Cochran and Armitage's z, for a labeled share that rises with the rank in the top bins."""
    is_top = from_the_top(tally.labeled) - tally.labeled < TREND_SHARE * tally.labeled.sum()
    labeled, total = tally.labeled[is_top], tally.total[is_top]
    ranks = (np.cumsum(total) - total / 2) / total.sum() - 0.5
    share = labeled.sum() / total.sum()
    grain = 1 - share + tally.sampling_weight * share  # A sampled pile is counted in coarser steps.
    variance = share * (1 - share) * grain * (total @ ranks**2)
    return float(labeled @ ranks / np.sqrt(variance)) if variance > 0 else 0.0


def for_unknown_selection(evidence: Evidence, c: float) -> float:
    """The count by `c`, moved towards the cautious count as far as the labels look easy.

    The cautious count takes the rows that rank among the labeled ones for positives, where `c`
    puts many of them down to overlap.
    """
    sign = sign_of_easy_labels(evidence.tally)
    lower = _possible(cautious(evidence), evidence)
    return 1 / ((1 - sign) / c + sign / lower) if sign and lower < c else c


def _possible(c: Floats, evidence: Evidence) -> float:
    """No c is below the labeled share of all the rows, which it equals if all are positive."""
    return float(max(c, evidence.tally.labeled.sum() / evidence.tally.total.sum()))


def our_estimates(evidence: Evidence) -> dict[str, float]:
    return {name: _possible(estimate(evidence), evidence) for name, estimate in ESTIMATORS.items()}
