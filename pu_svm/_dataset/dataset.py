"""From files to the rows that a fit sees: label, sample, merge and join the verdicts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from pu_svm._base.matrices import stack
from pu_svm._dataset import sampling
from pu_svm._dataset.inputs import Inputs
from pu_svm._dataset.labeling import Labeler, open_labeled
from pu_svm._dataset.moved_rows import check_places
from pu_svm._dataset.overlap import (
    Overlap,
    find_overlap,
    without_repeated_references,
    without_repeats,
)
from pu_svm._dataset.pile import Pile, rows_where
from pu_svm._dataset.roles import Column, assign_roles, is_group_name, name_with
from pu_svm._dataset.same_reference import holds_references
from pu_svm._dataset.sheets import Verdicts, read_verdicts
from pu_svm._io.batch import Batch
from pu_svm._io.frames import Frame
from pu_svm._io.messages import quote
from pu_svm.exceptions import InputError


@dataclass(frozen=True)
class RowFilter:
    """Sorts the unlabeled rows of any chunk. It is small enough to send to another process."""

    labeler: Labeler
    overlap: Overlap
    verdicts: Verdicts

    def verdicts_of(self, rows: Batch) -> np.ndarray:
        """+1 for a confirmed row and -1 for a rejected one. A list overrules the label column."""
        listed = self.verdicts.of(rows)
        return np.where(listed == 0, -self.labeler.is_rejected(rows).astype(np.int8), listed)

    def sort(self, rows: Batch) -> tuple[Batch, Batch, int]:
        """The rows that are still open, those reviewed, and the number merged with positives."""
        rows = self.labeler.align(rows)
        rows = rows_where(rows, ~self.labeler.is_labeled(rows))
        merged, reviewed = self.overlap.is_merged(rows), self.verdicts_of(rows) != 0
        still_open = rows_where(rows, ~merged & ~reviewed)
        return still_open, rows.take(~merged & reviewed), int(merged.sum())


@dataclass
class Dataset:
    """The positives, the open rows (unlabeled and unreviewed) and the reviewed ones, as held."""

    inputs: Inputs
    pile: Pile
    row_filter: RowFilter
    columns: list[Column]
    group_column: str | None
    known_chunks: list[Batch]
    open_chunks: list[Batch]
    reviewed_chunks: list[Batch]
    files: list[dict[str, Any]]  # the name, layout and size of each
    n_known: int  # these three are of the whole input, of which a sample may be held
    n_open: int
    n_merged: int

    @property
    def chunks(self) -> list[Batch]:
        return [*self.known_chunks, *self.open_chunks, *self.reviewed_chunks]

    @cached_property
    def file_order(self) -> np.ndarray:
        """What puts the rows of `chunks` in the order of the files."""
        return np.argsort(np.concatenate([rows.places for rows in self.chunks]), kind="stable")

    @cached_property
    def places(self) -> np.ndarray:
        return self.collect(lambda rows: rows.places)

    def collect(self, function: Callable[[Batch], Any]) -> Any:
        """`function` of each chunk, as one vector or matrix in the order of the files."""
        return stack([function(rows) for rows in self.chunks])[self.file_order]

    @cached_property
    def labeled(self) -> np.ndarray:
        return self.file_order < sum(map(len, self.known_chunks))

    @cached_property
    def reviewed(self) -> np.ndarray:
        return np.where(self.labeled, 0, self.collect(self.row_filter.verdicts_of))

    @property
    def is_open(self) -> np.ndarray:
        return ~self.labeled & (self.reviewed == 0)

    def groups(self) -> np.ndarray | None:
        if self.group_column is None:
            return None
        codes = self.collect(partial(sampling.group_codes, group=self.group_column))
        return np.unique(codes, return_inverse=True)[1]

    def weights(self) -> np.ndarray | None:
        name = name_with(self.columns, "weight")
        return None if name is None else self.collect(partial(read_weights, name=name))

    def with_open_sampled(self) -> "Dataset":
        """With no more open rows than a fit has use for."""
        size = sampling.sample_size(self.n_known, self.n_open)
        return replace(self, open_chunks=self._draw(self.open_chunks, size))

    def with_known_sampled(self) -> "Dataset":
        return replace(self, known_chunks=self._draw(self.known_chunks, sampling.MOST_KNOWN))

    def _draw(self, chunks: list[Batch], size: int) -> list[Batch]:
        return sampling.thinned(chunks, size, self.group_column, self.inputs.seed)


def read_weights(rows: Batch, name: str) -> np.ndarray:
    weights = rows.numbers(name)
    if (bad := np.flatnonzero(~(weights >= 0))).size:
        raise rows.error(bad[0], f"the weight in column {quote(name)} is missing or negative")
    return weights


@dataclass
class _Split:
    """A chunk's positives, and those of its unlabeled rows that could be in the sample."""

    positives: Batch
    unlabeled: Batch
    n_unlabeled: int
    tickets: np.ndarray
    cutoff: np.uint64 | None = None


