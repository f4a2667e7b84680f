"""Labeled and unlabeled rows counted in bins of the margin.

A hundred bins keep nearly all that the margins say about c, and make resampling cheap.
"""

from dataclasses import dataclass

import numpy as np

from pu_svm._base.types import Floats, Integers
from pu_svm._pu.sample import Sample

N_BINS = 100


@dataclass(frozen=True)
class Tally:
    """The last axis runs over the bins, from low margins to high; any other, over resamples."""

    margins: Floats
    labeled: Floats
    unlabeled: Floats
    sampling_weight: float = 1.0  # an unlabeled row that was seen adds so much to a count

    @property
    def total(self) -> Floats:
        return self.labeled + self.unlabeled


def bin_rows(margins: Floats, sample: Sample, n_bins: int = N_BINS) -> Integers:
    """Each row's bin. The two kinds of row have an equal say, so that few labels get many bins."""
    labeled, unlabeled = sample.labeled_weights, sample.unlabeled_weights
    mass = labeled / labeled.sum() + unlabeled / unlabeled.sum()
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
