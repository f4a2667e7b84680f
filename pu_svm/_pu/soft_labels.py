"""What the second pass is trained on: each row's weight as a positive, and as a negative."""

import numpy as np
from scipy.special import expit

from pu_svm._base.calibration import shift_to_total
from pu_svm._base.folds import Fold, training_rows
from pu_svm._base.types import Floats
from pu_svm._pu import equations
from pu_svm._pu.sample import Sample

# Were every w one, or zero, the second pass would have only one class.
LEAST_WEIGHT = 1e-6
# Soft labels surer than calibrated ones push the boundary into the gap between the classes.
SHARPNESS = 1.5


def as_published(chance: Floats, sample: Sample, population: Floats) -> tuple[Floats, Floats]:
    """Positive with weight w and negative with weight 1 - w; `chance` is 1 for labeled rows."""
    least = LEAST_WEIGHT * ~sample.labeled
    positive = population * chance
    if not population[sample.labeled].any():
        positive = np.maximum(positive, population * least)
    return positive, population * np.maximum(1 - chance, least)


def w_within_folds(log_odds: Floats, sample: Sample, folds: list[Fold], c: float) -> Floats:
    """For each fold, and last for the whole, the w that its own first-pass model gives.

    Out-of-fold w would carry a fold's held-out labels into its second pass, by way of the other
    folds' models. With these, the second pass can be judged against the labels as the first is.
    """
    w = []
    for own, kept in zip(SHARPNESS * log_odds, training_rows(folds), strict=True):
        total = equations.n_hidden(c, (sample.labeled_weights * kept).sum())
        w.append(expit(own + shift_to_total(own, sample.unlabeled_weights * kept, total)))
    return np.array(w)


def anchored(w: Floats, sample: Sample, c: float) -> tuple[Floats, Floats]:
    """Half of the hidden positives' weight goes to the labeled rows, which are a sample of them.

    On w alone, the second pass mostly copies the first; on the labeled rows alone, it overfits.
    """
    positive = np.where(sample.labeled, 1 + equations.n_hidden(c, 1) / 2, w / 2)
    negative = np.maximum(1 - w, LEAST_WEIGHT) * ~sample.labeled
    return sample.weights * positive, sample.weights * negative


def with_verdicts(positive: Floats, negative: Floats, sample: Sample) -> tuple[Floats, Floats]:
    return (
        np.where(sample.reviewed, sample.weights * sample.confirmed, positive),
        np.where(
            sample.reviewed, sample.weights * np.maximum(sample.rejected, LEAST_WEIGHT), negative
        ),
    )
