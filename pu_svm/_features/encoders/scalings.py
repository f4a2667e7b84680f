"""Scalings that bring a block of features to a size that suits an SVM."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from pu_svm._io.messages import count_of
from pu_svm._storage.kinds import saved_as

_USUAL_LARGEST = 0.95  # the quantile of a sparse feature's sizes that one wild cell cannot move


def check_vectors(width: int, kind: str, *vectors: np.ndarray, above: float = -np.inf) -> None:
    """Refuses the arrays of a damaged model."""
    for vector in vectors:
        is_usable = vector.shape == (width,) and vector.dtype.kind == kind
        if not is_usable or not ((vector > above) & (vector < np.inf)).all():
            raise ValueError(f"expected {width} finite values above {above} in the preparation")


def soft_limit(values: np.ndarray, limit: float) -> np.ndarray:
    """`values` as they are within `limit`; beyond it they keep their order, within twice it."""
    excess = np.log1p((np.abs(values) - limit).clip(0, np.finfo(float).max))
    return np.sign(values) * (np.minimum(np.abs(values), limit) + limit * excess / (limit + excess))


@saved_as("standardize")
@dataclass
class Standardize:
    """The scaling of format 1: fill and mark gaps, take logs of long tails, centre and scale."""

    median: np.ndarray
    has_gaps: np.ndarray
    logged: np.ndarray
    center: np.ndarray
    scale: np.ndarray

    @property
    def marked(self) -> np.ndarray:
        return np.flatnonzero(self.has_gaps)

    def check(self, width: int) -> None:
        check_vectors(width, "f", self.median, self.center)
        check_vectors(width, "f", self.scale, above=0)
        check_vectors(width, "b", self.has_gaps, self.logged)

    def apply(self, block: Any) -> np.ndarray:
        block = block.toarray() if sparse.issparse(block) else block
        gaps = np.isnan(block)
        values = np.where(gaps, self.median, block)
        tails = values[:, self.logged]
        values[:, self.logged] = np.sign(tails) * np.log1p(np.abs(tails))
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


@saved_as("divide")
@dataclass
class DivideByLargest:
    """Scaling that keeps a sparse block sparse."""

    largest: np.ndarray
    limited: bool = False  # values above `largest` stay below twice it; in format 1 they do not

    @classmethod
    def learn(cls, block: sparse.csr_matrix) -> "DivideByLargest":
        """Every column must hold an entry."""
        sizes = np.abs(block.data)
        sizes = sizes[np.lexsort((sizes, block.indices))]
        counts = block.getnnz(axis=0)
        picks = np.cumsum(counts) - counts + (_USUAL_LARGEST * (counts - 1)).astype(int)
        return cls(sizes[picks], limited=True)

    def check(self, width: int) -> None:
        check_vectors(width, "f", self.largest, above=0)

    def apply(self, block: Any) -> sparse.csr_matrix:
        block = sparse.csr_matrix(block)
        with np.errstate(over="ignore"):
            block.data = (block.data / self.largest[block.indices]).clip(-1e12, 1e12)
        block.data = soft_limit(block.data, 1) if self.limited else block.data
        return block

    def describe(self) -> str:
        return f"each divided by its largest {'usual ' * self.limited}size"


@saved_as("tfidf")
@dataclass
class TfIdf:
    """(1 + log count) times inverse document frequency, in rows of unit length."""

    idf: np.ndarray

    @classmethod
    def learn(cls, counts: sparse.csr_matrix) -> "TfIdf":
        return cls(TfidfTransformer().fit(counts).idf_.astype(float))

    def check(self, width: int) -> None:
        check_vectors(width, "f", self.idf)
        if ((self.idf < 1) | (self.idf > 100)).any():
            raise ValueError("an inverse document frequency is out of range")

    def apply(self, block: Any) -> sparse.csr_matrix:
        block = sparse.csr_matrix(block)
        # Unlike sublinear_tf, this leaves a matrix's fractions and negative values their meaning.
        size = np.maximum(np.abs(block.data), 1)
        block.data = block.data * ((1 + np.log(size)) / size)
        transformer = TfidfTransformer()
        transformer.idf_ = self.idf
        return transformer.transform(block, copy=False) if block.shape[0] else block

    def describe(self) -> str:
        return "weighted by tf-idf, in rows of unit length"
