"""What a model keeps of its training rows: histograms to notice drift, and a background."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._features.checks import drift
from pu_svm._features.encoders.block import Block
from pu_svm._features.encoders.categories import Categories
from pu_svm._features.encoders.quantiles import QuantileScaling
from pu_svm._features.encoders.scalings import TfIdf
from pu_svm._features.encoders.words import Words
from pu_svm._learners.spans import Span

N_BACKGROUND_ROWS = 5
_MOST_TRAINING_ROWS = 5000
_MOST_BATCH_ROWS = 1000


def sample_of(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, in order, and the same ones every time."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False, shuffle=False))


def dense_features(spans: Sequence[Span]) -> np.ndarray:
    """The features that have a background value, in the order of its columns."""
    return np.concatenate([np.empty(0, int), *(s.features for s in spans if not s.is_sparse)])


def to_dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def _histograms(
    blocks: Sequence[Block], parts: Sequence[Any], rows: np.ndarray
) -> Iterator[tuple[list[str], np.ndarray]]:
    """For each block that has histograms, their columns' names and their counts."""
    for block, part in zip(blocks, parts, strict=True):
        source, scaling = block.source, block.scaling
        if isinstance(source, Categories):
            yield [source.name], drift.level_histogram(part[rows])
        elif isinstance(scaling, TfIdf):
            name = source.name if isinstance(source, Words) else "the word counts"
            yield [name, name], drift.word_histograms(part[rows], scaling.idf)
        elif isinstance(scaling, QuantileScaling):
            scores, marks = np.hsplit(part[rows], [len(source)])
            gaps = np.zeros(scores.shape, bool)
            gaps[:, block.marked] = marks
            yield block.column_names(), drift.number_histograms(scores / scaling.weights, gaps)


def _shares(blocks: Sequence[Block], parts: Sequence[Any], rows: np.ndarray) -> np.ndarray:
    counts = [counts.ravel() for _, counts in _histograms(blocks, parts, rows)]
    return np.concatenate(counts) / len(rows)


def learn_distributions(
    blocks: Sequence[Block], parts: Sequence[Any], labeled: np.ndarray
) -> drift.Distributions | None:
    pile, known = (sample_of(np.flatnonzero(m), _MOST_TRAINING_ROWS) for m in (~labeled, labeled))
    layout = list(_histograms(blocks, parts, pile[:1]))
    if not layout or not len(pile):
        return None
    return drift.Distributions(
        [name for names, _ in layout for name in names],
        np.concatenate([np.full(*counts.shape) for _, counts in layout]),
        _shares(blocks, parts, pile),
        _shares(blocks, parts, known if len(known) else pile),
        len(pile),
    )


def measure_drift(
    training: drift.Distributions, blocks: Sequence[Block], parts: Sequence[Any]
) -> drift.Drift:
    n_rows = parts[0].shape[0]
    rows = sample_of(np.arange(n_rows), _MOST_BATCH_ROWS)
    return drift.Drift(training, n_rows * _shares(blocks, parts, rows), n_rows, len(rows))


def n_bins(blocks: Sequence[Block]) -> int:
    """How many bins the histograms of these blocks have in all."""
    parts = [
        np.zeros((0, block.width))
        if isinstance(block.scaling, QuantileScaling)
        else sparse.csr_matrix((0, block.width))
        for block in blocks
    ]
    return sum(counts.size for _, counts in _histograms(blocks, parts, np.empty(0, int)))


def learn_background(X: Any, spans: Sequence[Span], labeled: np.ndarray) -> np.ndarray:
    """A few ordinary values of each column, at even quantiles of the unlabeled rows."""
    pile = sample_of(np.flatnonzero(~labeled | labeled.all()), _MOST_BATCH_ROWS)
    values = to_dense(X[pile][:, dense_features(spans)])
    picks = ((np.arange(N_BACKGROUND_ROWS) + 0.5) / N_BACKGROUND_ROWS * len(pile)).astype(int)
    background = np.empty((N_BACKGROUND_ROWS, values.shape[1]))
    start = 0
    for span in spans:
        if not span.is_sparse:
            own = slice(start, start := start + len(span.features))
            order = np.argsort(values[:, own] @ np.arange(1, len(span.features) + 1), kind="stable")
            background[:, own] = values[order[picks], own]
    return background
