"""Labeled and unlabeled rows counted in bins of the margin.

A hundred bins keep nearly all that the margins say about c, and make resampling cheap.
"""

from dataclasses import dataclass

import numpy as np

from pu_svm._base.calibration import as_counts
from pu_svm._base.types import Floats, Integers

N_BINS = 100


@dataclass(frozen=True)
class Tally:
    """The last axis runs over the bins, from low margins to high; any other, over resamples."""

    margins: Floats
    labeled: Floats
    unlabeled: Floats

    @property
    def total(self) -> Floats:
        return self.labeled + self.unlabeled


def bin_rows(margins: Floats, labeled: Floats, unlabeled: Floats, n_bins: int = N_BINS) -> Integers:
    """Each row's bin. The two kinds of row have an equal say, so that few labels get many bins."""
    mass = labeled / labeled.sum() + unlabeled / unlabeled.sum()
    used = margins[mass > 0]
    # Copies of a row have margins that differ by rounding, and must share a bin.
    steps = np.round(
        margins / max(1e-7 * np.ptp(used), 1e-6 * min(1.0, np.abs(used).max()), 1e-300)
    )
    position = np.unique(
        np.clip(steps, steps[mass > 0].min(), steps[mass > 0].max()), return_inverse=True
    )[1]
    tied = np.bincount(position, mass)
    middle = (np.cumsum(tied) - tied / 2) / 2
    bins = np.minimum(np.floor(middle * n_bins + 1e-7), n_bins - 1)
    filled = np.unique(bins[tied > 0])
    return np.searchsorted(filled, bins)[position]


def tally_rows(margins: Floats, labeled: Floats, unlabeled: Floats, n_bins: int = N_BINS) -> Tally:
    labeled, unlabeled = as_counts(labeled, unlabeled)
    bins, weights = bin_rows(margins, labeled, unlabeled, n_bins), labeled + unlabeled
    return Tally(
        np.bincount(bins, weights * margins) / np.bincount(bins, weights),
        np.bincount(bins, labeled).astype(np.float64),
        np.bincount(bins, unlabeled).astype(np.float64),
    )


def from_the_top(counts: Floats) -> Floats:
    """For each bin, the count in it and in all the higher ones."""
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]
