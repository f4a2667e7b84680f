"""The preparation, which turns rows into features. It is learnt once, and saved with the model."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from scipy import sparse

from pu_svm._app.dataset.network import Network
from pu_svm._app.dataset.roles import FEATURE_ROLES, GIVEAWAY, ROLES, Column, names_with
from pu_svm._app.dataset.schema import align, with_gaps_filled, with_longest_as
from pu_svm._app.features.checks.drift import Differences, Distributions, Drift
from pu_svm._app.features.encoders.numeric import check_arrays
from pu_svm._app.features.encoders.protocol import Encoder, Histograms
from pu_svm._app.features.encoders.table import learn_encoder, training_columns
from pu_svm._app.features.older_formats import upgrade_preparation
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import sample_of, to_dense
from pu_svm._base.messages import quote_some, warn
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import Span
from pu_svm._storage.kinds import State, require, saved_as
from pu_svm.exceptions import InputError

_MOST_CODED_COLUMNS = 30  # More columns of a few whole numbers are pixels or counts.
_MOST_DENSE_LEVELS = 300  # With more features for categories, the matrix is sparse.
_N_BACKGROUND_ROWS = 5
_MOST_ROWS_FOR_BACKGROUND = 1000
_MOST_TRAINING_ROWS_COUNTED = 5000  # A histogram is made from no more.
_MOST_BATCH_ROWS_COUNTED = 1000


@saved_as("preparation", upgrade_preparation)
@dataclass
class Preparation:
    """The features are those of each encoder in turn: numbers first, and words last."""

    columns: list[Column]
    named: bool  # It is true if training saw a header.
    encoders: list[Encoder]
    dense: bool
    single_precision: bool = False
    distributions: Distributions | None = None
    background: np.ndarray | None = None  # Reasons compare `dense_features` with these values.
    missing: list[str] = field(default_factory=list)  # These are the user's words for no value.
    matrix_width: int | None = None  # It is known only if training had matrices in memory.

    @classmethod
    def learn_transform(
        cls,
        chunks: Sequence[Batch],
        columns: list[Column],
        named: bool,
        prepare: bool,
        *,
        labeled: Mask | None = None,
        network: Network | None = None,
        n_threads: int | None = None,
    ) -> tuple[Self, Matrix]:
        """The preparation, and the features of the chunks' rows, in the order of the chunks.

        `labeled` marks the known positives, in that order too. It only ever settles whether rare
        levels and motifs carry a signal, by tests too strict to leak a row's own label.
        """
        if labeled is None:
            labeled = np.zeros(sum(len(rows) for rows in chunks), bool)
        to_learn = training_columns(chunks, columns, labeled, prepare, network, n_threads)
        encoders, parts = zip(*map(learn_encoder, to_learn), strict=True)
        are_matrices = all(rows.matrix_width for rows in chunks)
        preparation = cls(
            columns=columns,
            named=named,
            encoders=list(encoders),
            dense=True,
            single_precision=prepare,
            missing=list(chunks[0].missing),
            matrix_width=chunks[0].matrix_width if are_matrices else None,
        )
        preparation.dense = _suit_a_dense_matrix(preparation.spans)
        preparation.distributions = preparation._learn_distributions(parts, labeled)
        X = preparation._join(parts)
        preparation.background = preparation._learn_background(X, labeled)
        return preparation, X

    def check_saved(self) -> None:
        are_known = all(column.role in ROLES for column in self.columns)
        require(self.encoders and are_known, "the preparation has no features, or an unknown role")
        if self.distributions:
            n_bins = sum(own.counts.size for own in self._histograms(self._parts_of_no_rows()))
            fault = "the histograms are not those of the preparation's columns"
            require(self.distributions.sizes.sum() == n_bins, fault)
        if self.background is not None:
            size = _N_BACKGROUND_ROWS * len(self.dense_features)
            check_arrays(size, "f", self.background.ravel())

    def __setstate__(self, state: State) -> None:
        """Only a pickle of release 0.2.0 or earlier comes here. Its caches are dropped."""
        state = upgrade_preparation(state)
        for item in fields(self):
            if item.name in state:
                setattr(self, item.name, state[item.name])

    @cached_property
    def _starts(self) -> list[int]:
        """The first feature of each encoder, and then the number of features."""
        return list(accumulate((encoder.width for encoder in self.encoders), initial=0))

    @property
    def width(self) -> int:
        return self._starts[-1]

    def encoder_of(self, feature: int) -> tuple[Encoder, int]:
        """The encoder that makes a feature, and the feature's place among its own."""
        place = bisect_right(self._starts, feature) - 1
        return self.encoders[place], feature - self._starts[place]

    @cached_property
    def spans(self) -> list[Span]:
        """Which features each of the user's columns became, and of what kind they are."""
        return [
            Span(span.column, span.kind, start + span.features) if start else span
            for encoder, start in zip(self.encoders, self._starts, strict=False)
            for span in encoder.spans()
        ]

    @cached_property
    def column_names(self) -> list[str]:
        """For each feature, the user's column that it came from."""
        return [name for encoder in self.encoders for name in encoder.column_names()]

    @cached_property
    def reason_of_features(self) -> Integers:
        """For each feature, the first of the features that make one reason together with it."""
        pairs = zip(self.encoders, self._starts, strict=False)
        return np.concatenate([start + encoder.reason_of_features() for encoder, start in pairs])

    @cached_property
    def within(self) -> sparse.csr_matrix:
        """Features by features: 1 where the first lies within the second, as a letter in a run."""
        encoders = zip(self.encoders, self._starts, strict=False)
        pairs = [
            start + np.array(own.inner_features(), int).reshape(-1, 2) for own, start in encoders
        ]
        inner, outer = np.concatenate(pairs).T
        return sparse.csr_matrix((np.ones(len(inner)), (inner, outer)), (self.width, self.width))

    @cached_property
    def dense_features(self) -> Integers:
        """The features that every row has a value of, with those of each reason side by side."""
        is_dense = np.ones(self.width, bool)
        for span in self.spans:
            if span.is_sparse:
                is_dense[span.features] = False
        order = np.argsort(self.reason_of_features, kind="stable")
        return order[is_dense[order]]

    @cached_property
    def dense_starts(self) -> Integers:
        """Where each reason begins among `dense_features`."""
        return np.flatnonzero(np.diff(self.reason_of_features[self.dense_features], prepend=-1))

    @property
    def takes_documents(self) -> bool:
        """Whether training saw bare lines of text, which are read as one column, "text"."""
        names = [column.name for column in self.columns]
        are_strings = names_with(self.columns, "text", "characters", "sequence") == ["text"]
        return self.named and names == ["text"] and are_strings

    @property
    def takes_matrix(self) -> bool:
        return self.encoders[0].takes_matrix

    def feature_names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.feature_names()]

    def align(self, rows: Batch) -> Batch:
        """`rows` under the training names. A table with no header may lack what is no feature."""
        if self.takes_matrix:
            own, fitted = rows.matrix_width, self.matrix_width
            if own and fitted and own != fitted:
                raise InputError(f"X has {own} columns, but the model was fitted on {fitted}")
            return rows
        if rows.matrix is not None:
            raise InputError(f"{rows.file}: is a matrix, but the model was trained on columns")
        rows = replace(rows, missing=tuple(dict.fromkeys([*self.missing, *rows.missing])))
        every = [column.name for column in self.columns]
        without_label = [c.name for c in self.columns if c.role != "label" and c.reason != GIVEAWAY]
        # A model of one text alone takes a table with more columns, and finds the text among them.
        texts = names_with(self.columns, "text", "characters")
        is_one_text = len(without_label) == 1 and bool(texts)
        if is_one_text and len(rows.columns) > 1:
            if rows.named and rows.has(without_label[0]):
                return rows
            if rows.named or len(rows.columns) != len(every):
                return with_longest_as(without_label[0], rows)
        if self.takes_documents and len(rows.columns) == 1:  # "text" is not the user's own name.
            return replace(rows, columns=rows.columns.renamed(every))
        layouts = [every, without_label, names_with(self.columns, *FEATURE_ROLES)]
        return align(rows, layouts, self.named)

    def transform(self, rows: Batch) -> tuple[Matrix, Differences]:
        """The features of rows that are aligned, and how the rows differ from the training rows."""
        differences = Differences()
        if not len(rows):
            return self._join(self._parts_of_no_rows()), differences
        if rows.is_references:
            rows = with_gaps_filled(rows, [column.name for column in self.columns])
        parts = [encoder.transform(rows, differences) for encoder in self.encoders]
        if self.distributions:
            counted = sample_of(np.arange(len(rows)), _MOST_BATCH_ROWS_COUNTED)
            counts = len(rows) * self._shares(parts, counted)
            differences.drift = Drift(self.distributions, counts, len(rows), len(counted))
        return self._join(parts), differences

    def _parts_of_no_rows(self) -> list[Matrix]:
        return [sparse.csr_matrix((0, encoder.width)) for encoder in self.encoders]

    def _join(self, parts: Sequence[Matrix]) -> Matrix:
        dtype = np.float32 if self.single_precision else np.float64
        if not self.dense:
            parts = [sparse.csr_matrix(part, dtype=dtype) for part in parts]
            return parts[0] if len(parts) == 1 else sparse.hstack(parts, "csr")
        X = np.zeros((parts[0].shape[0], self.width), dtype)
        for part, start in zip(parts, self._starts, strict=False):
            if sparse.issparse(part):
                row_starts = np.arange(len(X)) * self.width + start
                places = np.repeat(row_starts, np.diff(part.indptr)) + part.indices
                X.ravel()[places] = part.data
            else:
                X[:, start : start + part.shape[1]] = part
        return X

    def _histograms(self, parts: Sequence[Matrix]) -> list[Histograms]:
        pairs = zip(self.encoders, parts, strict=True)
        histograms = [encoder.histograms(part) for encoder, part in pairs]
        return [own for own in histograms if own is not None]

    def _shares(self, parts: Sequence[Matrix], rows: Integers) -> Floats:
        """The histograms of some rows, end to end, as shares of those rows."""
        histograms = self._histograms([part[rows] for part in parts])
        return np.concatenate([own.counts.ravel() for own in histograms]) / len(rows)

    def _learn_distributions(self, parts: Sequence[Matrix], labeled: Mask) -> Distributions | None:
        pile = sample_of(np.flatnonzero(~labeled), _MOST_TRAINING_ROWS_COUNTED)
        known = sample_of(np.flatnonzero(labeled), _MOST_TRAINING_ROWS_COUNTED)
        layout = self._histograms(self._parts_of_no_rows())
        if not layout or not len(pile):
            return None
        shares = self._shares(parts, pile)
        return Distributions(
            columns=[name for own in layout for name in own.columns],
            sizes=np.concatenate([np.full(len(own.counts), own.counts.shape[1]) for own in layout]),
            unlabeled=shares,
            labeled=self._shares(parts, known) if len(known) else shares,
            n_unlabeled=len(pile),
        )

    def _learn_background(self, X: Matrix, labeled: Mask) -> Floats:
        """A few ordinary values of each column, at even quantiles of the unlabeled rows."""
        features, starts = self.dense_features, self.dense_starts
        if not len(features):
            return np.empty((_N_BACKGROUND_ROWS, 0))
        pile = np.arange(len(labeled)) if labeled.all() else np.flatnonzero(~labeled)
        pile = sample_of(pile, _MOST_ROWS_FOR_BACKGROUND)
        values = to_dense(X[pile][:, features])
        levels = (np.arange(_N_BACKGROUND_ROWS) + 0.5) / _N_BACKGROUND_ROWS
        picks = (levels * len(pile)).astype(int)
        background = np.sort(values, axis=0)[picks].astype(float)
        # The features of one reason must come from one row, so there whole rows are put in order.
        for start, end in pairwise([*starts.tolist(), len(features)]):
            if end - start > 1:
                own = values[:, start:end]
                order = np.argsort(own @ np.arange(1, end - start + 1), kind="stable")
                background[:, start:end] = own[order[picks]]
        return background


def _suit_a_dense_matrix(spans: Sequence[Span]) -> bool:
    n_levels = sum(len(span.features) for span in spans if span.kind == "category")
    return n_levels <= _MOST_DENSE_LEVELS and not any(span.is_sparse for span in spans)


def warn_of_codes(preparation: Preparation) -> None:
    numbers = {span.column for span in preparation.spans if span.kind == "number"}
    coded = [c.name for c in preparation.columns if c.codes and c.name in numbers]
    if 0 < len(coded) <= _MOST_CODED_COLUMNS:
        warn(
            f"only a few whole numbers occur in {quote_some(coded)}, used as quantities; if"
            " they are codes for categories, say so with --categorical"
        )