def _split(labeler: Labeler, group: str | None, size: int | None, seed: int, rows: Batch) -> _Split:
    rows = labeler.align(rows)
    labeled = labeler.is_labeled(rows)
    unlabeled = rows_where(rows, ~labeled)
    split = _Split(rows_where(rows, labeled), unlabeled, len(unlabeled), np.empty(0))
    if size is not None:
        split.tickets = sampling.draw_tickets(unlabeled, group, seed)
        split.cutoff = sampling.first_excluded(split.tickets, size)
        if split.cutoff is not None:
            kept = split.tickets < split.cutoff
            split.unlabeled, split.tickets = unlabeled.take(kept), split.tickets[kept]
    return split


def _read_sample(
    inputs: Inputs, pile: Pile, labeler: Labeler, group: str | None
) -> tuple[list[Batch], list[Batch], list[dict[str, Any]]]:
    """The positives, the unlabeled rows or a sample of them, and what each file held."""
    size = inputs.max_unlabeled
    if size is None and inputs.streams:
        size = sampling.largest_sample(len(labeler.names))
    positives, unlabeled, lowest = [], [], sampling.LowestTickets(size or 0)
    n_positive: Counter[int] = Counter()
    n_unlabeled: Counter[int] = Counter()
    layouts, arguments = {}, {file.index: file.argument for file in pile.files}
    for split in pile.map(partial(_split, labeler, group, size, inputs.seed), "reading"):
        argument = arguments[split.positives.file_index]
        layouts[argument] = split.positives.layout
        n_positive[argument] += len(split.positives)
        n_unlabeled[argument] += split.n_unlabeled
        if len(split.positives):
            positives.append(split.positives)
        if size is not None:
            lowest.add(split.unlabeled, split.tickets, split.cutoff)
        elif len(split.unlabeled):
            unlabeled.append(split.unlabeled)
    unlabeled = unlabeled or lowest.sample()
    if not positives or not n_unlabeled.total():
        raise InputError(f"the input has no {'unlabeled' if positives else 'positive'} rows")
    if not unlabeled:
        raise InputError(f"the first group drawn has over {size:,} rows; raise --max-unlabeled")
    names = [x.name if isinstance(x, Frame) else str(x) for x in inputs.sources]
    files = [
        {"file": names[i], "layout": layout, "positive": n_positive[i], "unlabeled": n_unlabeled[i]}
        for i, layout in layouts.items()
    ]
    return positives, unlabeled, files


def _set_aside(row_filter: RowFilter, rows: Batch) -> tuple[None, Batch, int]:
    """As `RowFilter.sort`, without sending the open rows back."""
    return None, *row_filter.sort(rows)[1:]


def gather(inputs: Inputs, will_rank: bool = False) -> Dataset:
    """`will_rank` says that a later pass will count the merged rows exactly."""
    pile, labeler, given = open_labeled(inputs)
    groups = [name for name in labeler.names if is_group_name(name) and name not in given]
    group = labeler.group or next(iter(groups), None)

    positives, unlabeled, files = _read_sample(inputs, pile, labeler, group)
    sizes = [sum(map(len, positives)), sum(map(len, unlabeled))]
    labeled = np.repeat([True, False], sizes)
    columns = assign_roles(positives + unlabeled, labeler.names, given, labeled)
    id_column = name_with(columns, "id")
    # A group's name, such as a customer's, is shared by rows that are no copies of each other.
    by_id = not inputs.case_control and id_column != group
    if by_id and id_column is not None:
        positives = without_repeats(positives, columns, id_column)
    if by_reference := not inputs.case_control and holds_references(positives[0], columns):
        positives = without_repeated_references(positives)
    overlap = find_overlap(columns, positives, unlabeled, by_id, inputs.drop_overlap, by_reference)
    candidates = [file for file in pile.files if file.index not in labeler.positive_files]
    verdicts, by_place = read_verdicts(
        inputs.reviewed, inputs.verdict_column, id_column, candidates, unlabeled
    )
    check_places(by_place, pile, labeler)
    row_filter = RowFilter(labeler, overlap, verdicts)

    parts: list[Any] = [row_filter.sort(rows) for rows in unlabeled]
    still_open = [rows for rows, _, _ in parts if len(rows)]
    n_unlabeled = sum(file["unlabeled"] for file in files)
    may_merge = any(count for _, _, count in parts) if will_rank else overlap.can_merge
    if sizes[1] < n_unlabeled and (may_merge or verdicts.by_key or labeler.rejected_values):
        # Every reviewed row joins the fit, whether the sample drew it or not.
        parts = list(pile.map(partial(_set_aside, row_filter), "matching"))
    reviewed = [rows for _, rows, _ in parts if len(rows)]
    n_merged = sum(count for _, _, count in parts)
    verdicts.warn_of_unmatched(reviewed, positives)
    if not still_open:
        raise InputError("every unlabeled row is a known positive or has been reviewed")
    n_open = n_unlabeled - n_merged - sum(map(len, reviewed))
    held, counts = (positives, still_open, reviewed), (sum(map(len, positives)), n_open, n_merged)
    return Dataset(inputs, pile, row_filter, columns, group, *held, files, *counts)
