"""The rows of a job. `discover`, `fit_files`, `evaluate` and a review all start from a Dataset.

A Dataset holds the known positives, the rows that have a verdict, and the open rows or a sample of
them. Its `pile` can read every row again, and its `row_filter` sorts any chunk of the pile as the
held rows were sorted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from pu_svm._app.dataset import sampling
from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.identity import EXACT_COPY, Identity, Links, SameRows, linked_sets
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.opening import Labeler
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles import Column, name_with
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._base.words import BLANK, NO, YES

_SHARE_WORTH_A_WARNING = 0.1  # If more of the rows are copies, the user is told.


class SortedRows(NamedTuple):
    """The unlabeled rows of one chunk."""

    still_open: Batch
    reviewed: Batch


@dataclass(frozen=True)
class RowFilter:
    """Sorts the unlabeled rows of any chunk. It can be sent to another process."""

    labeler: Labeler
    merged: Integers  # the rising places of the rows that are left out as known positives
    confirmed: Integers  # the places of the rows that a sheet confirms
    rejected: Integers

    def verdicts_of(self, rows: Batch) -> np.ndarray:
        """+1 for a confirmed row and -1 for a rejected one. A sheet overrules the label column."""
        is_rejected = self.labeler.is_rejected(rows) | np.isin(rows.places, self.rejected)
        is_confirmed = np.isin(rows.places, self.confirmed)
        return np.select([is_confirmed, is_rejected], [YES, NO], BLANK).astype(np.int8)

    def is_merged(self, rows: Batch) -> Mask:
        if not len(self.merged):
            return np.zeros(len(rows), bool)
        return rows.positions_among(self.merged) >= 0

    def sort(self, rows: Batch) -> SortedRows:
        rows = self.labeler.unlabeled(rows)
        merged = self.is_merged(rows)
        reviewed = self.verdicts_of(rows) != BLANK
        return SortedRows(
            still_open=rows.where(~merged & ~reviewed),
            reviewed=rows.take(~merged & reviewed),
        )


@dataclass(kw_only=True)
class Dataset:
    """Every array that it gives has one value for each held row, in the order of the files."""

    inputs: Inputs
    pile: Pile
    row_filter: RowFilter
    columns: list[Column]
    group_column: str | None
    identity: Identity
    overlap: Links  # from each unlabeled row that is a known positive over again, by places
    answers: list[Event]  # all the verdicts of `inputs.reviewed`, the unsure ones too
    known_chunks: list[Batch]
    open_chunks: list[Batch]  # rows that are unlabeled and have no yes or no
    reviewed_chunks: list[Batch]
    files: list[sampling.FileCounts]
    # These count the whole input, of which only a sample may be held.
    n_known: int
    n_open: int
    n_merged: int  # unlabeled rows that are a known positive over again, and were left out

    @property
    def n_copies(self) -> int:
        """How many of the rows that were left out are known positives only as exact copies."""
        return int((self.overlap.rules == EXACT_COPY).sum()) if self.n_merged else 0

    @property
    def chunks(self) -> list[Batch]:
        return [*self.known_chunks, *self.open_chunks, *self.reviewed_chunks]

    @cached_property
    def file_order(self) -> Integers:
        """What puts the rows of `chunks` in the order of the files."""
        return np.argsort(np.concatenate([rows.places for rows in self.chunks]), kind="stable")

    def collect(self, function: Callable[[Batch], Matrix]) -> Matrix:
        """`function` of each chunk, as one vector or matrix in the order of the files."""
        return stack([function(rows) for rows in self.chunks])[self.file_order]

    @cached_property
    def places(self) -> Integers:
        return self.collect(lambda rows: rows.places)

    @cached_property
    def labeled_by_chunk(self) -> Mask:
        """`labeled`, for the rows in the order of `chunks`."""
        return sampling.known_first(self.known_chunks, self.open_chunks + self.reviewed_chunks)

    @cached_property
    def labeled(self) -> Mask:
        return self.labeled_by_chunk[self.file_order]

    @cached_property
    def reviewed(self) -> np.ndarray:
        """+1 for a confirmed row, -1 for a rejected one, and 0 for any other."""
        return np.where(self.labeled, BLANK, self.collect(self.row_filter.verdicts_of))

    @property
    def is_open(self) -> Mask:
        return ~self.labeled & (self.reviewed == BLANK)

    @cached_property
    def same_rows(self) -> SameRows:
        by_chunk = self.identity.same_rows(self.chunks, self.labeled_by_chunk, self.overlap)
        return by_chunk.reordered(self.file_order)

    def groups(self) -> Integers | None:
        if self.group_column is None:
            return None
        codes = self.collect(partial(sampling.group_codes, group=self.group_column))
        return np.unique(codes, return_inverse=True)[1]

    def weights(self) -> Floats | None:
        name = name_with(self.columns, "weight")
        return None if name is None else self.collect(partial(Batch.weights, name=name))

    def samples(self) -> tuple["Dataset", "Dataset"]:
        """With no more open rows than a fit has use for; and then with no more known rows either.

        The known rows are thinned only if the open ones are a sample.
        """
        if self.inputs.purpose == "fit" or self.inputs.max_unlabeled is not None:
            return self, self
        draw = partial(sampling.thinned, group=self.group_column, seed=self.inputs.seed)
        drawn = draw(self.open_chunks, sampling.sample_size(max(self.n_known, 1), self.n_open))
        held = self if drawn is self.open_chunks else replace(self, open_chunks=drawn)
        if sum(map(len, drawn)) == self.n_open:
            return held, held
        drawn = draw(self.known_chunks, sampling.MOST_KNOWN)
        return held, held if drawn is self.known_chunks else replace(held, known_chunks=drawn)


@dataclass(frozen=True)
class Repeats:
    """What the repeated rows of a dataset mean for a fit.

    A copy in another fold gives its twin away, and a known positive that is listed twice counts
    twice. The repeats that are still held get the weight zero or a shared fold. Only a review
    holds the unlabeled rows that are a known positive over again.
    """

    alike: Integers  # a number for each row, which the rows that must share a fold have in common
    repeated_known: Mask  # known rows that repeat an earlier one
    of_known: Mask  # open rows that are a known positive over again
    n_equal_to_known: int  # open rows that equal a known positive, be it by chance
    n_known_alike: int  # known rows that are like an earlier known row
    n_in_pile: int  # open rows that are like an earlier open row

    @classmethod
    def of(cls, rows: Dataset) -> Self:
        same = rows.same_rows
        known, is_open = rows.labeled, rows.is_open
        of_known = is_open & known[same.first]
        equal_to_known = np.isin(same.fingerprints[is_open], same.fingerprints[known])
        return cls(
            alike=same.alike,
            repeated_known=known & same.is_repeat,
            of_known=of_known,
            n_equal_to_known=int(equal_to_known.sum()),
            n_known_alike=_n_repeats(same.alike[known]),
            n_in_pile=_n_repeats(same.alike[is_open & ~of_known]),
        )

    def weights(self, given: Floats | None) -> Floats | None:
        """A known positive counts once, so its repeats get the weight zero."""
        is_repeat = self.repeated_known | self.of_known
        if not is_repeat.any():
            return given
        return np.where(is_repeat, 0.0, 1.0 if given is None else given)

    def groups(self, given: Integers | None) -> Integers | None:
        """Groups for the folds that split neither the given groups nor rows that are alike."""
        n_rows = len(self.alike)
        if self.alike.max() == n_rows - 1:  # No two rows are alike.
            return given
        if given is None:
            return self.alike
        # Each row links its set of alike rows to its group, which is numbered after those sets.
        return linked_sets(2 * n_rows, self.alike, n_rows + given)[self.alike]

    def warn(self, rows: Dataset) -> None:
        if self.n_known_alike > _SHARE_WORTH_A_WARNING * rows.labeled.sum():
            count = count_of(self.n_known_alike, "known positive")
            effect = "count once" if self.repeated_known.any() else "share a fold"
            warn(f"{count} are exact copies of others; copies {effect}")
        if self.n_in_pile > _SHARE_WORTH_A_WARNING * rows.is_open.sum():
            warn(
                f"{count_of(self.n_in_pile, 'unlabeled row')} are copies of others; copies share a"
                " fold, and each is listed and counted as a row. A review offers and counts them"
                " once"
            )


def _n_repeats(values: Integers) -> int:
    return len(values) - len(np.unique(values))
