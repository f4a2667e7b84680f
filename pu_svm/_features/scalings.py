"""Scalings that bring a block of features to a size that suits an SVM."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from pu_svm._io.messages import count_of

_HEAVY_SKEW = 3.0


def check_vectors(width: int, kind: str, *vectors: np.ndarray, above: float = -np.inf) -> None:
    """Refuses the arrays of a damaged model."""
    for vector in vectors:
        is_usable = vector.shape == (width,) and vector.dtype.kind == kind
        if not is_usable or not ((vector > above) & (vector < np.inf)).all():
            raise ValueError(f"expected {width} finite values above {above} in the preparation")


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation, without overflow; a constant column's deviation is 1."""
    size = np.abs(values).max(axis=0).clip(min=1e-300)
    shrunk = values / size
    deviation = shrunk.std(axis=0)
    return shrunk.mean(axis=0) * size, np.where(deviation > 1e-14, deviation * size, 1.0)


def _log_tails(values: np.ndarray, logged: np.ndarray) -> np.ndarray:
    tails = values[:, logged]
    values[:, logged] = np.sign(tails) * np.log1p(np.abs(tails))
    return values


@dataclass
class Standardize:
    """Fill gaps with the median and mark them; take logs of long tails; centre and scale."""

    median: np.ndarray
    has_gaps: np.ndarray
    logged: np.ndarray
    center: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, shrink: float) -> "Standardize":
        gaps = np.isnan(values)
        median = np.nanmedian(np.where(gaps.all(axis=0), 0.0, values), axis=0)
        values = np.where(gaps, median, values)
        center, scale = _moments(values)
        skew = (((values - center) / scale) ** 3).mean(axis=0)
        low, high = values.min(axis=0), values.max(axis=0)
        logged = (skew > _HEAVY_SKEW) & (low >= 0) & ((values > low) & (values < high)).any(axis=0)
        center, scale = _moments(_log_tails(values, logged))
        return cls(median, gaps.any(axis=0), logged, center, scale * shrink)

    def check(self, width: int) -> None:
        check_vectors(width, "f", self.median, self.center)
        check_vectors(width, "f", self.scale, above=0)
        check_vectors(width, "b", self.has_gaps, self.logged)

    def apply(self, block: Any) -> np.ndarray:
        block = block.toarray() if sparse.issparse(block) else block
        gaps = np.isnan(block)
        values = _log_tails(np.where(gaps, self.median, block), self.logged)
        with np.errstate(over="ignore"):  # an absurd value still gets a score, and a warning
            values = ((values - self.center) / self.scale).clip(-1e12, 1e12)
        return np.hstack([values, gaps[:, self.has_gaps]])

    def describe(self) -> str:
        parts = ["scaled to mean 0 and equal spread"]
        if self.logged.any():
            parts.append(f"log taken of {count_of(self.logged.sum(), 'long-tailed column')}")
        if self.has_gaps.any():
            gappy = count_of(self.has_gaps.sum(), "column")
            parts.append(f"missing values in {gappy} filled with the median and marked")
        return "; ".join(parts)


@dataclass
class DivideByLargest:
    """Scaling that keeps a sparse block sparse."""

    largest: np.ndarray

    @classmethod
    def learn(cls, block: sparse.csr_matrix) -> "DivideByLargest":
        largest = abs(block).max(axis=0).toarray().ravel()
        return cls(np.where(largest > 0, largest, 1.0))

    def check(self, width: int) -> None:
        check_vectors(width, "f", self.largest, above=0)

    def apply(self, block: Any) -> sparse.csr_matrix:
        block = sparse.csr_matrix(block)
        with np.errstate(over="ignore"):
            block.data = (block.data / self.largest[block.indices]).clip(-1e12, 1e12)
        return block

    def describe(self) -> str:
        return "each divided by its largest size"


@dataclass
class TfIdf:
    """(1 + log count) times inverse document frequency, in rows of unit length."""

    idf: np.ndarray

    @classmethod
    def learn(cls, counts: sparse.csr_matrix) -> "TfIdf":
        return cls(TfidfTransformer().fit(counts).idf_)

    def check(self, width: int) -> None:
        check_vectors(width, "f", self.idf)
        if ((self.idf < 1) | (self.idf > 100)).any():
            raise ValueError("an inverse document frequency is out of range")

    def apply(self, block: Any) -> sparse.csr_matrix:
        block = sparse.csr_matrix(block, copy=True)
        # Unlike sublinear_tf, this leaves a matrix's fractions and negative values their meaning.
        size = np.abs(block.data).clip(min=1)
        block.data *= (1 + np.log(size)) / size
        transformer = TfidfTransformer()
        transformer.idf_ = self.idf
        return transformer.transform(block, copy=False) if block.shape[0] else block

    def describe(self) -> str:
        return "weighted by tf-idf, in rows of unit length"
