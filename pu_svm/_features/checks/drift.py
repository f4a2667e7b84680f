"""Whether new rows are distributed like the training rows, column by column.

Each column has a histogram: of its scaled values, its levels, or its texts' words. Two
histograms are compared by the share of one that would have to move to make it the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._features.encoders.scalings import check_vectors
from pu_svm._io.messages import count_of, quote_some
from pu_svm._storage.kinds import saved_as

# Half a deviation apart, and clear of 0, on which a constant column lies.
_EDGES = np.arange(-2.25, 2.5, 0.5)
_N_BINS = len(_EDGES) + 2  # the last is for gaps
_N_TEXT_BINS = 24
_FEWEST_ROWS = 30
_LEAST_SHIFT = 0.25  # what moving a normal column by two thirds of a deviation gives
_NOISE_FACTOR = 0.75  # about twice the distance that sampling alone gives on average
_MIXTURES = np.linspace(0, 1, 11)  # shares of positives: any of them is like the training rows
_NEARLY_ALL = 0.98


def number_histograms(scores: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    bins = np.where(gaps, _N_BINS - 1, np.searchsorted(_EDGES, scores))
    bins += _N_BINS * np.arange(scores.shape[1])
    return np.bincount(bins.ravel(), minlength=_N_BINS * scores.shape[1]).reshape(-1, _N_BINS)


def level_histogram(indicators: sparse.csr_matrix) -> np.ndarray:
    counts = indicators.getnnz(axis=0)
    return np.append(counts, indicators.shape[0] - counts.sum())[None]


def word_histograms(weights: sparse.csr_matrix, idf: np.ndarray) -> np.ndarray:
    """Of how many known words each text has, and of how rare they are on average."""
    lengths = np.log2(1 + weights.getnnz(axis=1))
    rarities = weights.multiply(weights) @ idf
    bins = (np.minimum(2 * values, _N_TEXT_BINS - 1).astype(int) for values in (lengths, rarities))
    return np.array([np.bincount(own, minlength=_N_TEXT_BINS) for own in bins])


@saved_as("distributions")
@dataclass
class Distributions:
    """The histograms of the training rows, end to end, as shares."""

    columns: list[str]  # of each histogram
    sizes: np.ndarray  # the number of bins in each
    unlabeled: np.ndarray
    labeled: np.ndarray
    n_unlabeled: int

    def __post_init__(self) -> None:
        check_vectors(len(self.columns), "i", self.sizes, above=0)
        check_vectors(self.sizes.sum(), "f", self.unlabeled, self.labeled, above=-1e-9)
        if self.n_unlabeled < 1 or not self.columns:
            raise ValueError("the histograms of the training rows are empty")

    def shifted_columns(self, shares: np.ndarray, n_rows: int, mixtures: Any) -> list[str]:
        """The columns far from every mixture of unlabeled and labeled rows, the worst first."""
        starts = np.cumsum(self.sizes) - self.sizes
        expected = self.unlabeled + np.outer(mixtures, self.labeled - self.unlabeled)
        distances = np.add.reduceat(np.abs(expected - shares), starts, axis=1).min(axis=0) / 2
        variances = np.abs(self.unlabeled * (1 - self.unlabeled)) * (
            1 / n_rows + 1 / self.n_unlabeled
        )
        excess = distances - _NOISE_FACTOR * np.add.reduceat(np.sqrt(variances), starts)
        order = np.argsort(-excess, kind="stable")
        return list(dict.fromkeys(self.columns[j] for j in order if excess[j] > _LEAST_SHIFT))


@dataclass(frozen=True)
class Drift:
    """The histograms of new rows. Those of several batches add up."""

    training: Distributions
    counts: np.ndarray
    n_rows: int
    n_sampled: int  # the rows that were looked at; `counts` are scaled up to `n_rows`

    def __add__(self, other: "Drift") -> "Drift":
        return replace(
            self,
            counts=self.counts + other.counts,
            n_rows=self.n_rows + other.n_rows,
            n_sampled=self.n_sampled + other.n_sampled,
        )

    def message(self, n_positive: int) -> str | None:
        if self.n_rows < _FEWEST_ROWS:
            return None
        # More positives than before is no drift. Nothing but positives deserves a look.
        all_positive = n_positive >= _NEARLY_ALL * self.n_rows
        mixtures: Sequence[float] | np.ndarray = [0.0] if all_positive else _MIXTURES
        names = self.training.shifted_columns(self.counts / self.n_rows, self.n_sampled, mixtures)
        if not names:
            return None
        outcome = f", and {n_positive:,} of them come out positive" if all_positive else ""
        return (
            f"drift: the {count_of(self.n_rows, 'row')} are unlike the training rows in"
            f" {quote_some(names)}{outcome}; if the source, a unit or a coding has changed, the"
            " scores are not to be trusted"
        )
