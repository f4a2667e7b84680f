"""Labels and probabilities from one decision value, so that the three always agree."""

import numpy as np
from scipy.special import expit, logit

from pu_svm._base.types import Floats, Labels


def labels_from(decision: Floats, classes: Labels) -> Labels:
    return classes[(decision > 0).astype(np.intp)]


def probabilities_from(log_odds: Floats) -> Floats:
    second = expit(log_odds)
    second[(log_odds > 0) & (second <= 0.5)] = np.nextafter(0.5, 1)
    return np.column_stack([1 - second, second])


def clipped_log_odds(probability: Floats, margins: Floats) -> Floats:
    """The logit of a probability that rises with the margin; past 0 or 1 it goes on rising."""
    edge = 1e-10  # any nearer to 1, the logit is mostly rounding error
    clipped = np.clip(probability, edge, 1 - edge)
    side = np.sign(probability - clipped)
    # Positive and strictly rising over all the reals, and never lost to underflow.
    climb = np.exp(np.arcsinh(side * margins))
    return logit(clipped) + side * climb
